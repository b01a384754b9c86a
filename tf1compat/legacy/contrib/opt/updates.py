"""The optimizers of `contrib.opt` that have an update rule of their own."""

from __future__ import annotations

import math
from typing import Any

import tensorflow.compat.v1 as tf

from tf1compat.legacy.contrib.aliases import Function, TensorLike


class _Rule(tf.train.Optimizer):
    """A subclass says how values and slots change. A sparse gradient changes only the rows that it touches."""

    slot_names: tuple[str, ...]

    def update(
        self, variable: tf.Variable, gradient: tf.Tensor, value: tf.Tensor, *slots: tf.Tensor
    ) -> list[tf.Tensor]:
        """Return the new value and the new slots."""
        raise NotImplementedError

    def _create_slots(self, var_list: list[tf.Variable]) -> None:
        for variable in var_list:
            for name in self.slot_names:
                self._zeros_slot(variable, name, self._name)

    def _targets(self, variable: tf.Variable) -> list[tf.Variable]:
        return [variable, *(self.get_slot(variable, name) for name in self.slot_names)]

    def _apply_dense(self, grad: tf.Tensor, var: tf.Variable) -> tf.Operation:
        targets = self._targets(var)
        values = self.update(var, grad, *targets)
        # Every new value is computed before any variable changes.
        with tf.control_dependencies(values):
            return tf.group([target.assign(value) for target, value in zip(targets, values, strict=True)])

    _resource_apply_dense = _apply_dense

    def _resource_apply_sparse(self, grad: tf.Tensor, handle: tf.Variable, indices: tf.Tensor) -> tf.Operation:
        targets = self._targets(handle)
        rows = self.update(handle, grad, *(tf.gather(target, indices) for target in targets))
        with tf.control_dependencies(rows):
            return tf.group(
                [tf.scatter_update(target, indices, new) for target, new in zip(targets, rows, strict=True)]
            )

    def _apply_sparse(self, grad: tf.IndexedSlices, var: tf.Variable) -> tf.Operation:
        return self._resource_apply_sparse(grad.values, var, grad.indices)


def _like(gradient: tf.Tensor, *settings: Any) -> list[tf.Tensor]:
    return [tf.cast(setting() if callable(setting) else setting, gradient.dtype) for setting in settings]


class AdaMaxOptimizer(_Rule):
    """Adam with the largest gradient in place of the root mean square."""

    slot_names = "m", "v"

    def __init__(
        self,
        learning_rate: TensorLike = 0.001,
        beta1: TensorLike = 0.9,
        beta2: TensorLike = 0.999,
        epsilon: TensorLike = 1e-8,
        use_locking: bool = False,
        name: str = "AdaMax",
    ) -> None:
        super().__init__(use_locking, name)
        self._lr, self._beta1, self._beta2, self._epsilon = learning_rate, beta1, beta2, epsilon

    def _create_slots(self, var_list: list[tf.Variable]) -> None:
        self._power = self._create_non_slot_variable(self._beta1, "beta1_power", min(var_list, key=lambda v: v.name))
        super()._create_slots(var_list)

    def update(
        self, variable: tf.Variable, gradient: tf.Tensor, value: tf.Tensor, *slots: tf.Tensor
    ) -> list[tf.Tensor]:
        rate, beta1, beta2, epsilon, power = _like(
            gradient, self._lr, self._beta1, self._beta2, self._epsilon, self._power
        )
        mean, largest = beta1 * slots[0] + (1 - beta1) * gradient, tf.maximum(beta2 * slots[1], abs(gradient))
        return [value - rate / (1 - power) * mean / (largest + epsilon), mean, largest]

    def _finish(self, update_ops: list[tf.Operation], name_scope: str) -> tf.Operation:
        with tf.control_dependencies(update_ops):
            return tf.group(self._power.assign(self._power * self._beta1), name=name_scope)


