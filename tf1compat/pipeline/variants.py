"""Copies a pipeline into a graph of its own, as it is or with changes that make it checkable."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable
from typing import Any

import tensorflow as tf

from tf1compat.graph import internals, ops
from tf1compat.graph.ops import Op, Value
from tf1compat.pipeline import feeding, mapped, pinning, survey
from tf1compat.pipeline.description import Description
from tf1compat.pipeline.stages import Map, Producer, Queue, Steps
from tf1compat.pipeline.state import with_table_initializers
from tf1compat.pipeline.wiring import Wiring

v1 = tf.compat.v1


@dataclasses.dataclass(frozen=True)
class Changes:
    #: Run every producer for this many epochs.
    epochs: int | None = None
    #: Deliver the last, short batch.
    keep_remainder: bool = False
    #: Give unseeded producers this seed.
    seed: int | None = None
    #: One thread for each source of a queue.
    one_thread: bool = False
    #: That, and no shuffling.
    in_order: bool = False
    #: Make each random draw a function of its record.
    pin_draws: bool = False


def copy_graph(description: Description, changes: Changes = Changes()) -> tuple[Any, list[Any]]:
    """Return the outputs and the QueueRunners of a copy, which shares no state with the script's graph."""
    roots = [tensor.op for tensor in ops.tensors_of(description.outputs)]
    single = changes.one_thread or changes.in_order
    spare = {op for queue in description.stages(Queue) for op in queue.spare_steps if single}
    steps = {}
    for runner in description.runners:
        steps[runner] = [op for op in map(ops.op_of, runner.enqueue_ops) if op not in spare]
        roots += [*steps[runner], runner.close_op, runner.cancel_op]
    roots += [fed.enqueue for fed in description.feedings]
    stand_ins = mapped.stand_ins(description)
    members = with_table_initializers(ops.reachable(roots, lambda op: () if op in stand_ins else ops.parents(op)))
    definition = description.state.export(members - stand_ins.keys())
    definition.node.extend(stand_ins.values())
    nodes = {node.name: node for node in definition.node}
    loosened = _keep_remainder(description, members, nodes) if changes.keep_remainder else set()
    _edit_order(description, changes, nodes)
    for counter in (op for op in members if ops.kind(op) in ops.COUNTERS and changes.epochs):
        nodes[counter.name].attr["limit"].i = changes.epochs

    with tf.Graph().as_default() as graph, internals.without_deprecation_warnings():
        tf.graph_util.import_graph_def(definition, name="")
        find = graph.as_graph_element
        for op in members - loosened:
            for tensor in op.outputs:
                if tensor.dtype != tf.resource and ops.kind(op) not in ops.VARIABLES:
                    find(tensor.name).set_shape(tensor.shape)
        # A py_func's function, and a mapped array, last only as long as the graph that made them.
        internals.notes_on(graph, "originals")[description.graph] = None
        if changes.epochs:
            _limit_endless_sources(description, changes.epochs, graph)
        if changes.pin_draws:
            for stage in description.stages(Map):
                pinning.pin(stage.branches[: 1 if single else None], graph)
        for fed in description.feedings:
            feeding.replay_in_copy(fed, graph, changes.epochs)
        runners = _with_own_threads(
            description,
            graph,
            [_copy_runner(runner, dict.fromkeys(own) if single else own) for runner, own in steps.items()],
        )
        for runner in runners:
            v1.train.add_queue_runner(runner)

        def copied(value: Value) -> Value:
            parts = [find(tensor.name) for tensor in ops.tensors_of([value])]
            return tf.SparseTensor(*parts) if isinstance(value, tf.SparseTensor) else parts[0]

        return tuple(map(copied, description.outputs)), runners


def variant(description: Description, **changes: Any) -> Description:
    """The description of a changed copy. See `Changes`."""
    outputs, _ = copy_graph(description, Changes(**changes))
    copy = survey.describe(outputs)
    return dataclasses.replace(copy, name=description.name, structure=description.structure, notes=description.notes)


