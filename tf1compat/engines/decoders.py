"""Puts a Map stage onto a stream: each segment of its decoder becomes one `Dataset.map`."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterable, Sequence

import tensorflow as tf

from tf1compat.engines import plan, rounding, schedule, sizes
from tf1compat.engines.replay import Replayer
from tf1compat.engines.schedule import Mode, Segment
from tf1compat.engines.streams import Stream
from tf1compat.engines.vectorise import vectorised
from tf1compat.graph import ops
from tf1compat.graph.internals import map_on_one_thread
from tf1compat.pipeline.fragments import Fragment
from tf1compat.pipeline.stages import Map, Queue, Read

#: Fixed, and not tuned as the input runs, so that memory has a bound that can be stated.
PARALLEL_CALLS = min(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1, 16)
_SMALL_RECORD_BYTES = 1 << 12
_PARSES_OR_MOVES = set(
    """Const ParseExample ParseSingleExample ParseSequenceExample ParseSingleSequenceExample DecodeCSV DecodeRaw
    StringSplit StringToNumber StringToHashBucketFast StringJoin Substr HashTable LookupTableFind SparseToDense Shape
    Size Identity EnsureShape Reshape Squeeze ExpandDims Slice StridedSlice Pack Unpack Concat Pad Reverse
    Gather""".split()  # noqa: SIM905
)
#: Quick, but only on integers. TensorFlow's own threads take the smallest floats for zero, and tf.data's do not.
_ARITHMETIC = set(
    """Cast Add Sub Mul FloorDiv FloorMod Minimum Maximum Less LessEqual Greater GreaterEqual Equal NotEqual LogicalAnd
    Select Sum Max Min OnesLike ZerosLike""".split()  # noqa: SIM905
)


def decode(stage: Map, stream: Stream, replayer: Replayer, chunk: int | None, wants_chunks: bool) -> Stream:
    """Apply a Map stage to a stream. `chunk` is how many records to decode at once; None turns vectorising off."""
    if not stage.uniform:
        return _alternate_branches(stage, stream, replayer)
    dense = not any(isinstance(value, tf.SparseTensor) for value in stage.fragment.outputs)
    source = stage.source.looking_through(Queue)
    segments = schedule.split(
        stage.fragment,
        vector_front=chunk is not None and stream.stackable,
        vector_end=chunk is not None and wants_chunks and dense,
        equal_lengths=isinstance(source, Read) and source.format.kind == "fixed" and not source.keys,
    )
    if not dense and segments[-1].mode is Mode.VECTOR:
        segments = schedule.split(stage.fragment, vector_front=False, vector_end=False)
    for segment in segments:
        stream = _apply(stage, segment, stream, replayer, chunk, segment is segments[0], segment is segments[-1])
    return stream


def _apply(
    stage: Map, segment: Segment, stream: Stream, replayer: Replayer, chunk: int | None, first: bool, last: bool
) -> Stream:
    """Map one segment over the stream. `first` and `last` say where it stands in its decoder."""
    stacked = segment.mode is Mode.VECTOR
    run: Callable[..., list[tf.Tensor]] = (
        vectorised(replayer, segment.fragment) if stacked else replayer.function(segment.fragment)
    )
    run = rounding.as_in_a_session(run, schedule.varying_ops(segment.fragment))

    def function(*element: ops.Value) -> tuple[ops.Value, ...]:
        inputs = _used(stage.fragment, element) if first else list(element)
        results = run(inputs, tf.shape(element[0])[0]) if stacked else run(inputs)
        return _checked(stage, results, stacked) if last else tuple(results)

    dataset = stream.chunks(chunk) if stacked and chunk else stream.rows()
    if not stacked and _is_quick(stage):
        return Stream(map_on_one_thread(dataset, function))
    calls = {Mode.SERIAL: None, Mode.VECTOR: PARALLEL_CALLS, Mode.PARALLEL: 2 * PARALLEL_CALLS}[segment.mode]
    return Stream(_mapped(dataset, function, calls, segment.fragment.ops), chunk if stacked else None)


def _is_quick(stage: Map) -> bool:
    """Whether decoding a record takes less time than handing it to another thread, as with a sentence's ids."""
    for op in stage.fragment.ops:
        has_floats = any(tensor.dtype.is_floating for tensor in op.inputs)
        if ops.kind(op) not in _PARSES_OR_MOVES and (ops.kind(op) not in _ARITHMETIC or has_floats):
            return False
    return sizes.element_bytes(stage.source) <= _SMALL_RECORD_BYTES


def _mapped(
    dataset: tf.data.Dataset, function: Callable[..., object], calls: int | None, members: Iterable[ops.Op]
) -> tf.data.Dataset:
    """Map `function`, which computes `members`. A py_func that raises StopIteration ends the input, as in a runner."""
    if not any(ops.kind(op) in ops.PYTHON for op in members):
        return dataset.map(function, num_parallel_calls=calls)
    # TensorFlow 2's `map` makes that an error. `take` keeps the map from being fused with a batch, which would go on.
    return tf.compat.v1.data.Dataset.map(dataset, function, num_parallel_calls=calls).take(2**62)


def _used(fragment: Fragment, element: Sequence[ops.Value]) -> list[tf.Tensor]:
    """The components of an element that a fragment takes, as dense tensors."""
    return ops.tensors_of(new for new, old in zip(element, fragment.inputs, strict=True) if old is not None)


def _checked(stage: Map, flat: Sequence[tf.Tensor], stacked: bool) -> tuple[ops.Value, ...]:
    """Regroup sparse tensors, and make the check that the queue made on every element."""
    results, values = iter(flat), []
    for original, shape in zip(stage.fragment.outputs, stage.shapes, strict=True):
        if isinstance(original, tf.SparseTensor):
            value = tf.SparseTensor(next(results), next(results), next(results))
        else:
            value = next(results)
            if shape is not None:
                value = tf.ensure_shape(value, [None, *shape] if stacked else list(shape))
        values.append(value)
    return tuple(values)


def _alternate_branches(stage: Map, stream: Stream, replayer: Replayer) -> Stream:
    """Hand records to differing branches in turn, which is one of the orders that their threads could take."""
    runs = [rounding.as_in_a_session(replayer.function(b), schedule.varying_ops(b)) for b in stage.branches]
    in_order = plan.decodes_in_order(stage)

    def function(number: tf.Tensor, element: Sequence[ops.Value]) -> tuple[ops.Value, ...]:
        inputs = _used(stage.fragment, element)
        cases = [functools.partial(run, inputs) for run in runs]
        results = tf.switch_case(tf.cast(number % len(runs), tf.int32), cases)
        return _checked(stage, tf.nest.flatten(results), stacked=False)

    members = [op for branch in stage.branches for op in branch.ops]
    return Stream(_mapped(stream.rows().enumerate(), function, None if in_order else 2 * PARALLEL_CALLS, members))
