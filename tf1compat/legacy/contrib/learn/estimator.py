"""`contrib.learn.Estimator` for a model function of the user's own, on top of `tf.estimator`."""

from __future__ import annotations

import collections
import inspect
from collections.abc import Callable
from typing import Any

import tensorflow.compat.v1 as tf

from tf1compat.legacy.tf.estimator import v1 as core

ModelFnOps = collections.namedtuple(
    "ModelFnOps",
    "mode predictions loss train_op eval_metric_ops output_alternatives training_chief_hooks training_hooks scaffold",
    defaults=(None, None, None, None, None, None, None, None),
)


def _call(function: Callable[..., Any], *args: Any, **offered: Any) -> Any:
    """Call `function` with those of the `offered` keywords that it names."""
    wanted = inspect.signature(function).parameters
    return function(*args, **{name: value for name, value in offered.items() if name in wanted})


class RunConfig(core.RunConfig):  # type: ignore[name-defined]
    def __init__(self, *, num_cores: int = 0, gpu_memory_fraction: float = 1, **options: Any) -> None:
        session = tf.ConfigProto(inter_op_parallelism_threads=num_cores, intra_op_parallelism_threads=num_cores)
        session.allow_soft_placement, session.gpu_options.per_process_gpu_memory_fraction = True, gpu_memory_fraction
        super().__init__(**{"session_config": session, **options})


class MetricSpec:
    def __init__(
        self, metric_fn: Any, prediction_key: Any = None, label_key: Any = None, weight_key: Any = None
    ) -> None:
        self.metric_fn, self.prediction_key = metric_fn, prediction_key
        self.label_key, self.weight_key = label_key, weight_key

    def create_metric_ops(self, inputs: Any, labels: Any, predictions: Any) -> Any:
        labels = labels if self.label_key is None else labels[self.label_key]
        predictions = predictions if self.prediction_key is None else predictions[self.prediction_key]
        options = {} if self.weight_key is None else {"weights": inputs[self.weight_key]}
        if {"labels", "predictions"} <= inspect.signature(self.metric_fn).parameters.keys():
            return self.metric_fn(predictions=predictions, labels=labels, **options)
        return self.metric_fn(predictions, labels, **options)


class Estimator:
    def __init__(self, model_fn: Any, model_dir: str | None = None, config: Any = None, params: Any = None) -> None:
        self._model_fn, self.params = model_fn, params
        self._metrics: dict[str, MetricSpec] = {}
        self._core = core.Estimator(self._specification, model_dir, config)
        self.model_dir, self.config = self._core.model_dir, self._core.config
        self.get_variable_names, self.get_variable_value = self._core.get_variable_names, self._core.get_variable_value

    def _specification(self, features: Any, labels: Any, mode: str) -> Any:
        offered = {"mode": mode, "params": self.params, "config": self.config, "model_dir": self.model_dir}
        ops = _call(self._model_fn, features, labels, **offered)
        if not isinstance(ops, ModelFnOps):
            ops = ModelFnOps(mode, *ops)
        metrics = dict(ops.eval_metric_ops or {})
        if mode == core.ModeKeys.EVAL:
            for name, spec in self._metrics.items():
                metrics[name] = spec.create_metric_ops(features, labels, ops.predictions)
        hooks = {"training_hooks": ops.training_hooks, "training_chief_hooks": ops.training_chief_hooks}
        return core.EstimatorSpec(
            mode, ops.predictions, ops.loss, ops.train_op, metrics, scaffold=ops.scaffold, **hooks
        )

    def fit(self, *, input_fn: Any, steps: Any = None, monitors: Any = None, max_steps: Any = None) -> Estimator:
        for monitor in monitors or ():
            if isinstance(monitor, ValidationMonitor):
                monitor.estimator = self
        self._core.train(input_fn, monitors, steps, max_steps)
        return self

    def evaluate(self, *, input_fn: Any, steps: Any = None, metrics: Any = None, **options: Any) -> dict[str, Any]:
        self._metrics = metrics or {}
        return self._core.evaluate(input_fn, steps, **options)

    def predict(self, *, input_fn: Any, outputs: Any = None) -> Any:
        return self._core.predict(input_fn, outputs)


class ValidationMonitor(tf.train.SessionRunHook):
    """Every so many steps, evaluates the latest checkpoint if it is new."""

    estimator: Estimator

    def __init__(self, *, input_fn: Any, eval_steps: Any = None, every_n_steps: int = 100, **options: Any) -> None:
        if unknown := options.keys() - {"metrics", "name", "hooks"}:
            raise TypeError(
                f"ValidationMonitor({min(unknown)}=...) is not restored. Use tf.estimator.train_and_evaluate."
            )
        self._evaluation = {"input_fn": input_fn, "steps": eval_steps, **options}
        self._every, self._steps, self._evaluated = every_n_steps, 0, None

    def after_run(self, run_context: Any, run_values: Any) -> None:
        if self._steps % self._every == 0:
            latest = tf.train.latest_checkpoint(self.estimator.model_dir)
            if latest != self._evaluated:
                self._evaluated = latest
                tf.logging.info(
                    "Validation (step %d): %s", self._steps + 1, self.estimator.evaluate(**self._evaluation)
                )
        self._steps += 1
