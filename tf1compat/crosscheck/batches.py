"""Batches as plain NumPy values, and the examples within them."""

from __future__ import annotations

import dataclasses
import hashlib
import math
from collections.abc import Generator, Iterable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from tf1compat.crosscheck.outline import Outline


class Sparse(NamedTuple):
    """The value of a SparseTensor."""

    indices: np.ndarray
    values: np.ndarray
    dense_shape: np.ndarray


Column = np.ndarray | Sparse
Batch = tuple[Column, ...]
#: One array for each component. A sparse row is its values, then its positions, in a pair.
Cell = np.ndarray | tuple[np.ndarray, np.ndarray]
Example = tuple[Cell, ...]
#: One component of several examples: stacked if they have one shape, which is much quicker to work on.
Cells = np.ndarray | list[Cell]


class Side(Protocol):
    """A dataset that can be read from its start any number of times."""

    #: The nest of its elements, with an index at each leaf. Set once a batch has been read.
    structure: Any

    @property
    def outline(self) -> Outline:
        """Known once it has been opened."""
        ...

    def open(self) -> Generator[Batch, None, None]: ...

    def close(self) -> None: ...


class DrawLog(NamedTuple):
    """What one random op or py_func of a port would have drawn, had it not been pinned."""

    #: For each time that it could have run, a number that is equal where its draws would have been.
    draws: np.ndarray
    #: False if it is in a branch of a `cond`, and only the times that it did run are known.
    is_complete: bool = True


class Pin(NamedTuple):
    """How to pin a port's draws. See `pins`."""

    number: int
    #: The kinds of op to pin.
    kinds: frozenset[str]


class PortSide(Side, Protocol):
    """Someone's own dataset."""

    #: While this is set, the port is opened with its draws pinned.
    pin: Pin | None

    def draw_logs(self) -> list[DrawLog]:
        """Those of the last pinned reading."""
        ...


class Unsplittable(Exception):
    """A batch's components have no first dimension in common."""


def to_batch(values: Iterable[Any]) -> Batch:
    return tuple(
        Sparse(*map(_array, (v.indices, v.values, v.dense_shape))) if hasattr(v, "dense_shape") else _array(v)
        for v in values
    )


def _array(value: Any) -> np.ndarray:
    value = value.numpy() if hasattr(value, "numpy") else value
    return np.asarray(value, object if isinstance(value, bytes) else None)


def type_name(column: Column) -> str:
    values = column.values if isinstance(column, Sparse) else column
    name = "string" if values.dtype.kind == "O" else values.dtype.name
    return f"sparse {name}" if isinstance(column, Sparse) else name


def shape_of(column: Column) -> tuple[int, ...]:
    return tuple(column.dense_shape.tolist()) if isinstance(column, Sparse) else column.shape


@dataclasses.dataclass(frozen=True)
class Layout:
    """How to read a pipeline's batches."""

    names: tuple[str, ...]
    #: False where each step gives one example, with no batch dimension.
    batched: bool
    #: Components that are padded to the longest of their batch.
    padded: frozenset[int] = frozenset()
    #: Components whose values are drawn at random.
    random: frozenset[int] = frozenset()

    @property
    def exact(self) -> list[int]:
        return [index for index in range(len(self.names)) if index not in self.random]

    def only(self, indexes: Sequence[int]) -> Layout:
        """The layout of some of the components."""
        padded, random = (frozenset(n for n, i in enumerate(indexes) if i in s) for s in (self.padded, self.random))
        return Layout(tuple(self.names[index] for index in indexes), self.batched, padded, random)

    def listing(self, indexes: Iterable[int]) -> str:
        """Such as `components 0, 1, 4`."""
        names = [self.names[index] for index in sorted(indexes)]
        if len(names) < 3:
            return ", ".join(names)
        return "components " + ", ".join(name.removeprefix("component ") for name in names)

    def size(self, batch: Batch) -> int:
        return next((shape[0] for shape in map(shape_of, batch) if shape), 1) if self.batched else 1

    def split(self, batch: Batch) -> list[Cells]:
        """For each component, its cell in every example of the batch."""
        if not self.batched:
            return [[whole(column)] if isinstance(column, Sparse) else column[None] for column in batch]
        size = self.size(batch)
        if any(shape[:1] not in ((), (size,)) for shape in map(shape_of, batch)):
            raise Unsplittable
        columns = [_rows(column, size) for column in batch]
        for index in self.padded:
            columns[index] = [trimmed(cell) if isinstance(cell, np.ndarray) else cell for cell in each(columns[index])]
        return columns

    def examples(self, batch: Batch) -> list[Example]:
        return list(zip(*map(each, self.split(batch)), strict=True))

    def spare_padding(self, batch: Batch) -> int:
        """The most by which a padded component is longer than its longest example needs."""
        columns = [column for column in map(batch.__getitem__, self.padded) if isinstance(column, np.ndarray)]
        spares = (np.subtract(column.shape, trimmed(column).shape)[1:] for column in columns)
        return max((int(spare.max(initial=0)) for spare in spares), default=0)

    def keys(self, columns: Sequence[Cells]) -> np.ndarray:
        """For each example, a hash of the components that are not random."""
        return combined([hashes(columns[index]) for index in self.exact], len(columns[0]))


