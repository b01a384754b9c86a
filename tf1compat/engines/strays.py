"""Keeps a fed dequeue from being waited on after all.

Where Grappler finds that an op does not need an input, it leaves a control edge in its place. That runs the real
dequeue, which has no runners. Grappler leaves alone whatever is fed, so more feeds are the cure.
"""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import numpy as np
import tensorflow as tf

from tf1compat.pipeline import ops
from tf1compat.pipeline.internals import default_session_config, is_stateful
from tf1compat.pipeline.ops import Op
from tf1compat.pipeline.state import State, is_constant

Feeds = dict[Any, np.ndarray]


def feedable(config: Any) -> Any:
    """A session's config without the dependency optimiser, which would do so for any op whose result is unused."""
    changed = tf.compat.v1.ConfigProto()
    changed.CopyFrom(config or default_session_config())
    rewrites = changed.graph_options.rewrite_options
    rewrites.dependency_optimization = type(rewrites).OFF
    return changed


def taking_nothing(tap: Op) -> Feeds:
    """A dequeue of no elements returns at once, whatever made it run."""
    if ops.kind(tap) in ("QueueDequeueMany", "QueueDequeueUpTo") and len(tap.inputs[1].consumers()) == 1:
        return {tap.inputs[1].ref(): np.zeros((), np.int32)}
    return {}


def unfolded_choices(needed: Collection[Op], batches: Collection[str], fed: Collection[str]) -> Feeds:
    """The constant conditions of `tf.where` that choose between one of `batches` and something else."""
    conditions = [
        op.inputs[0]
        for op in needed
        if ops.kind(op) == "Select"
        and any(ops.origin(choice).name in batches for choice in op.inputs[1:])
        and _is_foldable(op.inputs[0], fed)
    ]
    return dict(zip((condition.ref() for condition in conditions), State().evaluate(conditions), strict=True))


def _is_foldable(tensor: tf.Tensor, fed: Collection[str]) -> bool:
    return is_constant(tensor) and not any(
        is_stateful(op) or op.type in ops.SWITCHES or any(output.name in fed for output in op.outputs)
        for op in ops.ancestors([tensor.op])
    )
