"""From an error to its cause: gathers what each family of rules needs, and asks it."""

from __future__ import annotations

import contextlib
import dataclasses
import os
from collections.abc import Iterable

import tensorflow as tf

from tf1compat._messages import Error
from tf1compat.diagnose import counts, rules
from tf1compat.diagnose.activity import activity
from tf1compat.diagnose.errors import failing_op, message_of
from tf1compat.diagnose.finding import Finding, OutOfTime, fault, first_fault
from tf1compat.diagnose.input_graph import InputGraph, behind, where
from tf1compat.diagnose.observations import Failure, log_of, ops_after_dequeues
from tf1compat.diagnose.rules import paths
from tf1compat.diagnose.rules.endings import Ending
from tf1compat.diagnose.tracing import Culprit, find_culprit
from tf1compat.diagnose.uses import Use
from tf1compat.graph import ops
from tf1compat.graph.ops import Op
from tf1compat.hooks.sessions import Run
from tf1compat.pipeline import stages

#: The time for one pass over the data. A search makes at most two.
SECONDS = 8.0


def real_error(failure: Failure) -> Finding:
    """TensorFlow's own error with the user's line, for a runner's failure that no rule explains."""
    error, op = failure.error, failing_op(failure.error, failure.graph) or failure.roots[0]
    return fault(f"{where(op)}: a queue runner failed in {op.type}", f"{type(error).__name__}: {message_of(error, op)}")


def explain(failure: Failure) -> Finding | None:
    """The cause of a failure.

    For a runner there is always an answer. The script's own errors get one only where the data is at fault.
    """
    if found := first_fault(rules.STARTUP, failure):
        return found
    op = failing_op(failure.error, failure.graph)
    suspects = [op] if op else behind(failure.roots, ops.ENQUEUES) + _decoding(failure.roots)
    unfinished = ""
    try:
        found = _in_data(InputGraph(failure.graph, SECONDS, failure.open_files), failure, suspects)
    except OutOfTime:
        unfinished = "The record at fault is not among those that there was time to try again."
    return found or (real_error(failure).adding(unfinished) if failure.in_runner else None)


def _decoding(roots: Iterable[Op]) -> list[Op]:
    """The reads and parse ops that `roots` need."""
    return behind(roots, {"ReaderRead", "ReaderReadUpTo", "ParseExample", "ParseSequenceExample", "DecodeCSV"})


def _in_data(input_graph: InputGraph, failure: Failure, suspects: list[Op]) -> Finding | None:
    """Look for the cause in the data behind `suspects`: an empty list, an unreadable file, then a bad record."""
    dequeues = behind(suspects, ops.DEQUEUES_AND_READS)
    for queue in [*input_graph.queues(dequeues), *map(ops.queue_of, behind(failure.roots, ops.ENQUEUES))]:
        if found := paths.empty_producer(input_graph, queue):
            return found
    for source in input_graph.inputs(op for op in suspects if ops.kind(op) in ops.READS):
        if isinstance(failure.error, tf.errors.DataLossError):
            source = dataclasses.replace(source, files=tuple(filter(os.path.isfile, source.files)))
        if found := first_fault(rules.UNREADABLE, source):
            return found
    for op in (op for op in suspects if ops.kind(op) not in ops.ELEMENT_SOURCES):
        try:
            # A py_func in the script's own step is likely to have effects, which must not happen twice.
            may_repeat = failure.in_runner or (dequeues and not behind([op], ops.PYTHON))
            culprit = find_culprit(input_graph, op) if may_repeat else None
        except OutOfTime:
            raise
        except Error:
            continue
        if culprit:
            return explain_culprit(culprit)
    return None


def explain_culprit(culprit: Culprit) -> Finding:
    """Why an op fails on an element: a rule's answer, or else TensorFlow's own message."""
    op = culprit.op
    subject = str(culprit.origin or "its constant input")
    if len(culprit.batch) > 1:
        subject = f"the batch that starts with {subject}"
    what = "the py_func" if ops.kind(op) in ops.PYTHON else op.type
    unknown = fault(f"{where(op)}: {what} fails on {subject}", culprit.message)
    return first_fault(rules.DECODING, culprit) or unknown


def explain_end(error: tf.errors.OutOfRangeError, dequeue: Op, step: Run) -> Finding:
    """Why a queue was closed and empty, given that no runner has failed."""
    input_graph = InputGraph(dequeue.graph, SECONDS)
    start = f"{where(dequeue)}: the queue was closed"
    for queue in input_graph.queues([dequeue]):
        if found := paths.empty_producer(input_graph, queue):
            return found
    use = Use(input_graph, where(dequeue), frozenset(ops_after_dequeues(step)), tuple(step.fetched))
    ending = Ending(use, dequeue, log_of(step.session))
    if activity.circumstances(error)[1] and not ending.log.restarted:
        return fault(
            f"{start}, because coord.request_stop() had already been called",
            "Stopping closes the queues for good. Call it after the last sess.run, outside any loop.",
            "A thread that fails also calls it, and coord.join(threads) raises that thread's error.",
        )
    for source in input_graph.inputs([dequeue]):
        if found := first_fault(rules.ENDS_EARLY, source):
            return found
    if found := first_fault(rules.ENDINGS, ending):
        return found
    counters = input_graph.counters(dequeue)
    if not counters:
        closers = [
            op for queue in input_graph.queues([dequeue]) for op in ops.users(queue) if ops.kind(op) == "QueueClose"
        ]
        own = {op for runner in input_graph.wiring.runners for op in (runner.close_op, runner.cancel_op)}
        by_script = next((f"at {where(op)}" for op in closers if op not in own), None)
        cause = f"by the close op made {by_script}" if by_script else "by a runner whose source raised OutOfRangeError"
        return fault(f"{start} {cause}, and all that it held has been taken", "Catch tf.errors.OutOfRangeError there.")
    epochs = min(counter.get_attr("limit") for counter in counters)
    details = []
    with contextlib.suppress(Error):
        stage = counts.stage_of(input_graph, dequeue)
        details.append(f"In all there were {counts.count_in_words(input_graph, stage)}, and the script asked for more.")
        if isinstance(stage, stages.Batch) and not stage.keep_remainder:
            rest = counts.elements(input_graph, stage.source) % stage.size
            if rest:
                details.append(f"The last {rest} did not fill a batch; allow_smaller_final_batch=True delivers them.")
    return fault(
        f"{where(counters[0])}: this is the end of the input: num_epochs={epochs} is used up",
        *details,
        "Catch tf.errors.OutOfRangeError around the loop, run fewer steps, or raise num_epochs (None is for ever).",
    )
