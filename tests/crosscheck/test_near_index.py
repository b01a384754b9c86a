"""The index must find what a scan would."""

import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tf1compat._messages import Unsupported
from tf1compat.crosscheck import near_index
from tf1compat.crosscheck.batches import Layout, agree
from tf1compat.crosscheck.near_index import NearIndex

LAYOUT = Layout(("values", "label"), batched=True)
floats = st.sampled_from([0.0, -0.0, 1e-7, 1.0, 1.000001, 1.01, -3.0, 1e30, np.inf, -np.inf, np.nan])
examples = st.tuples(st.lists(floats, max_size=2).map(np.float32), st.integers(0, 1).map(np.array))


@given(st.lists(examples, max_size=100), examples, st.sampled_from([0, 1e-5, 0.1, 2]))
def test_an_example_is_found_if_and_only_if_one_agrees(stored, wanted, tolerance):
    agreeing = {n for n, old in enumerate(stored) if all(map(agree, old, wanted, [tolerance] * 2))}
    with contextlib.closing(NearIndex(enumerate(stored), LAYOUT, tolerance)) as index:
        found = list(index.within_tolerance(wanted))
    assert len(set(found)) == len(found)
    assert set(found) <= agreeing
    assert bool(found) == bool(agreeing)


@pytest.mark.parametrize("tolerance", [1e-5, 0.3])
def test_a_partner_comes_first_in_a_crowd(tolerance):
    crowd = np.random.default_rng(0).random((2000, 3), np.float32)
    with contextlib.closing(NearIndex(enumerate((row, np.array(0)) for row in crowd), LAYOUT, tolerance)) as index:
        firsts = [next(index.within_tolerance((np.nextafter(row, 2), np.array(0)))) for row in crowd]
    assert firsts == list(range(2000))


def test_too_much_for_the_disk_is_refused(monkeypatch):
    monkeypatch.setattr(near_index, "MOST_BYTES", 1000)
    with pytest.raises(Unsupported, match="differ in some bits"):
        NearIndex(enumerate([(np.zeros(1000), np.array(0))] * 2), LAYOUT, 0)
