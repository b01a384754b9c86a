"""The index must find what a scan would."""

import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tf1compat._messages import Unsupported
from tf1compat.crosscheck import near_index
from tf1compat.crosscheck.batches import agree
from tf1compat.crosscheck.near_index import NearIndex

floats = st.sampled_from([0.0, -0.0, 1e-7, 1.0, 1.000001, 1.01, -3.0, 1e30, np.inf, -np.inf, np.nan])
examples = st.tuples(st.lists(floats, max_size=2).map(np.float32), st.integers(0, 1).map(np.array))


def batch_of(example):
    return [cell[None] for cell in example]


@contextlib.contextmanager
def index_of(stored, tolerance):
    with contextlib.closing(NearIndex(tolerance)) as index:
        for example in stored:
            index.add(batch_of(example))
        index.finish(np.arange(len(stored)))
        yield index


@given(st.lists(examples, max_size=100), examples, st.sampled_from([0, 1e-5, 0.1, 2]))
def test_an_example_is_found_if_and_only_if_one_agrees(stored, wanted, tolerance):
    agreeing = {n for n, old in enumerate(stored) if all(map(agree, old, wanted, [tolerance] * 2))}
    with index_of(stored, tolerance) as index:
        sketch = index.sketch(batch_of(wanted))
        found, (sole,) = list(index.within_tolerance(sketch, 0)), index.sole_partners(sketch)
    assert len(set(found)) == len(found)
    assert set(found) <= agreeing
    assert bool(found) == bool(agreeing)
    assert sole in {-1, *agreeing}


@pytest.mark.parametrize("tolerance", [1e-5, 0.3])
def test_a_partner_comes_first_in_a_crowd(tolerance):
    crowd = np.random.default_rng(0).random((500, 3), np.float32)
    with index_of([(row, np.array(0)) for row in crowd], tolerance) as index:
        sketch = index.sketch([np.nextafter(crowd, 2), np.zeros(500, int)])
        firsts = [next(index.within_tolerance(sketch, row)) for row in range(500)]
    assert firsts == list(range(500))


def test_too_much_for_the_disk_is_refused(monkeypatch):
    monkeypatch.setattr(near_index, "MOST_BYTES", 1000)
    with pytest.raises(Unsupported, match="differ in some bits"), index_of([(np.zeros(1000), np.array(0))] * 2, 0):
        pass
