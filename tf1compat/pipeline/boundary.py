"""Where a pipeline ends, when the script goes on decoding after its last queue or has no batching queue."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import tensorflow as tf

from tf1compat.graph import ops, steps
from tf1compat.graph.ops import Op, Value
from tf1compat.pipeline import fragments
from tf1compat.pipeline.enqueues import dequeued

_PARSERS = {"ParseExample", "ParseSingleExample", "ParseSequenceExample", "DecodeCSV", "DecodeRaw"}
_ONLY_LOOKS = {"Shape", "ShapeN", "Size", "Rank", "Assert", "NoOp"}


def dequeued_values(last_dequeue: Op) -> tuple[Value, ...]:
    """What a dequeue or read returned to the script."""
    return tuple(last_dequeue.outputs) if ops.kind(last_dequeue) in ops.READS else dequeued(last_dequeue)


def outputs_of(last_dequeue: Op, fetched: Sequence[tf.Tensor], batched: bool) -> tuple[Value, ...]:
    """The values that the model, or the script's own `sess.run`, receives from a last dequeue."""
    values = dequeued_values(last_dequeue)
    if batched and not any(_is_parsed(tensor) for tensor in ops.tensors_of(values)):
        return _without_unused_bucket_details(last_dequeue, values, fetched)
    decoding = _decoding_after(last_dequeue)
    conditional = ops.guarded(ops.in_order(ops.ancestors(decoding)))
    asked = [tensor for tensor in fetched if tensor.op in decoding]
    needed = ops.ancestors((t.op for t in fetched), stop_at=ops.ELEMENT_SOURCES)
    handed_on = [
        tensor
        for op in ops.in_order(decoding)
        for tensor in op.outputs
        if any(c not in decoding and _is_model(c) for c in tensor.consumers())
    ]
    users = {c for tensor in handed_on for c in tensor.consumers() if c not in decoding}
    if asked and not users & needed and not _meets_weights(users):
        return _with_sparse(list({tensor.name: tensor for tensor in asked}.values()))
    if not handed_on:
        leaves = (op for op in ops.in_order(decoding) if not any(c in decoding for c in ops.consumers(op)))
        handed_on = [tensor for op in leaves for tensor in op.outputs]
    ends = _earliest(
        [end for t in handed_on + asked for end in _before_control_flow(t, conditional, decoding)], decoding
    )
    return _with_sparse(ends) or values


def _without_unused_bucket_details(
    last_dequeue: Op, values: tuple[Value, ...], fetched: Sequence[tf.Tensor]
) -> tuple[Value, ...]:
    """Drop the bucket's number and lengths, which come ahead of the batch, if the script never uses them."""
    if not last_dequeue.name.rpartition("/")[2].startswith("dequeue_top"):
        return values
    details = 2 if "bucket_by_sequence_length" in last_dequeue.name else 1
    used = [v for v in values[:details] if any(v is t for t in fetched) or any(map(_is_model, v.consumers()))]
    return (*used, *values[details:])


def _is_parsed(tensor: tf.Tensor) -> bool:
    """Whether a tensor holds records that are parsed later."""
    if tensor.dtype != tf.string:
        return False
    passed = ops.reachable(
        tensor.consumers(), lambda op: ops.consumers(op) if op.type in ("Identity", "Reshape") else ()
    )
    return any(ops.kind(op) in _PARSERS for op in passed)


def _is_model(op: Op) -> bool:
    """Whether `op` computes with its input, and is not a shape, assertion, summary or gradient."""
    asserts = any(part.lower().startswith("assert") for part in op.name.split("/"))
    return not (
        op.type in _ONLY_LOOKS or asserts or op.type.endswith(("Summary", "SummaryV2")) or steps.is_gradient(op)
    )


def _decoding_after(last_dequeue: Op) -> set[Op]:
    """The last dequeue, and the ops that compute from it and from constants alone."""
    downstream = ops.reachable([last_dequeue], lambda op: () if ops.kind(op) in ops.ENQUEUES else ops.consumers(op))
    members = ops.ancestors(downstream, stop_at=ops.ELEMENT_SOURCES)
    foreign = {
        op
        for op in members
        if op is not last_dequeue
        and (not fragments.is_liftable(op) or ops.kind(op) in {"PlaceholderWithDefault", *ops.VARIABLES})
    }
    ignored = {op for op in downstream if op.type.endswith(("Summary", "SummaryV2")) or steps.is_gradient(op)}
    decoding = downstream - ops.descendants(foreign | ignored, members - {last_dequeue})
    # Shapes and assertions are no values to hand on, though a value among these may need them.
    return ops.reachable([last_dequeue], lambda op: [c for c in ops.consumers(op) if c in decoding and _is_model(c)])


def _meets_weights(users: Collection[Op]) -> bool:
    """Whether these ops lead to a model, which needs its input even if the script's first run only looks at some."""
    later = ops.reachable(users, ops.consumers)
    trainable = (variable for op in list(users)[:1] for variable in op.graph.get_collection("trainable_variables"))
    return not ops.ancestors(later).isdisjoint(variable.op for variable in trainable if hasattr(variable, "op"))


def _before_control_flow(tensor: tf.Tensor, conditional: Collection[Op], decoding: Collection[Op]) -> list[tf.Tensor]:
    """`tensor`, or if it is inside a `cond` or `while_loop` and can't be fetched, the tensors that enter that."""
    if tensor.op not in conditional:
        return [tensor]
    inside = ops.reachable([tensor.op], lambda op: [p for p in ops.parents(op) if p in conditional and p in decoding])
    return [t for op in ops.in_order(inside) for t in op.inputs if t.op in decoding and t.op not in conditional]


def _earliest(tensors: list[tf.Tensor], decoding: Collection[Op]) -> list[tf.Tensor]:
    """Leave out the tensors that can be computed from the others alone."""
    ends = {tensor.name: tensor for tensor in tensors}

    def onward(op: Op) -> list[Op]:
        return [c for tensor in op.outputs if tensor.name not in ends for c in tensor.consumers() if c in decoding]

    needing_more = ops.reachable((op for op in decoding if ops.kind(op) in ops.DEQUEUES_AND_READS), onward)
    return [tensor for tensor in ends.values() if tensor.op in needing_more]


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
