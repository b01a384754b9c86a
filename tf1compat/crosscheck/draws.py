"""Compares the draws behind two streams of traced examples: their range, their odds and their independence.

Once an example's record is known, what is left of it is the work of the draws. Every measure here is taken on the
queues and on the port alike, so a poor tracer can hide a difference, but can't make one.
"""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tf1compat.crosscheck import features, two_samples
from tf1compat.crosscheck.batches import Layout
from tf1compat.crosscheck.features import Features
from tf1compat.crosscheck.tracing import Tracer, Traces, group_means
from tf1compat.crosscheck.verdict import Difference

_SHOWN_PATTERN_VALUES = 3
_NEAR_LAGS = 100


class Sample(NamedTuple):
    """Examples in the order that they came."""

    features: list[Features]
    traces: Traces


class Suspicion(NamedTuple):
    #: How likely equal sides are to look at least this unlike, allowing for all that was tried.
    chance: float
    difference: Difference


@dataclasses.dataclass(frozen=True)
class _Measure:
    """One number for each example of each side."""

    component: str
    name: str
    old: np.ndarray
    new: np.ndarray
    #: Values closer than this may differ by rounding alone.
    margin: float
    #: Whether it shows only the draws, with what is due to the record taken out.
    is_drawn: bool = True


class DrawComparison:
    """`full` is the batch size. `per_draw` is as from `traits.examples_per_draw`."""

    def __init__(
        self,
        old: Sample,
        new: Sample,
        tracer: Tracer,
        layout: Layout,
        tolerance: float,
        full: int,
        per_draw: int | None,
    ) -> None:
        self._old, self._new, self._tracer, self._layout = old, new, tracer, layout
        self._rounding, self._full = 10 * (tolerance + 1e-7), full
        self._names = [layout.names[index] for index in tracer.describe.indexes]
        self._all = layout.listing(layout.random)
        self._rows = _matched(old.traces.records, new.traces.records)
        self._measures = list(self._measure())
        self._drawn = [m for m in self._measures if m.is_drawn and m.old.std() > m.margin]
        self._scores = _scores(self._drawn, old.traces.records, new.traces.records)
        self._clump = _clump(self._scores[0], full)
        self._one_draw_each = per_draw is not None and self._clump == 1
        if per_draw is None:
            self._clump = max(self._clump, float(tracer.counts.mean()))
        self._one_draw_a_batch = per_draw == full and self._clump > full / 2

    def suspicions(self) -> Iterator[Suspicion]:
        """The strongest of each kind, in the order in which they best explain a port's mistake."""
        for tests in self._strangers, self._shared, self._repeated, self._distributions, self._ties:
            results = list(tests())
            if results:
                chance, difference = min(results, key=lambda result: result[0])
                yield Suspicion(chance * len(results) * 5, difference)

    def far_strangers(self) -> Iterator[Suspicion]:
        """Only the test that holds however often each side makes each variant."""
        for column, name in enumerate(self._names):
            old, new = self._old.traces.gaps[:, column], self._new.traces.gaps[:, column]
            far = new > 3 * old.max() + self._gap_margin(column)
            records = self._new.traces.records
            visits, far_visits = np.bincount(records), np.bincount(records, far)
            if far.sum() >= max(0.02 * len(new), 30) or ((far_visits == visits) & (visits >= 3)).any():
                yield Suspicion(0, self._stranger(name, column, far))

    def _gap_margin(self, column: int) -> float:
        described = self._old.features[column]
        if self._tracer.describe.plain_sizes[column] is not None:
            return self._rounding * (1 + float(np.abs(described.pattern).max()))
        size, spread = 1 + np.abs(described.statistics[:, features.MEAN]), described.statistics[:, features.SPREAD]
        return 1e-4 + self._rounding * float(((size + spread) / (spread + 10 * self._rounding * size)).max()) / 2

    def _strangers(self) -> Iterator[tuple[float, Difference]]:
        yield from self.far_strangers()
        for column, name in enumerate(self._names):
            old, new = self._old.traces.gaps[:, column], self._new.traces.gaps[:, column]
            for bound in np.percentile(old, [100, 99, 90]) + self._gap_margin(column):
                mine, theirs = (
                    int((gaps[rows] > bound).sum()) for gaps, rows in zip((old, new), self._rows, strict=True)
                )
                if theirs > 3 * mine and self._tracer.describe.plain_sizes[column] is None:
                    yield two_samples.by_counts(mine, theirs, self._clump), self._stranger(name, column, new > bound)

    def _stranger(self, name: str, column: int, far: np.ndarray) -> Difference:
        rows = np.flatnonzero(far)
        headline = (
            f"{name} of {len(rows):,} of {len(far):,} new examples is nothing that the script's draws make of a record"
        )
        some = [Features(*(table[rows[:200]] for table in part)) for part in self._new.features]
        anywhere = self._tracer.trace(some, None).gaps[:, column]
        usual = np.percentile(self._old.traces.gaps[:, column], 90) + self._gap_margin(column)
        if self._layout.exact and np.median(anywhere) <= usual:
            cause = "pairing"
            advice = (
                f"It is a variant of a record that has another {self._layout.listing(self._layout.exact)}. Shuffle "
                "whole examples and not their parts, and number the classes as the old script does."
            )
        else:
            cause = "other records or another augmentation"
            advice = "Check the files, the decoding, and the axis and range of each random op."
            if len(self._names) > 1:
                advice += " Components that share a draw in the script, such as an image and its mask, must share it."
        lines = headline, f"The first is new example {rows[0]}.", f"Likely cause: {cause}. {advice}"
        return Difference(*lines, component=name, cause=cause)

    def _measure(self) -> Iterator[_Measure]:
        tracer, sides = self._tracer, (self._old, self._new)
        for column, name in enumerate(self._names):
            known, (mine, theirs) = tracer.features[column], (side.features[column] for side in sides)
            margins = self._rounding * (1 + np.abs(mine.statistics[:, features.MEAN :]).max())
            for index, statistic in enumerate(features.STATISTICS):
                margin = margins if index >= features.MEAN else 0
                yield _Measure(name, statistic, mine.statistics[:, index], theirs.statistics[:, index], margin, False)
            yield from self._changes(name, known.statistics, mine.statistics, theirs.statistics, margins)
            margin = self._gap_margin(column)
            gaps = [side.traces.gaps[:, column] for side in sides]
            yield _Measure(name, "distance from the nearest variant", gaps[0], gaps[1], margin, False)
            # Added noise shows best in single values.
            usual = tracer.record_means(known.pattern)
            left = [side.features[column].pattern - usual[side.traces.records] for side in sides]
            count = tracer.describe.plain_sizes[column] or _SHOWN_PATTERN_VALUES
            for index in range(count):
                yield _Measure(name, "change in a single value", left[0][:, index], left[1][:, index], margin)
            sizes = [np.linalg.norm(values, axis=1) for values in left]
            yield _Measure(name, "distance from its record", sizes[0], sizes[1], margin)
            largest = [np.abs(values).max(axis=1) for values in left]
            yield _Measure(name, "largest change", largest[0], largest[1], margin)
        draws = [tracer.draws_of(side.traces.variants) for side in sides]
        for old, new in zip(draws[0].T, draws[1].T, strict=True):
            yield _Measure(self._all, "choice among the variants of a record", old, new, 1e-3)

    def _changes(
        self, name: str, known: np.ndarray, mine: np.ndarray, theirs: np.ndarray, margin: float
    ) -> Iterator[_Measure]:
        """How far each statistic is from that of the nearest variant, plus what that variant's own pin does.

        A crop's effect on the mean depends on the record, and so cancels. A change of brightness remains.
        """
        floor = 100 * margin + 1e-3 * float(mine[:, features.SPREAD].mean())
        known, mine, theirs = (_with_log_spread(table, floor) for table in (known, mine, theirs))
        base = known - self._tracer.pin_effects(known)
        old, new = mine - base[self._old.traces.variants], theirs - base[self._new.traces.variants]
        spread = max(float(np.exp(mine[:, features.SPREAD].min())), floor)
        for index, statistic in list(enumerate(features.STATISTICS))[1:]:
            own = margin / spread if index == features.SPREAD else margin
            yield _Measure(name, f"change in {statistic}", old[:, index], new[:, index], own)

    def _distributions(self) -> Iterator[tuple[float, Difference]]:
        for measure in self._measures:
            old, new = measure.old[self._rows[0]], measure.new[self._rows[1]]
            tests = two_samples.by_ranks, two_samples.by_extremes
            chance = 2 * min(test(old, new, measure.margin, self._clump) for test in tests)
            difference = Difference(
                f"{measure.component} is random on both sides, but its {measure.name} is distributed differently",
                f"old: {two_samples.described(old)}",
                f"new: {two_samples.described(new)}",
                "Likely cause: a missing or extra augmentation, another range or chance for one, or another scale.",
                component=measure.component,
                cause="distribution",
            )
            # Of several that are beyond doubt, the first is the plainest.
            yield max(chance, 1e-30), difference
        pins = [
            self._tracer.pins[side.traces.variants[rows]]
            for side, rows in zip((self._old, self._new), self._rows, strict=True)
        ]
        counts = [np.bincount(chosen, minlength=self._tracer.pins.max() + 1).tolist() for chosen in pins]
        chance, a, b = min((two_samples.by_counts(a, b, self._clump), a, b) for a, b in zip(*counts, strict=True))
        yield (
            max(chance * len(np.unique(self._tracer.pins)), 1e-29),
            Difference(
                f"{self._all}: one outcome of the draws came {b:,} times, where the queues give it {a:,} times",
                "Likely cause: another range or chance for a random op, or two of them that share a draw.",
                cause="distribution",
            ),
        )

    def _ties(self) -> Iterator[tuple[float, Difference]]:
        """Draws that are unrelated in the script, such as a flip and a brightness, must be so in the port."""
        old, new = (scores[rows] for scores, rows in zip(self._scores, self._rows, strict=True))
        for a, b in itertools.combinations(range(len(self._drawn)), 2):
            mine, theirs = old[:, a] * old[:, b], new[:, a] * new[:, b]
            error = np.sqrt((mine.var() + theirs.var() + 0.1) * self._clump / len(mine))
            first, second = self._drawn[a], self._drawn[b]
            yield (
                two_samples.by_deviation(max(abs(mine.mean() - theirs.mean()) - 0.03, 0) / error),
                Difference(
                    f"the {first.name} of {first.component} and the {second.name} of {second.component} go together "
                    f"by {theirs.mean():.2f}, against {mine.mean():.2f} in the queues",
                    "Likely cause: one draw or seed serves two random ops, or a draw that the script shares is not.",
                    cause="dependent draws",
                ),
            )

    def _shared(self) -> Iterator[tuple[float, Difference]]:
        """Each example must have draws of its own, as far as it does in the queues."""
        one_pass, full = int(self._tracer.counts.sum()), self._full
        whole_batches = one_pass // full * full
        again = "a seeded random op starts again in each pass. Put repeat() before its map()."
        kinds = [
            ("neighbours", [1], "one draw serves a whole batch. Augment before batch(), or draw for each example."),
            ("one row of successive batches", [full], "a seed that is the same for every batch."),
            *(("the same place in successive passes", [lag], again) for lag in {one_pass, whole_batches} - {0}),
            ("examples that come close together", range(2, _NEAR_LAGS), "one draw serves a batch, a file or a pass."),
        ]
        for words, lags, advice in kinds if self._drawn else ():
            sides = zip(self._scores, (self._old, self._new), strict=True)
            (mine, old_error), (theirs, error) = (_likeness(s, side.traces.records, lags) for s, side in sides)
            # How far apart the examples of one draw come depends on the shuffling, which may differ.
            if not (self._one_draw_each or (self._one_draw_a_batch and lags == [1])):
                continue
            excess = np.abs(theirs - mine) - (0.1 if len(lags) == 1 else 0.012)
            worst = int(excess.argmax())
            errors = max(excess[worst], 0) / (np.hypot(old_error, error) * np.sqrt(self._clump))
            if abs(mine[worst]) > abs(theirs[worst]):
                advice = "the script draws once for a whole batch, and the port for each example."
            yield (
                max(two_samples.by_deviation(errors) * len(excess), 1e-30),
                Difference(
                    f"{self._all}: the draws of {words} are alike by {theirs[worst]:.2f}, "
                    f"against {mine[worst]:.2f} in the queues",
                    f"Likely cause: {advice}",
                    cause="shared draws",
                ),
            )

    def _repeated(self) -> Iterator[tuple[float, Difference]]:
        """A record must get new draws each time that it comes."""
        pairs = [
            _successive(side.traces.records, rows)
            for side, rows in zip((self._old, self._new), self._rows, strict=True)
        ]
        count = len(pairs[0][0])
        if not count or not self._drawn or not self._one_draw_each:
            return
        steps = [
            np.array([np.abs(values[first] - values[second]) for values in side])
            for (first, second), side in zip(
                pairs, zip(*((m.old, m.new) for m in self._drawn), strict=True), strict=True
            )
        ]
        margins = np.array([measure.margin for measure in self._drawn])[:, None]
        advice = (
            "Likely cause: cache() after a random op, a seed that depends on the record, or a draw made once in Python."
        )
        mine, theirs = (int((step <= margins).all(axis=0).sum()) for step in steps)
        if theirs > mine:
            headline = (
                f"{self._all}: a record came again unchanged {theirs:,} times of {count:,}, "
                f"against {mine:,} in the queues"
            )
            yield (
                max(two_samples.by_counts(mine, theirs, self._clump), 1e-30),
                Difference(headline, advice, cause="not random"),
            )
        for measure, old, new in zip(self._drawn, *steps, strict=True):
            if np.mean(new) < np.mean(old) and measure.new.std() > measure.old.std() / 1.2:
                headline = f"the {measure.name} of {measure.component} varies too little from one pass to the next"
                chance = two_samples.by_ranks(old, new, 2 * measure.margin, self._clump)
                yield max(chance, 1e-29), Difference(headline, advice, cause="not random")


