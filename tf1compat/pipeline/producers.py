"""Recognising `string_input_producer` and its kin: a queue filled with the same rows, epoch after epoch."""

from __future__ import annotations

import dataclasses

import numpy as np
import tensorflow as tf

from tf1compat._messages import BadInput
from tf1compat.graph import ops
from tf1compat.graph.ops import Op
from tf1compat.pipeline import fragments
from tf1compat.pipeline.enqueues import Enqueue
from tf1compat.pipeline.stages import Producer
from tf1compat.pipeline.state import State, is_constant


def recognise(queue: Op, enqueue: Enqueue, state: State) -> Producer | None:
    """The Producer that a queue and its one enqueue amount to; None if they are anything else."""
    if ops.kind(queue) != "FIFOQueue" or not enqueue.many or enqueue.conditions or enqueue.row_mask is not None:
        return None
    if any(isinstance(value, tf.SparseTensor) for value in enqueue.values):
        return None
    tensors = [_before_limit(value) for value in enqueue.values]
    shuffler = tensors[0].op if len(tensors) == 1 and tensors[0].op.type == "RandomShuffle" else None
    if shuffler:
        tensors = [shuffler.inputs[0]]
    dequeues = [
        op for op in ops.ancestors([enqueue.op], stop_at=ops.ELEMENT_SOURCES) if ops.kind(op) in ops.ELEMENT_SOURCES
    ]
    if not all(map(is_constant, tensors)) or any(ops.kind(op) not in ops.COUNTERS for op in dequeues):
        return None
    fragments.check_liftable(ops.ancestors(tensor.op for tensor in tensors))
    epochs = min((counter.get_attr("limit") for counter in dequeues), default=None)
    for tensor in tensors:
        _check_patterns(tensor, state)
    columns = state.evaluate(tensors)
    if not len(columns[0]):
        raise BadInput(f"{ops.location(queue) or queue.name}: the producer's input is empty")
    return Producer(queue, (), tuple(tensors), tuple(columns), tuple(tensors), epochs, shuffler, enqueue.op)


def _before_limit(tensor: tf.Tensor) -> tf.Tensor:
    """The tensor that was passed to `limit_epochs`, if `tensor` is its result."""
    while tensor.op.type == "Identity" and any(ops.kind(op) in ops.COUNTERS for op in tensor.op.control_inputs):
        tensor = tensor.op.inputs[0]
    return tensor


def file_pattern(tensor: tf.Tensor) -> tf.Tensor | None:
    """The pattern, if `tensor` is the result of `matching_files` or `match_filenames_once`."""
    op = ops.origin(tensor).op
    if op.type == "ReadVariableOp":
        op = ops.origin(op.inputs[0]).op
    if ops.kind(op) in ops.VARIABLES:
        op = next((ops.origin(w.inputs[1]).op for w in ops.in_order(ops.users(op)) if w.type.startswith("Assign")), op)
    return op.inputs[0] if op.type == "MatchingFiles" else None


def _check_patterns(tensor: tf.Tensor, state: State) -> None:
    """Raise BadInput if `tensor` lists the files of a pattern that matches none."""
    pattern = file_pattern(tensor)
    if pattern is not None and not state.evaluate([ops.origin(tensor)])[0].size:
        patterns = ", ".join(name.decode(errors="replace") for name in state.evaluate([pattern])[0].ravel())
        raise BadInput(f"{ops.location(pattern.op) or pattern.name}: no file matches {patterns}")


def as_slices(producer: Producer, members: set[Op], state: State, notes: list[str]) -> Producer:
    """Where row numbers are used only to index constants, as by `slice_input_producer`, produce those rows."""
    if len(producer.columns) > 1 or not np.array_equal(producer.columns[0], np.arange(producer.rows)):
        return producer
    index = producer.element[0]
    gathers = ops.in_order(op for op in index.consumers() if op in members)
    if not gathers or not all(_takes_row(op, index) for op in gathers):
        return producer
    tensors = tuple(op.inputs[0] for op in gathers)
    fragments.check_liftable(ops.ancestors(tensor.op for tensor in tensors))
    columns = [state.evaluate([tensor])[0] for tensor in tensors]
    lengths = [len(column) for column in columns]
    if set(lengths) != {producer.rows}:
        notes.append(
            f"{producer.location or producer.op.name}: {producer.rows} rows are taken from lists of "
            f"{', '.join(map(str, lengths))}. A longer list is cut, and a shorter one fails when it runs out."
        )
    if min(lengths) < producer.rows:
        return producer
    return dataclasses.replace(
        producer,
        element=tuple(op.outputs[0] for op in gathers),
        columns=tuple(column[: producer.rows] for column in columns),
        tensors=tensors,
    )


def _takes_row(op: Op, index: tf.Tensor) -> bool:
    """Whether `op` is `constant[index]`."""
    return (
        op.type == "GatherV2"
        and op.inputs[1] is index
        and not op.control_inputs
        and tf.get_static_value(op.inputs[2]) == 0
        and is_constant(op.inputs[0])
    )
