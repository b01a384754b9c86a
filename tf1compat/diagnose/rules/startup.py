"""Runners that fail whatever the data is, because of how the script set them up."""

from __future__ import annotations

import re
from collections.abc import Iterator

import tensorflow as tf

from tf1compat.diagnose.errors import failing_op
from tf1compat.diagnose.finding import Finding, fault
from tf1compat.diagnose.input_graph import behind, where
from tf1compat.diagnose.observations import Failure
from tf1compat.diagnose.rules.endings import closed_for_good
from tf1compat.graph import ops
from tf1compat.pipeline import producers

_NO_VALUE = re.compile(r"uninitialized value (\S+)|Could not find variable (\S+?)\. |[Rr]esource:? localhost/([^\s)]+)")


def restarted(failure: Failure) -> Iterator[Finding]:
    """A runner was started again, and found its queue closed."""
    if failure.restarted_at and isinstance(failure.error, tf.errors.CancelledError):
        yield closed_for_good(failure.restarted_at)


def uninitialised_variable(failure: Failure) -> Iterator[Finding]:
    """The pipeline reads a variable, often that of `num_epochs`, before it is initialised."""
    match = _NO_VALUE.search(str(failure.error))
    # A resource's name may be followed by that of its C++ type.
    name = next(filter(None, match.groups())) if match else ""
    variable = next(
        (
            op
            for op in behind(_roots_and_epoch_variables(failure), ops.VARIABLES)
            if op.name in (name, name.rpartition("/")[0])
        ),
        None,
    )
    if not variable:
        return
    is_local = any(local.op is variable for local in failure.graph.get_collection("local_variables"))
    if any(ops.kind(op) in ops.COUNTERS for op in ops.users(variable)):
        what = "num_epochs counts in a local variable"
    elif producers.file_pattern(variable.outputs[0]) is not None:
        what = "match_filenames_once keeps its list in a local variable"
    elif failure.in_runner:
        what = f"the pipeline reads a {'local' if is_local else 'global'} variable"
    else:
        return
    yield fault(
        f"{where(variable)}: {what}, {variable.name}, which was not initialised when the runners started",
        f"Call sess.run(tf.{'local' if is_local else 'global'}_variables_initializer()) after the pipeline is built "
        "and before tf.train.start_queue_runners.",
        "The global initialiser and Saver.restore leave local variables out." if is_local else "",
    )


def _roots_and_epoch_variables(failure: Failure) -> list[tf.Operation]:
    """The roots, and the variables of their epoch counters."""
    return [*failure.roots, *(parent for op in behind(failure.roots, ops.COUNTERS) for parent in ops.parents(op))]


def uninitialised_table(failure: Failure) -> Iterator[Finding]:
    """A runner looked a value up before `tables_initializer` had run."""
    if failure.in_runner and "Table not initialized" in str(failure.error):
        yield fault(
            f"{where(failing_op(failure.error, failure.graph) or failure.roots[0])}: the pipeline looks values up "
            "in a table that is not initialised",
            "Call sess.run(tf.tables_initializer()) before tf.train.start_queue_runners.",
        )


def placeholder_ahead(failure: Failure) -> Iterator[Finding]:
    """A runner's enqueue needs a placeholder, which nothing can feed."""
    match = re.search(r"feed a value for placeholder tensor '([^']+)'", str(failure.error))
    if match and failure.in_runner:
        yield fault(
            f"{where(failure.graph.get_operation_by_name(match[1]))}: the placeholder {match[1]} is ahead of the queue "
            f"at {where(failure.roots[0])}, and a queue runner has no feed_dict",
            "The runner's thread never sees what the script feeds to its own sess.run.",
            "Use the placeholder after the batch, replace it with a constant or a variable, "
            "or feed an enqueue op from a thread of your own.",
        )


def timed_out(failure: Failure) -> Iterator[Finding]:
    """The session's timeout ended a runner that was waiting on a full queue."""
    if failure.in_runner and isinstance(failure.error, tf.errors.DeadlineExceededError):
        yield fault(
            f"{where(failure.roots[0])}: operation_timeout_in_ms killed a queue runner that was only waiting",
            "A runner waits whenever its queue is full, and the session's timeout applies to it too. "
            "The rest of the data is never read.",
            "Remove operation_timeout_in_ms from the ConfigProto. "
            "To limit one step, pass options=tf.RunOptions(timeout_in_ms=...) to sess.run.",
        )


def empty_list_cast(failure: Failure) -> Iterator[Finding]:
    """An empty list of file names became a float32 tensor, which can't be cast to string."""
    for cast in behind(failure.roots, {"Cast"}) if "to string is not supported" in str(failure.error) else ():
        if cast.inputs[0].shape.num_elements() == 0:
            yield fault(
                f"{where(cast)}: the list of file names is empty, so TensorFlow took it for float32",
                "Check the folder and the pattern in the code that collects the files.",
            )
