"""Noise that a script draws with NumPy and feeds, as a GAN's often is, and that its port may draw for itself."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from tf1compat.crosscheck.training import protocol
from tf1compat.crosscheck.training.protocol import NORMAL, UNIFORM, Pinning
from tf1compat.training.description import Input, Training

_LEAST_VALUES, _MOST_VALUES = 200, 20_000


class Distribution(NamedTuple):
    """A row of the pools, times `scale`, plus `shift`."""

    name: str
    kind: int
    scale: float = 1.0
    shift: float = 0.0

    def like(self, value: np.ndarray, pinning: Pinning, random: np.random.Generator, seed: int) -> np.ndarray:
        """The numbers that a port gets for a draw of this shape; unpinned, other ones."""
        if pinning is Pinning.FREE:
            numbers = protocol.unpinned(random, self.kind, value.size)
        else:
            numbers = protocol.pools(pinning, seed)[self.kind]
        return (np.resize(numbers, value.shape) * self.scale + self.shift).astype(value.dtype)

    def fits(self, values: np.ndarray) -> bool:
        """Kolmogorov and Smirnov's test, which fails by chance about once in a million."""
        pool = np.sort(protocol.pools(Pinning.SHARED, 0)[self.kind]) * self.scale + self.shift
        ranks = np.searchsorted(pool, np.sort(values)) / len(pool)
        gap = abs(ranks - (np.arange(len(values)) + 0.5) / len(values)).max()
        return bool(gap < 2.7 * math.sqrt(1 / len(values) + 1 / len(pool)))


_USUAL = (
    Distribution("standard normal", NORMAL),
    Distribution("uniform from -1 to 1", UNIFORM, 2.0, -1.0),
    Distribution("uniform from 0 to 1", UNIFORM),
)


class FedNoise(NamedTuple):
    input: Input
    distribution: Distribution
    #: How many of the fed numbers were held against it.
    seen: int


def fed_noises(training: Training) -> list[FedNoise]:
    """The fed arrays that are new at every step, and whose numbers follow a usual distribution."""
    found = []
    for each in training.inputs:
        if each.source or each.is_setting or not (each.is_used and each.tensor.dtype.is_floating):
            continue
        name = each.tensor.name
        by_step = [
            {call.values[name].tobytes(): call.values[name].ravel() for call in step if name in call.values}
            for step in training.steps[: training.recorded]
        ]
        distinct = {key: value for step in by_step for key, value in step.items()}
        values = np.concatenate([value[:_MOST_VALUES] for value in distinct.values()])[:_MOST_VALUES]
        if len(distinct) == sum(map(len, by_step)) and len(values) >= _LEAST_VALUES:
            found += [FedNoise(each, usual, len(values)) for usual in _USUAL if usual.fits(values)][:1]
    return found
