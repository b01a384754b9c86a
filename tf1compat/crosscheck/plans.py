"""Chooses what to compare, and how. The tf.data engine can run a changed copy of the pipeline; a port can't."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Callable

import tensorflow as tf

from tf1compat._messages import Unsupported, counted
from tf1compat.crosscheck import distributions, traits
from tf1compat.crosscheck.batches import Side, Unsplittable
from tf1compat.crosscheck.judge import Judge, sample
from tf1compat.crosscheck.sides import Engine, Queues, QueuesFailed
from tf1compat.crosscheck.verdict import DIFFERENT, UNDECIDED, Difference, Findings, Settings, Verdict
from tf1compat.engines import files
from tf1compat.graph import ops
from tf1compat.pipeline.description import Description
from tf1compat.pipeline.stages import Map, Queue, Read, Zip
from tf1compat.pipeline.state import plain_message
from tf1compat.pipeline.variants import variant


def against_engine(description: Description, settings: Settings) -> Verdict:
    return _verdict(description, lambda: _with_engine(description, settings))


def against_port(description: Description, port: Side, settings: Settings) -> Verdict:
    return _verdict(description, lambda: _with_port(description, port, settings))


def _verdict(description: Description, compare: Callable[[], Findings]) -> Verdict:
    name, notes = description.name, description.notes
    try:
        files.check_all(description.root)
        notes += tuple(remark for stage in description.stages(Read) for remark in files.remarks(stage))
        found = compare()
    except Difference as difference:
        headline, *details = difference.args
        return Verdict(name, DIFFERENT, f"different: {headline}", (*details, *notes), evidence=difference.evidence)
    except Unsupported as error:
        return Verdict(name, UNDECIDED, f"undecided: {error.args[0]}", (*error.args[1:], *notes))
    except tf.errors.OpError as error:
        raise QueuesFailed(
            f"the pipeline {name} fails on its own data: {plain_message(error)}",
            "`tf1compat run` or `tf1compat doctor` on the script names the file and the record.",
        ) from None
    if not found.examples:
        reason = "Neither side gives a batch: the input is empty, filtered away, or shorter than one batch."
        return Verdict(name, UNDECIDED, "undecided: there is nothing to compare", (reason, *notes))
    extent = counted(found.examples, "example")
    extent += f" in {counted(found.batches, 'batch')}" if traits.last_batching(description.root) else ""
    evidence = {"batches": found.batches, **found.evidence}
    return Verdict(
        name, found.verdict, f"{found.verdict} ({extent})", (*found.details, *notes), found.examples, evidence
    )


def _steady(description: Description) -> Description:
    """The pipeline without the threads that can cross pairs, which no translation should imitate."""
    crossing = description.stages(Zip) and any(queue.threads > 1 for queue in description.stages(Queue))
    return variant(description, one_thread=True) if crossing else description


def _with_engine(description: Description, settings: Settings) -> Findings:
    seeded = variant(_steady(description), seed=1)
    pins = any(not (ops.seeds_of(op) and seeded.root.ordered) for op in seeded.root.random_ops)
    subject = variant(seeded, pin_draws=True) if pins else seeded
    judge = Judge(subject, settings)
    remarks: list[str] = []
    if not judge.one_pass:
        return Findings()
    if traits.pairs_by_chance(subject.root) or (judge.one_pass > settings.limit and not subject.root.ordered):
        judge = _in_source_order(subject, settings, remarks)
    elif not subject.root.ordered and (subject.root.endless or judge.count(subject) > settings.limit):
        judge = Judge(_one_pass(subject, judge), settings)
        length = "endless" if subject.root.endless else "longer than the limit"
        remarks.append(f"The input is {length}, so both sides were run for one whole pass of the source.")
    try:
        _decide(judge, Engine(judge.description), judge.root.ordered, sample=False)
    except Unsplittable:
        judge = _in_source_order(subject, settings, remarks := [])
        _decide(judge, Engine(judge.description), ordered=True, sample=False)
    if pins:
        count = _check_free_draws(seeded, judge, settings)
        remarks.append(
            "Random draws were pinned to each record on both sides for that. "
            f"Left free, they are alike in distribution over {count:,} examples."
        )
    if not description.root.ordered and subject.root.ordered:
        remarks.append("The script shuffles without a seed; both sides were given the same one.")
    judge.found.details[:0] = remarks
    return judge.found


def _one_pass(subject: Description, judge: Judge) -> Description:
    whole = variant(subject, epochs=1, keep_remainder=True)
    if not any(traits.last_batching(stage) for stage in whole.stages(Map)):
        return whole
    # The ops after a batch may insist on its size, so leave it to the census to try a short one.
    return variant(subject, epochs=-(-4 * judge.full // judge.one_pass) if judge.one_pass < judge.full else 1)


def _in_source_order(subject: Description, settings: Settings, remarks: list[str]) -> Judge:
    plain = variant(subject, in_order=True)
    if not plain.root.ordered:
        raise Unsupported(
            "the examples can be compared neither in order nor as a whole",
            "Thread timing merges several sources. Raise --limit past one pass, or compare on less data.",
        )
    remarks.append("Both sides were run with shuffling off and on one thread, since no other order could be checked.")
    return Judge(plain, settings)


def _check_free_draws(description: Description, pinned: Judge, settings: Settings) -> int:
    """Pinning replaces the random ops, so see separately that the engine draws as the queues do."""
    free = variant(description, in_order=True, epochs=2**40)
    layout = traits.layout_of(free)
    if not layout.random:
        layout = dataclasses.replace(layout, random=frozenset(range(len(layout.names))))
    wanted = pinned.drawn_wanted() // 2
    try:
        mine, theirs = sample(Queues(free), layout, wanted), sample(Engine(free), layout, wanted)
    except Unsplittable:
        layout = dataclasses.replace(layout, batched=False)
        mine, theirs = sample(Queues(free), layout, 100), sample(Engine(free), layout, 100)
    distributions.compare(mine, theirs, settings.tolerance)
    return len(theirs)


def _with_port(description: Description, port: Side, settings: Settings) -> Findings:
    judge = Judge(_steady(description), settings)
    root = judge.root
    if traits.pairs_by_chance(root):
        raise Unsupported(
            "the script pairs sources that are shuffled apart, so its pairs differ on every run",
            "If they belong together, that is a fault in the script: give the producers one seed.",
        )
    if traits.selects_at_random(root):
        raise Unsupported(
            "random draws decide which examples the script keeps, so no port gives the same ones",
            "Compare with the random filter taken out of both.",
        )
    if not judge.one_pass:
        return Findings()
    if root.ordered:
        try:
            _decide(judge, port, ordered=True, sample=False)
            return judge.found
        except Difference as difference:
            if "example" not in difference.evidence:
                raise
            return _after_wrong_order(Judge(judge.description, settings), port, difference)
    _in_any_order(judge, port)
    return judge.found


def _after_wrong_order(judge: Judge, port: Side, difference: Difference) -> Findings:
    """A port need not repeat a seeded shuffle's order. Otherwise order matters, but say if it is all that differs."""
    if traits.shuffles(judge.root):
        _in_any_order(judge, port)
        judge.found.details.append("The script's seed fixes one order, and the port shuffles into another.")
        return judge.found
    try:
        judge.settings = dataclasses.replace(judge.settings, picture=None)
        _in_any_order(judge, port)
    except (Difference, Unsupported):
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


