"""Holds one side against the queues, by the strictest method that their order and their draws allow."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np

from tf1compat._messages import Unsupported, counted
from tf1compat.crosscheck import any_order, differences, in_order, mixing, traits
from tf1compat.crosscheck.any_order import Tally
from tf1compat.crosscheck.batches import Batch as Values
from tf1compat.crosscheck.batches import Side
from tf1compat.crosscheck.frequencies import Frequencies
from tf1compat.crosscheck.reference import Reference, Roll
from tf1compat.crosscheck.sides import QueuesFailed, reading
from tf1compat.crosscheck.tracing import Tracer
from tf1compat.crosscheck.verdict import FALSE_ALARM_RATE, SAME_EXAMPLES, Difference, Findings
from tf1compat.pipeline.stages import Batch, Bucket, Fed, Producer, Queue, Read

#: Small sources are read over and over until about this many examples have been seen.
_ENOUGH = 2000
#: An endless stream is read for at most this many passes, or this many examples and bytes if that is more.
_MOST_PASSES = 24
_MOST_EXAMPLES = 200_000
_MOST_BYTES = 2 << 30
#: A stream that may yet end, for all that its stages show, is read at least this far.
_EXAMPLES_FOR_AN_END = 50_000
_MOST_OPENINGS = 24


class Judge:
    """Each method adds to `found`, or raises Difference or Unsupported."""

    def __init__(self, old: Reference, new: Side, keep_floats: bool = True) -> None:
        """`keep_floats` is for a side that is likely to round differently."""
        self.old, self.new, self._keep_floats = old, old.seen_in(new), keep_floats
        self.found = Findings()
        #: The last count of the new side.
        self.tally: Tally | None = None
        self._resources = contextlib.ExitStack()

    def close(self) -> None:
        self._resources.close()

    def roll(self, one_pass: bool) -> Roll:
        """It lasts until the judge is closed."""
        roll = self.old.roll(one_pass, self._keep_floats)
        self._resources.callback(roll.census.close)
        return roll

    @property
    def _past_one_pass(self) -> int:
        """Enough examples to see how an endless stream goes from one epoch into the next."""
        old = self.old
        return min(max(old.one_pass + 2 * old.full, min(10 * old.one_pass, _ENOUGH)), old.settings.limit)

    def _affordable(self, examples: int) -> int:
        return min(examples, _MOST_BYTES // max(traits.example_bytes(self.old.description), 1), self.old.settings.limit)

    def with_true_layout(self, decide: Callable[[], None]) -> None:
        """Call `decide`, and again if it turns out that the graph misleads about which components are random."""
        old = self.old
        if old.layout.random and not old.root.ordered and not old.root.random_ops:
            # Branches that are built differently often still compute the same, which is worth showing exactly.
            layout, old.layout = old.layout, dataclasses.replace(old.layout, random=frozenset())
            try:
                return decide()
            except Difference as difference:
                if "example" not in difference.evidence and not old.unstable_components():
                    raise
            old.layout = layout
        try:
            decide()
        except Difference as difference:
            suspect = "example" in difference.evidence and traits.may_vary_unseen(old.root)
            unstable = old.unstable_components() if suspect else None
            if not unstable:
                raise
            old.layout = dataclasses.replace(old.layout, random=old.layout.random | unstable)
            decide()
            names = old.layout.listing(unstable)
            self.found.details.append(f"No random op makes {names}, yet two runs of the queues disagree on it.")

    def in_order(self) -> None:
        """Batch by batch. Random components that turn out equal too are no longer random in the layout."""
        old = self.old
        found = self.found = Findings()
        most = self._past_one_pass if old.root.endless else old.settings.limit
        expected = min(most, old.length)
        unequal = in_order.compare(old.queues(), self.new, old.layout, old.full, most, expected, old.settings, found)
        if found.evidence.get("ended"):
            is_sample = not all(stage.feeding.is_complete for stage in old.description.stages(Fed))
            found.details.append("That is all of the recorded sample." if is_sample else "Both inputs ended there.")
        elif old.root.endless and found.examples > old.one_pass:
            found.details.append(f"The input is endless; that is more than one whole pass of {old.one_pass:,}.")
            found.unchecked.append("later passes")
            if self.new.outline.endless is not True:
                with reading(self.new, old.layout, "looking for an end", old.settings.limit) as batches:
                    self._check_no_end(batches, 0)
        else:
            found.unchecked.append(f"the input past the limit of {most:,} examples")
        old.layout = dataclasses.replace(old.layout, random=frozenset(unequal))

    def any_order(self, roll: Roll | None = None, tracer: Tracer | None = None) -> None:
        """As multisets, and then by how they are shuffled. A `tracer` comes with the roll of one pass that it uses."""
        found = self.found = Findings(SAME_EXAMPLES)
        is_long = self.old.length > self.old.settings.limit
        roll = roll or self.roll(one_pass=is_long)
        if roll.slack:
            found.unchecked.append(f"up to {roll.slack} examples, since the ops after the batch take no short one")
        tally = self.tally = Tally(roll.census, tracer, roll.slack)
        if is_long:
            self._endless(roll, tally)
        else:
            self._finite(roll, tally)
        found.examples, found.batches = tally.examples, len(tally.sizes)
        tally.check_padding()
        self._order(roll, tally)

    def _finite(self, roll: Roll, tally: Tally) -> None:
        old, census, found = self.old, roll.census, self.found
        sizes = old.batch_sizes(roll)
        with reading(self.new, old.layout, "reading tf.data", sum(sizes) + 2 * old.full, sum(sizes)) as batches:
            tally.add_all(batches, self.new)
        any_order.check_sizes(sizes, tally.sizes, old.full, isinstance(traits.last_batching(old.root), Batch))
        counts = census.counts
        if tally.tracer and traits.merges_sources(old.root):
            counts = self._tally_of(old.queues(keep_remainder=True), roll, tally.tracer, old.settings.limit).seen
        elif tally.tracer:
            counts = tally.tracer.counts * math.ceil(old.length / old.one_pass)
        any_order.check_counts(tally, counts, roll.slack)
        found.evidence["ended"] = True
        if (left := int(counts.sum()) - tally.examples) and not old.part:
            kept = census.sequence[:-left]
            found.evidence["other_remainder"] = Counter(kept.tolist()) != Counter(tally.sequence.tolist())
            found.details.append(f"Each side drops a remainder of {left:,}, though not always the same ones.")

    def _endless(self, roll: Roll, tally: Tally) -> None:
        old, found = self.old, self.found
        counts = tally.tracer.counts if tally.tracer else roll.census.counts
        if not counts.any():
            raise Unsupported("one pass over the source gives no example")
        batching = traits.last_batching(old.root)
        sizes = set(batching.sizes) if isinstance(batching, Bucket) else {old.full}
        held = self.new.outline.passes_held(old.one_pass, old.full)
        is_even = not traits.merges_sources(old.root) and not roll.slack
        held_by_queues = sum(s.min_after_dequeue for s in old.stages if isinstance(s, Queue)) / old.one_pass
        frequencies = Frequencies(
            tally, counts, None if isinstance(batching, Read) else sizes, old.full, held, is_even, held_by_queues
        )
        most = min(max(_MOST_PASSES * old.one_pass, self._affordable(_MOST_EXAMPLES)), old.settings.limit)
        with reading(self.new, old.layout, "reading tf.data", 2**62, 4 * old.one_pass) as batches:
            frequencies.check(batches, self.new, self._past_one_pass, most, found)
            # A few files have few orders, so it takes many passes to tell a fixed one from chance.
            has_few = traits.shuffles(old.stages) and min(traits.least_pool(old.stages), old.one_pass / 100) < 2
            enough = min(_MOST_OPENINGS * old.one_pass, most) if has_few else 0
            while tally.examples < enough and mixing.is_periodic(tally.sequence, old.one_pass, tally.doubt):
                tally.add_all(itertools.islice(batches, 1 + old.one_pass // old.full), self.new)
            if not old.root.endless:
                found.unchecked.append("the end of the input, which lies past the limit")
            elif self.new.outline.endless is not True:
                self._check_no_end(batches, tally.examples)

    def _check_no_end(self, batches: Iterator[Values], examples: int) -> None:
        enough = self._affordable(min(_EXAMPLES_FOR_AN_END, 250 * self.old.one_pass))
        while examples < enough:
            if (batch := next(batches, None)) is None:
                raise differences.of_early_end(examples)
            examples += max(self.old.layout.size(batch), 1)
        passes = counted(examples // self.old.one_pass, "pass")
        self.found.unchecked.append(f"that the new input never ends, beyond the {passes} that were read")

    def _tally_of(self, side: Side, roll: Roll, tracer: Tracer | None, most: int) -> Tally:
        with reading(side, self.old.layout, "reading again", most, min(most, self.old.length)) as batches:
            return Tally(roll.census, tracer, 2**62).add_all(batches, side)

    def _source_order(self, roll: Roll, tracer: Tracer | None) -> np.ndarray:
        if tracer:
            return tracer.source_order[: mixing.SOURCE_SAMPLE]
        count = min(self.old.one_pass, mixing.SOURCE_SAMPLE)
        if not roll.is_real_order:
            return roll.census.sequence[:count]
        with contextlib.suppress(QueuesFailed):
            source = self.old.queues(epochs=1, in_order=True, keep_remainder=True)
            return self._tally_of(source, roll, None, count).sequence
        return roll.census.sequence[:0]

    def _order(self, roll: Roll, tally: Tally) -> None:
        old, found, new = self.old, self.found, tally.sequence
        if old.layout.random and not old.layout.exact and not tally.tracer:
            found.unchecked.append("the order")
            return
        mine = roll.census.sequence
        if tally.tracer or not roll.is_real_order:
            mine = self._tally_of(old.queues(), roll, tally.tracer, max(old.one_pass, _ENOUGH)).sequence
        if np.array_equal(mine, new) and len(roll.census.counts) > 1:
            found.details.append("This time the order was the same too; the queues do not fix it.")
        source = self._source_order(roll, tally.tracer)
        if not traits.shuffles(old.stages):
            readers = [stage.readers for stage in old.stages if isinstance(stage, Read)]
            is_threaded = not old.root.ordered and not any(isinstance(stage, Bucket) for stage in old.stages)
            if is_threaded and max(readers, default=1) == 1 and not traits.merges_sources(old.root):
                threads = sum(stage.threads for stage in old.stages if isinstance(stage, Queue))
                mixing.check_not_shuffled(source, mine, new, threads)
            found.unchecked.append("the exact order, which thread timing decides in the queues")
            return
        pool = traits.least_pool(old.stages)
        mixing.check(source, mine, new, pool, old.one_pass, found)
        rows = max((stage.rows for stage in old.stages if isinstance(stage, Producer) and stage.shuffle), default=1)
        self._check_fixed_order(roll, tally, source, mixing.log_orders(source, rows, pool))
        if math.isfinite(pool):
            found.unchecked.append("the exact size of the shuffle" + (", and the order of the files" * (rows > 1)))

    def _check_fixed_order(self, roll: Roll, tally: Tally, source: np.ndarray, log_orders: float) -> None:
        """Raise if each pass has one order, for more passes than the script's shuffling would by chance."""
        new, one_pass = tally.sequence, self.old.one_pass
        if log_orders <= 0 or not mixing.is_periodic(new, one_pass, tally.doubt):
            return
        passes, certain = len(new) / one_pass, -math.log(FALSE_ALARM_RATE) / log_orders
        is_source_order = np.array_equal(new[: len(source)], source[: len(new)])
        if passes - (not is_source_order) > certain:
            raise mixing.fixed_order(round(passes), is_source_order)
        if not is_source_order:
            return
        # A list that Python shuffles is shuffled again when the port is opened again.
        openings = min(math.ceil(certain / passes), _MOST_OPENINGS)
        again = (self._tally_of(self.new, roll, tally.tracer, len(new)).sequence for _ in range(openings))
        if not self.new.outline.may_shuffle and all(np.array_equal(new, other) for other in again):
            raise mixing.fixed_order(round(passes * (openings + 1)), is_source_order)
        self.found.unchecked.append("that the new input shuffles: it came in the source's order, which may be chance")
