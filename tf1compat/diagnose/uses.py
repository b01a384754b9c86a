"""How the script's own steps draw on its pipelines."""

from __future__ import annotations

import functools
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

import tensorflow as tf

from tf1compat.diagnose.features import PARSERS, parsed_features
from tf1compat.diagnose.input_graph import InputGraph
from tf1compat.graph import ops, steps
from tf1compat.graph.ops import Op

#: A part of an element: the dequeue's output, then which feature, column or slice of it; None for all of it.
Field = tuple[int, object]


def fields_of(dequeue: Op, members: Collection[Op], results: Iterable[tf.Tensor] = ()) -> set[Field]:
    """The parts of a dequeue's element that some ops use, or that are among the `results`."""
    wanted = {tensor.name for tensor in results}

    def is_used(tensor: tf.Tensor) -> bool:
        return tensor.name in wanted or any(op in members for op in tensor.consumers())

    def parts(tensor: tf.Tensor) -> Iterator[object]:
        if tensor.name in wanted:
            yield None
        for op in (op for op in tensor.consumers() if op in members):
            if op.type in PARSERS:
                yield from (feature.key for feature in parsed_features(op) if is_used(feature.tensor))
            elif op.type == "DecodeCSV":
                yield from (column.value_index for column in op.outputs if is_used(column))
            elif op.type == "GatherV2" and op.inputs[1] is tensor and tensor.op is dequeue:
                yield op.inputs[0].name
            elif op.type in ("Slice", "StridedSlice") and tensor.op.type == "DecodeRaw":
                yield str(tf.get_static_value(op.inputs[1]))
            elif op.type == "DecodeRaw" or (
                tensor.dtype == tf.string and op.type in ("Identity", "ExpandDims", "Reshape")
            ):
                yield from parts(op.outputs[0])
            else:
                yield None

    return {(tensor.value_index, part) for tensor in dequeue.outputs for part in parts(tensor)}


def are_disjoint(first: set[Field], second: set[Field]) -> bool:
    """Whether both use some part of an element, and no part is used by both."""
    shared = any(i == j and (a == b or a is None or b is None) for i, a in first for j, b in second)
    return bool(first and second) and not shared


@dataclass(frozen=True, eq=False)
class Use:
    """One kind of `sess.run`: a line of the script, with its fetches and feeds, and the ops that it needs.

    A pipeline that the script has yet to run gets a Use of its last dequeue alone.
    """

    input_graph: InputGraph
    where: str
    members: frozenset[Op]
    fetched: tuple[tf.Tensor, ...] = ()
    fed: frozenset[str] = frozenset()
    #: Run by a Supervisor's timer, say, and not by the script's own loop.
    in_background: bool = False

    @functools.cached_property
    def dequeues(self) -> list[Op]:
        return ops.in_order(op for op in self.members if ops.kind(op) in ops.DEQUEUES_AND_READS)

    @functools.cached_property
    def queues(self) -> set[Op]:
        return set(map(ops.queue_of, self.dequeues))

    @functools.cached_property
    def trains(self) -> bool:
        return steps.is_training_step(self.members)

    @functools.cached_property
    def results(self) -> frozenset[str]:
        """The names of the fetched tensors that depend on dequeued data, other than summaries."""
        fed_by_data = ops.descendants(self.dequeues, self.members)
        return frozenset(t.name for t in self.fetched if t.op in fed_by_data and "Summary" not in t.op.type)

    @functools.cached_property
    def is_summary(self) -> bool:
        """Whether it does nothing with the data but write summaries."""
        return not self.trains and not self.results and any("Summary" in op.type for op in self.members)

    def branch_after(self, dequeue: Op) -> Op | None:
        """The switch of a `tf.cond` that chooses between this dequeue's batch and another queue's, if there is one."""
        users = [op for op in ops.consumers(dequeue) if op in self.members]
        is_fetched = any(tensor.op is dequeue for tensor in self.fetched)
        is_only_chosen = bool(users) and all(op.type in ops.SWITCHES for op in users) and not is_fetched
        return users[0] if is_only_chosen and len(self.queues) > 1 else None

    def fields(self, queue: Op) -> set[Field]:
        """The parts of a queue's elements that it uses."""
        dequeues = (dequeue for dequeue in self.dequeues if ops.queue_of(dequeue) is queue)
        return {part for dequeue in dequeues for part in fields_of(dequeue, self.members, self.fetched)}

    @functools.cached_property
    def enqueues(self) -> list[Op]:
        """The enqueue ops that the runners upstream run."""
        return [op for queue in self.input_graph.queues(self.dequeues) for op in self.input_graph.enqueues(queue)]


@dataclass
class History:
    """The steps of one session that took from a queue, in order."""

    input_graph: InputGraph
    steps: list[Use] = field(default_factory=list)
    #: The runners that were started.
    running: set[object] = field(default_factory=set)

    def by_queue(self) -> Iterator[tuple[Op, list[Use]]]:
        """Each queue, with the steps that took from it."""
        for queue in ops.in_order(queue for use in set(self.steps) for queue in use.queues):
            yield queue, [use for use in self.steps if queue in use.queues]
