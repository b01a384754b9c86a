"""The optimizers of `contrib.opt` and `contrib.mixed_precision` that wrap another."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import tensorflow.compat.v1 as tf

Gradients = Iterable[tuple[Any, tf.Variable]]


class Wrapper(tf.train.Optimizer):
    """Leaves everything to the optimizer that it wraps."""

    def __init__(self, optimizer: tf.train.Optimizer, name: str | None = None) -> None:
        super().__init__(False, name or optimizer.get_name())
        self._optimizer = optimizer

    def compute_gradients(self, *args: Any, **options: Any) -> Gradients:
        return self._optimizer.compute_gradients(*args, **options)

    def apply_gradients(self, grads_and_vars: Gradients, global_step: Any = None, name: Any = None) -> tf.Operation:
        return self._optimizer.apply_gradients(grads_and_vars, global_step, name)

    def get_slot(self, var: tf.Variable, name: str) -> tf.Variable | None:
        return self._optimizer.get_slot(var, name)

    def get_slot_names(self) -> list[str]:
        return self._optimizer.get_slot_names()

    def variables(self) -> list[tf.Variable]:
        return self._optimizer.variables()


class VariableClippingOptimizer(Wrapper):
    """After each update, clips the norm of some variables over the given axes."""

    def __init__(
        self,
        opt: tf.train.Optimizer,
        vars_to_clip_dims: dict[tf.Variable, list[int]],
        max_norm: float,
        use_locking: bool = False,
        colocate_clip_ops_with_vars: bool = False,
        name: str = "VariableClipping",
    ) -> None:
        super().__init__(opt, name)
        self._axes, self._max_norm = dict(vars_to_clip_dims), max_norm

    def _clip(self, gradient: Any, variable: tf.Variable) -> tf.Tensor:
        axes = self._axes[variable]
        if isinstance(gradient, tf.IndexedSlices) and 0 not in axes:
            rows = tf.clip_by_norm(tf.gather(variable.read_value(), gradient.indices), self._max_norm, axes)
            return tf.scatter_update(variable, gradient.indices, rows)
        return variable.assign(tf.clip_by_norm(variable.read_value(), self._max_norm, axes))

    def apply_gradients(self, grads_and_vars: Gradients, global_step: Any = None, name: Any = None) -> tf.Operation:
        pairs = list(grads_and_vars)
        update = super().apply_gradients(pairs, global_step)
        with tf.control_dependencies([update]):
            clips = [self._clip(*pair) for pair in pairs if pair[0] is not None and pair[1] in self._axes]
        return tf.group(update, clips, name=name)


def _values(gradient: Any) -> tf.Tensor:
    return gradient.values if isinstance(gradient, tf.IndexedSlices) else gradient


def clip_gradients_by_global_norm(
    gradients_variables: Gradients, clip_norm: float = 20.0
) -> tuple[Gradients, tf.Tensor]:
    gradients, variables = zip(*gradients_variables, strict=True)
    clipped, norm = tf.clip_by_global_norm(gradients, clip_norm)
    return list(zip(clipped, variables, strict=True)), norm


class LossScaleManager:
    """Has `get_loss_scale()` and `update_loss_scale(finite_grads)`."""


class FixedLossScaleManager(LossScaleManager):
    def __init__(self, loss_scale: float) -> None:
        if loss_scale < 1:
            raise ValueError(f"loss_scale must be at least 1, not {loss_scale}.")
        self._scale = float(loss_scale)

    def get_loss_scale(self) -> tf.Tensor:
        return tf.constant(self._scale)

    def update_loss_scale(self, finite_grads: tf.Tensor) -> tf.Operation:
        return tf.no_op()


class ExponentialUpdateLossScaleManager(LossScaleManager):
    """Raises the scale after a run of finite gradients, and lowers it after some that overflow."""

    def __init__(
        self,
        init_loss_scale: float,
        incr_every_n_steps: int,
        decr_every_n_nan_or_inf: int = 2,
        incr_ratio: float = 2,
        decr_ratio: float = 0.8,
    ) -> None:
        self._good_run, self._bad_run = incr_every_n_steps, decr_every_n_nan_or_inf
        self._rise, self._fall = incr_ratio, decr_ratio
        self._scale = tf.Variable(float(init_loss_scale), False, name="loss_scale")
        self._good, self._bad = tf.Variable(0, False, name="good_steps"), tf.Variable(0, False, name="bad_steps")

    def get_loss_scale(self) -> tf.Variable:
        return self._scale

    def update_loss_scale(self, finite_grads: tf.Tensor) -> tf.Operation:
        good, bad = tf.where(finite_grads, self._good + 1, 0), tf.where(finite_grads, self._bad + 0, self._bad + 1)
        rises, falls = finite_grads & (good >= self._good_run), ~finite_grads & (bad >= self._bad_run)
        higher, lower = self._scale * self._rise, tf.maximum(1.0, self._scale * self._fall)
        scale = tf.where(rises & tf.is_finite(higher), higher, tf.where(falls, lower, self._scale))
        counts = [tf.where(rises | falls, 0, count) for count in (good, bad)]
        with tf.control_dependencies([scale, *counts]):
            return tf.group(self._scale.assign(scale), self._good.assign(counts[0]), self._bad.assign(counts[1]))


def _scaled(gradient: Any, factor: tf.Tensor) -> Any:
    if isinstance(gradient, tf.IndexedSlices):
        return tf.IndexedSlices(_scaled(gradient.values, factor), gradient.indices, gradient.dense_shape)
    return None if gradient is None else gradient * tf.cast(factor, gradient.dtype)


class LossScaleOptimizer(Wrapper):
    """Scales the loss up and the gradients back down, and skips a step whose gradients overflow."""

    def __init__(self, opt: tf.train.Optimizer, loss_scale_manager: Any) -> None:
        super().__init__(opt)
        self._manager = loss_scale_manager

    def compute_gradients(self, loss: tf.Tensor, *args: Any, **options: Any) -> Gradients:
        scale = self._manager.get_loss_scale()
        pairs = super().compute_gradients(_scaled(loss, scale), *args, **options)
        return [(_scaled(gradient, 1 / scale), variable) for gradient, variable in pairs]

    def apply_gradients(self, grads_and_vars: Gradients, global_step: Any = None, name: Any = None) -> tf.Operation:
        pairs = [pair for pair in grads_and_vars if pair[0] is not None]
        is_finite = tf.reduce_all([tf.reduce_all(tf.is_finite(_values(gradient))) for gradient, _ in pairs])
        update = tf.cond(
            is_finite, lambda: tf.group(self._optimizer.apply_gradients(pairs, global_step, name)), tf.no_op
        )
        with tf.control_dependencies([update]):
            return tf.group(self._manager.update_loss_scale(is_finite))
