"""Turns the ops behind a dequeue into stages, working from the script's tensors back to its files."""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from tf1compat._messages import counted
from tf1compat.graph import ops
from tf1compat.graph.ops import Op, Value
from tf1compat.graph.steps import needed_ops
from tf1compat.hooks.runners import QueueRunner
from tf1compat.pipeline import fragments, producers
from tf1compat.pipeline.enqueues import Enqueue, dequeued, outside_cond, parse_enqueue
from tf1compat.pipeline.feeding import Feeding, feedings_of, step_feeds
from tf1compat.pipeline.formats import Format, format_of
from tf1compat.pipeline.fragments import Fragment
from tf1compat.pipeline.stages import (
    Batch,
    Bucket,
    Fed,
    Filter,
    Map,
    Producer,
    Queue,
    Read,
    Shape,
    Stage,
    Steps,
    Unbatch,
    Zip,
)  # fmt: skip
from tf1compat.pipeline.state import State, is_constant
from tf1compat.pipeline.wiring import Wiring, queues_of

_BY_HAND = "Port this pipeline by hand; `tf1compat run` still runs it on its queues."


@dataclasses.dataclass(frozen=True, eq=False)
class _Step:
    """What one thread does over and over: dequeue, compute, and hand on `outputs`."""

    op: Op
    outputs: tuple[Value, ...]
    effects: tuple[Op, ...] = ()
    #: The tensors that Python supplies each time.
    fed: tuple[tf.Tensor, ...] = ()

    @property
    def members(self) -> set[Op]:
        fed = {tensor.name for tensor in self.fed}
        return needed_ops([*ops.tensors_of(self.outputs), *self.effects], fed, ops.ELEMENT_SOURCES)

    @property
    def dequeues(self) -> list[Op]:
        return ops.in_order(op for op in self.members if ops.kind(op) in ops.ELEMENT_SOURCES)


