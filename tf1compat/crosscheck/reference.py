"""The old side of a comparison: a pipeline's queues, and the changed copies of them that questions are put to."""

from __future__ import annotations

import dataclasses
import functools
import math
from typing import NamedTuple

from tf1compat.crosscheck import traits
from tf1compat.crosscheck.batches import Layout, Side, hashes
from tf1compat.crosscheck.census import Census
from tf1compat.crosscheck.sides import Components, FirstExamples, Queues, QueuesFailed, reading
from tf1compat.crosscheck.verdict import Settings
from tf1compat.engines.datasets import count_elements
from tf1compat.pipeline.description import Description
from tf1compat.pipeline.stages import Batch, Bucket, Filter, Producer, Queue, Read, Stage, Steps, Unbatch, Zip
from tf1compat.pipeline.variants import variant

_FOR_EVER = 2**40
_MOST_READ_AGAIN = 20_000


class Part(NamedTuple):
    """One of several sources that are shuffled apart and then zipped."""

    #: Its place in the Zip.
    source: int
    #: The pipeline's components that come from it.
    components: list[int]


class Roll(NamedTuple):
    """Every example that the queues can give."""

    census: Census
    #: False if it is of one pass among several.
    is_whole: bool
    #: Whether the census has the order that the queues gave, and not that of the source.
    is_real_order: bool = True
    #: How many other examples must be let pass, because so many were lost with a remainder.
    slack: int = 0


