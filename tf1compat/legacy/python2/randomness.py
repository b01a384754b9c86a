"""`random` as in Python 2, so that a seed gives the same shuffle, sample and split as it did there."""

from __future__ import annotations

import random
from collections.abc import Callable, Sequence, Set
from typing import Any

from tf1compat.legacy.libraries import standard
from tf1compat.legacy.python2.hash_table import old_hash


class Random(random.Random):
    """The generator has not changed. What has is how a whole number is drawn from it, and how a seed is read."""

    def _randbelow(self, bound: int) -> int:
        return int(self.random() * bound) if bound < 2**53 else random.Random._randbelow(self, bound)  # type: ignore[attr-defined]

    def seed(self, a: Any = None) -> None:  # type: ignore[override]
        super().seed(_as_seed(a))

    def randrange(self, start: Any, stop: Any = None, step: Any = 1) -> int:
        return super().randrange(*map(standard.whole, (start, stop, step)))

    def shuffle(self, x: Any, random: Callable[[], float] | None = None) -> None:
        standard.shuffle(x, random or self.random)

    def sample(self, population: Any, k: int) -> list[Any]:  # type: ignore[override]
        if isinstance(population, Set | dict) or not isinstance(population, Sequence):
            population = list(population)
        return super().sample(population, k)

    def choice(self, seq: Any) -> Any:
        return seq[self._randbelow(len(seq))]


def _as_seed(value: Any) -> Any:
    hashed = None if isinstance(value, int) else old_hash(value)
    return value if hashed is None else hashed % 2**64


def seed(a: Any = None) -> None:
    """Seed the one generator that every module shares."""
    standard.seed(_as_seed(a))


# Draws from the shared generator, whoever seeded it.
_shared = Random()
vars(_shared).update(random=random.random, getrandbits=random.getrandbits)
randrange, randint, shuffle = _shared.randrange, _shared.randint, _shared.shuffle
sample, choice = _shared.sample, _shared.choice