class Lifter:
    """Lifts one pipeline, and keeps the queues, dequeues and runners that it meets on the way."""

    def __init__(self, wiring: Wiring, state: State) -> None:
        self.wiring, self.state = wiring, state
        self.runners: list[QueueRunner] = []
        self.feedings: list[Feeding] = []
        self.dequeues: list[Op] = []
        self.queues: list[Op] = []
        self.notes: list[str] = []

    def lift(self, outputs: Sequence[Value]) -> Stage:
        """The stage whose elements are what fetching `outputs` again and again returns."""
        step = _Step(ops.tensors_of(outputs)[0].op, tuple(outputs))
        return self._stream([step], (None,) * len(outputs))

    def _stream(self, steps: Sequence[_Step], shapes: tuple[Shape | None, ...]) -> Stage:
        """The stage for steps that share their sources: those sources, and a Map unless they only pass them on."""
        first = steps[0]
        if not first.dequeues and not first.fed and any(ops.kind(op) in ops.PYTHON for op in first.members):
            raise ops.declined(
                first.op,
                "the queue is fed from Python, by a py_func that reads no record",
                "Port that function by hand, with tf.data.Dataset.from_generator.",
            )
        if len({self._source_key(dequeue)[0] for dequeue in first.dequeues}) < len(first.dequeues):
            raise ops.declined(
                first.dequeues[-1],
                "one step takes two elements from the same queue or reader, and which gets the earlier is not defined",
                "Batch by two and split the pair.",
            )
        members = set().union(*(step.members for step in steps))
        columns = zip(*(step.dequeues for step in steps), strict=True)
        sources = [self._dequeued(list(dict.fromkeys(alike)), members, steps) for alike in columns]
        fed = [self._fed(feedings_of(first.op.graph)[first.op], first, shapes)] if first.fed else []
        source = self._side_by_side([*sources, *fed], first.op)
        branches = []
        for step in steps:
            inputs = [
                value
                for stage, dequeue in zip(sources, step.dequeues, strict=True)
                for value in _delivered_by(stage, dequeue)
            ]
            branches.append(self._fragment([*inputs, *step.fed] or [None], step))
        if all(branch.is_identity for branch in branches):
            return source
        decoder = next((op for op in branches[0].ops if op.type != "Const"), first.op)
        return Map(decoder, (source,), first.outputs, tuple(branches), shapes)

    def _fed(self, feeding: Feeding, step: _Step, shapes: tuple[Shape | None, ...]) -> Fed:
        """The stage for what Python feeds to a step, with a note that says so."""
        required = {v.name: shape for v, shape in zip(step.outputs, shapes, strict=True) if isinstance(v, tf.Tensor)}
        specs = tuple(tf.TensorSpec(t.shape.merge_with(required.get(t.name)), t.dtype.base_dtype) for t in step.fed)
        calls = f"{'all' if feeding.is_complete else 'the first'} {counted(len(feeding.calls), 'call')}"
        calls = "one call" if len(feeding.calls) == 1 else calls
        self.notes.append(
            f"{ops.location(step.op) or step.op.name}: this queue is fed from Python. The batches are compared from "
            f"what {calls} fed it, and not from the code that made those values."
        )
        return Fed(step.op, (), step.fed, feeding, specs)

    @staticmethod
    def _side_by_side(sources: list[Stage], op: Op) -> Stage:
        """One stage for a step's sources: a Zip of several, the only one, or Steps if it has none."""
        if len(sources) > 1:
            return Zip(op, tuple(sources), tuple(value for source in sources for value in source.element))
        return sources[0] if sources else Steps(op, (), (), None)

    def _fragment(self, inputs: Sequence[Value | None], step: _Step) -> Fragment:
        """A step's decoder, checked to be a function of its element, with its variables frozen."""
        fragment = fragments.between(inputs, step.outputs, step.effects)
        fragments.check_liftable(fragment.ops)
        conditional = ops.guarded(ops.in_order(ops.ancestors(step.members)))
        for op in (*step.dequeues, *(tensor.op for tensor in ops.tensors_of(step.outputs))):
            if op in conditional and (fragment.ops or step.effects):
                raise ops.declined(op, "an element is taken or made inside tf.cond or tf.while_loop", _BY_HAND)
        self.state.freeze(fragment.ops)
        return fragment

    def _source_key(self, dequeue: Op) -> tuple[object, ...]:
        """A key that is equal for dequeues that take from one queue in the same way."""
        if ops.kind(dequeue) in ops.COUNTERS:
            return (dequeue,)
        reader = _format_of(dequeue) if ops.kind(dequeue) in ops.READS else None
        return self._queue_of(dequeue), ops.kind(dequeue), self._count_of(dequeue), reader

    def _queue_of(self, dequeue: Op) -> Op:
        """The queue that a dequeue takes from, which `QueueBase.from_list` may pick by a constant."""
        picker, choices = ops.queue_of(dequeue), queues_of(dequeue)
        if choices != [picker] and picker not in self.state.chosen and is_constant(picker.inputs[1]):
            self.state.chosen[picker] = choices[int(self.state.evaluate([picker.inputs[1]])[0])]
        return self.state.queue_of(dequeue)

    def _count_of(self, dequeue: Op) -> int | None:
        """How many elements a dequeue or read takes at once; None if it takes them singly."""
        if ops.kind(dequeue) not in ("QueueDequeueMany", "QueueDequeueUpTo", "ReaderReadUpTo"):
            return None
        count = ops.origin(dequeue.inputs[-1])
        # A runner feeds nothing, so only the script's own dequeue can have its size fed.
        given = {} if dequeue in self.wiring.fills else step_feeds(dequeue.graph)
        placeholders = (op for op in ops.ancestors([count.op]) if op.type.startswith("Placeholder"))
        fed = {op: given[op.outputs[0].name] for op in placeholders if op.outputs[0].name in given}
        if any(map(ops.is_random, ops.ancestors([count.op], stop_at=ops.ELEMENT_SOURCES))):
            raise ops.declined(dequeue, "the size of each batch is drawn at random", _BY_HAND)
        if not is_constant(count, fed):
            raise ops.declined(dequeue, "the batch size is fed or computed as the script runs", _BY_HAND)
        is_new = fed.keys() - self.state.fed.keys()
        self.state.fed |= fed
        size = int(self.state.evaluate([count])[0])
        if is_new:
            self.notes.append(
                f"{ops.location(dequeue) or dequeue.name}: the batch size is fed. It is taken to be {size}, "
                "as in the script's first step."
            )
        return size

    def _dequeued(self, dequeues: list[Op], members: set[Op], steps: Sequence[_Step]) -> Stage:
        """The stream that these alike dequeues share."""
        dequeue, kind = dequeues[0], ops.kind(dequeues[0])
        self.dequeues += dequeues
        if kind in ops.COUNTERS:
            return Steps(dequeue, (), tuple(dequeue.outputs), dequeue.get_attr("limit"))
        source, count = self._queue(self._queue_of(dequeue), dequeue), self._count_of(dequeue)
        wanted = {tensor.name for step in steps for tensor in ops.tensors_of(step.outputs)}
        if kind in ops.READS:
            key_tensors = [read.outputs[0] for read in dequeues]
            keys = any(key.name in wanted or members.intersection(key.consumers()) for key in key_tensors)
            readers = len({ops.origin(read.inputs[0]).op for read in dequeues})
            element = tuple(dequeue.outputs[0 if keys else 1 :])
            return Read(dequeue, (source,), element, _format_of(dequeue), keys, readers, count)
        if count is not None:
            padded = ops.kind(self._queue_of(dequeue)) == "PaddingFIFOQueue"
            return Batch(dequeue, (source,), dequeued(dequeue), count, kind == "QueueDequeueUpTo", padded)
        source = dataclasses.replace(source, element=dequeued(dequeue))
        if isinstance(source, Producer) and len(dequeues) == 1 and dequeue.outputs[0].name not in wanted:
            return producers.as_slices(source, members, self.state, self.notes)
        return source

    def _queue(self, queue: Op, dequeue: Op) -> Stage:
        """The stage for a queue and all that fills it: a Bucket, a Producer or a Queue."""
        feeds = self._threads_filling(queue, dequeue)
        enqueues = [parse_enqueue(op) for op in dict.fromkeys(enqueue for _, _, enqueue in feeds)]
        buckets = self._buckets(queue, enqueues)
        if buckets:
            return buckets
        for _, root, enqueue in feeds:
            self._check_only_enqueues(root, [enqueue])
        is_alone = len(feeds) == 1 and not _step_of(enqueues[0]).fed
        producer = producers.recognise(queue, enqueues[0], self.state) if is_alone else None
        if producer:
            self.dequeues += _Step(queue, enqueues[0].values, tuple(enqueues[0].effects)).dequeues
            return producer
        shapes = _shapes_of(queue, enqueues[0].values)
        groups: dict[object, list[tuple[Enqueue, _Step]]] = defaultdict(list)
        for enqueue in enqueues:
            step = _step_of(enqueue)
            sources = enqueue if step.fed or not step.dequeues else tuple(map(self._source_key, step.dequeues))
            manner = enqueue.many, enqueue.row_mask is None, tuple(c.expected for c in enqueue.conditions)
            groups[sources, manner].append((enqueue, step))
        streams = tuple(self._enqueued(group[0][0], [step for _, step in group], shapes) for group in groups.values())
        leaders = {group[0][0].op for group in groups.values()}
        spare = tuple(root for _, root, enqueue in feeds if enqueue not in leaders)
        return Queue(queue, streams, enqueues[0].values, len(feeds), shapes, spare)

    def _threads_filling(self, queue: Op, dequeue: Op) -> list[tuple[QueueRunner | None, Op, Op]]:
        """The threads that fill a queue. Declines a queue that anything else fills."""
        if ops.kind(queue) not in ops.QUEUES:
            raise ops.declined(dequeue, "the queue to take from is chosen as the script runs", _BY_HAND)
        if ops.kind(queue) == "PriorityQueue":
            raise ops.declined(queue, "a PriorityQueue's order depends on thread timing", _BY_HAND)
        if queue in self.queues:
            raise two_consumers(dequeue, queue)
        self.queues.append(queue)
        feeds = self.wiring.feeds.get(queue, [])
        feedings = [feeding for feeding in feedings_of(queue.graph).values() if ops.queue_of(feeding.enqueue) is queue]
        known = {enqueue for _, _, enqueue in feeds}.union(*(feeding.twins for feeding in feedings))
        others = ops.in_order(op for op in ops.users(queue) if ops.kind(op) in ops.ENQUEUES and op not in known)
        if not feeds and (hidden := [op for op in ops.users(queue) if op.type in ops.FUNCTIONAL]):
            raise ops.declined(
                hidden[0],
                "the enqueue is inside TensorFlow 2 control flow",
                "Call tf.compat.v1.disable_control_flow_v2() before building the graph.",
            )
        if others and feedings:
            self.notes.append(
                f"{ops.location(others[0]) or others[0].name}: the script had not run this enqueue when it was "
                "stopped. The pipeline is described as if it never ran."
            )
        elif others or not feeds:
            raise ops.declined(
                others[0] if others else queue,
                f"the queue {queue.name} is fed from Python, and not by a QueueRunner alone",
                "Port the feeding code by hand, with tf.data.Dataset.from_generator.",
            )
        self.runners += [r for r in dict.fromkeys(runner for runner, _, _ in feeds) if r and r not in self.runners]
        self.feedings += feedings
        return feeds

    def _check_only_enqueues(self, root: Op, enqueues: Sequence[Op]) -> None:
        """Decline a thread whose op, `root`, has other effects besides these enqueues."""
        extras = ops.ancestors([root], stop_at=ops.ELEMENT_SOURCES) - ops.ancestors(
            enqueues, stop_at=ops.ELEMENT_SOURCES
        )
        for op in ops.in_order(extras):
            if ops.kind(op) in ops.ENQUEUES | ops.ELEMENT_SOURCES | ops.PYTHON:
                raise ops.declined(op, f"one thread both fills a queue and runs {op.type} beside it", _BY_HAND)
        fragments.check_liftable(extras)

    def _enqueued(self, enqueue: Enqueue, steps: list[_Step], shapes: tuple[Shape | None, ...]) -> Stage:
        """The stream that an enqueue puts into its queue, after `keep_input` and `enqueue_many`."""
        if enqueue.many:
            shapes = tuple(None if shape is None else (None, *shape) for shape in shapes)
        if enqueue.conditions or enqueue.row_mask is not None:
            # A dropped element need not fit the queue.
            shapes = (None,) * len(steps[0].outputs)
        stream = self._stream(steps, shapes)
        if enqueue.conditions:
            stream = Filter(enqueue.op, (stream,), stream.element[:-1], enqueue.conditions[0].expected)
        if enqueue.many:
            stream = Unbatch(enqueue.op, (stream,), stream.element)
        if enqueue.row_mask is not None:
            stream = Filter(enqueue.op, (stream,), stream.element[:-1])
        return stream

    def _buckets(self, top: Op, collectors: list[Enqueue]) -> Stage | None:
        """Recognise `contrib.training.bucket`: a queue for each bucket, and one on top for their batches."""
        batch_dequeues = [enqueue.op.inputs[-1].op for enqueue in collectors]
        if len(batch_dequeues) < 2 or not all(
            ops.kind(batch_dequeue) in ("QueueDequeueMany", "QueueDequeueUpTo")
            and [t.name for t in enqueue.op.inputs[2:]] == [t.name for t in batch_dequeue.outputs]
            and np.array_equal(tf.get_static_value(enqueue.op.inputs[1]), number)
            for number, (enqueue, batch_dequeue) in enumerate(zip(collectors, batch_dequeues, strict=True))
        ):
            return None
        feeds = [self._threads_filling(ops.queue_of(batch_dequeue), batch_dequeue) for batch_dequeue in batch_dequeues]
        bucket_enqueues = [parse_enqueue(threads[0][2]) for threads in feeds]
        first = bucket_enqueues[0]
        keys = {_bucket_key(bucket_enqueue, number) for number, bucket_enqueue in enumerate(bucket_enqueues)}
        contents = {
            tuple(tensor.name for tensor in ops.tensors_of(bucket_enqueue.values)) for bucket_enqueue in bucket_enqueues
        }
        if None in keys or len(keys) > 1 or len(contents) > 1 or len({enqueue for _, _, enqueue in feeds[0]}) > 1:
            raise ops.declined(top, "these queues are combined in a way that is not plain bucketing", _BY_HAND)
        self._check_only_enqueues(feeds[0][0][1], [bucket_enqueue.op for bucket_enqueue in bucket_enqueues])
        self.dequeues += batch_dequeues
        keep = first.conditions[1:]
        outputs = (*first.values, top.graph.get_tensor_by_name(keys.pop()), *(c.predicate for c in keep))
        stream = self._stream([_Step(first.op, outputs)], (None,) * len(outputs))
        if keep:
            stream = Filter(first.op, (stream,), outputs[:-1], keep[0].expected)
        sizes = tuple(self._count_of(batch_dequeue) or 0 for batch_dequeue in batch_dequeues)
        shapes = _shapes_of(ops.queue_of(batch_dequeues[0]), first.values)
        return Bucket(top, (stream,), (), sizes, ops.kind(batch_dequeues[0]) == "QueueDequeueUpTo", shapes)