def hashes(cells: Cells) -> list[int]:
    """A hash of each cell's shape and bits. It holds only within one process."""
    if isinstance(cells, np.ndarray) and cells.dtype.kind != "O":
        shape = hash(cells.shape[1:])
        return [hash(row.tobytes()) ^ shape for row in cells.reshape(len(cells), math.prod(cells.shape[1:]))]
    return [hash(digest([cell])) for cell in each(cells)]


def combined(by_component: Sequence[Sequence[int]], count: int) -> np.ndarray:
    """One hash for each of `count` examples, from those of its components."""
    rows = zip(*by_component, strict=True) if by_component else [()] * count
    return np.fromiter(map(hash, rows), np.int64, count)


def each(cells: Cells) -> list[Cell]:
    """The cells one by one, each an array even if it holds a single number."""
    return [cells[row, ...] for row in range(len(cells))] if isinstance(cells, np.ndarray) else cells


def select(columns: Sequence[Cells], rows: np.ndarray) -> list[Cells]:
    """The same components, of some of the examples."""
    return [cells[rows] if isinstance(cells, np.ndarray) else [cells[row] for row in rows] for cells in columns]


def example_at(columns: Sequence[Cells], row: int) -> Example:
    return tuple(cells[row, ...] if isinstance(cells, np.ndarray) else cells[row] for cells in columns)


def whole(column: Column) -> Cell:
    """A column as one cell, without splitting it into examples."""
    return (column.values, column.indices) if isinstance(column, Sparse) else column


def first_rows(column: Column, count: int) -> Column:
    if not isinstance(column, Sparse):
        return column[:count] if column.ndim else column
    kept = column.indices[:, 0] < count
    return Sparse(column.indices[kept], column.values[kept], np.array([count, *column.dense_shape[1:]]))


def _rows(column: Column, size: int) -> Cells:
    if not isinstance(column, Sparse):
        return column if column.ndim else np.broadcast_to(column, [size])
    order = np.argsort(column.indices[:, 0], kind="stable")
    pieces = np.split(order, np.searchsorted(column.indices[order, 0], np.arange(1, size)))
    return [(column.values[piece], column.indices[piece, 1:]) for piece in pieces]


def trimmed(cell: np.ndarray) -> np.ndarray:
    """Without trailing padding, whose length depends on the other examples of the batch."""
    if not cell.ndim:
        return cell
    filled = np.nonzero(cell != (b"" if cell.dtype.kind == "O" else 0))
    return cell[tuple(slice(axis.max() + 1 if axis.size else 0) for axis in filled)]


def arrays_of(cells: Iterable[Cell]) -> list[np.ndarray]:
    """Flatten cells into arrays: two for each sparse one."""
    return [array for cell in cells for array in (cell if isinstance(cell, tuple) else (cell,))]


def digest(cells: Sequence[Cell]) -> bytes:
    state = hashlib.sha1(usedforsecurity=False)
    for array in arrays_of(cells):
        state.update(b"%a" % (array.shape,))
        if array.dtype.kind == "O":
            for item in array.flat:
                state.update(b"%d:" % len(item) + item)
        else:
            state.update(array.tobytes())
    return state.digest()[:12]


def is_float(array: np.ndarray) -> bool:
    return array.dtype.kind in "fc" or array.dtype.type.__name__ == "bfloat16"


def has_floats(column: Column) -> bool:
    return is_float(column.values if isinstance(column, Sparse) else column)


def mismatches(old: np.ndarray, new: np.ndarray, tolerance: float) -> np.ndarray:
    """Where two arrays of one shape disagree."""
    unequal = np.asarray(old != new)
    if not is_float(old) or not unequal.any():
        return unequal
    wide = np.complex128 if old.dtype.kind == "c" else np.float64
    return np.asarray(~np.isclose(new.astype(wide), old.astype(wide), tolerance, tolerance, equal_nan=True))


def agree(old: Cell, new: Cell, tolerance: float) -> bool:
    """Whether two cells have one shape, and values that are equal or, if floats, within tolerance."""
    pairs = zip(arrays_of([old]), arrays_of([new]), strict=True)
    return all(a.shape == b.shape and _agree(a, b, tolerance) for a, b in pairs)


def _agree(old: np.ndarray, new: np.ndarray, tolerance: float) -> bool:
    if old.dtype.kind == "f":
        # Enough for most, at a fifth of the cost.
        with np.errstate(all="ignore"):
            if float(np.abs(new - old).max(initial=0)) <= tolerance:
                return True
    return not mismatches(old, new, tolerance).any()
