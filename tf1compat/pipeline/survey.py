"""Finds the pipelines of a graph and describes each, or says why it can't be."""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from tf1compat._locations import Location
from tf1compat._messages import BadInput, Error
from tf1compat.pipeline import hooks, ops, tails
from tf1compat.pipeline.description import Description
from tf1compat.pipeline.lifter import Lifter, two_consumers
from tf1compat.pipeline.ops import Op
from tf1compat.pipeline.stages import Batch, Bucket, Queue, Zip
from tf1compat.pipeline.state import State
from tf1compat.pipeline.wiring import Wiring

#: SyncReplicasOptimizer's queues carry tokens, not data.
_TOKEN_QUEUES = (b"sync_token_q", b"dummy_queue")
_QUEUE_USES = {"QueueSize", "QueueClose", "QueueIsClosed"} | ops.ENQUEUES | ops.DEQUEUES | ops.READS


@dataclasses.dataclass(frozen=True, eq=False)
class Declined:
    """A pipeline that has no description. `error` is Unsupported, or BadInput where its data is at fault."""

    name: str
    taps: tuple[Op, ...]
    error: Error

    @property
    def location(self) -> Location | None:
        return ops.location(self.taps[0])


def survey(
    graph: tf.Graph,
    session: tf.compat.v1.Session | None = None,
    fetched: Sequence[tf.Tensor] = (),
    with_tails: bool = True,
) -> list[Description | Declined]:
    """Every pipeline of a graph, in the order that the script built them.

    `fetched` is what the script asked its first `sess.run` for, if that is known. Without `with_tails`, a
    description ends at the script's last dequeue or read, even if decoding follows.
    """
    wiring = Wiring(hooks.runners_of(graph))
    return [lift_taps(taps, wiring, session, fetched, with_tails) for taps in find_taps(graph, wiring)]


def lift_taps(
    taps: tuple[Op, ...],
    wiring: Wiring,
    session: tf.compat.v1.Session | None,
    fetched: Sequence[tf.Tensor] = (),
    with_tails: bool = True,
) -> Description | Declined:
    batched = any(ops.kind(op) in ("QueueDequeueMany", "QueueDequeueUpTo") for op in wiring.pulls_behind(taps[0]))
    outputs = tails.outputs_of(taps[0], fetched, batched) if with_tails else tails.pulled_values(taps[0])
    try:
        return describe(_as_returned(outputs), session, wiring, taps, fetched)
    except Error as error:
        return Declined(taps[0].name, taps, error)


def _as_returned(outputs: tuple[ops.Value, ...]) -> Any:
    """The nest that the script got. Bucketing returns the bucket's number or the lengths ahead of a dict."""
    for start, first in enumerate(outputs):
        if (keys := hooks.keys_of(first)) and len(keys) == len(outputs) - start:
            named = dict(zip(keys, outputs[start:], strict=True))
            return (*outputs[:start], named) if start else named
    return outputs[0] if len(outputs) == 1 else outputs


def find_taps(graph: tf.Graph, wiring: Wiring) -> list[tuple[Op, ...]]:
    """The dequeues and reads that no runner runs, grouped by the queue that they draw on."""
    inner = {ops.queue_of(pull) for pull in wiring.fills if ops.kind(pull) not in ops.COUNTERS}
    groups = defaultdict(list)
    for op in graph.get_operations():
        if takes_data(op) and (queue := ops.queue_of(op)) not in inner:
            groups[queue].append(op)
    return [tuple(taps) for taps in groups.values()]


def taps_fed_by(runner: Any, graph: tf.Graph) -> tuple[Wiring, list[tuple[Op, ...]]]:
    """The pipelines that a runner is part of."""
    wiring, key = Wiring(hooks.runners_of(graph)), hooks.runner_key(runner)
    groups = find_taps(graph, wiring)
    return wiring, [taps for taps in groups if key in map(hooks.runner_key, wiring.runners_behind(taps[0]))]


