"""Each script in recorded/ must print what it printed on the real old TensorFlow."""

import re

import pytest

from tests.legacy import record

NUMBER = re.compile(r"(-?\d+\.\d+(?:e[-+]\d+)?)")
NOTICES = {"tf012_saved": "kept/v1 has another TensorFlow's names for 36 variables"}


def agree(got, expected):
    """Lines of computed values, marked `~`, may differ in their last digits."""
    if not expected.startswith("> ~"):
        return got == expected
    got, expected = NUMBER.split(got), NUMBER.split(expected)
    numbers = [[float(number) for number in parts[1::2]] for parts in (got, expected)]
    return got[::2] == expected[::2] and numbers[0] == pytest.approx(numbers[1], rel=2e-4, abs=2e-5)


@pytest.mark.parametrize("script", record.SCRIPTS, ids=record.name_of)
def test_prints_the_recorded_answers(script, cli, tmp_path):
    done = cli("run", record.stage(script, tmp_path), timeout=300)
    expected = (record.RECORDED / f"{record.name_of(script)}.answers").read_text(encoding="utf-8").splitlines()
    got = record.answers(done.stdout)
    differences = [f"{new}\n{old}" for new, old in zip(got, expected, strict=False) if not agree(new, old)]
    assert not differences, "\n".join(differences)
    assert (done.returncode, len(got)) == (0, len(expected)), done.stderr
    notices = re.findall("^tf1compat:.*|deprecated", done.stderr, re.MULTILINE)
    expected_notice = NOTICES.get(record.name_of(script))
    assert [expected_notice in notice for notice in notices] == [True] if expected_notice else not notices, done.stderr


def test_a_changed_number_or_word_is_not_agreement():
    assert agree("> ~ loss 1.00001", "> ~ loss 1.00000")
    assert not agree("> ~ loss 1.01000", "> ~ loss 1.00000")
    assert not agree("> ~ cost 1.00000", "> ~ loss 1.00000")
    assert not agree("> 1.00001", "> 1.00000")
