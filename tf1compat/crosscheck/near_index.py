"""The floats of many examples on disk, indexed so that those within tolerance of another are found without a scan."""

from __future__ import annotations

import array
import math
import os
import tempfile
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tf1compat._messages import Unsupported
from tf1compat.crosscheck import batches
from tf1compat.crosscheck.batches import Cells, arrays_of, is_float

MOST_BYTES = 16 << 30
_SUMS = 3
#: A partner that differs only in rounding is among this many on either side, however wide the tolerance.
_NEIGHBOURS = 32
_STRETCH_BYTES = 1 << 20


class Sketch(NamedTuple):
    """Several examples, in the form in which they are stored and looked up."""

    #: For each example, a hash of what must be equal: shapes, and all but the floats.
    groups: np.ndarray
    #: For each example, its floats in a row.
    floats: Sequence[np.ndarray] | np.ndarray
    #: For each example, randomly weighted sums of its floats.
    sums: np.ndarray


class NearIndex:
    """`add` every batch, then `finish`, then look examples up."""

    def __init__(self, tolerance: float) -> None:
        self._tolerance = tolerance
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._weights = np.empty((_SUMS, 0))
        self._added = array.array("q"), array.array("q"), array.array("d")
        self._size = 0
        self._stretches_read: set[int] = set()
        self._failure: Unsupported | None = None

    def sketch(self, columns: Sequence[Cells]) -> Sketch:
        """`columns` are the components to go by, of which some hold floats."""
        count = len(columns[0])
        blocks = [cells for cells in columns if isinstance(cells, np.ndarray)]
        if len(blocks) < len(columns):
            parts = [self.sketch([a[None] for a in arrays_of(batches.example_at(columns, n))]) for n in range(count)]
            groups, sums = np.array([p.groups[0] for p in parts], np.int64), [p.sums[0] for p in parts]
            return Sketch(groups, [p.floats[0] for p in parts], np.reshape(sums, (count, _SUMS)))
        exact = [[hash(block.shape[1:])] * count if is_float(block) else batches.hashes(block) for block in blocks]
        rows = [_as_reals(block.reshape(count, math.prod(block.shape[1:]))) for block in blocks if is_float(block)]
        floats = np.concatenate([np.empty((count, 0), np.float32), *rows], axis=1)
        if floats.shape[1] > self._weights.shape[1]:
            self._weights = np.random.default_rng(0).uniform(-1, 1, (floats.shape[1], _SUMS)).T.copy()
        weights = self._weights[:, : floats.shape[1]]
        # Not a matrix product, whose threads would take the cores from the queues.
        with np.errstate(all="ignore"):
            weighted = np.einsum("ij,kj->ik", floats.astype(np.float64), weights)
        for row in np.flatnonzero(~(np.abs(weighted) < 1e200).all(axis=1)):
            weighted[row] = weights @ _summable(floats[row])
        return Sketch(batches.combined(exact, count), floats, weighted)

    def add(self, columns: Sequence[Cells]) -> None:
        """A full disk is reported only by `finish`, since examples that are equal bit for bit need no index."""
        if self._failure or not len(columns[0]):
            return
        sketch = self.sketch(columns)
        groups, offsets, sums = self._added
        groups.frombytes(sketch.groups.tobytes())
        sums.frombytes(sketch.sums.tobytes())
        for row in sketch.floats:
            offsets.append(self._size)
            self._size += row.nbytes
        is_block = isinstance(sketch.floats, np.ndarray)
        if self._size > MOST_BYTES:
            self._failure = Unsupported(
                f"the examples differ in some bits, and over {MOST_BYTES >> 30} GiB would be needed to see how",
                "Compare on a part of the data.",
            )
            return
        try:
            pending = (np.ravel(sketch.floats) if is_block else np.concatenate(sketch.floats)).view(np.uint8).data
            while pending:
                pending = pending[self._file.write(pending) :]
        except OSError as error:
            self._failure = Unsupported(
                f"the examples differ in some bits, and can't be kept on disk to see how: {error.strerror}",
                "Point TMPDIR at a larger disk.",
            )

    def finish(self, numbers: np.ndarray) -> None:
        """`numbers` has one for each example that was added. Of examples with one number, the first is kept."""
        if self._failure:
            raise self._failure
        groups, offsets, sums = (np.asarray(part) for part in self._added)
        sums = sums.reshape(-1, _SUMS)
        kept = np.unique(numbers, return_index=True)[1]
        kept = kept[(numbers[kept] >= 0)]
        order = kept[np.lexsort((sums[kept, 0], groups[kept]))]
        self._numbers, self._groups, self._offsets = numbers[order], groups[order], offsets[order]
        self._sums = np.ascontiguousarray(sums[order].T)
        # NumPy sorts complex numbers by one part and then the other, so one search finds a sum within its group.
        self._ranked = self._groups.searchsorted(self._groups) + 1j * self._sums[0]
        del self._added

    def sole_partners(self, sketch: Sketch) -> np.ndarray:
        """For each example, the number of the one that agrees with it. -1 where that takes a closer look."""
        found, floats = np.full(len(sketch.groups), -1), sketch.floats
        if not isinstance(floats, np.ndarray) or not len(self._groups):
            return found
        firsts, lasts = (self._groups.searchsorted(sketch.groups, side) for side in ("left", "right"))
        middles = self._ranked.searchsorted(firsts + 1j * sketch.sums[:, 0])
        around = np.add.outer(middles, np.arange(-3, 3))
        inside = (around >= firsts[:, None]) & (around < lasts[:, None])
        distances = np.abs(self._sums.take(around, axis=1, mode="clip") - sketch.sums.T[:, :, None]).max(axis=0)
        close = inside & (distances <= self._reach(floats)[:, None])
        rows = np.flatnonzero(close.sum(axis=1) == 1)
        places = around[rows, close[rows].argmax(axis=1)]
        stored = np.empty_like(floats, shape=(len(rows), floats.shape[1]))
        self._read_ahead(self._offsets[places])
        for row, offset in zip(stored, self._offsets[places].tolist(), strict=True):
            self._load(offset, row)
        with np.errstate(all="ignore"):
            agreeing = (np.abs(floats[rows] - stored) <= self._tolerance * (1 + np.abs(stored))).all(axis=1)
        agreeing &= np.isfinite(stored).all(axis=1)
        found[rows[agreeing]] = self._numbers[places[agreeing]]
        return found

    def within_tolerance(self, sketch: Sketch, row: int) -> Iterator[int]:
        """The numbers of the examples that agree with one of a sketch's, the nearest first."""
        group, floats, sums = sketch.groups[row], sketch.floats[row], sketch.sums[row]
        reach, stored = float(self._reach(_summable(floats))), np.empty_like(floats)
        first, last = self._groups.searchsorted(group), self._groups.searchsorted(group, "right")
        low, middle, high = first + self._sums[0, first:last].searchsorted((sums[0] - reach, sums[0], sums[0] + reach))
        high += self._sums[0, high:last].searchsorted(sums[0] + reach, "right")
        given: set[int] = set()
        for start, end in (max(low, middle - _NEIGHBOURS), min(high, middle + _NEIGHBOURS)), (low, high):
            distances = np.abs(self._sums[:, start:end] - sums[:, None]).max(axis=0)
            for place in start + distances.argsort()[: np.count_nonzero(distances <= reach)]:
                if place in given:
                    continue
                self._load(self._offsets[place], stored)
                if batches.agree(stored, floats, self._tolerance):
                    given.add(place)
                    yield int(self._numbers[place])
                elif given:
                    break

    def close(self) -> None:
        self._file.close()

    def _reach(self, floats: np.ndarray) -> np.ndarray:
        """How far a sum can move within tolerance."""
        with np.errstate(all="ignore"):
            total = floats.shape[-1] + np.abs(floats).sum(axis=-1).astype(np.float64)
        return total * (2 * (self._tolerance + 1e-12)) if self._tolerance < 0.5 else total + np.inf

    def _read_ahead(self, offsets: np.ndarray) -> None:
        """Have the disk read, in one go, each stretch that is needed for the first time, and the one after it."""
        stretches = {stretch + ahead for stretch in set((offsets // _STRETCH_BYTES).tolist()) for ahead in (0, 1)}
        for stretch in stretches - self._stretches_read if hasattr(os, "posix_fadvise") else ():
            os.posix_fadvise(self._file.fileno(), stretch * _STRETCH_BYTES, _STRETCH_BYTES, os.POSIX_FADV_WILLNEED)
        self._stretches_read |= stretches

    def _load(self, offset: int, into: np.ndarray) -> None:
        self._file.seek(offset)
        self._file.readinto(into.data)


def _as_reals(rows: np.ndarray) -> np.ndarray:
    if rows.dtype.kind == "c":
        return np.concatenate([rows.real, rows.imag], axis=1)
    return rows if rows.itemsize >= 4 else rows.astype(np.float32)


def _summable(floats: np.ndarray) -> np.ndarray:
    """With zeros for the values that would spoil a sum: NaN, and those that are large enough to overflow it."""
    wide = floats.astype(np.float64)
    return np.where(np.abs(wide) < 1e190, wide, 0)