def _in_any_order(judge: Judge, port: Side) -> None:
    limit = judge.settings.limit
    if judge.one_pass > limit:
        raise Unsupported(
            f"one pass over the source is more than the limit of {limit:,} examples",
            "Shuffled input can be checked only as a whole. Raise --limit, or compare on less data.",
        )
    try:
        _decide(judge, port, ordered=False, sample=judge.root.endless or judge.count(judge.description) > limit)
    except Unsplittable:
        raise Unsupported(
            "the components of a batch share no first dimension, so shuffled batches can't be split into examples",
            "Compare with shuffling off in both.",
        ) from None


def _decide(judge: Judge, new: Side, ordered: bool, sample: bool) -> None:
    def compare() -> None:
        judge.found = Findings()
        if ordered:
            judge.in_order(new)
        else:
            judge.any_order(new, sample)
        if judge.layout.random and judge.found.examples:
            judge.by_distribution(new)

    if judge.layout.random and not ordered and not judge.root.random_ops:
        # Branches that are built differently often still compute the same, which is worth showing exactly.
        layout, judge.layout = judge.layout, dataclasses.replace(judge.layout, random=frozenset())
        with contextlib.suppress(Difference):
            return compare()
        judge.layout = layout
    try:
        compare()
    except Difference as difference:
        suspect = "example" in difference.evidence and traits.may_vary_unseen(judge.root)
        unstable = judge.unstable_components() if suspect else None
        if not unstable:
            raise
        judge.layout = dataclasses.replace(judge.layout, random=judge.layout.random | unstable)
        compare()
        names = judge.layout.listing(unstable)
        judge.found.details.append(f"No random op makes {names}, yet two runs of the queues disagree on it.")
