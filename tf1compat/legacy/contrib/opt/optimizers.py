"""The commonly used optimizers of `contrib.opt`."""

from __future__ import annotations

from typing import Any

import tensorflow.compat.v1 as tf


def _adam_settings(adam: tf.train.AdamOptimizer, dtype: tf.DType) -> tuple[tf.Tensor, ...]:
    """The rate, corrected for the moments' start at zero, and then the two betas and epsilon."""
    settings = *adam._get_beta_accumulators(), adam._lr_t, adam._beta1_t, adam._beta2_t, adam._epsilon_t
    power1, power2, rate, *others = (tf.cast(value, dtype) for value in settings)
    return rate * tf.sqrt(1 - power2) / (1 - power1), *others


class NadamOptimizer(tf.train.AdamOptimizer):
    """Adam with Nesterov's momentum."""

    def _apply_dense(self, grad: tf.Tensor, var: tf.Variable) -> tf.Operation:
        settings = *self._get_beta_accumulators(), self._lr_t, self._beta1_t, self._beta2_t, self._epsilon_t
        names = "beta1_power", "beta2_power", "lr", "beta1", "beta2", "epsilon"
        inputs = {name: tf.cast(value, grad.dtype.base_dtype) for name, value in zip(names, settings, strict=True)}
        variables = {"var": var, "m": self.get_slot(var, "m"), "v": self.get_slot(var, "v")}
        apply = tf.raw_ops.ApplyAdam
        if hasattr(var, "handle"):
            apply, variables = tf.raw_ops.ResourceApplyAdam, {name: each.handle for name, each in variables.items()}
        return tf.group(apply(**variables, **inputs, grad=grad, use_locking=self._use_locking, use_nesterov=True))

    _resource_apply_dense = _apply_dense

    def _apply_sparse_shared(self, grad: tf.Tensor, var: tf.Variable, indices: tf.Tensor, scatter_add: Any) -> Any:
        """Every row's moments decay, and only the gradient's rows move."""
        rate, beta1, beta2, epsilon = _adam_settings(self, grad.dtype)

        def updated(slot: str, beta: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
            moment = self.get_slot(var, slot)
            with tf.control_dependencies([tf.assign(moment, moment * beta)]):
                return tf.gather(scatter_add(moment, indices, (1 - beta) * rows), indices)

        ahead = (1 - beta1) * grad + beta1 * updated("m", beta1, grad)
        change = rate * ahead / (tf.sqrt(updated("v", beta2, tf.square(grad))) + epsilon)
        return tf.group(scatter_add(var, indices, -change))


class LazyAdamOptimizer(tf.train.AdamOptimizer):
    """Adam that leaves alone the rows, and their moments, that a sparse gradient does not touch."""

    def _apply_sparse_shared(self, grad: tf.Tensor, var: tf.Variable, indices: tf.Tensor, scatter_add: Any) -> Any:
        rate, beta1, beta2, epsilon = _adam_settings(self, grad.dtype)
        m, v = self.get_slot(var, "m"), self.get_slot(var, "v")
        mean = beta1 * tf.gather(m, indices) + (1 - beta1) * grad
        spread = beta2 * tf.gather(v, indices) + (1 - beta2) * tf.square(grad)
        change = rate * mean / (tf.sqrt(spread) + epsilon)
        moments = tf.scatter_update(m, indices, mean), tf.scatter_update(v, indices, spread)
        return tf.group(tf.scatter_sub(var, indices, change), *moments)


class DecoupledWeightDecayExtension(tf.train.Optimizer):
    """Shrinks each variable by `weight_decay` just before its update; of a sparse one, only the rows updated."""

    def __init__(self, weight_decay: Any, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._weight_decay = weight_decay
        self._chosen = None

    def minimize(self, *args: Any, decay_var_list: Any = None, **options: Any) -> Any:
        self._chosen = decay_var_list
        return super().minimize(*args, **options)

    def apply_gradients(
        self, grads_and_vars: Any, global_step: Any = None, name: Any = None, decay_var_list: Any = None
    ) -> Any:
        chosen = decay_var_list or self._chosen
        pairs = [(gradient, variable) for gradient, variable in grads_and_vars if gradient is not None]
        # Every gradient must be computed before any variable shrinks.
        with tf.control_dependencies([getattr(gradient, "values", gradient) for gradient, _ in pairs]):
            decays = [self._shrink(*pair) for pair in pairs if not chosen or any(pair[1] is each for each in chosen)]
        with tf.control_dependencies(decays):
            return super().apply_gradients(pairs, global_step, name)

    def _shrink(self, gradient: Any, variable: tf.Variable) -> tf.Tensor:
        rate = tf.cast(self._weight_decay, variable.dtype.base_dtype)
        if isinstance(gradient, tf.IndexedSlices):
            rows = tf.unique(gradient.indices).y
            return tf.scatter_sub(variable, rows, rate * tf.gather(variable, rows))
        return tf.assign_sub(variable, rate * variable)


def extend_with_decoupled_weight_decay(base_optimizer: type) -> type:
    return type(f"{base_optimizer.__name__}WithDecay", (DecoupledWeightDecayExtension, base_optimizer), {})


class AdamWOptimizer(DecoupledWeightDecayExtension, tf.train.AdamOptimizer):
    def __init__(self, weight_decay: Any, *args: Any, name: str = "AdamW", **options: Any) -> None:
        super().__init__(weight_decay, *args, name=name, **options)


class MomentumWOptimizer(DecoupledWeightDecayExtension, tf.train.MomentumOptimizer):
    def __init__(self, weight_decay: Any, *args: Any, name: str = "MomentumW", **options: Any) -> None:
        super().__init__(weight_decay, *args, name=name, **options)


class MovingAverageOptimizer(tf.train.Optimizer):
    """Keeps a moving average of each variable that `opt` updates, and can save the averages in their place."""

    def __init__(
        self, opt: Any, average_decay: Any = 0.9999, num_updates: Any = None, sequential_update: bool = True
    ) -> None:
        self._optimizer, self._sequential = opt, sequential_update
        self._averages = tf.train.ExponentialMovingAverage(average_decay, num_updates)
        self._partners: dict[str, tf.Variable] = {}

    def compute_gradients(self, *args: Any, **options: Any) -> Any:
        return self._optimizer.compute_gradients(*args, **options)

    def apply_gradients(self, grads_and_vars: Any, global_step: Any = None, name: str | None = None) -> tf.Operation:
        pairs = list(grads_and_vars)
        update = self._optimizer.apply_gradients(pairs, global_step, name)
        variables = [variable for gradient, variable in pairs if gradient is not None]
        with tf.control_dependencies([update] if self._sequential else []):
            averaging = self._averages.apply(variables)
        for variable in variables:
            average = self._averages.average(variable)
            self._partners.update({variable.op.name: average, average.op.name: variable})
        return tf.group(update, averaging, name="train_with_avg")

    def swapping_saver(self, var_list: Any = None, name: str = "swapping_saver", **options: Any) -> tf.train.Saver:
        if not self._partners:
            raise RuntimeError("Call apply_gradients or minimize before swapping_saver.")
        if not isinstance(var_list, dict):
            var_list = {variable.op.name: variable for variable in var_list or tf.global_variables()}
        swapped = {key: self._partners.get(variable.op.name, variable) for key, variable in var_list.items()}
        return tf.train.Saver(swapped, name=name, **options)