def original_of(op: Op) -> Op:
    """The script's op of which this is a copy, or the op itself."""
    source = next(iter(internals.notes_on(op.graph, "originals")), None)
    return op if source is None else original_of(source.get_operation_by_name(op.name))


def _keep_remainder(description: Description, members: set[Op], nodes: dict[str, Any]) -> set[Op]:
    """Let a short batch through, and return the ops whose static shapes then no longer hold."""
    enqueues = [op for op in members if ops.kind(op) in ops.ENQUEUES]
    loosened: set[Op] = set()
    for dequeue in (op for op in members if ops.kind(op) == "QueueDequeueMany"):
        affected, queues, pending = set(), set(), [dequeue]
        while pending:
            after = ops.descendants([pending.pop()], members)
            affected |= after
            for enqueue in (op for op in enqueues if op in after and ops.kind(op) == "QueueEnqueue"):
                if (queue := ops.queue_of(enqueue)) not in queues:
                    queues.add(queue)
                    pending += [
                        op
                        for op in description.dequeues
                        if ops.kind(op) in ops.DEQUEUES and description.state.queue_of(op) is queue
                    ]
        if any(ops.kind(op) in ("QueueDequeueMany", "QueueDequeueUpTo") for op in affected - {dequeue}):
            continue  # Batches of batches must all have one size.
        loosened |= affected
        nodes[dequeue.name].op = dequeue.type.replace("Many", "UpTo")
        for queue in queues:
            shapes = nodes[queue.name].attr["shapes"].list.shape
            if ops.kind(queue) != "PaddingFIFOQueue":
                del shapes[:]
            for shape in shapes:
                for first in shape.dim[:1]:
                    first.size = -1
    return loosened


def _edit_order(description: Description, changes: Changes, nodes: dict[str, Any]) -> None:
    for number, producer in enumerate(description.stages(Producer)):
        if producer.shuffler is None:
            continue
        node = nodes[producer.shuffler.name]
        if changes.in_order:
            node.op = "Identity"
            del node.attr["seed"], node.attr["seed2"]
        elif changes.seed and not producer.seeds:
            node.attr["seed"].i, node.attr["seed2"].i = changes.seed, number
    for queue in description.stages(Queue):
        if changes.in_order and queue.shuffle:
            node = nodes[queue.op.name]
            node.op = node.op.replace("RandomShuffle", "FIFO")
            del node.attr["seed"], node.attr["seed2"], node.attr["min_after_dequeue"]


def _limit_endless_sources(description: Description, epochs: int, graph: tf.Graph) -> None:
    enqueues = [stage.enqueue for stage in description.stages(Producer) if stage.endless]
    enqueues += [stage.op for stage in description.stages(Steps) if stage.endless]
    for enqueue in enqueues:
        count = tf.raw_ops.VariableV2(shape=[], dtype=tf.int64, name="tf1compat_epochs")
        counter = tf.raw_ops.CountUpTo(ref=count, limit=epochs)
        internals.add_control_input(graph.get_operation_by_name(enqueue.name), counter.op)


def _with_own_threads(description: Description, copy: tf.Graph, runners: list[Any]) -> list[Any]:
    """Give each enqueue that the script's own threads ran to a runner, so that the copy runs by itself."""
    by_queue = {runner.queue.name: runner for runner in runners}
    for queue, threads in Wiring(description.runners, description.feedings).feeds.items():
        for enqueue in (copy.get_operation_by_name(op.name) for runner, _, op in threads if runner is None):
            if queue.name in by_queue:
                by_queue[queue.name].enqueue_ops.append(enqueue)
            else:
                handle = copy.get_operation_by_name(queue.name).outputs[0]
                filled = v1.QueueBase(queue.get_attr("component_types"), None, None, handle)
                by_queue[queue.name] = v1.train.QueueRunner(filled, [enqueue])
                runners = [*runners, by_queue[queue.name]]
    return runners


def _copy_runner(runner: Any, steps: Iterable[Op]) -> Any:
    definition = runner.to_proto()
    definition.enqueue_op_name[:] = [op.name for op in steps]
    return v1.train.QueueRunner(queue_runner_def=definition)
