"""Compares components that are drawn at random, by the distributions of a few statistics of each example."""

from __future__ import annotations

import math
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np

from tf1compat.crosscheck.batches import Cell, Example, Layout, arrays_of, digest
from tf1compat.crosscheck.verdict import Difference

#: The chance that one comparison of equal distributions reports a difference.
FALSE_ALARM_RATE = 1e-5
_STATISTICS = (
    "rank", "height", "width", "size", "mean", "spread", "minimum", "maximum", "first value", "top-to-bottom slope",
    "left-to-right slope", "first channel's excess over the last", "roughness",
)  # fmt: skip


class Sample:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.keys: list[bytes] = []
        self.digests: list[bytes] = []
        self._rows: list[np.ndarray] = []

    def __len__(self) -> int:
        return len(self.keys)

    def add(self, examples: Iterable[Example]) -> None:
        for example in examples:
            cells = [example[index] for index in sorted(self.layout.random)]
            self.keys.append(self.layout.key(example))
            self.digests.append(digest(example))
            self._rows.append(np.concatenate([_statistics(cell) for cell in cells]))

    def extend(self, other: Sample) -> None:
        self.keys += other.keys
        self.digests += other.digests
        self._rows += other._rows

    @property
    def table(self) -> np.ndarray:
        return np.array(self._rows)


def _statistics(cell: Cell) -> np.ndarray:
    array = arrays_of([cell])[0]
    if array.dtype.kind == "O":
        array = np.array([zlib.crc32(item) for item in array.flat]).reshape(array.shape)
    result = np.zeros(len(_STATISTICS))
    result[:4] = array.ndim, *(*array.shape, 0, 0)[:2], array.size
    if array.size:
        values = np.nan_to_num(array.real.astype(np.float64), nan=-1e30, posinf=1e30, neginf=-1e30)
        cube = values.reshape(*(*values.shape, 1, 1)[:2], -1)
        rows, columns = cube.mean(axis=2).mean(axis=1), cube.mean(axis=0).mean(axis=1)
        result[4:9] = rows.mean(), cube.std(), cube.min(), cube.max(), cube.flat[0]
        result[9:11] = [
            line @ np.linspace(-1, 1, len(line)) / len(line) if len(line) > 1 else 0 for line in (rows, columns)
        ]
        result[11] = (cube[..., 0] - cube[..., -1]).mean()
        result[12] = np.abs(np.diff(cube, axis=0)).mean() if len(cube) > 1 else 0
    return result


def compare(old: Sample, new: Sample, tolerance: float) -> None:
    """Raise if the samples can't be from one distribution. `old` should hold each example at least twice."""
    layout, mine, theirs = old.layout, old.table, new.table
    names = [(layout.names[index], statistic) for index in sorted(layout.random) for statistic in _STATISTICS]
    margins = 10 * (tolerance + 1e-7) * (1 + np.abs(mine).max(axis=0))
    rate = FALSE_ALARM_RATE / (2 * len(names))
    for column, (name, statistic) in enumerate(names):
        if _differ(mine[:, column], theirs[:, column], margins[column], rate):
            raise Difference(
                f"{name} is random on both sides, but its {statistic} is distributed differently",
                f"old: {_range(mine[:, column])}",
                f"new: {_range(theirs[:, column])}",
                "Likely cause: a missing or extra augmentation, another range for one, or another scale.",
                component=name,
                cause="distribution",
            )
    _check_variety(old, new)
    residuals = _residuals(old.keys, mine, new.keys, theirs)
    for column, (name, statistic) in enumerate(names if residuals else ()):
        if residuals and _differ(residuals[0][:, column], residuals[1][:, column], margins[column], rate):
            raise Difference(
                f"{name} has the right distribution overall, but its {statistic} is wrong for the rest of its example",
                "Likely cause: pairing, or an augmentation that varies more or less than the old one.",
                component=name,
                cause="pairing",
            )


def _range(values: np.ndarray) -> str:
    low, middle, high = np.percentile(values, [5, 50, 95])
    return f"median {middle:.4g}, 90% from {low:.4g} to {high:.4g}, in {len(values):,} examples"


def _differ(a: np.ndarray, b: np.ndarray, margin: float, rate: float) -> bool:
    """A two-sample Kolmogorov-Smirnov test, in which values within `margin` of each other count as tied."""

    def lead(first: np.ndarray, second: np.ndarray) -> float:
        ahead = np.searchsorted(first, first, "right") / len(first)
        return float((ahead - np.searchsorted(second, first + margin, "right") / len(second)).max())

    a, b = np.sort(a), np.sort(b)
    return max(lead(a, b), lead(b, a)) > math.sqrt(-math.log(rate / 2) / 2 * (1 / len(a) + 1 / len(b)))


def _check_variety(old: Sample, new: Sample) -> None:
    count = min(len(old), len(new))
    mine, theirs = (len(set(sample.digests[:count])) for sample in (old, new))
    if theirs < 0.6 * mine and mine - theirs >= 8:
        raise Difference(
            f"{count:,} examples hold {theirs:,} distinct values, where the queues give {mine:,}",
            "Likely cause: a random op is missing, is drawn once in Python, or comes before cache().",
            cause="not random",
        )


def _residuals(
    old_keys: list[bytes], old: np.ndarray, new_keys: list[bytes], new: np.ndarray
) -> tuple[np.ndarray, np.ndarray] | None:
    """How far examples lie from what is usual for their exact part. Half of the old ones are spent on learning that."""
    turns: Counter[bytes] = Counter()
    teachers: dict[bytes, list[int]] = defaultdict(list)
    tested: list[int] = []
    # In the stream's own order, the two halves could be made of different records.
    for row in np.random.default_rng(0).permutation(len(old_keys)).tolist():
        key = old_keys[row]
        turns[key] += 1
        (teachers[key] if turns[key] % 2 else tested).append(row)
    usual = {key: old[rows].mean(axis=0) for key, rows in teachers.items() if turns[key] > 1}
    others = [row for row, key in enumerate(new_keys) if key in usual]
    if len(usual) < 2 or not others:
        return None
    return (
        np.abs(old[tested] - np.array([usual[old_keys[row]] for row in tested])),
        np.abs(new[others] - np.array([usual[new_keys[row]] for row in others])),
    )
