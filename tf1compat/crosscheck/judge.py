"""One comparison of a pipeline's queues with another side, by the strictest method that its order allows."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import math
from collections import Counter

from tf1compat._messages import Unsupported, counted
from tf1compat.crosscheck import any_order, distributions, in_order, mixing, traits
from tf1compat.crosscheck.any_order import Tally
from tf1compat.crosscheck.batches import Layout, Side, digest
from tf1compat.crosscheck.census import Census
from tf1compat.crosscheck.sides import Queues, QueuesFailed, reading
from tf1compat.crosscheck.verdict import SAME_DISTRIBUTION, SAME_EXAMPLES, Findings, Settings
from tf1compat.engines.datasets import count_elements
from tf1compat.pipeline.description import Description
from tf1compat.pipeline.stages import Batch, Bucket, Filter, Producer, Queue, Read, Unbatch
from tf1compat.pipeline.variants import variant

#: Small sources are read over and over until about this many examples have been seen.
_ENOUGH = 2000
_ENOUGH_DRAWN_BYTES = 100 << 20
_MOST_DRAWN = 100_000
_FEWEST_DRAWN = 30


class Judge:
    def __init__(self, description: Description, settings: Settings) -> None:
        self.description, self.settings, self.root = description, settings, description.root
        self.layout = traits.layout_of(description)
        self.full = traits.batch_size(self.root)
        self.found = Findings()

    def count(self, description: Description) -> int:
        """About how many examples a pipeline gives, or just over the limit."""
        batching = traits.last_batching(description.root)
        stage = batching.source if isinstance(batching, Batch | Bucket) else batching or description.root
        stage = dataclasses.replace(stage, up_to=None) if isinstance(stage, Read) else stage
        return count_elements(stage, description.state, self.settings.limit + 1)

    @functools.cached_property
    def one_pass(self) -> int:
        return self.count(variant(self.description, epochs=1, keep_remainder=True))

    @property
    def past_one_pass(self) -> int:
        """Enough examples to see how an endless stream goes from one epoch into the next."""
        return min(max(self.one_pass + 2 * self.full, min(10 * self.one_pass, _ENOUGH)), self.settings.limit)

    def in_order(self, new: Side) -> None:
        found, endless = self.found, self.root.endless
        most = self.past_one_pass if endless else self.settings.limit
        unequal = in_order.compare(Queues(self.description), new, self.layout, self.full, most, self.settings, found)
        if found.evidence.get("ended"):
            found.details.append("Both inputs ended there.")
        elif endless and found.examples > self.one_pass:
            found.details.append(f"The input is endless; that is more than one whole pass of {self.one_pass:,}.")
        else:
            found.details.append(f"That is the limit of {most:,}; the rest of the input was not compared.")
        self.layout = dataclasses.replace(self.layout, random=frozenset(unequal))

    def any_order(self, new: Side, sample: bool = False) -> None:
        """With `sample`, `new` is too long to read to its end, and is held against one pass of the source."""
        self.found = found = Findings(SAME_EXAMPLES)
        census, slack = self._census(epochs=1 if sample else None)
        with contextlib.closing(census):
            tally = Tally(census, found, slack)
            batching = traits.last_batching(self.root)
            if not sample:
                sizes = self._true_sizes(census)
                any_order.compare_whole(tally, new, sizes, self.full, isinstance(batching, Batch), slack)
                if left := len(census.sequence) - found.examples:
                    found.evidence["other_remainder"] = Counter(census.sequence[:-left]) != Counter(tally.sequence)
                    found.details.append(f"Each side drops a remainder of {left:,}, though not always the same ones.")
            elif not census.sequence:
                raise Unsupported("one pass over the source gives no example")
            else:
                allowed = set(batching.sizes) if isinstance(batching, Bucket) else {self.full}
                even = all(len(queue.sources) == 1 for queue in self.description.stages(Queue))
                sizes_known = None if isinstance(batching, Read) else allowed
                any_order.compare_sample(
                    tally, new, sizes_known, self.full, self.past_one_pass, self.settings.limit, even
                )
                found.details.append(f"They cover all {len(census.sequence):,} of one pass, and nothing else.")
                if not self.root.endless:
                    found.details.append("The input is longer than the limit, so its end was not compared.")
            tally.check_padding()
            if tally.sequence == census.sequence and self.layout.exact and len(census.numbers) > 1:
                found.details.append("This time the order was the same too; the queues do not fix it.")
            if traits.shuffles(self.root):
                self._mixing(census, tally)

    def _census(self, epochs: int | None) -> tuple[Census, int]:
        """Every example that the queues can give, and how many others must be let pass because some are unknown."""
        most, dropped = self.settings.limit + 2 * self.full, traits.dropped_at_most(self.root)

        def read(**changes: object) -> Census:
            return Census(Queues(variant(self.description, **changes)), self.layout, self.settings, most, None)

        try:
            return read(epochs=epochs, keep_remainder=True), 0
        except QueuesFailed:
            if not dropped:
                raise
        census = read(epochs=epochs and math.ceil(4 * self.full / max(self.one_pass, 1)))
        self.found.details.append(
            f"The ops after the batch take no short one, so up to {dropped} unmatched examples count as its remainder."
        )
        return census, dropped

    def _true_sizes(self, census: Census) -> list[int]:
        """The sizes of the batches when the remainder is not kept for the census."""
        if not traits.dropped_at_most(self.root):
            return census.sizes
        regrouping = [s for s in self.root.walk() if isinstance(s, Batch | Bucket | Filter | Unbatch)]
        if [s for s in regrouping if isinstance(s, Batch | Bucket)] == regrouping[-1:] and isinstance(
            regrouping[-1], Batch
        ):
            return [size for size in census.sizes if size == self.full]
        with reading(Queues(self.description), self.layout, "reading the queues", self.settings.limit) as batches:
            return [self.layout.size(batch) for batch in batches]

    def _mixing(self, census: Census, tally: Tally) -> None:
        source = Queues(variant(self.description, epochs=1, in_order=True, keep_remainder=True))
        order: list[int] = []
        with (
            contextlib.suppress(QueuesFailed),
            reading(source, self.layout, "reading the source", mixing.SOURCE_SAMPLE) as batches,
        ):
            for batch in batches:
                order += [census.numbers.get(self.layout.key(e), -1) for e in self.layout.examples(batch)]
        pool = traits.least_pool(self.root)
        mixing.check(order, census.sequence, tally.sequence, pool, self.found)
        rows = [producer.rows for producer in self.description.stages(Producer) if producer.shuffle]
        counts = Counter(order)
        arrangements = math.lgamma(len(order) + 1) - sum(math.lgamma(n + 1) for n in counts.values())
        orders = min(arrangements, max(math.lgamma(max(rows, default=1) + 1), len(order) * math.log(min(pool, 2))))
        if orders > 0:
            mixing.check_not_source_order(order, self.one_pass, tally.sequence, orders, self.found)

    def unstable_components(self) -> set[int]:
        """The components that differ between two runs of the queues, though no random op makes them."""
        side = Queues(variant(self.description, epochs=1, keep_remainder=True, in_order=self.one_pass > 10 * _ENOUGH))
        runs = []
        for _ in range(3):
            totals = [0] * len(self.layout.names)
            with reading(side, self.layout, "reading the queues again", 10 * _ENOUGH + 2 * self.full) as batches:
                for example in (example for batch in batches for example in self.layout.examples(batch)):
                    totals = [t + int.from_bytes(digest([c]), "big") for t, c in zip(totals, example, strict=True)]
            runs.append(totals)
        return {index for index in self.layout.exact if len({totals[index] for totals in runs}) > 1}

    def drawn_wanted(self) -> int:
        size = sum((v.shape.num_elements() or 1 << 18) * 4 for v in self.description.outputs) // self.full
        return max(min(_ENOUGH_DRAWN_BYTES // max(size, 1), _ENOUGH), 100)

    def by_distribution(self, new: Side) -> None:
        """Compare the random components with what the queues give over whole passes."""
        wanted, one_pass = self.drawn_wanted(), max(self.one_pass, 1)
        whole_passes = one_pass * math.ceil(wanted / one_pass)
        # A large source is thinned evenly, since its start need not be like the rest.
        stride = math.ceil(one_pass / _MOST_DRAWN)
        theirs = sample(new, self.layout, whole_passes, stride)
        first, reruns = Counter(theirs.digests), 0
        while 0 < len(theirs) < wanted // 4 and (reruns := reruns + 1) < 20:
            again = sample(new, self.layout, whole_passes, stride)
            if Counter(again.digests) == first:
                break  # It is seeded, and would only repeat itself.
            theirs.extend(again)
        old = variant(self.description, epochs=2 * whole_passes // one_pass + self.full, keep_remainder=False)
        mine = sample(Queues(old), self.layout, 2 * whole_passes, stride)
        names = self.layout.listing(self.layout.random)
        if min(len(theirs), len(mine)) < _FEWEST_DRAWN:
            raise Unsupported(
                f"{names}: random, and {counted(len(theirs), 'example')} are too few to compare by distribution",
                "Compare on more data.",
            )
        distributions.compare(mine, theirs, self.settings.tolerance)
        exact = self.layout.listing(self.layout.exact)
        self.found.details.append(f"Random, and alike in distribution over {len(theirs):,} examples: {names}.")
        self.found.details += [f"Compared value by value: {exact}."] if exact else []
        self.found.evidence["by_distribution"] = [self.layout.names[index] for index in sorted(self.layout.random)]
        if not exact:
            self.found.verdict = SAME_DISTRIBUTION


def sample(side: Side, layout: Layout, most: int, stride: int = 1) -> distributions.Sample:
    drawn = distributions.Sample(layout)
    with reading(side, layout, "sampling", most, most) as batches:
        for number, batch in enumerate(batches):
            if number % stride == 0:
                drawn.add(layout.examples(batch))
    return drawn
