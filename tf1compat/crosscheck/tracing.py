"""Traces an augmented example back to its record, and to the draws that made it.

The script's own decoders are run on every record under many pins. An example is traced to the most similar of those
*variants*. How often that is right is measured on further variants, whose records are known.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from tf1compat._progress import progress
from tf1compat.crosscheck import features
from tf1compat.crosscheck.batches import select
from tf1compat.crosscheck.census import Census
from tf1compat.crosscheck.features import Describer, Features
from tf1compat.crosscheck.redrawing import Redrawer, Redrawn

#: Limits on the variants: how many, how many bytes are made for them, and how many are searched for all of one pass.
_MOST_VARIANTS = 300_000
_MOST_BYTES = 1 << 30
_MOST_SEARCHED = 2e9
#: Up to this many variants are made to tell draws apart, even where fewer would tell the records.
_CHEAP_VARIANTS = 50_000
_MOST_PINS = 512
_PROBED_RECORDS = 8
_TRIED_EXAMPLES = 2000
_LEAST_ACCURACY = 0.995
_DRAW_AXES = 8
#: Squared distances that differ by less are a tie, which rounding must not be left to decide.
_TIE = 1e-4


_UNLIKE_THE_QUEUES = "the script's decoders give other examples when run apart from their queues"


class Variants(NamedTuple):
    """Examples whose records and pins are known. Each field has a row for each."""

    records: np.ndarray
    pins: np.ndarray
    #: The census's number for the components that are not random.
    groups: np.ndarray
    features: list[Features]


class Traces(NamedTuple):
    """Where examples were traced to. Each field has a row for each."""

    records: np.ndarray
    #: The index of the most similar variant.
    variants: np.ndarray
    #: For each random component, the distance from that variant's.
    gaps: np.ndarray


class Untraceable(Exception):
    """No tracer can be made. The argument says why."""


def most_pins(one_pass: int, groups: int, example_bytes: int) -> int:
    """Under how many pins every record can be run, within the limits."""
    by_size = min(_MOST_VARIANTS, _MOST_BYTES // max(example_bytes, 1), _MOST_SEARCHED * groups / one_pass)
    return min(int(by_size // one_pass), _MOST_PINS)


class Tracer:
    """Records are numbered in the order of the source. Those that are alike in everything share a number."""

    def __init__(
        self, redrawer: Redrawer, census: Census, describe: Describer, components: Sequence[int], example_bytes: int
    ) -> None:
        """`components` are those of the redrawer's that the census holds."""
        self._redrawer, self._census, self._components = redrawer, census, components
        self.describe = describe
        one_pass = len(census.sequence)
        most = most_pins(one_pass, len(census.counts), example_bytes)
        probed = min(_PROBED_RECORDS, one_pass)
        tried = min(_TRIED_EXAMPLES, max(_MOST_BYTES // 16 // max(example_bytes, 1), 200))
        candidates = min(_MOST_PINS, max(2 * tried // probed, most))
        probe = self._collect(redrawer.batches(range(candidates), probed))
        # No pin of these is a candidate.
        rounds = _MOST_PINS + np.arange(math.ceil(tried / one_pass))
        trial = self._collect(redrawer.batches(rounds.tolist(), tried, stride=len(rounds)))
        self._scales = _scales(probe, trial, describe)
        order, radii, self._draws = _arrange_pins(probe, self._vectors(probe.features), candidates)
        distinct = int((radii > 0.02 * radii[min(1, len(radii) - 1)]).sum())
        self._grow(order[: max(min(most, distinct), 2)], radii, trial, min(_CHEAP_VARIANTS, most * one_pass // 4))
        #: The records that an example of the queues has been traced to.
        self.was_found = np.zeros(len(self.counts), bool)

    @property
    def is_reliable(self) -> bool:
        """Whether nearly every example is traced to its own record, and to a variant that looks like it."""
        return self.accuracy >= _LEAST_ACCURACY and self._is_close

    def _grow(self, order: np.ndarray, radii: np.ndarray, trial: Variants, cheap: int) -> None:
        """Take more and more pins, until the tracing is reliable or plainly won't be."""
        one_pass = len(self._census.sequence)
        # Where some draws have few outcomes, as a crop's and a flip's do, the radius drops once each has its pin.
        drops = radii[1 : len(order) + 1][:-1] / np.maximum(radii[2 : len(order) + 1], 1e-12)
        steep = np.flatnonzero(drops > 2.5) + 2
        count = max(int(steep[steep * one_pass <= 2 * cheap].max(initial=0)), min(cheap // one_pass, 64), 2)
        parts: list[Variants] = []
        done = 0
        while done < len(order):
            count = min(count, len(order))
            parts.append(self._collect(self._redrawer.batches(order[done:count].tolist()), (count - done) * one_pass))
            self._index(_joined(parts), order)
            self._try(trial)
            if self.is_reliable or self.accuracy * len(order) / count < 0.9:
                return
            done, count = count, int(min([2 * count, *steep[steep > count]]))

    def _collect(self, batches: Iterable[Redrawn], expected: int | None = None) -> Variants:
        layout, parts = self._census.layout, []
        with progress("augmenting each record", expected) as advance:
            for records, pins, values in batches:
                columns = layout.split(tuple(values[index] for index in self._components))
                records, pins = (np.resize(tags, len(columns[0])) for tags in (records, pins))
                real = np.flatnonzero(records >= 0)
                columns = columns if len(real) == len(records) else select(columns, real)
                parts.append(Variants(records[real], pins[real], self._census.find(columns), self.describe(columns)))
                advance(len(real))
        if not parts or any((part.groups < 0).any() for part in parts):
            raise Untraceable(_UNLIKE_THE_QUEUES)
        return _joined(parts)

    def _vectors(self, described: Sequence[Features]) -> np.ndarray:
        """The points between which distances are taken."""
        parts = [
            [part.pattern] if size is None else []
            for part, size in zip(described, self.describe.plain_sizes, strict=True)
        ]
        levels = (_levels(described, self.describe) - self._scales[0]) * self._scales[1]
        return np.concatenate([*(p for part in parts for p in part), np.clip(levels, -30, 30)], 1, dtype=np.float32)

    def _index(self, variants: Variants, order: np.ndarray) -> None:
        vectors = self._vectors(variants.features)
        self._sources, records = np.unique(variants.records, return_inverse=True)
        sums = np.zeros((len(self._sources), 2))
        weighted = vectors.astype(np.float64) @ np.random.default_rng(0).random(vectors.shape[1])
        np.add.at(sums, records, np.transpose([weighted * (1 + np.sin(variants.pins)), variants.groups]))
        _, firsts, alike = np.unique(sums.round(5), axis=0, return_index=True, return_inverse=True)
        self._numbers = firsts.argsort().argsort()[alike.ravel()]
        records = self._numbers[records]
        first_pin = variants.pins == order[0]
        #: The records of one pass, in the order of the source.
        self.source_order = records[first_pin][variants.records[first_pin].argsort(kind="stable")]
        #: How many examples each record gives in one pass.
        self.counts = np.bincount(self.source_order, minlength=len(firsts))
        if len(self.source_order) != len(self._census.sequence) or not self.counts.all():
            raise Untraceable(_UNLIKE_THE_QUEUES)

        rank = np.argsort(np.concatenate([order, np.setdiff1d(np.arange(len(self._draws)), order)]))
        arranged = np.lexsort((rank[variants.pins], records, variants.groups))
        self._records, self.pins, self._groups = records[arranged], variants.pins[arranged], variants.groups[arranged]
        self._used = np.flatnonzero(vectors.any(axis=0))
        self._points = vectors[arranged][:, self._used]
        self._halved_norms = (self._points**2).sum(axis=1) / 2
        self.features = [Features(*(table[arranged] for table in part)) for part in variants.features]
        self._runs = np.flatnonzero(np.diff(self._records, prepend=-1) | np.diff(self._groups, prepend=-1))

    def _try(self, trial: Variants) -> None:
        traces = self.trace(trial.features, trial.groups)
        truth = self._numbers[np.minimum(self._sources.searchsorted(trial.records), len(self._sources) - 1)]
        #: The share of examples that are traced to their own record.
        self.accuracy = float((traces.records == truth).mean())
        patterned = [size is None for size in self.describe.plain_sizes]
        # Unrelated patterns are 1.4 apart.
        self._is_close = bool((np.percentile(traces.gaps[:, patterned], [50, 95], axis=0).T < [0.7, 1.0]).all())

    def records(self, described: Sequence[Features], groups: np.ndarray) -> np.ndarray:
        """The record of each example, or -1 where its group is."""
        nearest = self._nearest(self._vectors(described)[:, self._used], groups)
        return np.where(nearest >= 0, self._records[nearest], -1)

    def trace(self, described: Sequence[Features], groups: np.ndarray | None) -> Traces:
        """Without `groups`, the components that are not random are ignored."""
        points = self._vectors(described)[:, self._used]
        nearest = self._nearest(points, groups)
        bounds = np.append(self._runs, len(self._records))
        for row, run in enumerate((self._runs.searchsorted(nearest, "right") - 1).tolist()):
            start, end = bounds[run], bounds[run + 1]
            distances = ((self._points[start:end] - points[row]) ** 2).sum(axis=1)
            nearest[row] = start + (distances <= distances.min() + _TIE).argmax()
        pairs = zip(described, self.features, strict=True)
        gaps = [np.linalg.norm(mine.pattern - theirs.pattern[nearest], axis=1) for mine, theirs in pairs]
        return Traces(self._records[nearest], nearest, np.transpose(gaps))

    def _nearest(self, points: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
        nearest = np.full(len(points), -1)
        for group in [None] if groups is None else np.unique(groups[groups >= 0]).tolist():
            rows = np.arange(len(points)) if groups is None else np.flatnonzero(groups == group)
            start, end = (0, len(self._groups)) if group is None else self._groups.searchsorted([group, group + 1])
            if start == end:
                raise Untraceable(_UNLIKE_THE_QUEUES)
            for chunk in np.array_split(rows, math.ceil(len(rows) * (end - start) / (1 << 22))):
                likeness = points[chunk] @ self._points[start:end].T
                likeness -= self._halved_norms[start:end]
                nearest[chunk] = start + likeness.argmax(axis=1)
        return nearest

    def record_means(self, values: np.ndarray) -> np.ndarray:
        """Given a row for each variant, the mean row of each record."""
        return group_means(values, self._records)

    def draws_of(self, variants: np.ndarray) -> np.ndarray:
        """For each variant, numbers that say what its draws do, and that don't depend on its record."""
        return np.asarray(self._draws[self.pins[variants]])

    def pin_effects(self, values: np.ndarray) -> np.ndarray:
        """Given a row for each variant, what its pin adds to that row, averaged over all records."""
        return group_means(values, self.pins)[self.pins] - values.mean(axis=0)


def group_means(values: np.ndarray, groups: np.ndarray, count: int = 0) -> np.ndarray:
    """The mean row of `values` for each group number; zeros for one that has no rows."""
    sizes = np.bincount(groups, minlength=count)
    sums = [np.bincount(groups, column, len(sizes)) for column in values.T]
    return np.asarray(np.reshape(sums, (values.shape[1], len(sizes))).T / np.maximum(sizes, 1)[:, None])


def _joined(parts: Sequence[Variants]) -> Variants:
    records, pins, groups, described = zip(*parts, strict=True)
    by_component = features.joined_by_component(described)
    return Variants(np.concatenate(records), np.concatenate(pins), np.concatenate(groups), by_component)


def _levels(described: Sequence[Features], describe: Describer) -> np.ndarray:
    """What patterns leave out: the values of a small component, and a large one's shape, mean and spread."""
    pairs = zip(described, describe.plain_sizes, strict=True)
    return np.hstack([p.statistics[:, 1 : features.SPREAD + 1] if size is None else p.pattern for p, size in pairs])


def _scales(probe: Variants, trial: Variants, describe: Describer) -> tuple[np.ndarray, np.ndarray]:
    """The centre and the weight of each level. One that the draws change a lot counts for little."""
    levels, everywhere = _levels(probe.features, describe), _levels(trial.features, describe)
    records = np.unique(probe.records, return_inverse=True)[1]
    drawn = (levels - group_means(levels, records)[records]).std(axis=0)
    centre = everywhere.mean(axis=0)
    return centre, 0.1 / (drawn + 0.02 * everywhere.std(axis=0) + 1e-3 * (1 + np.abs(centre)))


def _arrange_pins(probe: Variants, vectors: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Order the pins so that each is the least like those before it, judged by what they do to a few records.

    Returns that order, each one's squared distance from those before it, and a few coordinates for each pin.
    """
    records = np.unique(probe.records, return_inverse=True)[1]
    looks = np.zeros((count, _PROBED_RECORDS, vectors.shape[1]))
    shown = records < _PROBED_RECORDS
    looks[probe.pins[shown], records[shown]] = vectors[shown]
    looks = (looks - looks.mean(axis=0)).reshape(count, -1)
    products = looks @ looks.T
    distances = np.maximum(np.add.outer(products.diagonal(), products.diagonal()) - 2 * products, 0)
    order, radii, nearest = [0], [np.inf], distances[0].copy()
    for _ in range(count - 1):
        nearest[order[-1]] = -1
        order.append(int(nearest.argmax()))
        radii.append(nearest[order[-1]])
        nearest = np.minimum(nearest, distances[order[-1]])
    weights, axes = np.linalg.eigh(products)
    telling = np.flatnonzero(weights > 1e-4 * count)[::-1][:_DRAW_AXES]
    return np.array(order), np.array(radii), axes[:, telling] * math.sqrt(count)
