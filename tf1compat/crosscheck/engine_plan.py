"""How the queues are held against the tf.data engine, which can run a changed copy of the pipeline as they can."""

from __future__ import annotations

import contextlib
import dataclasses

from tf1compat._messages import Unsupported, counted
from tf1compat.crosscheck import augmented, distributions, traits
from tf1compat.crosscheck.augmented import sample
from tf1compat.crosscheck.batches import Unsplittable
from tf1compat.crosscheck.judge import Judge
from tf1compat.crosscheck.reference import Reference, steady
from tf1compat.crosscheck.sides import Engine, Queues
from tf1compat.crosscheck.verdict import Findings, Settings
from tf1compat.engines.emptiness import gives_nothing
from tf1compat.graph import ops
from tf1compat.pipeline.description import Description
from tf1compat.pipeline.stages import Map
from tf1compat.pipeline.variants import variant

#: The values have been compared exactly by then, so a slow decoder's free draws get a smaller sample.
_SAMPLING_SECONDS = 10


def compare(description: Description, settings: Settings) -> Findings:
    """Raises Difference, or Unsupported where nothing can be shown."""
    seeded = variant(steady(description), seed=1)
    pins = any(not (ops.seeds_of(op) and seeded.root.ordered) for op in seeded.root.random_ops)
    subject = variant(seeded, pin_draws=True) if pins else seeded
    if gives_nothing(subject):
        return Findings()
    old = Reference(subject, settings)
    remarks: list[str] = []
    unchecked = []
    if traits.pairs_by_chance(subject.root) or (old.one_pass > settings.limit and not subject.root.ordered):
        old = _in_source_order(subject, settings, remarks)
    elif not subject.root.ordered and (subject.root.endless or old.length > settings.limit):
        old = Reference(_one_pass(subject, old), settings)
        length = "endless" if subject.root.endless else "longer than the limit"
        remarks.append(f"The input is {length}, so both sides were run for one whole pass of the source.")
        unchecked.append("later passes")
    try:
        found = _with_engine(old)
    except Unsplittable:
        old = _in_source_order(subject, settings, remarks := [])
        found = _with_engine(old)
    if pins:
        count = _check_free_draws(seeded, old, settings)
        remarks.append(
            "Random draws were pinned to each record on both sides for that. "
            f"Left free, they are alike in distribution over {count:,} examples."
        )
    if not description.root.ordered and old.root.ordered and not subject.root.ordered:
        unchecked.append("the shuffling")
    if not description.root.ordered and subject.root.ordered:
        remarks.append("The script shuffles without a seed; both sides were given the same one.")
    found.details[:0] = remarks
    found.unchecked += unchecked
    return found


def _with_engine(old: Reference) -> Findings:
    def decide() -> None:
        if old.root.ordered:
            judge.in_order()
        else:
            judge.any_order()
        if old.layout.random and judge.found.examples:
            _by_statistics(judge)

    with contextlib.closing(Judge(old, Engine(old.description), keep_floats=False)) as judge:
        judge.with_true_layout(decide)
    return judge.found


def _by_statistics(judge: Judge) -> None:
    """For draws that can't be pinned. That is enough here, since the engine runs the script's own ops."""
    count, names = augmented.by_statistics(judge), judge.old.layout.listing(judge.old.layout.random)
    if count < augmented.FEWEST_TO_COMPARE:
        raise Unsupported(
            f"{names}: random, and {counted(count, 'example')} are too few to compare by distribution",
            "Compare on more data.",
        )
    judge.found.details.append(f"Random, and alike in distribution over {count:,} examples: {names}.")
    judge.found.unchecked.append(f"the single values of {names}")
    augmented.report_components(judge)


def _one_pass(subject: Description, old: Reference) -> Description:
    whole = variant(subject, epochs=1, keep_remainder=True)
    if not any(traits.last_batching(stage) for stage in whole.stages(Map)):
        return whole
    # The ops after a batch may insist on its size, so leave it to the census to try a short one.
    return variant(subject, epochs=-(-4 * old.full // old.one_pass) if old.one_pass < old.full else 1)


def _in_source_order(subject: Description, settings: Settings, remarks: list[str]) -> Reference:
    plain = variant(subject, in_order=True)
    if not plain.root.ordered:
        raise Unsupported(
            "the examples can be compared neither in order nor as a whole",
            "Thread timing merges several sources. Raise --limit past one pass, or compare on less data.",
        )
    remarks.append("Both sides were run with shuffling off and on one thread, since no other order could be checked.")
    return Reference(plain, settings)


def _check_free_draws(description: Description, pinned: Reference, settings: Settings) -> int:
    """Pinning replaces the random ops, so see separately that the engine draws as the queues do."""
    free = variant(description, in_order=True, epochs=2**40)
    layout = traits.layout_of(free)
    if not layout.random:
        layout = dataclasses.replace(layout, random=frozenset(range(len(layout.names))))
    wanted = augmented.sample_size(pinned) // 3
    clump = traits.examples_per_draw(free.root) or pinned.full
    try:
        mine = sample(Queues(free), layout, wanted, seconds=_SAMPLING_SECONDS)
        theirs = sample(Engine(free), layout, len(mine))
    except Unsplittable:
        layout = dataclasses.replace(layout, batched=False)
        clump = 1
        mine, theirs = sample(Queues(free), layout, 100), sample(Engine(free), layout, 100)
    distributions.compare(mine, theirs, settings.tolerance, clump)
    return len(theirs)
