"""Batches as plain NumPy values, and the examples within them."""

from __future__ import annotations

import dataclasses
import hashlib
from collections.abc import Generator, Iterable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np


class Sparse(NamedTuple):
    indices: np.ndarray
    values: np.ndarray
    dense_shape: np.ndarray


Column = np.ndarray | Sparse
Batch = tuple[Column, ...]
#: One array for each component. A sparse row is its values, then its positions, in a pair.
Cell = np.ndarray | tuple[np.ndarray, np.ndarray]
Example = tuple[Cell, ...]


class Side(Protocol):
    """A dataset that can be read from its start any number of times."""

    #: The nest of its elements, with an index at each leaf. Set once a batch has been read.
    structure: Any

    def open(self) -> Generator[Batch, None, None]: ...

    def close(self) -> None: ...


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

    def listing(self, indexes: Iterable[int]) -> str:
        """Such as `components 0, 1, 4`."""
        names = [self.names[index] for index in sorted(indexes)]
        if len(names) < 3:
            return ", ".join(names)
        return "components " + ", ".join(name.removeprefix("component ") for name in names)

    def size(self, batch: Batch) -> int:
        return next((shape[0] for shape in map(shape_of, batch) if shape), 1) if self.batched else 1

    def examples(self, batch: Batch) -> list[Example]:
        if not self.batched:
            return [tuple(map(whole, batch))]
        size = self.size(batch)
        if any(shape[:1] not in ((), (size,)) for shape in map(shape_of, batch)):
            raise Unsplittable
        columns = [_rows(column, size) for column in batch]
        for index in self.padded:
            columns[index] = [trimmed(cell) if isinstance(cell, np.ndarray) else cell for cell in columns[index]]
        return list(zip(*columns, strict=True))

    def spare_padding(self, batch: Batch) -> int:
        """The most by which a padded component is longer than its longest example needs."""
        columns = [column for column in map(batch.__getitem__, self.padded) if isinstance(column, np.ndarray)]
        spares = (np.subtract(column.shape, trimmed(column).shape)[1:] for column in columns)
        return max((int(spare.max(initial=0)) for spare in spares), default=0)

    def key(self, example: Example) -> bytes:
        """A digest of the components that are not random."""
        return digest([example[index] for index in self.exact] if self.random else example)


def whole(column: Column) -> Cell:
    return (column.values, column.indices) if isinstance(column, Sparse) else column


def _rows(column: Column, size: int) -> list[Cell]:
    if not isinstance(column, Sparse):
        return [column[row, ...] for row in range(size)] if column.ndim else [column] * size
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


def mismatches(old: np.ndarray, new: np.ndarray, tolerance: float) -> np.ndarray:
    """Where two arrays of one shape disagree."""
    unequal = np.asarray(old != new)
    if not is_float(old) or not unequal.any():
        return unequal
    wide = np.complex128 if old.dtype.kind == "c" else np.float64
    return np.asarray(~np.isclose(new.astype(wide), old.astype(wide), tolerance, tolerance, equal_nan=True))


def agree(old: Cell, new: Cell, tolerance: float) -> bool:
    pairs = zip(arrays_of([old]), arrays_of([new]), strict=True)
    return all(a.shape == b.shape and _agree(a, b, tolerance) for a, b in pairs)


def _agree(old: np.ndarray, new: np.ndarray, tolerance: float) -> bool:
    if old.dtype.kind == "f":
        # Enough for most, at a fifth of the cost.
        with np.errstate(all="ignore"):
            if float(np.abs(new - old).max(initial=0)) <= tolerance:
                return True
    return not mismatches(old, new, tolerance).any()
