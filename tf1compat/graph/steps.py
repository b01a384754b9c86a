"""What one `sess.run` does: which ops it needs, which of them write a variable, and whether it trains."""

from __future__ import annotations

from collections.abc import Collection, Iterable

import tensorflow as tf

from tf1compat.graph import ops
from tf1compat.graph.ops import Op

#: The ops that replace a variable's whole value. Initializers and restores are among them.
ASSIGNS = ("Assign", "AssignVariableOp")
_WRITES = ("Assign", "Scatter", "ResourceScatter", "StridedSliceAssign", "ResourceStridedSliceAssign")
#: Named like a write, yet it makes a new tensor.
_PURE = ("ScatterNd", "ScatterNdNonAliasingAdd")
_ADDS_OR_SUBTRACTS = ("Add", "Sub", "AddVariableOp", "SubVariableOp")


def needed_ops(fetches: Iterable[Op | tf.Tensor], fed: Collection[str] = (), stop_at: Collection[str] = ()) -> set[Op]:
    """The ops that run when `fetches` are asked for, and the tensors named in `fed` are fed.

    Ops of the kinds in `stop_at` are included, but not looked behind.
    """

    def inputs_of(op: Op) -> list[Op]:
        if stop_at and ops.kind(op) in stop_at:
            return []
        return [tensor.op for tensor in op.inputs if tensor.name not in fed] + op.control_inputs

    return ops.reachable((ops.op_of(fetch) for fetch in fetches if fetch.name not in fed), inputs_of)


def is_optimizer_update(op: Op) -> bool:
    """Whether `op` is an optimizer's own kernel, such as ApplyAdam, or hands a gradient to an accumulator."""
    return "Apply" in op.type


def writes_variable(op: Op) -> bool:
    """Whether `op` changes the variable behind its first input, in whole or in part."""
    if is_optimizer_update(op):
        return "Accumulator" not in op.type
    return op.type.startswith(_WRITES) and op.type not in _PURE


def written_variable(write: Op) -> Op:
    """The variable that a write changes."""
    return ops.origin(write.inputs[0]).op


def writes_to(variable: Op) -> list[Op]:
    """Every op that can change `variable`, in the order that they were made."""
    return ops.in_order(op for op in ops.users(variable) if writes_variable(op) and written_variable(op) is variable)


def is_restore(write: Op) -> bool:
    """Whether a write takes its value from a checkpoint."""
    return write.type in ASSIGNS and ops.kind(ops.origin(write.inputs[1]).op) == "Restore"


def is_gradient(op: Op) -> bool:
    """Whether `tf.gradients` made `op`."""
    return any(scope.startswith("gradients") for scope in op.name.split("/")[:-1])


def training_updates(needed: Collection[Op]) -> list[Op]:
    """The ops among `needed` that make a run a training step.

    Besides an optimizer's kernels, these are the writes that depend on a gradient, which is how sparse updates,
    Keras's optimizers and hand-written ones look, and those that add to a trainable variable, as an RBM's do.
    """
    updates = [op for op in needed if is_optimizer_update(op)]
    writes = [op for op in needed if writes_variable(op) and not is_optimizer_update(op)]
    if writes:
        after_gradients = ops.descendants(filter(is_gradient, needed), needed)
        trainable = {
            variable.op for variable in writes[0].graph.get_collection("trainable_variables") if hasattr(variable, "op")
        }
        for write in writes:
            variable = written_variable(write)
            is_weight = variable in trainable and variable.get_attr("dtype").is_floating
            if write in after_gradients or (is_weight and write.type.endswith(_ADDS_OR_SUBTRACTS)):
                updates.append(write)
    return ops.in_order(updates)


def is_training_step(needed: Collection[Op]) -> bool:
    """Whether a run that needs these ops trains the model."""
    return bool(training_updates(needed))
