import ast

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tf1compat.codegen import file_lists, literals
from tf1compat.codegen.module import comment, identifier


@given(st.binary())
def test_any_bytes_stay_one_literal(data):
    value = ast.literal_eval(literals.text(data))
    assert (value.encode() if isinstance(value, str) else value) == data


@given(st.floats(width=32, allow_nan=False).map(np.float32) | st.floats(allow_nan=False).map(np.float64))
def test_floats_keep_their_bits(number):
    assert type(number)(eval(literals.array(number))).tobytes() == number.tobytes()


@given(st.text(), st.sets(st.sampled_from(["value", "value_2"])))
def test_any_text_gives_a_free_name_and_a_harmless_comment(text, taken):
    name = identifier(text, taken)
    assert name not in taken
    assert len(ast.parse("\n".join([*comment(text), f"{name} = 1"])).body) == 1


@given(st.text(), st.integers(0, 120), st.integers(4, 30), st.sampled_from(["d", "03d"]), st.text())
def test_a_comprehension_gives_its_list_back(prefix, start, count, form, suffix):
    names = [f"{prefix}-{number:{form}}.{suffix}" for number in range(start, start + count)]
    assert eval(file_lists.as_comprehension(names)) == names


def test_a_gap_in_the_numbers_has_no_comprehension():
    assert file_lists.as_comprehension(["a1", "a2", "a4", "a5"]) is None


@pytest.mark.parametrize(
    ("names", "any_order", "pattern"),
    [
        (["d/cat/x.png", "d/dog/y.png"], False, "d/*/*.png"),
        (["d/train-a.rec", "d/train-b.rec"], False, "d/train-*.rec"),
        (["d/dog/y.png", "d/cat/x.png"], True, "d/*/*.png"),
        (["d/dog/y.png", "d/cat/x.png"], False, None),
        (["d/test-a.rec", "d/train-b.rec"], True, None),
    ],
)
def test_a_pattern_matches_exactly_its_files(tmp_path, monkeypatch, names, any_order, pattern):
    monkeypatch.chdir(tmp_path)
    for name in ("cat/x.png", "dog/y.png", "train-a.rec", "train-b.rec", "test-a.rec"):
        (tmp_path / "d" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "d" / name).touch()
    assert file_lists.as_pattern(names, any_order) == pattern
