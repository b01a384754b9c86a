"""Compares a port with queues that the script's own Python code feeds.

All that is known of that code is a recorded sample. It may shuffle or augment unseen, so an example or an order that
the sample lacks is a difference only where the sample shows everything that the code gives.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable

import numpy as np

from tf1compat._messages import Unsupported
from tf1compat.crosscheck import differences, mixing, traits
from tf1compat.crosscheck.any_order import Tally
from tf1compat.crosscheck.batches import Side
from tf1compat.crosscheck.census import Census
from tf1compat.crosscheck.frequencies import Frequencies
from tf1compat.crosscheck.reference import Reference
from tf1compat.crosscheck.sides import FirstExamples, reading
from tf1compat.crosscheck.verdict import SAME_EXAMPLES, Difference, Findings
from tf1compat.pipeline.stages import Batch, Fed

_MOST_READ = 200_000


def compare(old: Reference, port: Side, compare_plainly: Callable[[Reference, Side], Findings]) -> Findings:
    """`compare_plainly` takes the sample for the whole input."""
    is_complete = all(stage.feeding.is_complete for stage in old.description.stages(Fed))
    with contextlib.closing((roll := old.roll(one_pass=False, keep_floats=True)).census) as census:
        sizes = old.batch_sizes(roll)
        with reading(port, old.layout, "reading tf.data", sum(sizes) + is_complete) as batches:
            theirs = [old.layout.size(batch) for batch in batches]
        if isinstance(traits.last_batching(old.root), Batch) and theirs[:1] != sizes[:1]:
            raise differences.of_sizes("batch 0", next(iter(sizes), None), next(iter(theirs), None), old.full)
        if sum(theirs) < sum(sizes) - old.full:
            raise differences.of_sizes(f"batch {len(theirs)}", old.full, None, old.full)
        try:
            return compare_plainly(old, port if is_complete else FirstExamples(port, old.layout, sum(sizes)))
        except Difference as difference:
            mismatch = difference
        if is_complete and sorted(theirs) != sorted(sizes):
            raise mismatch
        if is_complete or old.layout.random or census.counts.min() < 2:
            raise _undecided(mismatch)
        return _with_every_example(old, census, port)


def _undecided(mismatch: Difference) -> Unsupported:
    return Unsupported(
        "the port does not match what the script's Python code was seen to feed, but that code may draw at random",
        f"They part here: {mismatch.args[0]}",
        *mismatch.args[1:],
        "If the code draws nothing, that is a difference. If it does, seed it and the port alike, and compare again.",
    )


def _with_every_example(old: Reference, census: Census, port: Side) -> Findings:
    """The sample holds each example more than once, so it holds all that there are."""
    counts, found = census.counts, Findings(SAME_EXAMPLES)
    is_even = bool(np.ptp(counts) <= 2)
    tally, held = Tally(census), port.outline.passes_held(len(counts), old.full)
    with reading(port, old.layout, "reading tf.data", 2**62) as batches:
        frequencies = Frequencies(tally, np.ones_like(counts), None, old.full, held, is_even)
        frequencies.check(batches, port, len(census.sequence), min(_MOST_READ, old.settings.limit), found)
    was_fixed, is_fixed = (mixing.is_periodic(s, len(counts)) for s in (census.sequence, tally.sequence))
    if is_fixed and not was_fixed and not old.root.ordered:
        raise Unsupported("the port gives each pass in one order, and thread timing hides whether the script does")
    if is_fixed and not was_fixed:
        raise mixing.fixed_order(len(tally.sequence) // len(counts), is_source_order=False)
    if was_fixed and not is_fixed:
        raise Difference(
            "the same examples, but not in the script's fixed order",
            "Likely cause: order. Look for shuffle().",
            cause="order",
        )
    if was_fixed:
        raise Unsupported(
            "each side gives the same examples in a fixed order of its own; the script's may be shuffled once"
        )
    found.examples, found.batches = tally.examples, len(tally.sizes)
    found.unchecked.append("how well the examples are mixed")
    return found
