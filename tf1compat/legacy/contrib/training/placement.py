"""`contrib.training`'s strategy for spreading variables over parameter servers."""

from __future__ import annotations

import hashlib
from collections.abc import Callable

import tensorflow.compat.v1 as tf


class GreedyLoadBalancingStrategy:
    """Sends each op to the task that has the least load so far."""

    def __init__(self, num_tasks: int, load_fn: Callable[[tf.Operation], float]) -> None:
        self._loads, self._load_of = [0.0] * num_tasks, load_fn

    def __call__(self, op: tf.Operation) -> int:
        task = self._loads.index(min(self._loads))
        self._loads[task] += self._load_of(op)
        return task


def byte_size_load_fn(op: tf.Operation) -> int:
    (output,) = op.outputs
    shape = output.shape if output.shape.is_fully_defined() else tf.TensorShape(op.get_attr("shape"))
    return shape.num_elements() * output.dtype.size


class RandomStrategy:
    """Sends each op to a task that follows from a hash of its name."""

    def __init__(self, num_ps_tasks: int, seed: int = 0) -> None:
        self._tasks, self._seed = num_ps_tasks, seed

    def __call__(self, op: tf.Operation) -> int:
        return int(hashlib.md5(f"{op.name}_{self._seed}".encode(), usedforsecurity=False).hexdigest(), 16) % self._tasks
