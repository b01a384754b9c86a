"""Pipelines that, as they are built, deliver less than their data, or something else."""

from __future__ import annotations

from collections.abc import Iterator

from tf1compat._messages import counted
from tf1compat.diagnose import counts
from tf1compat.diagnose.finding import Finding, fault, note
from tf1compat.diagnose.input_graph import InputGraph, behind, where
from tf1compat.diagnose.rules.slices import unequal_lists
from tf1compat.diagnose.tracing import Tracer
from tf1compat.diagnose.uses import Use
from tf1compat.graph import ops
from tf1compat.graph.ops import Op
from tf1compat.pipeline.enqueues import parse_enqueue
from tf1compat.pipeline.stages import Batch
from tf1compat.pipeline.state import is_constant


def dropped_remainder(use: Use) -> Iterator[Finding]:
    """The last examples of a finite input do not fill a batch, and are dropped."""
    for dequeue in use.input_graph.upstream(use.dequeues):
        if ops.kind(dequeue) != "QueueDequeueMany" or not use.input_graph.counters(dequeue):
            continue
        stage = counts.stage_of(use.input_graph, dequeue)
        total = counts.elements(use.input_graph, stage.source)
        if isinstance(stage, Batch) and (rest := total % stage.size):
            lost = (
                f"the last {rest} of {total:,} examples" if total > rest else f"all of the {counted(total, 'example')}"
            )
            yield fault(
                f"{where(dequeue)}: {lost} do not fill a batch of {stage.size}, and are dropped",
                "Pass allow_smaller_final_batch=True (or use dequeue_up_to) to get them. An evaluation needs them all.",
                harmless=total > rest,
            )


def keeps_nothing(input_graph: InputGraph, enqueue: Op) -> Iterator[Finding]:
    """`keep_input` rejects every element.

    It applies only where the record alone decides, so that one pass over the data speaks for every pass.
    """
    parsed = parse_enqueue(enqueue)
    tests = [*(condition.predicate for condition in parsed.conditions), parsed.row_mask]
    roots = [test.op for test in tests if test is not None]
    dequeues = behind(roots, ops.DEQUEUES_AND_READS)
    if not roots or len(dequeues) > 1 or behind(roots, ops.RANDOM | ops.PYTHON | ops.FUNCTIONAL | ops.VARIABLES):
        return
    if not all(input_graph.producer(ops.queue_of(dequeue)) for dequeue in dequeues):
        return
    if next(Tracer(input_graph).enqueued(enqueue, wanted=()), None) is None:
        yield fault(
            f"{where(enqueue)}: keep_input lets no example into the queue, in a whole pass over the data",
            f"It is computed at {where(roots[0])}. Check that condition against the data, with `tf1compat inspect`.",
        )


def lists_of_unequal_length(use: Use) -> Iterator[Finding]:
    """A `slice_input_producer` upstream has lists of different lengths."""
    for dequeue in use.input_graph.upstream(use.dequeues):
        yield from unequal_lists(dequeue)


def reader_on_two_queues(use: Use) -> Iterator[Finding]:
    """One reader serves two queues of file names, and mixes their records."""
    for read in (dequeue for dequeue in use.input_graph.upstream(use.dequeues) if ops.kind(dequeue) in ops.READS):
        reader = ops.origin(read.inputs[0]).op
        reads = {ops.queue_of(op): op for op in ops.in_order(ops.users(reader)) if ops.kind(op) in ops.READS}
        sources = [use.input_graph.input(op) for op in reads.values()]
        # It finishes the file that it has open before it asks either queue for another.
        if len(reads) > 1 and all(source and source.layout.kind not in ("whole", "identity") for source in sources):
            yield fault(
                f"{where(reader)}: one {ops.kind(reader)} reads from {len(reads)} queues of file names, at "
                + " and ".join(dict.fromkeys(map(where, reads.values()))),
                "A reader keeps one file open, so each read also gets records of the other's files.",
                "Make a reader for each queue.",
            )


def constant_input(use: Use) -> Iterator[Finding]:
    """A queue is filled with the same constant element for ever."""
    for enqueue in use.enqueues:
        is_counted = any(
            ops.kind(op) in ops.ELEMENT_SOURCES for op in ops.ancestors([enqueue], stop_at=ops.ELEMENT_SOURCES)
        )
        if ops.kind(enqueue) == "QueueEnqueue" and not is_counted and all(map(is_constant, enqueue.inputs[1:])):
            yield note(
                f"{where(enqueue)}: the queue is filled with one constant element, over and over",
                "To batch the rows of an array, use tf.train.slice_input_producer, or pass enqueue_many=True.",
            )


def fed_ahead_of_queue(use: Use) -> Iterator[Finding]:
    """The script feeds a `placeholder_with_default` that a runner reads, which ignores the feed."""
    for enqueue in use.enqueues if use.fed else ():
        members = ops.ancestors([enqueue], stop_at=ops.ELEMENT_SOURCES)
        for op in ops.in_order(op for op in members if op.type == "PlaceholderWithDefault"):
            if op.outputs[0].name in use.fed:
                yield fault(
                    f"{use.where}: the value fed to the placeholder {op.name} never reaches the input pipeline",
                    f"The runner of the queue at {where(enqueue)} has no feed_dict, and always uses the default.",
                    "Use the placeholder after the batch, or build one pipeline for each value.",
                    harmless=any(user in use.members for user in ops.consumers(op)),
                )
