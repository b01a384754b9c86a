"""Compares a port's random components with the queues', by tracing the examples of both to their records."""

from __future__ import annotations

import contextlib
import math
import time
from collections import Counter

import numpy as np
import tensorflow as tf

from tf1compat._messages import Unsupported, counted
from tf1compat.crosscheck import distributions, features, traits
from tf1compat.crosscheck.batches import Layout, Side, example_at
from tf1compat.crosscheck.draws import DrawComparison, Sample
from tf1compat.crosscheck.features import Describer
from tf1compat.crosscheck.judge import Judge
from tf1compat.crosscheck.redrawing import Redrawer
from tf1compat.crosscheck.reference import Reference, Roll
from tf1compat.crosscheck.sides import reading
from tf1compat.crosscheck.tracing import Tracer, Untraceable, most_pins
from tf1compat.crosscheck.verdict import FALSE_ALARM_RATE, SAME_DISTRIBUTION, Difference

#: How many examples of each side are wanted, if that is no more than so many bytes.
_WANTED = 3000
_WANTED_BYTES = 200 << 20
_MOST_SAMPLED = 100_000
_FEWEST_TO_PASS = 200
FEWEST_TO_COMPARE = 30
_MOST_OPENINGS = 20
#: A difference that chance gives less often than this is looked at again on more examples, and if it stays, not passed.
_SUSPICIOUS = 2e-3


class Untraced(Unsupported):
    """Nothing was found to differ, but tracing could not show that the sides are the same."""


def compare(judge: Judge, is_ordered: bool) -> None:
    """With `is_ordered`, the queues keep the source's order, in which the other components have been compared."""
    old = judge.old
    roll = judge.roll(one_pass=True)
    try:
        tracer = _tracer(old, roll)
    except Untraceable as reason:
        by_statistics(judge)
        raise Untraced(*reason.args) from None
    mine, theirs = _compare_draws(judge, roll, tracer)
    if not tracer.is_reliable:
        raise Untraced(
            f"only {tracer.accuracy:.0%} of the queues' own examples can be traced to their record"
            if tracer.accuracy < 0.99
            else "the draws change an example too much to recognise them"
        )
    if len(theirs.traces.records) < _FEWEST_TO_PASS and (old.root.random_ops or old.root.calls_python):
        raise Untraced(f"{counted(len(theirs.traces.records), 'example')} are too few to compare the draws")
    if traits.has_differing_branches(old.root) and old.root.random_ops:
        raise Untraced("thread timing decides which of several unlike decoders gets a record")
    if is_ordered:
        _check_same_order(tracer, theirs.traces.records, judge)
    else:
        tracer.was_found[mine.traces.records] = True
        try:
            judge.any_order(roll, tracer)
        except Unsupported as doubt:
            raise Untraced(*doubt.args) from None
    _report(judge, len(theirs.traces.records))


