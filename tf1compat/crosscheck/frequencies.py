"""Whether an endless stream gives every record, and each as often as the queues do.

The queues give each record once in each pass. A shuffle lets a record run ahead or fall behind, but only so far,
however long the stream goes on. A record that is favoured, or picked with replacement, drifts further and further.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from tf1compat._messages import Unsupported, counted
from tf1compat.crosscheck import differences
from tf1compat.crosscheck.any_order import Tally
from tf1compat.crosscheck.batches import Batch, Side
from tf1compat.crosscheck.verdict import FALSE_ALARM_RATE, Difference, Findings

_FEWEST_PASSES = 4
#: A shuffle that holds this many passes, as on a toy data set, picks almost as if with replacement.
_DEEP_SHUFFLE = 100
#: A shallower one does too, in a stream that can be read for only some times as many passes as it holds.
_LEAST_DEEP_SHUFFLE, _PASSES_FOR_EACH_HELD = 10, 16
#: Over so many passes, chance alone moves a record's share by about 2%.
_PASSES_FOR_SHARES = 2000


class Frequencies:
    """Reads a stream for more and more passes, until its counts are plainly even or plainly not."""

    def __init__(
        self,
        tally: Tally,
        counts: np.ndarray,
        sizes: set[int] | None,
        full: int,
        held: float,
        even: bool,
        held_by_queues: float = 0,
    ) -> None:
        """`counts` is how often each record comes in one pass of the queues, and `sizes` those of their batches.

        The stream's shuffles hold `held` passes. Without `even`, thread timing decides the queues' own frequencies.
        """
        self._tally, self._counts, self._sizes, self._full = tally, counts, sizes, full
        self._held, self._even = held, even
        self._one_pass = int(counts.sum())
        self._held_by_both = min(held, held_by_queues)

    def check(self, batches: Iterator[Batch], side: Side, least: int, most: int, found: Findings) -> None:
        """Read at least `least` examples, and no more than about `most`."""
        one_pass = self._one_pass
        affordable = most // one_pass
        passes = min(max(_FEWEST_PASSES, 2 * math.ceil(least / one_pass / 2)), max(affordable, 1))
        while True:
            self._read(batches, side, passes * one_pass)
            is_last = passes >= affordable
            if self._is_even(passes):
                return self._report(passes, found)
            if self._are_both_deep(passes, is_last) and self._has_fair_shares(passes):
                return self._report_shares(passes, found)
            self._check_missing(passes, is_last)
            if self._even:
                self._check_drift(passes, is_last)
            if is_last:
                raise self._undecided(passes)
            passes = min(2 * math.ceil(0.75 * passes), affordable)

    def _read(self, batches: Iterator[Batch], side: Side, until: int) -> None:
        tally = self._tally
        while len(tally.sizes) < 2 or tally.examples < until:
            place, batch = f"batch {len(tally.sizes)}", next(batches, None)
            size = None if batch is None else tally.census.layout.size(batch)
            if batch is None or (self._sizes is not None and size not in self._sizes):
                raise differences.of_sizes(place, self._full, size, self._full)
            tally.add(batch, side)

    def _visits(self, passes: int) -> np.ndarray:
        """How many times over each record had come, after that many passes' worth of examples."""
        sequence = self._tally.sequence[: passes * self._one_pass]
        return np.asarray(np.bincount(sequence, minlength=len(self._counts)) / self._counts)

    def _growth(self, passes: int) -> float:
        """How the variance of the counts grew in the second half: 1 if fair, 2 with replacement, 4 if biased."""
        return float((self._visits(passes).var() + 0.02) / (self._visits(passes // 2).var() + 0.02))

    def _is_even(self, passes: int) -> bool:
        visits = self._visits(passes)
        if not self._tally.seen.all():
            return False
        if not self._even:
            return True
        if passes < _FEWEST_PASSES:
            return bool(visits.max() <= passes + math.ceil(self._held))
        slack = 1 + self._held
        close = np.ptp(visits) <= passes / 4 and visits.var() <= passes / 16
        # No shuffle can give a record more often than it has been read, so a favoured one shows by running ahead.
        none_ahead = passes > 1.5 * slack and visits.max() <= passes + slack and visits.var() <= min(slack, passes / 2)
        return bool(close or (none_ahead and len(visits) >= 200)) and self._growth(passes) < 1.4

    def _are_both_deep(self, passes: int, is_last: bool) -> bool:
        """Whether both sides' shuffles hide, for as long as they can be read, that records are read in turn."""
        if self._held_by_both >= _DEEP_SHUFFLE:
            return is_last or passes >= _PASSES_FOR_SHARES
        is_deep = self._held_by_both >= max(_LEAST_DEEP_SHUFFLE, passes / _PASSES_FOR_EACH_HELD)
        return is_last and is_deep and self._visits(passes).max() <= passes + 1 + self._held

    def _has_fair_shares(self, passes: int) -> bool:
        """Whether the counts are no further apart than those of records picked at random, each as likely."""
        visits = self._visits(passes)
        return bool(np.ptp(visits) <= min(passes / 4, 8 * math.sqrt(passes)) and visits.var() <= 3 * passes)

    def _report_shares(self, passes: int, found: Findings) -> None:
        visits = self._visits(passes)
        found.details.append(f"In {passes:,} passes each came {visits.min():.0f} to {visits.max():.0f} times.")
        found.unchecked.append(
            "whether records are read in turn or picked at random, since each side shuffles "
            f"{min(int(self._held_by_both), _DEEP_SHUFFLE)} passes or more together"
        )

    def _check_missing(self, passes: int, is_last: bool) -> None:
        tally, records = self._tally, len(self._counts)
        missing = int((tally.seen == 0).sum())
        # A shuffle that holds h passes lets go of what it has at the rate of 1 / h, or 1 if picking with replacement.
        certain = math.log(records / FALSE_ALARM_RATE) * min(self._held, 1) + self._held
        if missing and passes >= 2 + certain and (is_last or passes >= 8):
            if tally.tracer and not tally.tracer.was_found[tally.seen == 0].any():
                return
            what = counted(records, "record" if tally.tracer else "distinct example")
            raise Difference(
                f"{missing:,} of the {what} never came in {tally.examples:,}",
                "Likely cause: a missing file, a filter, skip() or take(), or drop_remainder before repeat().",
                cause="missing examples",
            )

    def _check_drift(self, passes: int, is_last: bool) -> None:
        visits = self._visits(passes)
        # Interleaved files of unequal length can be a few passes apart too.
        slack = 3 + self._held + 5 * self._tally.doubt * passes
        ahead, behind = visits.max() - passes, passes - visits.min()
        drifts = ahead > slack * (1 if is_last else 2) or behind > (1 + self._held) * 30
        # A buffer that the stream's stages do not show, as in a generator, would have stopped growing by now.
        if (
            not drifts
            or (passes < _PASSES_FOR_EACH_HELD * (1 + self._held) and not is_last)
            or self._growth(passes) < 1.5
        ):
            return
        if visits.var() < 1.5 * passes and np.ptp(visits) < passes / 2 and not is_last:
            return
        raise Difference(
            f"in {passes:,} passes some examples came {visits.max():.0f} times and others {visits.min():.0f}, "
            "though the queues are even",
            "Likely cause: a file listed twice, or files or examples sampled at random and not read in turn.",
            cause="repeats",
        )

    def _undecided(self, passes: int) -> Unsupported:
        missing, visits = int((self._tally.seen == 0).sum()), self._visits(passes)
        state = (
            f"{missing:,} of {counted(len(visits), 'record')} had not come"
            if missing
            else f"some records had come {visits.max():.0f} times and others {visits.min():.0f}"
        )
        return Unsupported(
            f"after {counted(passes, 'pass')}, {state}",
            "A large shuffle() after repeat() does that too. Raise --limit, or compare with shuffle() before repeat().",
        )

    def _report(self, passes: int, found: Findings) -> None:
        what = "records" if self._tally.tracer else "examples"
        if self._tally.tracer or not self._tally.census.layout.random:
            found.details.append(f"They cover all {self._one_pass:,} {what} of one pass, and nothing else.")
        visits = self._visits(passes)
        if not self._even:
            found.unchecked.append("each source's share, which thread timing decides in the queues")
        elif passes < _FEWEST_PASSES:
            found.unchecked.append(f"how often each record comes, since the limit allows {counted(passes, 'pass')}")
        elif self._tally.tracer or not self._tally.census.layout.random:
            extent = f"{visits.min():.0f} to {visits.max():.0f}" if np.ptp(visits) >= 1 else f"{passes}"
            found.details.append(f"In {passes:,} passes each came {extent} times, and none drifted from the rest.")
