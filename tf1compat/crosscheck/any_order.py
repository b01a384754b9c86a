"""Compares a stream with a census of the queues, as multisets of whole examples."""

from __future__ import annotations

import array
import itertools
import math
from collections.abc import Iterator

import numpy as np

from tf1compat._messages import Unsupported, counted
from tf1compat.crosscheck import differences
from tf1compat.crosscheck.batches import Side
from tf1compat.crosscheck.census import Census
from tf1compat.crosscheck.sides import reading
from tf1compat.crosscheck.verdict import Difference, Findings


class Tally:
    """Which of the census's examples a stream has given, and in what order."""

    def __init__(self, census: Census, found: Findings, strangers_allowed: int = 0) -> None:
        self.census, self.found = census, found
        self.seen = np.zeros(len(census.counts), np.int64)
        self.sequence = array.array("i")
        self.sizes: list[int] = []
        self._strangers: set[bytes] = set()
        self._strangers_allowed = strangers_allowed
        self._overpadded = 0

    def check_padding(self) -> None:
        if self._overpadded > max(len(self.sizes) / 2, 1):
            raise Difference(
                "the same examples, but padded past the longest of their batch",
                "Likely cause: padding. Give padded_batch None for each dimension that varies.",
                cause="padding",
            )

    def read(self, new: Side, most: int, expected: int | None) -> Iterator[int]:
        """Count batch after batch, yielding the size of each."""
        census, layout = self.census, self.census.layout
        with reading(new, layout, "reading tf.data", most, expected) as batches:
            for batch in batches:
                if not self.sizes and census.first_batch:
                    differences.check_form(census.first_batch, batch, census.side.structure, new.structure, layout)
                self.sizes.append(layout.size(batch))
                self._overpadded += layout.spare_padding(batch) > census.spare_padding
                yield self.sizes[-1]
                for example in layout.examples(batch):
                    number = census.find(example, self.seen)
                    if number is None:
                        self._strangers.add(layout.key(example))
                        if len(self._strangers) > self._strangers_allowed:
                            raise census.explain_missing(example, f"new example {self.found.examples}")
                    else:
                        self.seen[number] += 1
                        self.sequence.append(number)
                    self.found.examples += 1
                self.found.batches += 1


def compare_whole(tally: Tally, new: Side, sizes: list[int], full: int, sizes_in_order: bool, slack: int) -> None:
    """The stream must end, with batches of these `sizes`, and give no example more often than the census has it."""
    total = sum(sizes)
    for _ in tally.read(new, total + 2 * full, total):
        pass
    arrange = list if sizes_in_order else sorted
    for number, (mine, theirs) in enumerate(itertools.zip_longest(arrange(sizes), arrange(tally.sizes))):
        if mine != theirs:
            raise differences.of_sizes(f"batch {number}", mine, theirs, full)
    surplus = int(np.maximum(tally.seen - tally.census.counts, 0).sum())
    if surplus > slack:
        raise Difference(
            f"{counted(surplus, 'example')} of {total:,} are repeats that take the place of others",
            "Likely cause: shuffle() after an endless repeat(), cut off with take(); or a file listed twice.",
            cause="repeats",
        )
    tally.found.evidence["ended"] = True


def compare_sample(
    tally: Tally, new: Side, sizes: set[int] | None, full: int, least: int, limit: int, even: bool
) -> None:
    """An endless stream must give only the census's examples, all of them, and (if `even`) about equally often."""
    counts = tally.census.counts
    one_pass = int(counts.sum())
    # Even a stream that draws with replacement has given everything by then, but for a chance of one in a million.
    certain = max(math.ceil(one_pass * (math.log(one_pass) + 14)), least)
    for size in tally.read(new, min(certain, limit), least):
        if sizes is not None and size not in sizes:
            raise differences.of_sizes(f"batch {tally.found.batches}", full, size, full)
        if tally.found.examples >= least and (tally.found.batches % 8 == 0 and tally.seen.all()):
            break
    else:
        if tally.found.examples < min(certain, limit):
            raise differences.of_sizes(f"batch {tally.found.batches}", full, None, full)
    missing = int((tally.seen == 0).sum())
    if missing and tally.found.examples >= certain:
        raise Difference(
            f"{missing:,} of the {counted(len(counts), 'distinct example')} never came in {tally.found.examples:,}",
            "Likely cause: a missing file, a filter, skip() or take(), or drop_remainder before repeat().",
            cause="missing examples",
        )
    if missing:
        raise Unsupported(
            f"{missing:,} of {counted(len(counts), 'distinct example')} had not come within the limit of {limit:,}",
            f"Raise --limit to {certain:,} to be sure whether they ever do.",
        )
    if even:
        _check_frequencies(tally.seen, counts)


def _check_frequencies(seen: np.ndarray, counts: np.ndarray) -> None:
    """Drawing with replacement is the most uneven that a fair shuffle gets; this allows that, with a wide margin."""
    expected = counts * (seen.sum() / counts.sum())
    excess, freedom = float(((seen - expected) ** 2 / expected).sum()), len(counts)
    if excess > freedom + 8 * math.sqrt(3 * freedom) + 25:
        ratios = seen / counts
        raise Difference(
            f"some examples came {ratios.max():.0f} times and others {ratios.min():.0f}, though the queues are even",
            "Likely cause: a file listed twice, or files sampled at random and not read in turn.",
            cause="repeats",
        )