def _tracer(old: Reference, roll: Roll) -> Tracer:
    census, size = roll.census, traits.example_bytes(old.description)
    if roll.slack or not census.first_batch:
        raise Untraceable("one whole pass of the queues can't be read")
    columns = old.layout.split(census.first_batch)
    size = max(size, sum(getattr(column, "nbytes", 0) for column in census.first_batch) // len(columns[0]))
    if most_pins(old.one_pass, len(census.counts), size) < 2:
        raise Untraceable(f"{counted(old.one_pass, 'record')} of this size are too many to trace examples to")
    components = old.part.components if old.part else range(len(old.layout.names))
    try:
        with contextlib.closing(
            Redrawer(old.description, old.one_pass, old.part.source if old.part else 0)
        ) as redrawer:
            return Tracer(redrawer, census, Describer(old.layout, columns, old.settings.tolerance), components, size)
    except (NotImplementedError, tf.errors.OpError):
        raise Untraceable("the script's decoders can't be run apart from their queues") from None


def sample_size(old: Reference) -> int:
    """How many examples of each side to compare draws on."""
    return max(min(_WANTED_BYTES // max(traits.example_bytes(old.description), 1), _WANTED), _FEWEST_TO_PASS + 100)


def _compare_draws(judge: Judge, roll: Roll, tracer: Tracer) -> tuple[Sample, Sample]:
    old, has_branches = judge.old, traits.has_differing_branches(judge.old.root)
    count = max(sample_size(old), min(4 * old.one_pass, max(2 * old.one_pass, 3 * sample_size(old))))
    for is_last in False, True:
        # Several threads can upset ops that are seeded alike, which no port should imitate.
        queues = old.queues(epochs=2**40, one_thread=not has_branches)
        mine, theirs = (
            _traced(queues, old, roll, tracer, count, 1),
            _traced(judge.new, old, roll, tracer, count, _MOST_OPENINGS),
        )
        per_draw = traits.examples_per_draw(old.root)
        comparison = DrawComparison(mine, theirs, tracer, old.layout, old.settings.tolerance, old.full, per_draw)
        doubts = []
        for suspicion in comparison.far_strangers() if has_branches else comparison.suspicions():
            if suspicion.chance < FALSE_ALARM_RATE:
                raise suspicion.difference
            doubts += [suspicion.difference] if suspicion.chance < _SUSPICIOUS else []
        if not doubts:
            break
        if is_last:
            raise Untraced(f"there is a sign, too faint to be sure of, that {doubts[0].args[0]}")
        count *= 4
    return mine, theirs


def _traced(side: Side, old: Reference, roll: Roll, tracer: Tracer, count: int, openings: int) -> Sample:
    """About `count` examples. A side that ends sooner is read again, unless it would only repeat itself."""
    census, layout = roll.census, old.layout
    groups: list[np.ndarray] = []
    described, firsts = [], []
    for _ in range(openings):
        before, done = len(groups), sum(map(len, groups))
        with reading(side, layout, "tracing examples to their records", count - done, count - done) as batches:
            for columns in map(layout.split, batches):
                numbers = census.find(columns)
                if (numbers < 0).any():
                    row = int(numbers.argmin())
                    place = f"new example {sum(map(len, groups[before:])) + row}"
                    raise census.explain_missing(example_at(columns, row), place)
                if len(numbers):
                    described.append(tracer.describe(columns))
                    groups.append(numbers)
        totals = sorted(float(row) for parts in described[before:] for row in parts[0].statistics.sum(axis=1))
        if totals in firsts:
            del described[before:], groups[before:]
        if totals in firsts or not totals or side.outline.may_be_seeded or sum(map(len, groups)) >= count / 3:
            break
        firsts.append(totals)
    if not groups:
        raise Difference("the new input gives no batch", "Likely cause: files. Check the file list.", cause="files")
    joined = features.joined_by_component(described)
    return Sample(joined, tracer.trace(joined, np.concatenate(groups)))


def _check_same_order(tracer: Tracer, new: np.ndarray, judge: Judge) -> None:
    """Where the queues' order is fixed, the records must come in it."""
    count = len(new) if judge.old.root.endless else min(len(new), judge.found.examples)
    wrong = np.flatnonzero(new[:count] != np.resize(tracer.source_order, count))
    if len(wrong) > 0.02 * count:
        raise Difference(
            f"{len(wrong):,} of {count:,} examples are not from the record that the script's fixed order has there",
            f"The first is example {wrong[0]}.",
            "Likely cause: order or files. Look for shuffle(), list_files() without shuffle=False, or interleave().",
            cause="order",
        )
    if len(wrong):
        raise Untraced(f"{counted(len(wrong), 'example')} of {count:,} seem to be from another record")


def _report(judge: Judge, count: int) -> None:
    layout, found = judge.old.layout, judge.found
    found.details.append(f"Random, and traced to their records: {layout.listing(layout.random)}.")
    if traits.has_differing_branches(judge.old.root):
        found.unchecked.append("the share of each of the script's unlike decoders, which thread timing decides")
    else:
        found.details.append(
            f"Over {count:,} examples the draws have the queues' range and odds, are shared between the same "
            "components, and are as independent between examples and between passes."
        )
        found.unchecked.append(f"a change in the draws' odds of less than about {min(4.5 / math.sqrt(count), 1):.0%}")
    report_components(judge)


def report_components(judge: Judge) -> None:
    """Say which components were compared value by value."""
    layout, found = judge.old.layout, judge.found
    found.evidence["by_distribution"] = [layout.names[index] for index in sorted(layout.random)]
    if layout.exact:
        found.details.append(f"Compared value by value: {layout.listing(layout.exact)}.")
    else:
        found.verdict = SAME_DISTRIBUTION


def by_statistics(judge: Judge) -> int:
    """Raise if simple statistics of the random components differ over whole passes. Return how many were compared."""
    old, new, layout = judge.old, judge.new, judge.old.layout
    wanted, one_pass = sample_size(old) * 2 // 3, max(old.one_pass, 1)
    whole_passes = one_pass * math.ceil(wanted / one_pass)
    # A large source is thinned evenly, since its start need not be like the rest.
    stride = math.ceil(one_pass / _MOST_SAMPLED)
    theirs = sample(new, layout, whole_passes, stride)
    first = Counter(theirs.digests)
    for _ in range(_MOST_OPENINGS):
        if not 0 < len(theirs) < wanted // 4 or new.outline.may_be_seeded:
            break
        again = sample(new, layout, whole_passes, stride)
        if Counter(again.digests) == first:
            break
        theirs.extend(again)
    mine = sample(old.queues(epochs=2**40), layout, 2 * whole_passes, stride)
    # A shuffle that holds files of several passes need not give each record once among the first.
    is_fair = new.outline.held_passes <= 1 or (theirs.keys and not old.root.endless)
    if min(len(theirs), len(mine)) >= FEWEST_TO_COMPARE and is_fair:
        distributions.compare(mine, theirs, old.settings.tolerance, traits.examples_per_draw(old.root) or old.full)
    return len(theirs)


def sample(side: Side, layout: Layout, most: int, stride: int = 1, seconds: float = math.inf) -> distributions.Sample:
    """The statistics of every `stride`th batch. After `seconds`, a few dozen examples will do."""
    drawn, deadline = distributions.Sample(layout), time.monotonic() + seconds
    with reading(side, layout, "sampling", most, most) as batches:
        for number, batch in enumerate(batches):
            if number % stride == 0 and layout.size(batch):
                drawn.add(layout.split(batch))
            if len(drawn) >= 2 * FEWEST_TO_COMPARE and time.monotonic() > deadline:
                break
    return drawn
