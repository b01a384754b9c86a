"""How the queues are held against a port, which can only be read as it is, or with its draws pinned."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
from collections.abc import Iterator

import numpy as np

from tf1compat._messages import Unsupported, say
from tf1compat.crosscheck import augmented, differences, fed, pinned, traits, unpaired
from tf1compat.crosscheck.augmented import Untraced
from tf1compat.crosscheck.batches import Batch as Values
from tf1compat.crosscheck.batches import Layout, PortSide, Side, Unsplittable, is_float, shape_of
from tf1compat.crosscheck.judge import Judge
from tf1compat.crosscheck.reference import Reference, steady
from tf1compat.crosscheck.sides import reading
from tf1compat.crosscheck.verdict import Difference, Findings, Settings
from tf1compat.engines.emptiness import gives_nothing
from tf1compat.pipeline.description import Description
from tf1compat.pipeline.stages import Batch, Fed

#: A comparison of more examples than this says at its start what it knows already.
_LONG = 50_000


def compare(description: Description, port: PortSide, settings: Settings) -> Findings:
    """Raises Difference, or Unsupported where the evidence can't decide."""
    if gives_nothing(description):
        return Findings()
    old = Reference(steady(description), settings)
    _check_first_batches(old, port)
    if traits.selects_at_random(old.root):
        raise Unsupported(
            "random draws decide which examples the script keeps, so no port gives the same ones",
            "Compare with the random filter taken out of both.",
        )
    is_fed = bool(description.stages(Fed))

    def compare_plainly(queues: Reference) -> Findings:
        return fed.compare(queues, port, _with_free_draws) if is_fed else _with_free_draws(queues, port)

    try:
        return compare_plainly(old)
    except Untraced as doubt:
        try:
            return pinned.compare(old, port, compare_plainly)
        except Unsupported as mismatch:
            reasons = doubt.args[0], *mismatch.args
    if not old.root.ordered and old.layout.exact and not traits.pairs_by_chance(old.root) and not is_fed:
        with contextlib.closing(Judge(old, port)) as judge, contextlib.suppress(Unsupported):
            judge.any_order()
    raise Unsupported(
        *reasons,
        "Nothing was found to differ. To decide it, compare on fewer or smaller records, write the port with the "
        "script's own random ops, or take the augmentation out of both.",
    )


def _check_first_batches(old: Reference, port: Side) -> None:
    """What is plain from one batch is reported before the long reading starts."""
    # A shuffling queue would have to fill first.
    queues, firsts = old.queues(in_order=True), []
    for side in queues, port:
        with reading(side, old.layout, "reading a first batch", 1) as batches:
            firsts.append(next(batches, None))
    mine, theirs = firsts
    if mine is None or theirs is None:
        return
    differences.check_form(mine, theirs, queues.structure, port.structure, old.layout)
    sizes = old.layout.size(mine), old.layout.size(theirs)
    if sizes[0] != sizes[1] and isinstance(traits.last_batching(old.root), Batch) and not old.description.stages(Fed):
        raise differences.of_sizes("batch 0", *sizes, old.full)
    # A component that is not random gets a better explanation from its values, if those are quick to read.
    for index in range(len(mine)) if old.one_pass > _LONG else sorted(old.layout.random):
        shapes = [list(shape_of(batch[index]))[old.layout.batched :] for batch in (mine, theirs)]
        known = old.description.outputs[index].shape
        if known.rank and not known[old.layout.batched :].is_compatible_with(shapes[1]):
            name = old.layout.names[index]
            raise Difference(f"{name} has shape {shapes[1]}, where the queues give {shapes[0]}", cause="shape")
    if old.root.endless and port.outline.endless is False:
        raise differences.of_early_end(None)
    if old.one_pass > _LONG:
        say(
            f"{old.description.name}: so far, the first batches agree in structure, dtypes and shapes",
            *_unlike_ranges(mine, theirs, old.layout),
            f"The verdict needs a whole pass of {old.one_pass:,} examples.",
        )


def _unlike_ranges(mine: Values, theirs: Values, layout: Layout) -> Iterator[str]:
    """A hint of another scale or offset. It is no verdict, since the two batches hold different examples."""
    for name, old, new in zip(layout.names, mine, theirs, strict=True):
        if not all(
            isinstance(column, np.ndarray) and is_float(column) and column.size >= 1000 for column in (old, new)
        ):
            continue
        (low, high), (new_low, new_high) = ([float(np.min(c).real), float(np.max(c).real)] for c in (old, new))
        if max(abs(low - new_low), abs(high - new_high)) > 0.4 * max(high - low, new_high - new_low):
            yield (
                f"But {name} runs from {new_low:g} to {new_high:g} in the port's, and from {low:g} to {high:g} in "
                "the queues'. If that is a mistake, there is no need to wait."
            )


def _with_free_draws(old: Reference, new: Side) -> Findings:
    if traits.pairs_by_chance(old.root):
        return unpaired.compare(old, new, _in_any_order)
    with contextlib.closing(Judge(old, new)) as judge:
        if not old.root.ordered:
            _in_any_order(judge)
            return judge.found
        try:
            judge.with_true_layout(functools.partial(_in_order, judge))
        except Difference as difference:
            if "example" not in difference.evidence:
                raise
            _after_wrong_order(judge, difference)
        return judge.found


def _in_order(judge: Judge) -> None:
    judge.in_order()
    if judge.old.layout.random and judge.found.examples:
        try:
            augmented.compare(judge, is_ordered=not traits.shuffles(judge.old.stages))
        except Unsplittable:
            raise Untraced(
                "the components of a batch share no first dimension, so it has no examples to trace"
            ) from None


def _after_wrong_order(judge: Judge, difference: Difference) -> None:
    """A port need not repeat a seeded shuffle's order. Otherwise order matters, but say if it is all that differs."""
    if traits.shuffles(judge.old.stages):
        _in_any_order(judge)
        judge.found.details.append("The script's seed fixes one order, and the port shuffles into another.")
        return
    try:
        judge.old.settings = dataclasses.replace(judge.old.settings, picture=None)
        judge.any_order()
    except (Difference, Unsupported, Unsplittable):
        raise difference from None
    if judge.found.evidence.get("other_remainder"):
        raise Difference(
            f"the two sides drop different examples, and first part at {difference.evidence['example']}",
            "Likely cause: remainder. Queues batch across the end of an epoch, so put repeat() before batch().",
            cause="remainder",
        )
    raise Difference(
        "the same examples, but not in the script's fixed order",
        f"The first to differ is {difference.evidence['example']}.",
        "Likely cause: order. Look for shuffle(), list_files() without shuffle=False, or interleave().",
        cause="order",
    )


def _in_any_order(judge: Judge) -> None:
    old = judge.old
    if old.one_pass > old.settings.limit:
        raise Unsupported(
            f"one pass over the source is more than the limit of {old.settings.limit:,} examples",
            "Shuffled input can be checked only as a whole. Raise --limit, or compare on less data.",
        )
    try:
        judge.with_true_layout(lambda: augmented.compare(judge, False) if old.layout.random else judge.any_order())
    except Unsplittable:
        raise Unsupported(
            "the components of a batch share no first dimension, so shuffled batches can't be split into examples",
            "Compare with shuffling off in both.",
        ) from None
