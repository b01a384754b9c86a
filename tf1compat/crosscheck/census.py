"""The examples of one run of the queues, as a multiset that other examples can be looked up in.

Only a digest of each is held. Their values are needed just when a lookup misses, and are then read again to disk.
"""

from __future__ import annotations

import array
from collections.abc import Iterator

import numpy as np

from tf1compat.crosscheck import differences
from tf1compat.crosscheck.batches import Batch, Example, Layout, Side, agree, arrays_of
from tf1compat.crosscheck.near_index import NearIndex
from tf1compat.crosscheck.sides import reading
from tf1compat.crosscheck.verdict import Difference, Settings

_MOST_SEARCHED_FOR_NEAREST = 100_000


class Census:
    def __init__(self, side: Side, layout: Layout, settings: Settings, most: int, expected: int | None) -> None:
        self.side, self.layout, self.settings, self._most = side, layout, settings, most
        #: Each distinct example has a number, in order of first appearance.
        self.numbers: dict[bytes, int] = {}
        self.sequence = array.array("i")
        self.sizes: list[int] = []
        #: Zeros that end an example can't be told from padding, so even the queues show some to spare.
        self.spare_padding = 0
        self.first_batch: Batch | None = None
        with reading(side, layout, "reading the queues", most, expected) as batches:
            for batch in batches:
                self.first_batch = self.first_batch or batch
                self.sizes.append(layout.size(batch))
                self.spare_padding = max(self.spare_padding, layout.spare_padding(batch))
                for example in layout.examples(batch):
                    self.sequence.append(self.numbers.setdefault(layout.key(example), len(self.numbers)))
        self.counts = np.bincount(self.sequence, minlength=len(self.numbers))
        self._values: NearIndex | None = None

    @property
    def values(self) -> NearIndex:
        self._values = self._values or NearIndex(self._read_again(), self.layout, self.settings.tolerance)
        return self._values

    def _read_again(self) -> Iterator[tuple[int, Example]]:
        """Each distinct example, with its number."""
        given = np.zeros(len(self.numbers), bool)
        with reading(self.side, self.layout, "reading the queues' values", self._most, len(self.sequence)) as batches:
            for example in (example for batch in batches for example in self.layout.examples(batch)):
                number = self.numbers.get(self.layout.key(example))
                if number is not None and not given[number]:
                    given[number] = True
                    yield number, example

    def find(self, example: Example, seen: np.ndarray) -> int | None:
        """The number of an example. Of several within tolerance, one that `seen` has not used up."""
        number = self.numbers.get(self.layout.key(example))
        if number is not None:
            return number
        close = []
        for number in self.values.within_tolerance(example):
            if seen[number] < self.counts[number]:
                return number
            close.append(number)
        return min(close, key=lambda n: seen[n] / self.counts[n], default=None)

    def explain_missing(self, example: Example, place: str) -> Difference:
        """Why an example is none of the queues'."""
        layout, tolerance = self.layout, self.settings.tolerance
        nearest, best, occurs = None, (-1.0, -1), set()
        largest = max(layout.exact, key=lambda index: arrays_of([example[index]])[0].size)
        for candidate in self.values.examples(_MOST_SEARCHED_FOR_NEAREST):
            same = {index for index in layout.exact if agree(candidate[index], example[index], tolerance)}
            occurs |= same
            likeness = 2 if largest in same else _likeness(*(arrays_of([e[largest]])[0] for e in (candidate, example)))
            if (score := (round(likeness, 3), len(same))) > best:
                nearest, best = candidate, score
        if nearest is None:
            return Difference(f"the queues give nothing, and the new input gives {place}")
        index = next(i for i in layout.exact if not agree(nearest[i], example[i], tolerance))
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
        if self._values:
            self._values.close()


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