def two_consumers(dequeue: Op, source: Op) -> Exception:
    """The error for a second consumer of `source`."""
    return ops.declined(
        dequeue,
        f"two consumers take turns at {source.name}, so thread timing decides which gets each element",
        "Give each consumer a producer and a reader of its own, or batch all of the tensors in one call.",
    )


def _delivered_by(stage: Stage, dequeue: Op) -> Sequence[Value]:
    """The tensors in which one of several alike dequeues delivers the stage's element."""
    if isinstance(stage, Read):
        return dequeue.outputs[0 if stage.keys else 1 :]
    made_by_dequeue = dequeue in ops.ancestors(
        (t.op for t in ops.tensors_of(stage.element)), stop_at=ops.ELEMENT_SOURCES
    )
    return stage.element if made_by_dequeue else dequeued(dequeue)


def _step_of(enqueue: Enqueue) -> _Step:
    """An enqueue as a step, whose outputs are its values and then its `keep_input` tests."""
    if len(enqueue.conditions) > 1:
        raise ops.declined(enqueue.op, "the enqueue is inside nested tf.cond calls", "Join them with tf.logical_and.")
    tests = [] if enqueue.row_mask is None else [enqueue.row_mask]
    tests += [condition.predicate for condition in enqueue.conditions]
    feeding = feedings_of(enqueue.op.graph).get(enqueue.op)
    return _Step(enqueue.op, (*enqueue.values, *tests), tuple(enqueue.effects), feeding.tensors if feeding else ())