class _SignRule(_Rule):
    """Steps further where the gradient agrees in sign with its running mean (Bello and others, 2017)."""

    slot_names = ("m",)

    def __init__(self, rate: TensorLike, beta: float, decay: Function | None, use_locking: bool, name: str) -> None:
        super().__init__(use_locking, name)
        self._lr, self._beta, self._decay_fn = rate, beta, decay

    def apply_gradients(self, grads_and_vars: Any, global_step: Any = None, name: str | None = None) -> tf.Operation:
        self._decay = self._decay_fn(global_step) if self._decay_fn else 1.0
        return super().apply_gradients(grads_and_vars, global_step, name)

    def _resource_apply_sparse(self, grad: tf.Tensor, handle: tf.Variable, indices: tf.Tensor) -> tf.Operation:
        """Every row's mean decays, and a row with no gradient does not move."""
        return self._apply_dense(tf.unsorted_segment_sum(grad, indices, tf.shape(handle)[0]), handle)

    def scale(self, agreement: tf.Tensor) -> tf.Tensor:
        raise NotImplementedError

    def update(
        self, variable: tf.Variable, gradient: tf.Tensor, value: tf.Tensor, *slots: tf.Tensor
    ) -> list[tf.Tensor]:
        rate, beta, decay = _like(gradient, self._lr, self._beta, self._decay)
        mean = beta * slots[0] + (1 - beta) * gradient
        return [value - rate * self.scale(decay * tf.sign(gradient) * tf.sign(mean)) * gradient, mean]


class AddSignOptimizer(_SignRule):
    def __init__(
        self,
        learning_rate: TensorLike = 0.1,
        alpha: float = 1.0,
        beta: float = 0.9,
        sign_decay_fn: Function | None = None,
        use_locking: bool = False,
        name: str = "AddSignOptimizer",
    ) -> None:
        super().__init__(learning_rate, beta, sign_decay_fn, use_locking, name)
        self._alpha = alpha

    def scale(self, agreement: tf.Tensor) -> tf.Tensor:
        return self._alpha + agreement


class PowerSignOptimizer(_SignRule):
    def __init__(
        self,
        learning_rate: TensorLike = 0.1,
        base: float = math.e,
        beta: float = 0.9,
        sign_decay_fn: Function | None = None,
        use_locking: bool = False,
        name: str = "PowerSignOptimizer",
    ) -> None:
        super().__init__(learning_rate, beta, sign_decay_fn, use_locking, name)
        self._base = base

    def scale(self, agreement: tf.Tensor) -> tf.Tensor:
        return tf.exp(math.log(self._base) * agreement)


class LARSOptimizer(_Rule):
    """Momentum, with each layer's rate scaled by the size of its weights (You and others, 2017)."""

    slot_names = ("momentum",)

    def __init__(
        self,
        learning_rate: TensorLike,
        momentum: float = 0.9,
        weight_decay: float = 0.0001,
        eeta: float = 0.001,
        epsilon: float = 0.0,
        name: str = "LARSOptimizer",
        skip_list: list[str] | None = None,
        use_nesterov: bool = False,
    ) -> None:
        super().__init__(False, name)
        self._lr, self._momentum, self._decay, self._eeta = learning_rate, momentum, weight_decay, eeta
        self._epsilon, self._skipped, self._nesterov = epsilon, skip_list or [], use_nesterov

    def update(
        self, variable: tf.Variable, gradient: tf.Tensor, value: tf.Tensor, *slots: tf.Tensor
    ) -> list[tf.Tensor]:
        (rate,) = _like(gradient, self._lr)
        if not any(word in variable.name for word in self._skipped):
            size, slope = tf.norm(value), tf.norm(gradient)
            trust = self._eeta * size / (slope + self._decay * size + self._epsilon)
            rate *= tf.where((size > 0) & (slope > 0), trust, tf.ones_like(trust))
            gradient += self._decay * value
        velocity = self._momentum * slots[0] + rate * gradient
        return [value - (rate * gradient + self._momentum * velocity if self._nesterov else velocity), velocity]

    def _resource_apply_sparse(self, grad: tf.Tensor, handle: tf.Variable, indices: tf.Tensor) -> tf.Operation:
        raise NotImplementedError(
            "LARSOptimizer on sparse gradients is not restored. Use tf.convert_to_tensor on them."
        )
