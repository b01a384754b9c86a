"""Finds the pipelines of a graph and describes each, or says why it can't be."""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from tf1compat._locations import Location
from tf1compat._messages import BadInput, Error
from tf1compat.graph import ops, steps
from tf1compat.graph.ops import Op
from tf1compat.hooks import queue_notes
from tf1compat.pipeline import boundary
from tf1compat.pipeline.description import Description
from tf1compat.pipeline.lifter import Lifter, two_consumers
from tf1compat.pipeline.stages import Batch, Bucket, Queue, Zip
from tf1compat.pipeline.state import State
from tf1compat.pipeline.wiring import Wiring, queues_of

#: SyncReplicasOptimizer's queues carry tokens, not data.
_TOKEN_QUEUES = (b"sync_token_q", b"dummy_queue")
_QUEUE_USES = {"QueueSize", "QueueClose", "QueueIsClosed"} | ops.ENQUEUES | ops.DEQUEUES_AND_READS


@dataclasses.dataclass(frozen=True, eq=False)
class Declined:
    """A pipeline that has no description. `error` is Unsupported, or BadInput where its data is at fault."""

    name: str
    last_dequeues: tuple[Op, ...]
    error: Error

    @property
    def location(self) -> Location | None:
        return ops.location(self.last_dequeues[0])


def survey(
    graph: tf.Graph,
    session: tf.compat.v1.Session | None = None,
    fetched: Sequence[tf.Tensor] = (),
    with_decoding: bool = True,
) -> list[Description | Declined]:
    """Every pipeline of a graph, in the order that the script built them.

    `fetched` is what the script asked its first `sess.run` for, if that is known. Without `with_decoding`, a
    description ends at the script's last dequeue or read, even if decoding follows.
    """
    wiring = Wiring.of(graph)
    return [
        lift_from(last_dequeues, wiring, session, fetched, with_decoding, choice)
        for last_dequeues in find_last_dequeues(graph, wiring)
        for choice in _choices(last_dequeues[0])
    ]


def _choices(last_dequeue: Op) -> Sequence[int | None]:
    """Where the script picks a queue with `QueueBase.from_list`, each is a pipeline of its own."""
    picker, queues = ops.queue_of(last_dequeue), queues_of(last_dequeue)
    if queues == [picker]:
        return [None]
    kinds = set(map(ops.kind, ops.ancestors([picker.inputs[1].op], stop_at=ops.ELEMENT_SOURCES)))
    is_scripts = kinds & {"Placeholder", "PlaceholderWithDefault", *ops.VARIABLES}
    return range(len(queues)) if is_scripts and not kinds & (ops.RANDOM | ops.ELEMENT_SOURCES) else [None]


def lift_from(
    last_dequeues: tuple[Op, ...],
    wiring: Wiring,
    session: tf.compat.v1.Session | None,
    fetched: Sequence[tf.Tensor] = (),
    with_decoding: bool = True,
    choice: int | None = None,
) -> Description | Declined:
    """Describe the pipeline that ends at some alike dequeues. `choice` is an index for `QueueBase.from_list`."""
    first = last_dequeues[0]
    outputs = batch_of(first, wiring, fetched) if with_decoding else _as_returned(boundary.dequeued_values(first))
    try:
        return describe(outputs, session, wiring, last_dequeues, fetched, choice)
    except Error as error:
        return Declined(_name(first, choice), last_dequeues, error)


def batch_of(last_dequeue: Op, wiring: Wiring, fetched: Sequence[tf.Tensor] = ()) -> Any:
    """The nest of values in which the pipeline behind a dequeue ends."""
    kinds = set(map(ops.kind, wiring.dequeues_behind(last_dequeue)))
    batched = not kinds.isdisjoint(("QueueDequeueMany", "QueueDequeueUpTo"))
    return _as_returned(boundary.outputs_of(last_dequeue, fetched, batched))


