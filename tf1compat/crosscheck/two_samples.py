"""Tests of whether two samples come from one distribution. Each gives an upper bound on its p-value."""

from __future__ import annotations

import math

import numpy as np


def by_ranks(a: np.ndarray, b: np.ndarray, margin: float, clump: float = 1) -> float:
    """Kolmogorov-Smirnov, in which values within `margin` count as tied, and `clump` values count as one."""

    def lead(first: np.ndarray, second: np.ndarray) -> float:
        ahead = np.searchsorted(first, first, "right") / len(first)
        return float((ahead - np.searchsorted(second, first + margin, "right") / len(second)).max())

    a, b = np.sort(a), np.sort(b)
    distance = max(lead(a, b), lead(b, a), 0)
    return 2 * math.exp(-2 * distance**2 / (1 / len(a) + 1 / len(b)) / clump)


def by_extremes(a: np.ndarray, b: np.ndarray, margin: float, clump: float = 1) -> float:
    """For samples of one size: how many of either lie past the whole of the other. This sees a slightly wider range."""
    beyond = max(int((s * x > (s * y).max() + margin).sum()) for x, y in ((a, b), (b, a)) for s in (1, -1))
    return float(4 * 0.5 ** (beyond / clump))


def by_counts(a: int, b: int, clump: float = 1) -> float:
    """For how often something happened in each of two samples of one size. This is Chernoff's bound."""
    surprise = sum(count * math.log(2 * count / (a + b)) for count in (a, b) if count)
    return 2 * math.exp(-surprise / clump)


def by_deviation(standard_errors: float) -> float:
    """For a mean that lies so many standard errors from where it should."""
    return math.erfc(abs(standard_errors) / math.sqrt(2))


def described(values: np.ndarray) -> str:
    """A sample in a few words."""
    low, middle, high = np.percentile(values, [5, 50, 95])
    return f"median {middle:.4g}, 90% from {low:.4g} to {high:.4g}, in {len(values):,} examples"