def _with_log_spread(statistics: np.ndarray, floor: float) -> np.ndarray:
    """So that a change of contrast adds the same to every record's."""
    table = statistics.copy()
    table[:, features.SPREAD] = np.log(table[:, features.SPREAD] + floor)
    return table


def _visit_numbers(records: np.ndarray) -> np.ndarray:
    """For each example, how many times its record came before."""
    order = np.argsort(records, kind="stable")
    visits = np.empty(len(records), int)
    visits[order] = np.arange(len(records)) - records[order].searchsorted(records[order])
    return visits


def _matched(old: np.ndarray, new: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows of each side among which every record comes equally often, so that only the draws can differ."""
    size = max(old.max(), new.max()) + 1
    shared = np.minimum(np.bincount(old, minlength=size), np.bincount(new, minlength=size))
    mine, theirs = (np.flatnonzero(_visit_numbers(records) < shared[records]) for records in (old, new))
    return mine, theirs


def _successive(records: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of rows: each record's first and second visit, its third and fourth, and so on."""
    order = rows[np.argsort(records[rows], kind="stable")]
    seconds = np.flatnonzero(_visit_numbers(records[order]) % 2 == 1)
    return order[seconds - 1], order[seconds]


def _scores(measures: Sequence[_Measure], old: np.ndarray, new: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each side, a column for each measure: its rank, less what is usual for the record, with a spread of 1."""
    records = np.concatenate([old, new])
    ranks = np.zeros((len(records), len(measures)))
    for column, measure in enumerate(measures):
        values = np.concatenate([measure.old, measure.new])
        ordered = np.sort(values)
        # Taking the middle of each run of near ties keeps rounding from ordering them.
        for shift, side in (-measure.margin, "left"), (measure.margin, "right"):
            ranks[:, column] += ordered.searchsorted(values + shift, side)  # type: ignore[call-overload]
    ranks -= group_means(ranks, records)[records]
    ranks /= ranks.std(axis=0) + 1e-9
    return ranks[: len(old)], ranks[len(old) :]


def _likeness(scores: np.ndarray, records: np.ndarray, lags: Sequence[int]) -> tuple[np.ndarray, float]:
    """For each column, the correlation of examples of different records at these distances; and its standard error."""
    scores = scores - scores.mean(axis=0)
    # A rare outcome would make the error far larger than it is taken to be.
    scores = np.clip(scores / (scores.std(axis=0) + 0.05), -2.5, 2.5).astype(np.float32)
    scores -= scores.mean(axis=0)
    total, count, few_records = np.zeros(scores.shape[1]), 0, len(np.unique(records)) < 20
    for lag in (lag for lag in lags if lag < len(records)):
        apart = (records[lag:] != records[:-lag]) | few_records
        total += np.einsum("i,ij,ij->j", apart.astype(np.float32), scores[lag:], scores[:-lag])
        count += int(apart.sum())
    return (total / count, 1.2 / np.sqrt(count)) if count else (total, np.inf)


def _clump(scores: np.ndarray, full: int) -> float:
    """How many of the queues' examples count as one, because those of a batch are alike."""
    batches = len(scores) // full
    if batches < 8 or not scores.size:
        return 1
    means = scores[: batches * full].reshape(batches, full, -1).mean(axis=1)
    ratio = float((means.var(axis=0) * full / (scores.var(axis=0) + 1e-9)).max())
    return min(ratio, full) if ratio > 1 + 6 * np.sqrt(2 / batches) else 1
