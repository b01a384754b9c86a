"""Describes the random components of examples by a few numbers each, whatever their size."""

from __future__ import annotations

import functools
import math
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tf1compat.crosscheck.batches import Cells, Layout, arrays_of, each

SHAPE_STATISTICS = ("rank", "height", "width", "size")
VALUE_STATISTICS = (
    "mean", "spread", "minimum", "maximum", "first value", "top-to-bottom slope", "left-to-right slope",
    "first channel's excess over the last", "roughness",
)  # fmt: skip
STATISTICS = SHAPE_STATISTICS + VALUE_STATISTICS
MEAN, SPREAD = STATISTICS.index("mean"), STATISTICS.index("spread")
_PATTERN_LENGTH = 128
_GRID = 16
#: A component with fewer values, such as a box, has no pattern. The values themselves stand for it.
_FEWEST_FOR_PATTERN = 16


class Features(NamedTuple):
    """Of one component. Each has a row for each example."""

    statistics: np.ndarray
    #: The values, averaged down and scaled to length 1, so that brightness and contrast don't change them.
    pattern: np.ndarray


class Describer:
    """Gives the features of a layout's random components."""

    def __init__(self, layout: Layout, first: Sequence[Cells], tolerance: float) -> None:
        """`first` is any batch of the queues, split."""
        self.indexes = sorted(layout.random)
        self._tolerance = tolerance
        #: For each random component, its number of values if those stand for it, and otherwise None.
        self.plain_sizes = [_plain_size(first[index]) for index in self.indexes]

    def __call__(self, columns: Sequence[Cells]) -> list[Features]:
        return [self._of(columns[index], size) for index, size in zip(self.indexes, self.plain_sizes, strict=True)]

    def _of(self, cells: Cells, plain_size: int | None) -> Features:
        if not isinstance(cells, np.ndarray):
            return joined([self._of(arrays_of([cell])[0][None], plain_size) for cell in each(cells)])
        values = _numbers(cells)
        table = _statistics(values)
        if plain_size is not None:
            flat = values.reshape(len(values), math.prod(values.shape[1:]))[:, :plain_size]
            return Features(table, np.pad(flat, [(0, 0), (0, plain_size - flat.shape[1])]))
        # What is flat but for rounding has no pattern either.
        floor = 100 * (self._tolerance + 1e-7) * (1 + np.abs(table[:, MEAN]))
        return Features(table, _pattern(values, floor))


def joined(parts: Sequence[Features]) -> Features:
    return Features(*map(np.concatenate, zip(*parts, strict=True)))


def joined_by_component(batches: Sequence[Sequence[Features]]) -> list[Features]:
    """Those of several batches, as if of one."""
    return [joined(component) for component in zip(*batches, strict=True)]


def _plain_size(cells: Cells) -> int | None:
    size = math.prod(cells.shape[1:]) if isinstance(cells, np.ndarray) else _FEWEST_FOR_PATTERN
    return size if 0 < size < _FEWEST_FOR_PATTERN else None


def _numbers(block: np.ndarray) -> np.ndarray:
    if block.dtype.kind == "O":
        return np.array([zlib.crc32(item) / 2**32 for item in block.flat]).reshape(block.shape)
    values = block.real.astype(np.float64)
    return values if np.isfinite(values.sum()) else np.nan_to_num(values, nan=-1e15, posinf=1e15, neginf=-1e15)


def _as_images(values: np.ndarray) -> np.ndarray:
    """With the shape [examples, height, width, channels]."""
    return values.reshape(len(values), *(*values.shape[1:], 1, 1)[:2], math.prod(values.shape[3:]))


def statistics_of(cells: Cells) -> np.ndarray:
    """A row of STATISTICS for each example."""
    blocks = [cells] if isinstance(cells, np.ndarray) else [arrays_of([cell])[0][None] for cell in cells]
    return np.concatenate([_statistics(_numbers(block)) for block in blocks])


def _statistics(values: np.ndarray) -> np.ndarray:
    shape = values.shape[1:]
    table = np.zeros((len(values), len(STATISTICS)))
    table[:, :4] = len(shape), *(*shape, 0, 0)[:2], math.prod(shape)
    if not values.size:
        return table
    images, flat = _as_images(values), values.reshape(len(values), -1)
    grey = np.einsum("nhwc->nhw", images) / images.shape[3]
    table[:, 4:9] = np.transpose([flat.mean(1), flat.std(1), flat.min(1), flat.max(1), flat[:, 0]])
    for column, lines in (9, grey.mean(axis=2)), (10, grey.mean(axis=1)):
        if lines.shape[1] > 1:
            table[:, column] = lines @ np.linspace(-1, 1, lines.shape[1]) / lines.shape[1]
    table[:, 11] = (images[..., 0] - images[..., -1]).mean(axis=(1, 2))
    if images.shape[1] > 1:
        table[:, 12] = np.abs(np.diff(images, axis=1)).mean(axis=(1, 2, 3))
    return table


def _pattern(values: np.ndarray, floor: np.ndarray) -> np.ndarray:
    if not values.size:
        return np.zeros((len(values), _PATTERN_LENGTH), np.float32)
    images = _as_images(values)
    width = min(images.shape[2], _GRID)
    for axis, cells in (1, _GRID**2 // width), (2, width):
        if images.shape[axis] > cells:
            starts = np.linspace(0, images.shape[axis], cells + 1).astype(int)
            sizes = np.expand_dims(np.diff(starts), tuple(range(1, 4 - axis)))
            images = np.add.reduceat(images, starts[:-1], axis) / sizes
    flat = images.reshape(len(images), -1)
    flat = flat - flat.mean(axis=1, keepdims=True)
    flat /= (np.linalg.norm(flat, axis=1) + floor * math.sqrt(flat.shape[1]))[:, None]
    # Adding up with random signs keeps distances roughly as they are.
    flat = np.pad(flat, [(0, 0), (0, -flat.shape[1] % _PATTERN_LENGTH)]).astype(np.float32)
    return np.asarray((flat * _signs(flat.shape[1])).reshape(len(flat), -1, _PATTERN_LENGTH).sum(axis=1))


@functools.lru_cache(maxsize=64)
def _signs(count: int) -> np.ndarray:
    return np.where(np.random.default_rng(0).random(count) < 0.5, -1, 1).astype(np.float32)
