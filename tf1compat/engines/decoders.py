"""Puts a Map stage onto a stream: each segment of its decoder becomes one `Dataset.map`."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Sequence

import tensorflow as tf

from tf1compat.engines import schedule, vector_rules
from tf1compat.engines.replay import Replayer
from tf1compat.engines.schedule import Mode, Segment
from tf1compat.engines.streams import Stream
from tf1compat.pipeline import fragments, ops
from tf1compat.pipeline.fragments import Fragment
from tf1compat.pipeline.stages import Map, Read

#: Fixed, and not tuned as the input runs, so that memory has a bound that can be stated.
PARALLEL_CALLS = min(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1, 16)

_Flat = Callable[[Sequence[tf.Tensor]], list[tf.Tensor]]


def decode(stage: Map, stream: Stream, replayer: Replayer, chunk: int | None, wants_chunks: bool) -> Stream:
    """`chunk` is how many records to decode at once; None turns vectorising off."""
    if not stage.uniform:
        return _deal(stage, stream, replayer)
    dense = not any(isinstance(value, tf.SparseTensor) for value in stage.fragment.outputs)
    source = stage.source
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
    stacked = segment.mode is Mode.VECTOR
    run = (_vectorised if stacked else Replayer.function)(replayer, segment.fragment)

    def function(*element: ops.Value) -> tuple[ops.Value, ...]:
        inputs = _used(stage.fragment, element) if first else list(element)
        results = run(inputs, element[0]) if stacked else run(inputs)  # type: ignore[call-arg]
        return _checked(stage, results, stacked) if last else tuple(results)

    dataset = stream.chunks(chunk) if stacked and chunk else stream.rows()
    calls = {Mode.SERIAL: None, Mode.VECTOR: PARALLEL_CALLS, Mode.PARALLEL: 2 * PARALLEL_CALLS}[segment.mode]
    return Stream(dataset.map(function, num_parallel_calls=calls), chunk if stacked else None)


def _used(fragment: Fragment, element: Sequence[ops.Value]) -> list[tf.Tensor]:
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
                value = tf.ensure_shape(value, [None] * stacked + list(shape))
        values.append(value)
    return tuple(values)


def _deal(stage: Map, stream: Stream, replayer: Replayer) -> Stream:
    """Hand records to differing branches in turn, which is one of the orders that their threads could take."""
    runs = [replayer.function(branch) for branch in stage.branches]
    in_order = any(schedule.needs_order(op) for branch in stage.branches for op in branch.ops)

    def function(number: tf.Tensor, element: Sequence[ops.Value]) -> tuple[ops.Value, ...]:
        inputs = _used(stage.fragment, element)
        cases = [functools.partial(run, inputs) for run in runs]
        results = tf.switch_case(tf.cast(number % len(runs), tf.int32), cases)
        return _checked(stage, tf.nest.flatten(results), stacked=False)

    return Stream(stream.rows().enumerate().map(function, None if in_order else 2 * PARALLEL_CALLS))


def _vectorised(replayer: Replayer, fragment: Fragment) -> Callable[..., list[tf.Tensor]]:
    varying = schedule.varying_ops(fragment)
    given = [tensor.name for tensor in fragment.input_tensors]
    inside_flips = ops.guarded(fragment.ops)
    steps = [op for op in fragment.ops if op in varying and op not in inside_flips]
    wanted = [tensor for op in steps for tensor in op.inputs] + list(fragment.outputs)
    constants = list({t.name: t for t in wanted if t.name not in given and t.op not in varying}.values())
    checks = [p for op in steps for p in op.control_inputs if p in fragment.ops] + list(fragment.effects)
    checks = [op for op in dict.fromkeys(checks) if op not in varying]
    compute_constants = replayer.function(fragments.between([], constants, checks)) if constants else lambda _: []

    def run(inputs: Sequence[tf.Tensor], any_column: tf.Tensor) -> list[tf.Tensor]:
        rows = tf.shape(any_column)[0]
        fixed = dict(zip((tensor.name for tensor in constants), compute_constants([]), strict=True))
        # Shape inference can only see a constant's value where it is made in this very function.
        fixed |= {
            t.name: tf.constant(v, t.dtype) for t in constants if (v := _small_value(t)) is not None and not checks
        }
        stacked = dict(zip(given, inputs, strict=True))
        for op in steps:
            if op.type == "Merge":
                image, predicate, axes = vector_rules.flip_of(op)  # type: ignore[misc]
                results = [vector_rules.flip(stacked[image.name], stacked[predicate.name], axes)]
            else:
                flags = [tensor.name in stacked for tensor in op.inputs]
                call = vector_rules.Call(
                    op, [(stacked if f else fixed)[t.name] for t, f in zip(op.inputs, flags, strict=True)], flags, rows
                )
                results = list(vector_rules.find(op, flags)(call))  # type: ignore[misc]
            for original, result in zip(op.outputs, results, strict=False):
                shape = [None, *original.shape.as_list()]
                # A length that the script only asserted, with set_shape, is what made stacking safe.
                stacked[original.name] = tf.ensure_shape(result, shape) if op.type == "DecodeRaw" else result
                stacked[original.name].set_shape(shape)
        outputs = []
        for tensor in fragment.outputs:
            if tensor.name not in stacked:
                stacked[tensor.name] = tf.repeat(fixed[tensor.name][None], rows, axis=0)
                stacked[tensor.name].set_shape(tf.TensorShape([None]).concatenate(tensor.shape))
            outputs.append(stacked[tensor.name])
        return outputs

    return run


def _small_value(tensor: tf.Tensor) -> object:
    is_small = tensor.op.type == "Const" and (tensor.shape.num_elements() or 0) <= 1 << 10
    return tf.make_ndarray(tensor.op.get_attr("value")) if is_small else None
