"""Counts which of the queues' examples a stream gives, and holds a stream that ends against them as a multiset."""

from __future__ import annotations

import array
import itertools
from collections.abc import Iterator

import numpy as np

from tf1compat._messages import Unsupported, counted
from tf1compat.crosscheck import differences, features
from tf1compat.crosscheck.batches import Batch, Side, example_at
from tf1compat.crosscheck.census import Census
from tf1compat.crosscheck.features import Features
from tf1compat.crosscheck.tracing import Tracer
from tf1compat.crosscheck.verdict import Difference

#: A tracer may mistake one record for another now and then, so less than this share of the examples proves nothing.
TRACING_DOUBT = 0.01
_TRACED_AT_ONCE = 4000


class Tally:
    """Which examples a stream has given, and in what order. With a tracer, which records."""

    def __init__(self, census: Census, tracer: Tracer | None = None, strangers_allowed: int = 0) -> None:
        self.census, self.tracer = census, tracer
        #: The share of the sequence that may be wrong.
        self.doubt = TRACING_DOUBT if tracer else 0
        self._seen = np.zeros(len(tracer.counts if tracer else census.counts), np.int64)
        self.examples = 0
        self.sizes: list[int] = []
        self._sequence = array.array("i")
        self._strangers: set[int] = set()
        self._strangers_allowed = strangers_allowed
        self._overpadded = 0
        self._untraced: list[tuple[list[Features], np.ndarray]] = []

    @property
    def seen(self) -> np.ndarray:
        """How often each has come."""
        self._trace()
        return self._seen

    @property
    def sequence(self) -> np.ndarray:
        """The number of each example so far."""
        self._trace()
        return np.array(self._sequence)

    def add(self, batch: Batch, side: Side) -> None:
        """Count a batch. Raise if the queues never give one of its examples."""
        census, layout = self.census, self.census.layout
        if not self.sizes and census.first_batch:
            differences.check_form(census.first_batch, batch, census.side.structure, side.structure, layout)
        columns = layout.split(batch)
        numbers = census.find(columns, None if self.tracer else self.seen)
        for row in np.flatnonzero(numbers < 0).tolist():
            self._strangers.add(int(layout.keys(columns)[row]))
            if len(self._strangers) > self._strangers_allowed:
                raise census.explain_missing(example_at(columns, row), f"new example {self.examples + row}")
        if not self.tracer:
            self._count(numbers)
        elif len(numbers):
            self._untraced.append((self.tracer.describe(columns), numbers))
            if len(self._untraced) * len(numbers) >= _TRACED_AT_ONCE:
                self._trace()
        self.sizes.append(layout.size(batch))
        self.examples += self.sizes[-1]
        self._overpadded += layout.spare_padding(batch) > census.spare_padding

    def _trace(self) -> None:
        if self.tracer and self._untraced:
            described, groups = zip(*self._untraced, strict=True)
            self._untraced = []
            self._count(self.tracer.records(features.joined_by_component(described), np.concatenate(groups)))

    def _count(self, numbers: np.ndarray) -> None:
        known = numbers[numbers >= 0]
        np.add.at(self._seen, known, 1)
        self._sequence.frombytes(known.astype(np.int32).tobytes())

    def add_all(self, batches: Iterator[Batch], side: Side) -> Tally:
        for batch in batches:
            self.add(batch, side)
        return self

    def check_padding(self) -> None:
        if self._overpadded > max(len(self.sizes) / 2, 1):
            raise Difference(
                "the same examples, but padded past the longest of their batch",
                "Likely cause: padding. Give padded_batch None for each dimension that varies.",
                cause="padding",
            )


def check_sizes(old: list[int], new: list[int], full: int, in_order: bool) -> None:
    """Raise unless two streams that ended had batches of the same sizes."""
    arrange = list if in_order else sorted
    for number, (mine, theirs) in enumerate(itertools.zip_longest(arrange(old), arrange(new))):
        if mine != theirs:
            raise differences.of_sizes(f"batch {number}", mine, theirs, full)


def check_counts(tally: Tally, counts: np.ndarray, slack: int) -> None:
    """Raise if a stream that ended gave examples more often than the queues do, `slack` of them aside."""
    surplus = int(np.maximum(tally.seen - counts, 0).sum())
    if surplus <= slack:
        return
    if tally.tracer and surplus <= slack + TRACING_DOUBT * tally.examples:
        raise Unsupported(f"{counted(surplus, 'example')} of {tally.examples:,} seem to be repeats of a record")
    raise Difference(
        f"{counted(surplus, 'example')} of {tally.examples:,} are repeats that take the place of others",
        "Likely cause: shuffle() after an endless repeat(), cut off with take(); or a file listed twice.",
        cause="repeats",
    )
