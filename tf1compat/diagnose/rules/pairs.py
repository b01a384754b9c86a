"""Inputs and labels that belong together, and do not arrive together."""

from __future__ import annotations

import collections
import contextlib
import itertools
import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tf1compat._messages import Error, counted
from tf1compat.diagnose.finding import Finding, fault, note
from tf1compat.diagnose.input_graph import BATCHES, InputGraph, behind, where
from tf1compat.diagnose.uses import History, Use, are_disjoint, fields_of
from tf1compat.graph import ops
from tf1compat.graph.ops import Op
from tf1compat.pipeline.stages import Producer

_TOGETHER = (
    "Take both from one producer, as in tf.train.slice_input_producer([inputs, labels]), and batch them in one call."
)


def separate_fetches(history: History) -> Iterator[Finding]:
    """Images and labels are fetched by separate calls, and so come from different batches."""
    for queue, steps in history.by_queue():
        steps = [use for use in steps if not use.is_summary]
        fields = {use: use.fields(queue) for use in set(steps)}
        apart = [(a, b) for a, b in itertools.pairwise(steps) if are_disjoint(fields[a], fields[b])]
        if apart:
            first, second = apart[0]
            yield fault(
                f"{second.where}: this call and the one at {first.where} each fetch one part of a different batch",
                f"Every sess.run or eval dequeues anew from the queue at {where(queue)}, so the parts are not pairs, "
                "and the rest of each batch is lost.",
                "Fetch them together: x, y = sess.run([images, labels]).",
                # Looking at each once, ahead of the real loop, pairs nothing.
                harmless=len(apart) == 1 and len(steps) > 2,
            )


def _runs(use: Use) -> Iterator[tuple[Op | None, set[Op] | frozenset[Op]]]:
    """The ops that run together: those of each runner upstream, with its enqueue, then the script's own."""
    for enqueue in use.enqueues:
        yield enqueue, ops.ancestors([enqueue], stop_at=ops.ELEMENT_SOURCES)
    yield None, use.members


def taken_twice(use: Use) -> Iterator[Finding]:
    """One run takes two elements from a queue, and uses a part of each."""
    for enqueue, members in _runs(use):
        dequeues = ops.in_order(op for op in members if ops.kind(op) in ops.DEQUEUES_AND_READS)
        for first, second in itertools.combinations(dequeues[:16], 2):
            if ops.queue_of(first) is not ops.queue_of(second):
                continue
            are_reads = [ops.kind(dequeue) in ops.READS for dequeue in (first, second)]
            if all(are_reads) and first.inputs[0].op is not second.inputs[0].op:
                continue
            parts = [fields_of(dequeue, members, () if enqueue else use.fetched) for dequeue in (first, second)]
            if are_reads[0] != are_reads[1] or are_disjoint(*parts):
                yield fault(
                    f"{where(second)}: this and the call at {where(first)} each take an element of their own, "
                    "and a part of each is used as if they were a pair",
                    "Read or dequeue once, and take all the parts from that one result.",
                )


class _PairedSource(NamedTuple):
    """One of two streams that are paired by position: its producer, and its elements in an epoch."""

    producer: Producer
    length: int
    #: A queue on the way that changes the order by chance or by timing.
    mixer: Op | None

    @property
    def order(self) -> object:
        """Equal for two sources that deliver their rows in the same order. None if it does not shuffle."""
        return (self.producer.seeds or self.producer, self.producer.rows) if self.producer.shuffle else None


def _paired_source(input_graph: InputGraph, dequeue: Op) -> _PairedSource | None:
    """The stream behind a dequeue; None unless it has exactly one producer."""
    producers = input_graph.producers([dequeue])
    if len(producers) != 1:
        return None
    length = producers[0].rows
    for source in input_graph.inputs([dequeue]):
        with contextlib.suppress(Error):
            length = sum(input_graph.records_in(source))
    queues = [queue for queue in input_graph.queues([dequeue]) if queue is not producers[0].op]
    mixers = [q for q in queues if ops.kind(q) == "RandomShuffleQueue" or len(input_graph.wiring.feeds.get(q, ())) > 1]
    return _PairedSource(producers[0], length, next(iter(mixers), None))


def _have_like_names(first: Producer, second: Producer) -> bool:
    """Whether two lists of files match in their numbers or stems, as images and their masks do."""

    def marks(producer: Producer) -> list[object]:
        names = [os.path.basename(n) for n in producer.columns[0].ravel()[:100] if isinstance(n, bytes)]
        return [re.findall(rb"\d+", name) or name.partition(b".")[0] for name in names]

    return bool(marks(first)) and marks(first) == marks(second)


