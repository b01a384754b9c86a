"""Where a pipeline ends, when the script goes on decoding after its last queue or has no batching queue."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import tensorflow as tf

from tf1compat.pipeline import fragments, ops
from tf1compat.pipeline.enqueues import dequeued
from tf1compat.pipeline.ops import Op, Value

_PARSERS = {"ParseExample", "ParseSingleExample", "ParseSequenceExample", "DecodeCSV", "DecodeRaw"}
_ONLY_LOOKS = {"Shape", "ShapeN", "Size", "Rank", "Assert", "NoOp"}


def pulled_values(tap: Op) -> tuple[Value, ...]:
    return tuple(tap.outputs) if ops.kind(tap) in ops.READS else dequeued(tap)


def outputs_of(tap: Op, fetched: Sequence[tf.Tensor], batched: bool) -> tuple[Value, ...]:
    """The values that the model, or the script's own `sess.run`, receives from a tap."""
    values = pulled_values(tap)
    if batched and not any(_is_parsed(tensor) for tensor in ops.tensors_of(values)):
        return _without_unused_bucket_details(tap, values, fetched)
    tail = _tail(tap)
    conditional = ops.guarded(ops.in_order(ops.ancestors(tail)))
    asked = [tensor for tensor in fetched if tensor.op in tail]
    needed = ops.ancestors((t.op for t in fetched), stop_at=ops.PULLS)
    handed_on = [
        tensor
        for op in ops.in_order(tail)
        for tensor in op.outputs
        if any(c not in tail and _is_model(c) for c in tensor.consumers())
    ]
    if asked and not any(c in needed and c not in tail for t in handed_on for c in t.consumers()):
        return _with_sparse(list({tensor.name: tensor for tensor in asked}.values()))
    if not handed_on:
        leaves = (op for op in ops.in_order(tail) if not any(c in tail for c in ops.consumers(op)))
        handed_on = [tensor for op in leaves for tensor in op.outputs]
    ends = _earliest([t for t in handed_on + asked if t.op not in conditional], tail)
    return _with_sparse(ends) or values


def _without_unused_bucket_details(
    tap: Op, values: tuple[Value, ...], fetched: Sequence[tf.Tensor]
) -> tuple[Value, ...]:
    """Bucketing puts the bucket's number, and perhaps the lengths, ahead of the batch. Scripts often discard them."""
    if not tap.name.rpartition("/")[2].startswith("dequeue_top"):
        return values
    details = 2 if "bucket_by_sequence_length" in tap.name else 1
    used = [v for v in values[:details] if any(v is t for t in fetched) or any(map(_is_model, v.consumers()))]
    return (*used, *values[details:])


def _is_parsed(tensor: tf.Tensor) -> bool:
    if tensor.dtype != tf.string:
        return False
    passed = ops.reachable(
        tensor.consumers(), lambda op: ops.consumers(op) if op.type in ("Identity", "Reshape") else ()
    )
    return any(ops.kind(op) in _PARSERS for op in passed)


def _is_model(op: Op) -> bool:
    asserts = any(part.lower().startswith("assert") for part in op.name.split("/"))
    return not (op.type in _ONLY_LOOKS or asserts or op.type.endswith(("Summary", "SummaryV2")) or _is_gradient(op))


def _is_gradient(op: Op) -> bool:
    return any(part.startswith("gradients") for part in op.name.split("/")[:-1])


def _tail(tap: Op) -> set[Op]:
    """The tap, and the ops that compute from it and from constants alone."""
    downstream = ops.reachable([tap], lambda op: () if ops.kind(op) in ops.ENQUEUES else ops.consumers(op))
    members = ops.ancestors(downstream, stop_at=ops.PULLS)
    foreign = {
        op
        for op in members
        if op is not tap
        and (not fragments.is_liftable(op) or ops.kind(op) in {"PlaceholderWithDefault", *ops.VARIABLES})
    }
    ignored = {op for op in downstream if op.type.endswith(("Summary", "SummaryV2")) or _is_gradient(op)}
    tail = downstream - ops.descendants(foreign | ignored, members - {tap})
    # Shapes and assertions are no values to hand on, though a value of the tail may need them.
    return ops.reachable([tap], lambda op: [c for c in ops.consumers(op) if c in tail and _is_model(c)])


def _earliest(tensors: list[tf.Tensor], tail: Collection[Op]) -> list[tf.Tensor]:
    """Leave out the tensors that are computed from another of them."""
    derived = ops.descendants((c for tensor in tensors for c in tensor.consumers() if c in tail), tail)
    return list({tensor.name: tensor for tensor in tensors if tensor.op not in derived}.values())


def _with_sparse(tensors: list[tf.Tensor]) -> tuple[Value, ...]:
    """Put a parsed VarLenFeature's three tensors back together."""
    values: dict[object, Value] = {}
    for tensor in tensors:
        op, position = tensor.op, tensor.value_index
        count = len(op.get_attr("sparse_types")) if ops.kind(op) in ("ParseExample", "ParseSingleExample") else 0
        if position < 3 * count:
            with op.graph.as_default():
                values[op, position % count] = tf.SparseTensor(*op.outputs[position % count : 3 * count : count])
        else:
            values[tensor.name] = tensor
    return tuple(values.values())