def takes_data(op: Op) -> bool:
    if ops.kind(op) not in ops.DEQUEUES | ops.READS:
        return False
    queue = ops.queue_of(op)
    return ops.kind(queue) not in ops.QUEUES or queue.get_attr("shared_name") not in _TOKEN_QUEUES


def describe(
    nest: Any,
    session: tf.compat.v1.Session | None = None,
    wiring: Wiring | None = None,
    taps: Sequence[Op] = (),
    fetched: Sequence[tf.Tensor] = (),
) -> Description:
    """Describe the pipeline that ends in a nest of tensors."""
    outputs = tuple(tf.nest.flatten(nest))
    if not outputs or not all(isinstance(v, tf.SparseTensor) or tf.is_symbolic_tensor(v) for v in outputs):
        raise BadInput("a pipeline is lifted from graph tensors, such as those that tf.train.batch returns")
    tensors = ops.tensors_of(outputs)
    behind = ops.ancestors((tensor.op for tensor in tensors), stop_at=ops.PULLS)
    own_taps = ops.in_order(op for op in behind if ops.kind(op) in ops.DEQUEUES | ops.READS)
    if not own_taps:
        raise BadInput(f"{tensors[0].name} comes from no queue or reader, so there is no pipeline to lift")
    wiring = wiring or Wiring(hooks.runners_of(tensors[0].graph))
    lifter = Lifter(wiring, State(session))
    root = lifter.lift(outputs)
    _check_alike(taps)
    taps = tuple(dict.fromkeys([*own_taps, *taps]))
    side = _side_consumers(lifter, taps, fetched)
    structure = tf.nest.pack_sequence_as(nest, list(range(len(outputs))))
    pulls = tuple(dict.fromkeys([*lifter.pulls, *taps]))
    queues, runners = tuple(lifter.queues), tuple(lifter.runners)
    described = Description(taps[0].name, root, outputs, structure, taps, pulls, queues, runners, lifter.state, side)
    return dataclasses.replace(described, notes=(*lifter.notes, *_notes(described)))


def manner_of(tap: Op) -> tuple[object, ...]:
    """Equal for taps that give the same stream, and so can stand in for each other."""
    handles = 2 if ops.kind(tap) in ops.READS else 1
    counts = (tf.get_static_value(count) for count in tap.inputs[handles:])
    return ops.kind(tap), *(ops.origin(handle).op for handle in tap.inputs[:handles]), *counts


def _check_alike(taps: Sequence[Op]) -> None:
    for tap in taps[1:]:
        if manner_of(tap) != manner_of(taps[0]):
            raise two_consumers(tap, ops.queue_of(tap))


def _side_consumers(lifter: Lifter, taps: Sequence[Op], fetched: Sequence[tf.Tensor]) -> tuple[Op, ...]:
    """Raise if another part of the script competes for elements. Return the ops that only might."""
    wiring = lifter.wiring
    asked = ops.ancestors((tensor.op for tensor in fetched), stop_at=ops.PULLS)
    side: list[Op] = []
    for queue in lifter.queues:
        for user in ops.in_order(ops.users(queue)):
            kind = ops.kind(user)
            if kind not in _QUEUE_USES and user.type not in ops.FUNCTIONAL:
                raise ops.declined(user, f"the queue {queue.name} is handed to {user.type}", "Port this by hand.")
            if kind not in ops.PULLS or (user in taps and user not in wiring.fills):
                continue
            filled = wiring.fills.get(user, set())
            if len(filled) > 1 or filled - set(lifter.queues) or (filled and user in taps):
                raise two_consumers(ops.in_order(filled)[-1], user)
            after = ops.reachable([user], lambda op: () if ops.kind(op) in ops.ENQUEUES else ops.consumers(op))
            summaries = ops.in_order(op for op in after if op.type.endswith(("Summary", "SummaryV2")))
            summaries = [op for op in summaries if op.type != "MergeSummary"]
            if any(_is_gradient_step(op) for op in after) or (user in asked and not summaries):
                raise two_consumers(user, user if filled else queue)
            side += summaries or ([] if filled else [user])
    return tuple(side)


def _is_gradient_step(op: Op) -> bool:
    return "Apply" in op.type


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