def _name(last_dequeue: Op, choice: int | None) -> str:
    return last_dequeue.name if choice is None else f"{last_dequeue.name}[{choice}]"


def _as_returned(outputs: tuple[ops.Value, ...]) -> Any:
    """The nest that the script got. Bucketing returns the bucket's number or the lengths ahead of a dict."""
    for start, first in enumerate(outputs):
        if (keys := queue_notes.keys_of(first)) and len(keys) == len(outputs) - start:
            named = dict(zip(keys, outputs[start:], strict=True))
            return (*outputs[:start], named) if start else named
    return outputs[0] if len(outputs) == 1 else outputs


def find_last_dequeues(graph: tf.Graph, wiring: Wiring) -> list[tuple[Op, ...]]:
    """The dequeues and reads that no runner runs, grouped by the queue that they draw on."""
    inner = {ops.queue_of(dequeue) for dequeue in wiring.fills if ops.kind(dequeue) not in ops.COUNTERS}
    groups = defaultdict(list)
    for op in graph.get_operations():
        if dequeues_data(op) and (queue := ops.queue_of(op)) not in inner:
            groups[queue].append(op)
    return [tuple(last_dequeues) for last_dequeues in groups.values()]


def pipelines_fed_by(runner: Any, graph: tf.Graph) -> tuple[Wiring, list[tuple[Op, ...]]]:
    """The pipelines that a runner is part of."""
    wiring, key = Wiring(queue_notes.runners_of(graph)), queue_notes.runner_key(runner)
    groups = find_last_dequeues(graph, wiring)
    return wiring, [
        last_dequeues
        for last_dequeues in groups
        if key in map(queue_notes.runner_key, wiring.runners_behind(last_dequeues[0]))
    ]


def dequeues_data(op: Op) -> bool:
    if ops.kind(op) not in ops.DEQUEUES_AND_READS:
        return False
    queue = ops.queue_of(op)
    return ops.kind(queue) not in ops.QUEUES or queue.get_attr("shared_name") not in _TOKEN_QUEUES


def describe(
    nest: Any,
    session: tf.compat.v1.Session | None = None,
    wiring: Wiring | None = None,
    last_dequeues: Sequence[Op] = (),
    fetched: Sequence[tf.Tensor] = (),
    choice: int | None = None,
) -> Description:
    """Describe the pipeline that ends in a nest of tensors."""
    outputs = tuple(tf.nest.flatten(nest))
    if not outputs or not all(isinstance(v, tf.SparseTensor) or tf.is_symbolic_tensor(v) for v in outputs):
        raise BadInput("a pipeline is lifted from graph tensors, such as those that tf.train.batch returns")
    tensors = ops.tensors_of(outputs)
    behind = ops.ancestors((tensor.op for tensor in tensors), stop_at=ops.ELEMENT_SOURCES)
    own_dequeues = ops.in_order(op for op in behind if ops.kind(op) in ops.DEQUEUES_AND_READS)
    if not own_dequeues:
        raise BadInput(f"{tensors[0].name} comes from no queue or reader, so there is no pipeline to lift")
    lifter = Lifter(wiring or Wiring.of(tensors[0].graph), State(session))
    if choice is not None:
        picker = ops.queue_of(last_dequeues[0])
        lifter.state.chosen[picker] = queues_of(last_dequeues[0])[choice]
        lifter.notes.append(
            f"{ops.location(picker) or picker.name}: the script picks among queues as it runs. "
            f"This pipeline is what it gets from number {choice}."
        )
    root = lifter.lift(outputs)
    _check_alike(last_dequeues)
    last_dequeues = tuple(dict.fromkeys([*own_dequeues, *last_dequeues]))
    side = _side_consumers(lifter, last_dequeues, fetched)
    structure = tf.nest.pack_sequence_as(nest, list(range(len(outputs))))
    dequeues = tuple(dict.fromkeys([*lifter.dequeues, *last_dequeues]))
    queues, runners = tuple(lifter.queues), tuple(lifter.runners)
    name = _name(last_dequeues[0], choice)
    described = Description(
        name, root, outputs, structure, last_dequeues, dequeues, queues, runners, lifter.state, side
    )
    return dataclasses.replace(
        described, notes=(*lifter.notes, *_notes(described)), feedings=tuple(lifter.feedings), fetched=tuple(fetched)
    )


