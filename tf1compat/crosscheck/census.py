"""The examples of one run of the queues, as a multiset that other examples can be looked up in.

Only a digest of each is held. Their values are needed just when a lookup misses, and are then read again to disk.
"""

from __future__ import annotations

import array
import bisect
import pickle
import tempfile
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from tf1compat._messages import Unsupported
from tf1compat.crosscheck import differences
from tf1compat.crosscheck.batches import Batch, Example, Layout, Side, agree, arrays_of, digest, is_float
from tf1compat.crosscheck.sides import reading
from tf1compat.crosscheck.verdict import Difference, Settings

MOST_SPOOLED_BYTES = 16 << 30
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
        self._spool: _Spool | None = None

    @property
    def spool(self) -> _Spool:
        self._spool = self._spool or _Spool(self, self._most)
        return self._spool

    def find(self, example: Example, seen: np.ndarray) -> int | None:
        """The number of an example. Of several within tolerance, one that `seen` has not used up."""
        number = self.numbers.get(self.layout.key(example))
        if number is not None:
            return number
        close = self.spool.within_tolerance(example)
        return min(close, key=lambda n: seen[n] / self.counts[n], default=None)

    def explain_missing(self, example: Example, place: str) -> Difference:
        """Why an example is none of the queues'."""
        layout, tolerance = self.layout, self.settings.tolerance
        nearest, best, occurs = None, (-1.0, -1), set()
        largest = max(layout.exact, key=lambda index: arrays_of([example[index]])[0].size)
        for candidate in self.spool.examples(_MOST_SEARCHED_FOR_NEAREST):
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
        if self._spool:
            self._spool.file.close()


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


class _Spool:
    """Each distinct example on disk, indexed by its exact parts and by a weighted sum of its floats."""

    def __init__(self, census: Census, most: int) -> None:
        self._layout, self._tolerance = census.layout, census.settings.tolerance
        self.file = tempfile.TemporaryFile()  # noqa: SIM115
        self._offsets: dict[int, int] = {}
        self._weights = np.empty(0)
        index = defaultdict(list)
        with reading(census.side, census.layout, "reading the queues' values", most, len(census.sequence)) as batches:
            for example in (example for batch in batches for example in census.layout.examples(batch)):
                number = census.numbers.get(census.layout.key(example))
                if number is not None and number not in self._offsets:
                    self._store(number, example)
                    exact, total, _ = self._sketch(example)
                    index[exact].append((total, number))
        self._index = {exact: sorted(entries) for exact, entries in index.items()}

    def _store(self, number: int, example: Example) -> None:
        self._offsets[number] = self.file.tell()
        kept = tuple(None if index in self._layout.random else cell for index, cell in enumerate(example))
        try:
            pickle.dump(kept, self.file)
        except OSError as error:
            raise Unsupported(
                f"the examples differ in some bits, and can't be kept on disk to see how: {error.strerror}",
                "Point TMPDIR at a larger disk.",
            ) from None
        if self.file.tell() > MOST_SPOOLED_BYTES:
            raise Unsupported(
                f"the examples differ in some bits, and over {MOST_SPOOLED_BYTES >> 30} GiB would be needed to see how",
                "Compare on a part of the data.",
            )

    def _load(self, number: int) -> Example:
        self.file.seek(self._offsets[number])
        return pickle.load(self.file)

    def examples(self, most: int) -> Iterator[Example]:
        return map(self._load, list(self._offsets)[:most])

    def _sketch(self, example: Example) -> tuple[bytes, float, float]:
        """A digest of what must be equal, the sum, and how far the sum can move within tolerance."""
        arrays = arrays_of(example[index] for index in self._layout.exact)
        exact = digest([np.array(a.shape) if is_float(a) else a for a in arrays])
        floats = np.concatenate([np.empty(0), *(a.real.astype(np.float64).ravel() for a in arrays if is_float(a))])
        floats = np.nan_to_num(floats, posinf=0, neginf=0)
        if len(floats) > len(self._weights):
            self._weights = np.random.default_rng(0).uniform(-1, 1, len(floats))
        weights = self._weights[: len(floats)]
        reach = 2 * (self._tolerance + 1e-12) * float(np.abs(weights) @ (1 + np.abs(floats)))
        return exact, float(weights @ floats), reach if self._tolerance < 0.5 else np.inf

    def within_tolerance(self, example: Example) -> list[int]:
        exact, total, reach = self._sketch(example)
        entries = self._index.get(exact, [])
        window = entries[
            bisect.bisect_left(entries, (total - reach, -1)) : bisect.bisect(entries, (total + reach, np.inf))
        ]
        close: list[int] = []
        for _, number in sorted(window, key=lambda entry: abs(entry[0] - total)):
            candidate = self._load(number)
            if all(agree(candidate[i], example[i], self._tolerance) for i in self._layout.exact):
                close.append(number)
            elif close:
                break
        return close
