"""Checks that all that the model takes from the input comes out of the module.

The comparison with the queues cannot tell, since both of its sides end where the lifter says that the pipeline does.
This looks from the other end, and shares no reasoning with the lifter.
"""

from __future__ import annotations

import tensorflow as tf

from tf1compat.graph import ops, steps
from tf1compat.graph.ops import Op
from tf1compat.pipeline.description import Description

_SHAPES = {"Shape", "ShapeN", "Size", "Rank"}


def check(description: Description) -> list[str]:
    """Raise Unsupported if the model takes a value that is no output. Return a sentence if it takes only a shape."""
    if use := _bypass(description, through_shapes=False):
        raise ops.declined(
            use,
            "the model takes a value from the input here that the module would not yield",
            "Nothing was written. Pass that value through tf.train.batch with the others, or port this by hand.",
        )
    if use := _bypass(description, through_shapes=True):
        where = ops.location(use) or use.name
        return [f"{where}: the model uses the shape of a value that the module does not yield."]
    return []


def depending_on_weights(graph: tf.Graph) -> set[Op]:
    """The ops of the forward pass that compute from a trainable variable."""
    weights = [variable.op for variable in graph.get_collection("trainable_variables") if hasattr(variable, "op")]
    return ops.reachable(weights, lambda op: filter(is_forward, ops.consumers(op)))


def is_forward(op: Op) -> bool:
    """Whether `op` computes a value, and neither a gradient, a summary nor an assertion."""
    return not (steps.is_gradient(op) or "Summary" in op.type or op.type == "Assert" or ops.kind(op) in ops.ENQUEUES)


def _bypass(description: Description, through_shapes: bool) -> Op | None:
    """The first op of the model, or that the script fetches, which the last dequeue reaches past the outputs."""
    yielded = {tensor.name for tensor in ops.tensors_of(description.outputs)}

    def onward(op: Op) -> list[Op]:
        users = (user for tensor in op.outputs if tensor.name not in yielded for user in tensor.consumers())
        return [user for user in users if is_forward(user) and (through_shapes or user.type not in _SHAPES)]

    reached = ops.reachable(description.last_dequeues[:1], onward)
    fetched = {tensor.op for tensor in description.fetched if tensor.name not in yielded}
    # A frozen variable is part of the decoder, though the script may have left it trainable.
    model = depending_on_weights(description.graph) - ops.ancestors(t.op for t in ops.tensors_of(description.outputs))
    return next(iter(ops.in_order(reached & (model | fetched))), None)
