"""What an enqueue op puts into a queue and a dequeue op takes out, behind TensorFlow's wrappings."""

from __future__ import annotations

from dataclasses import dataclass

import tensorflow as tf

from tf1compat.graph import ops
from tf1compat.graph.ops import Op, Value

_SPARSE_STORES = ("AddSparseToTensorsMap", "AddManySparseToTensorsMap")


@dataclass(frozen=True)
class Condition:
    """A `cond` around an op, which runs only when `predicate` has the `expected` value."""

    predicate: tf.Tensor
    expected: bool


@dataclass(frozen=True, eq=False)
class Enqueue:
    """An enqueue op, with its values as the script gave them to the batching function."""

    op: Op
    values: tuple[Value, ...]
    many: bool
    #: The `cond`s around the op, innermost first.
    conditions: tuple[Condition, ...]
    #: With `enqueue_many`, a vector that says which rows to keep.
    row_mask: tf.Tensor | None

    @property
    def effects(self) -> list[Op]:
        """The ops that must run before it, such as assertions, other than those of a `cond` around it."""
        pivots = ops.guarded(ops.in_order(ops.ancestors(self.op.control_inputs, stop_at=ops.ELEMENT_SOURCES)))
        return [op for op in self.op.control_inputs if op not in pivots]


def parse_enqueue(op: Op) -> Enqueue:
    """Undo what `keep_input` and sparse tensors add around an enqueue's values."""
    conditions, handle = [], op.inputs[0]
    while handle.op.type in ops.SWITCHES:
        conditions.append(Condition(ops.origin(handle.op.inputs[1]), bool(handle.value_index)))
        handle = handle.op.inputs[0]
    tensors = [outside_cond(tensor) for tensor in op.inputs[1:]]
    mask = _row_mask(tensors)
    if mask is not None:
        tensors = [tensor.op.inputs[0] for tensor in tensors]
    values = tuple(_stored_sparse(tensor) or tensor for tensor in tensors)
    return Enqueue(op, values, ops.kind(op) == "QueueEnqueueMany", tuple(conditions), mask)


def outside_cond(tensor: tf.Tensor) -> tf.Tensor:
    """The tensor as it was before it was switched into a `cond`."""
    while tensor.op.type in ops.SWITCHES:
        tensor = tensor.op.inputs[0]
    return tensor


def _row_mask(tensors: list[tf.Tensor]) -> tf.Tensor | None:
    """The `keep_input` vector, if every tensor is the kept rows of a `dynamic_partition` by it."""
    if not all(t.op.type == "DynamicPartition" and t.value_index == 1 and len(t.op.outputs) == 2 for t in tensors):
        return None
    (selector, *others) = {tensor.op.inputs[1].op for tensor in tensors}
    if others or selector.type != "Cast" or selector.inputs[0].dtype != tf.bool:
        return None
    return selector.inputs[0]


def _stored_sparse(tensor: tf.Tensor) -> tf.SparseTensor | None:
    """The SparseTensor that `tensor` stands for, if any. One crosses a queue as a handle into a table."""
    if tensor.op.type != "ExpandDims":
        return None
    handle = tensor.op.inputs[0].op
    for store in ops.parents(handle) if handle.type == "Merge" else [handle]:
        if store.type in _SPARSE_STORES:
            return _sparse(*map(outside_cond, store.inputs))
    return None


def _sparse(indices: tf.Tensor, values: tf.Tensor, dense_shape: tf.Tensor) -> tf.SparseTensor:
    # The constructor marks `dense_shape` as unfeedable if it can read it as a constant, and adds no op.
    with indices.graph.as_default():
        return tf.SparseTensor(indices, values, dense_shape)


def dequeued(op: Op) -> tuple[Value, ...]:
    """The values that the script got back for a dequeue, with sparse tensors restored."""
    restores = [_sparse_restore(tensor) for tensor in op.outputs]
    if not any(restores):
        return tuple(op.outputs)

    def returned(tensor: tf.Tensor) -> tf.Tensor:
        # Each is passed through an Identity that waits for all of the restores.
        return next((c.outputs[0] for c in tensor.consumers() if c.type == "Identity" and c.control_inputs), tensor)

    return tuple(
        _sparse(*map(returned, restore.outputs)) if restore else returned(tensor)
        for tensor, restore in zip(op.outputs, restores, strict=True)
    )


def _sparse_restore(tensor: tf.Tensor) -> Op | None:
    """The op that turns a dequeued handle back into a SparseTensor, if there is one."""
    squeezes = [op for op in tensor.consumers() if op.type == "Squeeze"]
    return next((op for s in squeezes for op in ops.consumers(s) if op.type == "TakeManySparseFromTensorsMap"), None)