def manner_of(last_dequeue: Op) -> tuple[object, ...]:
    """Equal for dequeues that give the same stream, and so can stand in for each other."""
    handles = 2 if ops.kind(last_dequeue) in ops.READS else 1
    counts = [
        ops.origin(count).op if (value := tf.get_static_value(count)) is None else int(value)
        for count in last_dequeue.inputs[handles:]
    ]
    return ops.kind(last_dequeue), *(ops.origin(handle).op for handle in last_dequeue.inputs[:handles]), *counts


def _check_alike(last_dequeues: Sequence[Op]) -> None:
    for last_dequeue in last_dequeues[1:]:
        if manner_of(last_dequeue) != manner_of(last_dequeues[0]):
            raise two_consumers(last_dequeue, ops.queue_of(last_dequeue))


def _side_consumers(lifter: Lifter, last_dequeues: Sequence[Op], fetched: Sequence[tf.Tensor]) -> tuple[Op, ...]:
    """Raise if another part of the script competes for elements. Return the ops that only might."""
    wiring = lifter.wiring
    asked = ops.ancestors((tensor.op for tensor in fetched), stop_at=ops.ELEMENT_SOURCES)
    side: list[Op] = []
    for queue in lifter.queues:
        for user in ops.in_order(ops.users(queue)):
            kind = ops.kind(user)
            if user.type == "Pack" and lifter.state.chosen.keys() >= set(ops.consumers(user)):
                continue
            if kind not in _QUEUE_USES and user.type not in ops.FUNCTIONAL:
                raise ops.declined(user, f"the queue {queue.name} is handed to {user.type}", "Port this by hand.")
            if kind not in ops.ELEMENT_SOURCES or (user in last_dequeues and user not in wiring.fills):
                continue
            filled = wiring.fills.get(user, set())
            if len(filled) > 1 or filled - set(lifter.queues) or (filled and user in last_dequeues):
                raise two_consumers(ops.in_order(filled)[-1], user)
            after = ops.reachable([user], lambda op: () if ops.kind(op) in ops.ENQUEUES else ops.consumers(op))
            summaries = ops.in_order(op for op in after if op.type.endswith(("Summary", "SummaryV2")))
            summaries = [op for op in summaries if op.type != "MergeSummary"]
            if steps.is_training_step(after) or (user in asked and not summaries):
                raise two_consumers(user, user if filled else queue)
            side += summaries or ([] if filled else [user])
    return tuple(side)


def _notes(description: Description) -> list[str]:
    notes = []
    if description.side_consumers:
        first = description.side_consumers[0]
        what = "this summary of a single example" if "Summary" in first.type else f"this extra {first.type}"
        notes.append(
            f"{ops.location(first) or first.name}: {what} takes an element away from the batches whenever the "
            "script runs it. The pipeline is described as if it never ran."
        )
    for stage in description.stages(Queue):
        where = stage.location or stage.op.name
        in_step = [s for source in stage.sources for s in source.walk() if isinstance(s, Zip)]
        nearest = not any(isinstance(s, Batch | Bucket) for source in stage.sources for s in source.walk())
        if in_step and nearest and stage.threads > 1:
            notes.append(
                f"{where}: {stage.threads} threads take from sources that are paired by position, so the queues "
                "can cross pairs. tf.data keeps them together."
            )
        if len(stage.sources) > 1:
            notes.append(
                f"{where}: thread timing decides each of the {len(stage.sources)} sources' share of this queue. "
                "tf.data takes from them in turn."
            )
    return notes
