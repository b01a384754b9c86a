"""Examples on disk, indexed so that those within tolerance of another are found without a scan."""

from __future__ import annotations

import array
import pickle
import tempfile
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from tf1compat._messages import Unsupported
from tf1compat.crosscheck.batches import Example, Layout, agree, arrays_of, digest, is_float

MOST_BYTES = 16 << 30
_SUMS = 4
#: A partner that differs only in rounding is among this many on either side, however wide the tolerance.
_NEIGHBOURS = 32


class _Sketch(NamedTuple):
    #: A digest of what must be equal: shapes, and all but the floats.
    group: int
    #: Randomly weighted sums of the floats.
    sums: np.ndarray
    #: How far a sum can move within tolerance.
    reach: float


class NearIndex:
    def __init__(self, numbered: Iterable[tuple[int, Example]], layout: Layout, tolerance: float) -> None:
        self._layout, self._exact, self._tolerance = layout, layout.exact, tolerance
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._weights = np.empty((0, _SUMS))
        numbers, offsets, groups, sums = array.array("q"), array.array("q"), array.array("q"), array.array("d")
        try:
            for number, example in numbered:
                sketch = self._sketch(example)
                numbers.append(number)
                offsets.append(self._store(example))
                groups.append(sketch.group)
                sums.extend(sketch.sums.tolist())
            self._file.flush()
        except OSError as error:
            raise Unsupported(
                f"the examples differ in some bits, and can't be kept on disk to see how: {error.strerror}",
                "Point TMPDIR at a larger disk.",
            ) from None
        table = np.reshape(sums, (-1, _SUMS))
        order = np.lexsort((table[:, 0], np.asarray(groups)))
        self._numbers, self._offsets, self._groups = (np.asarray(part)[order] for part in (numbers, offsets, groups))
        self._sums = np.ascontiguousarray(table[order].T)

    def examples(self, most: int) -> Iterator[Example]:
        return map(self._load, np.sort(self._offsets)[:most])

    def within_tolerance(self, example: Example) -> Iterator[int]:
        """The numbers of the examples that agree with this one, the nearest first."""
        group, sums, reach = self._sketch(example)
        first, last = self._groups.searchsorted(group), self._groups.searchsorted(group, "right")
        low, middle, high = first + self._sums[0, first:last].searchsorted((sums[0] - reach, sums[0], sums[0] + reach))
        high += self._sums[0, high:last].searchsorted(sums[0] + reach, "right")
        given: set[int] = set()
        for start, end in (max(low, middle - _NEIGHBOURS), min(high, middle + _NEIGHBOURS)), (low, high):
            distances = np.abs(self._sums[:, start:end] - sums[:, None]).max(axis=0)
            for place in start + distances.argsort()[: np.count_nonzero(distances <= reach)]:
                if place in given:
                    continue
                candidate = self._load(self._offsets[place])
                if all(agree(candidate[index], example[index], self._tolerance) for index in self._exact):
                    given.add(place)
                    yield int(self._numbers[place])
                elif given:
                    break

    def close(self) -> None:
        self._file.close()

    def _store(self, example: Example) -> int:
        offset = self._file.tell()
        if offset > MOST_BYTES:
            raise Unsupported(
                f"the examples differ in some bits, and over {MOST_BYTES >> 30} GiB would be needed to see how",
                "Compare on a part of the data.",
            )
        kept = tuple(None if index in self._layout.random else cell for index, cell in enumerate(example))
        self._file.write(pickle.dumps(kept))
        return offset

    def _load(self, offset: int) -> Example:
        self._file.seek(offset)
        return pickle.load(self._file)

    def _sketch(self, example: Example) -> _Sketch:
        parts, exact = [np.empty(0)], []
        for values in arrays_of(example[index] for index in self._exact):
            parts += [values.real.astype(np.float64).ravel()] if is_float(values) else []
            exact.append(np.array(values.shape) if is_float(values) else values)
        floats = np.concatenate(parts)
        # Left out, as are those that are large enough to overflow a sum.
        floats[~(np.abs(floats) < 1e300)] = 0
        if len(floats) > len(self._weights):
            self._weights = np.random.default_rng(0).uniform(-1, 1, (len(floats), _SUMS))
        reach = 2 * (self._tolerance + 1e-12) * (len(floats) + float(np.abs(floats).sum()))
        group = int.from_bytes(digest(exact)[:8], "big", signed=True)
        return _Sketch(group, floats @ self._weights[: len(floats)], reach if self._tolerance < 0.5 else np.inf)