def sources_out_of_step(use: Use) -> Iterator[Finding]:
    """Two producers are paired by position, and their lengths, orders or threads break the pairs."""
    input_graph = use.input_graph
    for enqueue, members in _runs(use):
        dequeues = {
            ops.queue_of(op): op for op in ops.in_order(op for op in members if ops.kind(op) in ops.DEQUEUES_AND_READS)
        }
        for a, b in itertools.combinations(list(dequeues.values())[:6], 2):
            first, second = _paired_source(input_graph, a), _paired_source(input_graph, b)
            if not first or not second or first.producer is second.producer:
                continue
            is_sure = True
            if not enqueue and ops.kind(a) in BATCHES:
                # Two whole pipelines in one step are often unpaired by design: two domains, or training and validation.
                if len(a.outputs) > 1 or len(b.outputs) > 1 or first.length != second.length:
                    continue
                is_sure = a.outputs[0].dtype != b.outputs[0].dtype or a.outputs[0].shape[1:] != b.outputs[0].shape[1:]
                if not is_sure and not _have_like_names(first.producer, second.producer):
                    continue
            threads = len(input_graph.wiring.feeds[ops.queue_of(enqueue)]) if enqueue else 1
            if found := _out_of_step(first, second, enqueue, threads):
                yield Finding(found.headline, found.details, found.is_note or not is_sure)


def _out_of_step(first: _PairedSource, second: _PairedSource, enqueue: Op | None, threads: int) -> Finding | None:
    """The first reason why two streams drift apart. `enqueue` joins them, run by so many `threads`."""
    both = (
        f"{where(second.producer.op)}: this producer and the one at {where(first.producer.op)} are paired by position"
    )
    if first.length != second.length:
        if first.order or second.order:
            return None
        return fault(
            f"{both}, and give {second.length:,} and {first.length:,} elements an epoch",
            "If they are meant as pairs, one has rows too many or too few, and they drift further apart each epoch.",
            harmless=min(first.length, second.length) < 0.75 * max(first.length, second.length),
        )
    if first.order != second.order:
        seeded = first.producer.seeds and second.producer.seeds
        how = "with different seeds" if seeded else "without a common seed"
        return fault(
            f"{both}, but {f'shuffle separately, {how}' if first.order and second.order else 'only one shuffles'}",
            "So the pairs come apart. Producers shuffle unless they are given shuffle=False.",
            f"{_TOGETHER} Or give both shuffle=False, or the same seed.",
        )
    if mixer := first.mixer or second.mixer:
        is_pool = ops.kind(mixer) == "RandomShuffleQueue"
        return fault(
            f"{both}, but the queue at {where(mixer)} "
            + ("shuffles one of them" if is_pool else "has num_threads above 1"),
            "Its order depends on thread timing, even with a seed, so the pairs come apart.",
            _TOGETHER,
        )
    if enqueue and threads > 1:
        return fault(
            f"{where(enqueue)}: {threads} threads take from two queues that are paired by position, made at "
            f"{where(first.producer.op)} and {where(second.producer.op)}",
            "One thread can get between another's two dequeues, which crosses the pairs now and then.",
            f"Use num_threads=1. {_TOGETHER}",
        )
    return None


def _components(enqueue: Op, randoms: Sequence[Op]) -> dict[Op, set[int]]:
    """For each random op, the parts of the element that it affects."""
    needs = [ops.ancestors([tensor.op], stop_at=ops.ELEMENT_SOURCES) for tensor in enqueue.inputs[1:]]
    return {op: {index for index, members in enumerate(needs) if op in members} for op in randoms}


def seed_shared_by_threads(use: Use) -> Iterator[Finding]:
    """Two random ops share a seed to stay in step, which fails with more than one thread."""
    for enqueue in (op for op in use.enqueues if use.input_graph.threads(op) > 1):
        randoms = [op for op in behind([enqueue], ops.RANDOM) if ops.seeds_of(op)]
        parts = _components(enqueue, randoms)
        for a, b in itertools.combinations(randoms, 2):
            if (a.type, ops.seeds_of(a)) == (b.type, ops.seeds_of(b)) and not parts[a] & parts[b]:
                yield fault(
                    f"{where(b)}: this random op and the one at {where(a)} share a seed to stay in step, "
                    f"and {counted(use.input_graph.threads(enqueue), 'thread')} run them",
                    "Threads draw from the two in different orders, so now and then a pair, such as an image and "
                    "its mask, gets different crops or flips.",
                    f"Use num_threads=1 at {where(enqueue)}, or concatenate the pair, augment it, and split it.",
                )
                break


def augmented_apart(use: Use) -> Iterator[Finding]:
    """Two parts of one example get separate random crops or flips."""
    for enqueue in use.input_graph.distinct(use.enqueues):
        randoms = behind([enqueue], ops.RANDOM)
        parts, moves = _components(enqueue, randoms), collections.defaultdict(list)
        for op in randoms:
            if match := re.search(r"random_(crop|flip_left_right|flip_up_down)", op.name):
                moves[match[0]].append(op)
        for name, (a, *others) in moves.items():
            for b in others[:1]:
                if not parts[a] & parts[b] and (not ops.seeds_of(a) or ops.seeds_of(a) != ops.seeds_of(b)):
                    yield note(
                        f"{where(b)}: this {name} and the one at {where(a)} draw separately for one example",
                        "If those are an image and its mask, they no longer line up. Concatenate the pair, augment it, "
                        "and split it; or give both one seed and use one thread.",
                    )
