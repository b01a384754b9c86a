"""For drawn pipelines and session calls, `--fast` and the migrated module give what the queues give."""

import json
import pickle

import pytest

from tests.fast.generated import PREAMBLE, calling_script, draw_cases
from tests.migrate.tools import PRELUDE, Table, examples, plain


def draws(count, slow_count, slow_seeds):
    return [(0, count), *(pytest.param(seed, slow_count, marks=pytest.mark.slow) for seed in slow_seeds)]


def comparable(case, answers):
    """Where timing decides the order: how many examples each call gave, and which came in all."""
    if case.is_ordered:
        return [plain(answer) if isinstance(answer, list) else answer for answer in answers]
    batches = [answer for answer in answers[:-1] if isinstance(answer, list)]
    return [len(answer[0]) if isinstance(answer, list) else answer for answer in answers], examples(batches)


@pytest.mark.parametrize(("seed", "count"), draws(8, 25, [1, 2]))
def test_fast_gives_what_the_queues_give_or_stops(seed, count, cli, script, tmp_path):
    cases = draw_cases(seed, count)
    script(calling_script(PRELUDE, cases))

    def answers(*options):
        done = cli("run", *options, "train.py", timeout=400)
        assert done.returncode == 0, done.stderr
        return pickle.loads((tmp_path / "answers.pickle").read_bytes())

    old, new, stopped = answers(), answers("--fast", "--report", "report.json"), 0
    for case in cases:
        expected, found = old[case.name], new[case.name]
        assert isinstance(expected[-1], list), (case, expected[-1])
        if "without --fast" in found[-1]:
            stopped += 1
            expected, found = expected[: len(found) - 1], found[:-1]
            if not case.is_ordered:
                continue
        assert comparable(case, found) == comparable(case, expected), case
    engines = [pipeline["engine"] for pipeline in json.loads((tmp_path / "report.json").read_text())["pipelines"]]
    # Stopping, or staying on the queues, would pass every case.
    assert len(engines) == count
    assert engines.count("tf.data") - stopped >= count / 3


@pytest.mark.parametrize(("seed", "count"), draws(4, 20, [1]))
def test_the_migrated_module_gives_what_the_queues_give(seed, count, cli, tmp_path):
    cases = draw_cases(seed, count)
    table = Table({case.name: "knobs = {}\n" + case.body for case in cases}, PREAMBLE)
    table.prepare(cli, tmp_path)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path)
        for case in cases:
            old, new = table.queues[case.name], table.batches(case.name)
            if case.is_ordered:
                assert plain(new) == plain(old), case
            else:
                assert [len(batch[0]) for batch in new] == [len(batch[0]) for batch in old], case
                assert examples(new) == examples(old), case
