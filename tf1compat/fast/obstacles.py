"""Why a pipeline that lifts must stay on its queues all the same."""

from __future__ import annotations

from tf1compat.engines.emptiness import gives_nothing
from tf1compat.fast.epochs import EpochCounters
from tf1compat.fast.served import can_go_back, dequeued_tensors, has_no_position
from tf1compat.fast.supply import can_resize
from tf1compat.graph import ops
from tf1compat.graph.ops import Op
from tf1compat.hooks.sessions import Session
from tf1compat.pipeline.description import Description
from tf1compat.pipeline.stages import Filter, Producer

READER_STATE = ("ReaderNum", "ReaderSerializeState", "ReaderRestoreState", "ReaderReset")


def first_obstacle(description: Description, session: Session) -> str | None:
    """The reason, with its line, or None if tf.data can serve the pipeline."""
    last_dequeues, root = description.last_dequeues, description.root
    if session.sess_str:
        return "the session is part of a cluster, where another process may hold the queues and the files"
    if description.state.chosen:
        return _at(last_dequeues[0], "its queue is picked by QueueBase.from_list")
    if ops.guarded(ops.in_order(ops.ancestors(last_dequeues))).intersection(last_dequeues):
        return _at(last_dequeues[0], "it is dequeued inside tf.cond or tf.while_loop")
    if description.side_consumers and not has_no_position(root):
        return _at(description.side_consumers[0], "this op takes elements away from the batches when it runs")
    if not can_go_back(root) and (reason := _needs_a_way_back(description)):
        return reason
    for variable in description.state.uninitialised:
        return _at(variable, f"{variable.name} is not initialised yet")
    found = EpochCounters(session, description).first_obstacle()
    return _at(*found) if found else None


def _at(op: Op, what: str) -> str:
    return f"{ops.location(op) or op.name}: {what}"


def _needs_a_way_back(description: Description) -> str | None:
    """Look ahead for whatever would send the pipeline back to its queues in mid-epoch."""
    fed = {tensor.op for last_dequeue in description.last_dequeues for tensor in dequeued_tensors(last_dequeue)}
    waiting = [op for op in description.graph.get_operations() if op not in fed and fed.intersection(op.control_inputs)]
    counting = [
        op for reader in readers_of(description) for op in ops.users(reader) if op.type.startswith(READER_STATE)
    ]
    for op in waiting + counting:
        return _at(op, f"{op.name} needs the real queues")
    listed = ops.ancestors(tensor.op for producer in description.stages(Producer) for tensor in producer.tensors)
    for variable in (variable for variable in description.state.variables if variable not in listed):
        return _at(variable, f"it reads the variable {variable.name}, which the script may change")
    defaults = [op for op in ops.ancestors(description.last_dequeues) if op.type == "PlaceholderWithDefault"]
    if defaults and not can_resize(description.root):
        return _at(defaults[0], "its batch size may be fed")
    return None


def readers_of(description: Description) -> set[Op]:
    """The reader ops of a pipeline."""
    return {ops.origin(dequeue.inputs[0]).op for dequeue in description.dequeues if ops.kind(dequeue) in ops.READS}


def is_filtered_empty(description: Description) -> bool:
    """Whether `keep_input` keeps nothing. tf.data would look for ever, where no diagnosis can see it."""
    root = description.root
    if not root.endless or not description.stages(Filter) or root.calls_python or root.random_ops:
        return False
    return gives_nothing(description)
