"""The examples of one run of the queues, as a multiset that other examples can be looked up in.

Only a hash of each is held in memory. Their floats go to disk, for the examples that are not equal bit for bit.
"""

from __future__ import annotations

import array
from collections.abc import Iterator, Sequence

import numpy as np

from tf1compat.crosscheck import differences
from tf1compat.crosscheck.batches import Batch, Cells, Example, Layout, Side, agree, arrays_of, has_floats
from tf1compat.crosscheck.near_index import NearIndex
from tf1compat.crosscheck.sides import reading
from tf1compat.crosscheck.verdict import Difference, Settings

_MOST_SEARCHED_FOR_NEAREST = 30_000


class Census:
    """Each distinct example has a number. Random components play no part in that."""

    def __init__(
        self, side: Side, layout: Layout, settings: Settings, most: int, expected: int | None, keep_floats: bool
    ) -> None:
        """Without `keep_floats`, the queues are read a second time if the floats turn out to be needed."""
        self.side, self.layout, self.settings, self._most = side, layout, settings, most
        self.sizes: list[int] = []
        #: Zeros that end an example can't be told from padding, so even the queues show some to spare.
        self.spare_padding = 0
        self.first_batch: Batch = ()
        self._index: NearIndex | None = None
        self._is_indexed = self._has_floats = self._rounds_differently = False
        keys = array.array("q")
        with reading(side, layout, "reading the queues", most, expected) as batches:
            for batch in batches:
                if not self.first_batch:
                    self.first_batch = batch
                    self._has_floats = any(has_floats(batch[index]) for index in layout.exact)
                    self._index = NearIndex(settings.tolerance) if self._has_floats and keep_floats else None
                self.sizes.append(layout.size(batch))
                self.spare_padding = max(self.spare_padding, layout.spare_padding(batch))
                columns = layout.split(batch)
                keys.frombytes(layout.keys(columns).tobytes())
                if self._index:
                    self._index.add(self._exact(columns))
        self._keys = np.unique(np.asarray(keys))
        #: The number of each example, in the order that they came.
        self.sequence = self._keys.searchsorted(keys).astype(np.int32)
        self.counts = np.bincount(self.sequence, minlength=len(self._keys))

    def find(self, columns: Sequence[Cells], seen: np.ndarray | None = None) -> np.ndarray:
        """The number of each example, or -1. Of several within tolerance, one that `seen` has used least."""
        # Hashing is a third of the work, so it comes second for a stream that is known to round differently.
        numbers = None if self._rounds_differently else self._equal(columns)
        if numbers is not None and (numbers.min(initial=0) >= 0 or not self._has_floats):
            return numbers
        index = self._finished_index()
        sketch = index.sketch(self._exact(columns))
        partners = index.sole_partners(sketch)
        if numbers is None and partners.min(initial=0) >= 0:
            return partners
        numbers = self._equal(columns) if numbers is None else numbers
        self._rounds_differently = bool((numbers < 0).all())
        numbers = np.where(numbers >= 0, numbers, partners)
        for row in np.flatnonzero(numbers < 0).tolist():
            shares = {}
            for number in index.within_tolerance(sketch, row):
                shares[number] = 0 if seen is None else (seen[number] + (numbers == number).sum()) / self.counts[number]
                if shares[number] < 1:
                    break
            numbers[row] = min(shares, key=shares.__getitem__, default=-1)
        return numbers

    def _exact(self, columns: Sequence[Cells]) -> list[Cells]:
        return [columns[index] for index in self.layout.exact]

    def _equal(self, columns: Sequence[Cells]) -> np.ndarray:
        keys = self.layout.keys(columns)
        if not len(self._keys):
            return np.full(len(keys), -1)
        places = np.minimum(self._keys.searchsorted(keys), len(self._keys) - 1)
        return np.where(self._keys[places] == keys, places, -1)

    def _finished_index(self) -> NearIndex:
        numbers = self.sequence
        if self._index is None:
            self._index, found = NearIndex(self.settings.tolerance), []
            with reading(self.side, self.layout, "reading the queues' values", self._most, len(numbers)) as batches:
                for columns in map(self.layout.split, batches):
                    self._index.add(self._exact(columns))
                    found.append(self._equal(columns))
            numbers = np.concatenate(found)
        if not self._is_indexed:
            self._index.finish(numbers)
            self._is_indexed = True
        return self._index

    def _some_examples(self) -> Iterator[Example]:
        most = min(self._most, _MOST_SEARCHED_FOR_NEAREST)
        with reading(self.side, self.layout, "looking for the most similar example", most) as batches:
            for batch in batches:
                yield from self.layout.examples(batch)

    def explain_missing(self, example: Example, place: str) -> Difference:
        """Why an example is none of the queues'."""
        layout, tolerance = self.layout, self.settings.tolerance
        nearest, best, occurs = None, (-1.0, -1), set()
        largest = max(layout.exact, key=lambda index: arrays_of([example[index]])[0].size)
        for candidate in self._some_examples():
            same = {index for index in layout.exact if agree(candidate[index], example[index], tolerance)}
            occurs |= same
            likeness = 2 if largest in same else _likeness(*(arrays_of([e[largest]])[0] for e in (candidate, example)))
            if (score := (round(likeness, 3), len(same))) > best:
                nearest, best = candidate, score
        if nearest is None:
            return Difference(f"the queues give nothing, and the new input gives {place}")
        index = next((i for i in layout.exact if not agree(nearest[i], example[i], tolerance)), None)
        if index is None:
            return Difference(f"{place} came from the queues in one run and not in another", example=place)
        found = differences.of_values(layout.names[index], place, nearest[index], example[index], self.settings)
        lines = [*found.args, "The old value is from the most similar of the queues' examples."]
        if occurs == set(layout.exact):
            found.evidence["cause"] = "pairing"
            lines[2:-1] = [
                "Likely cause: pairing. The queues give each of these components, but never together. Shuffle whole "
                "examples and not their parts, and number the classes as the old script does."
            ]
        return Difference(*lines, **found.evidence)

    def close(self) -> None:
        if self._index:
            self._index.close()


def _likeness(old: np.ndarray, new: np.ndarray) -> float:
    """From 0 to 1, whatever the scale and, less surely, however the values are arranged."""
    if old.size != new.size or old.size < 3 or old.dtype.kind in "Oc":
        return 0.0
    a, b = (np.nan_to_num(values.astype(np.float64).ravel()) for values in (old, new))
    a, b = a - a.mean(), b - b.mean()
    norm = float(np.linalg.norm(a) * np.linalg.norm(b))
    if not norm:
        return 0.0
    rearranged = np.allclose(np.sort(a), np.sort(b))
    return 1.0 if rearranged else abs(float(a @ b)) / norm
