"""Finds the pass of a script's loop in the runs that were seen: for a GAN, perhaps critic, critic, generator."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import NamedTuple

_LONGEST_STEP = 128


class Rhythm(NamedTuple):
    """Runs `start` to `stop` repeat every `period`, a whole number of times."""

    start: int
    stop: int
    period: int

    @property
    def steps(self) -> int:
        return (self.stop - self.start) // self.period


def rhythm_of(runs: Sequence[Hashable]) -> Rhythm | None:
    """The repeating stretch that has the most kinds of run, and of those the longest. None if nothing repeats.

    It need not start at the first run, since some scripts warm up in another way.
    """
    if len(set(runs)) == len(runs):
        return Rhythm(0, len(runs), len(runs)) if runs else None
    best, best_score = None, (0, 0)
    for period in range(1, min(len(runs) // 2, _LONGEST_STEP) + 1):
        start = 0
        for stop in range(period, len(runs) + 1):
            if stop < len(runs) and runs[stop] == runs[stop - period]:
                continue
            length = stop - start
            if length >= 2 * period and (score := (len(set(runs[start : start + period])), length)) > best_score:
                best, best_score = Rhythm(start, stop - length % period, period), score
            start = stop - period + 1
        if best_score[1] == len(runs):
            break
    return best