class Reference:
    """With a `part`, only that part's components and records are seen."""

    def __init__(self, description: Description, settings: Settings, part: Part | None = None) -> None:
        self.description, self.settings, self.root, self.part = description, settings, description.root, part
        self.layout: Layout = traits.layout_of(description)
        self.full = traits.batch_size(self.root)
        #: The stages that the examples pass through.
        self.stages = list(self.root.walk())
        if part:
            self.layout = self.layout.only(part.components)
            others = [source for index, source in enumerate(_zip_of(self.root).sources) if index != part.source]
            self.stages = [stage for stage in self.stages if not any(stage in other.walk() for other in others)]

    def seen_in(self, side: Side) -> Side:
        """As much of a side as this reference is about."""
        return Components(side, self.part.components) if self.part else side

    def queues(self, **changes: object) -> Side:
        """The queues themselves, or a copy with the `variants.Changes` that are named."""
        return self.seen_in(Queues(variant(self.description, **changes) if changes else self.description))

    def _count(self, description: Description) -> int:
        batching = traits.last_batching(description.root)
        stage = batching.source if isinstance(batching, Batch | Bucket) else batching or description.root
        stage = dataclasses.replace(stage, up_to=None) if isinstance(stage, Read) else stage
        stage = _zip_of(description.root).sources[self.part.source] if self.part else stage
        return count_elements(stage, description.state, self.settings.limit + 1)

    @functools.cached_property
    def one_pass(self) -> int:
        """About how many examples one pass over the source gives, or just over the limit."""
        return self._count(variant(self.description, epochs=1, keep_remainder=True))

    @functools.cached_property
    def length(self) -> int:
        """About how many examples the whole input has, or just over the limit."""
        if self.root.endless or self.one_pass > self.settings.limit:
            return self.settings.limit + 1
        if self.part and _zip_of(self.root).sources[self.part.source].endless:
            whole = Reference(self.description, self.settings).length
            return (math.ceil(whole / self.one_pass) + 1) * self.one_pass
        epochs = {
            s.epochs if isinstance(s, Producer) else s.count for s in self.stages if isinstance(s, Producer | Steps)
        }
        return self.one_pass if epochs == {1} else self._count(self.description)

    def in_source_order(self, count: int) -> Side | None:
        """The first examples, with no shuffling and no remainder lost. None if timing decides their order even so."""
        plain = variant(self.description, in_order=True, epochs=_FOR_EVER)
        is_plain = plain.root.ordered and not traits.has_differing_branches(self.root)
        return FirstExamples(self.seen_in(Queues(plain)), self.layout, count) if is_plain else None

    def roll(self, one_pass: bool, keep_floats: bool) -> Roll:
        """Read the whole input, or one pass of it, with the remainder that the script may drop."""
        count, dropped = self.one_pass if one_pass else self.length, traits.dropped_at_most(self.root)
        is_whole = count == self.length

        def read(side: Side) -> Census:
            return Census(side, self.layout, self.settings, self.settings.limit + 2 * self.full, count, keep_floats)

        if not self.part:
            try:
                return Roll(read(self.queues(epochs=1 if one_pass else None, keep_remainder=True)), is_whole)
            except QueuesFailed:
                # The ops after the batch may insist on its size.
                if not dropped:
                    raise
        if side := self.in_source_order(count):
            return Roll(read(side), is_whole, is_real_order=False)
        epochs = math.ceil(4 * self.full / max(self.one_pass, 1)) if one_pass else None
        return Roll(read(self.queues(epochs=epochs)), is_whole, slack=dropped)

    def batch_sizes(self, roll: Roll) -> list[int]:
        """Those of the whole input, as the script gets them."""
        is_known = roll.is_whole and roll.is_real_order
        if is_known and not traits.dropped_at_most(self.root):
            return roll.census.sizes
        regrouping = [s for s in self.root.walk() if isinstance(s, Batch | Bucket | Filter | Unbatch)]
        batchings = [s for s in regrouping if isinstance(s, Batch | Bucket)]
        if is_known and batchings == regrouping[-1:] and isinstance(batchings[0], Batch):
            return [size for size in roll.census.sizes if size == self.full]
        with reading(self.queues(), self.layout, "reading the queues", self.settings.limit) as batches:
            return [self.layout.size(batch) for batch in batches]

    def unstable_components(self) -> set[int]:
        """The components that differ between two runs of the queues, though no random op makes them."""
        count = min(self.one_pass, _MOST_READ_AGAIN)
        sides = [self.in_source_order(count)] if self.part or count < self.one_pass else []
        side = next(filter(None, sides), None) or self.queues(epochs=1, keep_remainder=True)
        try:
            runs = [self._totals(side) for _ in range(max(3, 20 // max(count, 1)))]
        except QueuesFailed:
            if not (whole_batches := self.in_source_order(count)):
                raise
            runs = [self._totals(whole_batches) for _ in range(3)]
        return {index for index in self.layout.exact if len({totals[index] for totals in runs}) > 1}

    def _totals(self, side: Side) -> list[int]:
        totals = [0] * len(self.layout.names)
        with reading(side, self.layout, "reading the queues again", _MOST_READ_AGAIN + 2 * self.full) as batches:
            for columns in map(self.layout.split, batches):
                totals = [total + sum(hashes(cells)) for total, cells in zip(totals, columns, strict=True)]
        return totals


def steady(description: Description) -> Description:
    """The pipeline without the threads that can cross pairs, which no translation should imitate."""
    crossing = description.stages(Zip) and any(queue.threads > 1 for queue in description.stages(Queue))
    return variant(description, one_thread=True) if crossing else description


def _zip_of(root: Stage) -> Zip:
    """The last one. In a copy of a pipeline, it is the copy of the same stage."""
    return [stage for stage in root.walk() if isinstance(stage, Zip)][-1]


def parts_of(description: Description) -> list[Part] | None:
    """The sources that a pipeline pairs by chance. None if some component or filter depends on more than one."""
    root = description.root
    zipped = _zip_of(root)
    parts = [Part(index, traits.components_from(root, source)) for index, source in enumerate(zipped.sources)]
    later = [stage for stage in root.walk() if stage not in zipped.walk()]
    regroups = any(isinstance(stage, Filter | Unbatch | Bucket) or len(stage.sources) > 1 for stage in later)
    is_split = sorted(index for part in parts for index in part.components) == list(range(len(description.outputs)))
    if regroups or not is_split or any(map(traits.pairs_by_chance, zipped.sources)):
        return None
    return [part for part in parts if part.components]
