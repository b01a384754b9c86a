"""Compares random components by the distributions of a few statistics, where no example is traced to its record.

This can show that two sides differ. It is too coarse to show that they are the same.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from tf1compat.crosscheck import features
from tf1compat.crosscheck.batches import Cells, Layout, combined, hashes
from tf1compat.crosscheck.two_samples import by_ranks, described
from tf1compat.crosscheck.verdict import FALSE_ALARM_RATE, Difference


class Sample:
    """The statistics of a stream's random components, and hashes of its examples."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        #: Of the components that are not random, and of all of them.
        self.keys: list[int] = []
        self.digests: list[int] = []
        self._rows: list[np.ndarray] = []

    def __len__(self) -> int:
        return len(self.keys)

    def add(self, columns: Sequence[Cells]) -> None:
        self.keys += self.layout.keys(columns).tolist()
        self.digests += combined([hashes(cells) for cells in columns], len(columns[0])).tolist()
        self._rows.append(np.hstack([features.statistics_of(columns[i]) for i in sorted(self.layout.random)]))

    def extend(self, other: Sample) -> None:
        self.keys += other.keys
        self.digests += other.digests
        self._rows += other._rows

    @property
    def table(self) -> np.ndarray:
        return np.concatenate(self._rows)


def compare(old: Sample, new: Sample, tolerance: float, clump: int = 1) -> None:
    """Raise if the samples can't be from one distribution. `old` should hold each example at least twice.

    `clump` is how many examples may share one draw.
    """
    layout, mine, theirs = old.layout, old.table, new.table
    names = [(layout.names[index], statistic) for index in sorted(layout.random) for statistic in features.STATISTICS]
    margins = 10 * (tolerance + 1e-7) * (1 + np.abs(mine).max(axis=0))
    rate = FALSE_ALARM_RATE / (2 * len(names))
    for column, (name, statistic) in enumerate(names):
        if by_ranks(mine[:, column], theirs[:, column], margins[column], clump) < rate:
            raise Difference(
                f"{name} is random on both sides, but its {statistic} is distributed differently",
                f"old: {described(mine[:, column])}",
                f"new: {described(theirs[:, column])}",
                "Likely cause: a missing or extra augmentation, another range for one, or another scale.",
                component=name,
                cause="distribution",
            )
    _check_variety(old, new)
    residuals = _residuals(old.keys, mine, new.keys, theirs)
    for column, (name, statistic) in enumerate(names if residuals else ()):
        if residuals and by_ranks(residuals[0][:, column], residuals[1][:, column], margins[column], clump) < rate:
            raise Difference(
                f"{name} has the right distribution overall, but its {statistic} is wrong for the rest of its example",
                "Likely cause: pairing, or an augmentation that varies more or less than the old one.",
                component=name,
                cause="pairing",
            )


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
    old_keys: list[int], old: np.ndarray, new_keys: list[int], new: np.ndarray
) -> tuple[np.ndarray, np.ndarray] | None:
    """How far examples lie from what is usual for their exact part. Half of the old ones are spent on learning that."""
    turns: Counter[int] = Counter()
    teachers: dict[int, list[int]] = defaultdict(list)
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