def _bucket_key(bucket_enqueue: Enqueue, number: int) -> str | None:
    """The name of `which_bucket`, if this enqueue runs only when that equals `number`."""
    if not 1 <= len(bucket_enqueue.conditions) <= 2 or bucket_enqueue.many or not bucket_enqueue.conditions[0].expected:
        return None
    test = bucket_enqueue.conditions[0].predicate.op
    if test.type != "Equal" or not np.array_equal(tf.get_static_value(test.inputs[1]), number):
        return None
    return str(outside_cond(test.inputs[0]).name)


def _shapes_of(queue: Op, values: Sequence[Value]) -> tuple[Shape | None, ...]:
    """The shape that a queue requires of each value; None where it allows any."""
    shapes = [tf.TensorShape(shape) for shape in queue.get_attr("shapes")] or [tf.TensorShape(None)] * len(values)
    return tuple(
        None if shape.rank is None or isinstance(value, tf.SparseTensor) else tuple(shape.as_list())
        for shape, value in zip(shapes, values, strict=True)
    )


def _format_of(read: Op) -> Format:
    """The format of a read's reader. Declines an unknown reader, or one that serves two queues."""
    reader = ops.origin(read.inputs[0]).op
    layout = format_of(reader)
    if layout is None:
        raise ops.declined(reader, f"{reader.type} has no tf.data counterpart", _BY_HAND)
    if len({queue for op in ops.users(reader) if ops.kind(op) in ops.READS for queue in queues_of(op)}) > 1:
        raise ops.declined(
            read,
            "one reader serves two queues of file names, so each gets records from the other's files",
            "Make a reader for each queue.",
        )
    return layout
