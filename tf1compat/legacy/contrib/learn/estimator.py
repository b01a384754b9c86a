"""`contrib.learn.Estimator`, on top of `tf.estimator`."""

from __future__ import annotations

import inspect
import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import tensorflow.compat.v1 as tf

from tf1compat.legacy.contrib.aliases import Function, Nest
from tf1compat.legacy.contrib.calling import call_with_wanted
from tf1compat.legacy.contrib.learn import serving
from tf1compat.legacy.contrib.learn.arrays import chosen_input_fn
from tf1compat.legacy.contrib.learn.config import NotFittedError, RunConfig
from tf1compat.legacy.contrib.learn.monitors import replace_monitors_with_hooks
from tf1compat.legacy.tf.estimator import v1 as core

_LABELS = {"label", "labels", "target", "targets"}
_PREDICTIONS = {"prediction", "predictions", "logit", "logits"}


class ModelFnOps(NamedTuple):
    """What a model function returns."""

    mode: str
    predictions: Any = None
    loss: Any = None
    train_op: Any = None
    eval_metric_ops: Any = None
    output_alternatives: Any = None
    training_chief_hooks: Any = None
    training_hooks: Any = None
    scaffold: Any = None

    def estimator_spec(self, default_serving_output_alternative_key: str | None = None) -> Any:
        # The successor reports the loss itself, and refuses a metric of that name.
        metrics = {name: ops for name, ops in (self.eval_metric_ops or {}).items() if name != "loss"}
        hooks = {"training_hooks": self.training_hooks, "training_chief_hooks": self.training_chief_hooks}
        return core.EstimatorSpec(
            self.mode, self.predictions, self.loss, self.train_op, metrics, scaffold=self.scaffold, **hooks
        )


def _only(values: Nest, key: str | None) -> tf.Tensor:
    if key is None and isinstance(values, dict) and len(values) == 1:
        (key,) = values
    return values if key is None else values[key]


class MetricSpec:
    """Says which prediction, label and weight a metric is given."""

    def __init__(
        self,
        metric_fn: Function,
        prediction_key: str | None = None,
        label_key: str | None = None,
        weight_key: str | None = None,
    ) -> None:
        self._metric_fn, self._keys = metric_fn, (prediction_key, label_key, weight_key)

    # Properties, so that subclasses can have methods of these names.
    metric_fn = property(lambda self: self._metric_fn)
    prediction_key = property(lambda self: self._keys[0])
    label_key = property(lambda self: self._keys[1])
    weight_key = property(lambda self: self._keys[2])

    def create_metric_ops(self, inputs: Nest, labels: Nest, predictions: Nest) -> tuple[tf.Tensor, tf.Operation]:
        labels, predictions = _only(labels, self.label_key), _only(predictions, self.prediction_key)
        parameters = inspect.signature(self.metric_fn).parameters
        options = {}
        if self.weight_key is not None:
            options["weight" if "weight" in parameters else "weights"] = inputs[self.weight_key]
        for names, value in ((_LABELS, labels), (_PREDICTIONS, predictions)):
            options |= dict.fromkeys(names & parameters.keys(), value)
        unnamed = [] if _PREDICTIONS & options.keys() else [predictions]
        others = [each for each in parameters.values() if each.name not in options and each.kind != each.VAR_KEYWORD]
        # 1.15 gives labels only to a parameter named for them. Up to 1.0 they came second, whatever its name.
        if not _LABELS & options.keys() and sum(each.default is each.empty for each in others) > len(unnamed):
            unnamed.append(labels)
        if any(each.kind is each.VAR_POSITIONAL for each in others):
            return self.metric_fn(*unnamed, **options)
        return self.metric_fn(**{each.name: value for each, value in zip(others, unnamed, strict=False)}, **options)


def _as_spec(name: str | tuple[str, str], metric: Any) -> tuple[str, MetricSpec]:
    """Before `MetricSpec`, a metric was a function, under its name or under its name and its prediction's."""
    if isinstance(metric, MetricSpec):
        return name, metric  # type: ignore[return-value]
    name, key = name if isinstance(name, tuple) else (name, None)
    return name, MetricSpec(lambda predictions, labels: metric(predictions, labels), key)


def _placeholder(spec: tf.TypeSpec) -> tf.Tensor:
    if isinstance(spec, tf.SparseTensorSpec):
        return tf.sparse_placeholder(spec.dtype)
    return tf.placeholder(spec.dtype, [None, *spec.shape.as_list()[1:]] if spec.shape.rank else spec.shape)


class _StopOnConstantInput(tf.train.SessionRunHook):
    """Input that never changes is predicted once."""

    def begin(self) -> None:
        sources = "Dequeue", "IteratorGetNext", "ReaderRead", "CountUpTo"
        operations = tf.get_default_graph().get_operations()
        self._is_constant = not any(source in operation.type for operation in operations for source in sources)

    def after_run(self, run_context: tf.train.SessionRunContext, run_values: tf.train.SessionRunValues) -> None:
        if self._is_constant:
            run_context.request_stop()


class _Core(core.Estimator):
    """Reports the model's own metric of the loss, which may be weighted, in place of the mean over batches."""

    LOSS = "loss of contrib.learn"

    def _evaluate_build_graph(self, *args: Any, **options: Any) -> Any:
        scaffold, update, values, hooks = super()._evaluate_build_graph(*args, **options)
        if self.LOSS in values:
            values["loss"] = values.pop(self.LOSS)
        return scaffold, update, values, hooks

    def _assert_members_are_not_overridden(self) -> None:
        pass


class Trainable:
    """Has `fit`."""


class Evaluable:
    """Has `evaluate` and `model_dir`."""


class BaseEstimator(Trainable, Evaluable):
    """Has all that an `Estimator` has, but no model of its own."""


class Estimator(BaseEstimator):
    def __init__(
        self,
        model_fn: Function,
        model_dir: str | None = None,
        config: RunConfig | None = None,
        params: Any = None,
        feature_engineering_fn: Function | None = None,
    ) -> None:
        self._model_fn, self.params, self._feature_engineering_fn = model_fn, params, feature_engineering_fn
        self._metrics: dict[Any, Any] = {}
        self._output_key: str | None = None
        self._label_specs: Nest = None
        self._core = _Core(self._specification, model_dir, config or RunConfig())

    model_dir = property(lambda self: self._core.model_dir)
    config = property(lambda self: self._core.config)

    def get_variable_names(self) -> list[str]:
        return self._core.get_variable_names()

    def get_variable_value(self, name: str) -> np.ndarray:
        return self._core.get_variable_value(name)

    def latest_checkpoint(self) -> str | None:
        return self._core.latest_checkpoint()

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {"params": self.params}

    def _specification(self, features: Nest, labels: Nest, mode: str) -> Any:
        # Many model functions build their loss in every mode, so when predicting they get labels that are never fed.
        if mode == core.ModeKeys.PREDICT and self._label_specs is not None:
            labels = tf.nest.map_structure(_placeholder, self._label_specs)
        elif labels is not None and all(map(tf.is_tensor, tf.nest.flatten(labels))):
            self._label_specs = tf.nest.map_structure(tf.type_spec_from_value, labels)
        if self._feature_engineering_fn:
            features, labels = self._feature_engineering_fn(features, labels)
        offered = {"mode": mode, "params": self.params, "config": self.config, "model_dir": self.model_dir}
        ops = call_with_wanted(self._model_fn, features, labels, **offered)
        if not isinstance(ops, ModelFnOps):
            ops = ModelFnOps(mode, *ops)
        spec = ops._replace(mode=mode).estimator_spec()
        if mode == core.ModeKeys.EVAL:
            metrics = dict(ops.eval_metric_ops or {})
            for name, metric in itertools.starmap(_as_spec, self._metrics.items()):
                metrics[name] = metric.create_metric_ops(features, labels, ops.predictions)
            if "loss" in metrics:
                metrics[_Core.LOSS] = metrics.pop("loss")
            return spec._replace(eval_metric_ops=metrics)
        if mode == core.ModeKeys.PREDICT:
            return spec._replace(export_outputs=serving.export_outputs(ops, self._output_key))
        return spec

    def _require_checkpoint(self, path: str | None = None) -> None:
        if not (path or self.latest_checkpoint()):
            raise NotFittedError(f"There is no trained model in {self.model_dir}.")

    def fit(
        self,
        x: Any = None,
        y: Any = None,
        input_fn: Function | None = None,
        steps: int | None = None,
        batch_size: int | None = None,
        monitors: list[Any] | None = None,
        max_steps: int | None = None,
    ) -> Estimator:
        read = chosen_input_fn(x, y, input_fn, batch_size, shuffle=True)
        if steps != 0:
            self._core.train(lambda: read(), replace_monitors_with_hooks(monitors, self), steps, max_steps)
        return self

    def partial_fit(
        self,
        x: Any = None,
        y: Any = None,
        input_fn: Function | None = None,
        steps: int = 1,
        batch_size: int | None = None,
        monitors: list[Any] | None = None,
    ) -> Estimator:
        return self.fit(x, y, input_fn, steps, batch_size, monitors)

    def evaluate(
        self,
        x: Any = None,
        y: Any = None,
        input_fn: Function | None = None,
        feed_fn: Function | None = None,
        batch_size: int | None = None,
        steps: int | None = None,
        metrics: dict[Any, Any] | None = None,
        name: str | None = None,
        checkpoint_path: str | None = None,
        hooks: list[tf.train.SessionRunHook] | None = None,
        log_progress: bool = True,
    ) -> dict[str, Any]:
        read = chosen_input_fn(x, y, input_fn, batch_size, shuffle=False)
        self._require_checkpoint(checkpoint_path)
        hooks = list(hooks or ())
        if feed_fn:
            hooks.append(tf.train.FeedFnHook(feed_fn))
        self._metrics = metrics or {}
        return self._core.evaluate(lambda: read(), steps, hooks, checkpoint_path, name)

    def predict(
        self,
        x: Any = None,
        input_fn: Function | None = None,
        batch_size: int | None = None,
        outputs: list[str] | None = None,
        as_iterable: bool = True,
        iterate_batches: bool = False,
    ) -> Iterator[Nest] | Nest:
        """Without `as_iterable`, return all of `x`'s predictions, or those of `input_fn`'s first batch."""
        read = chosen_input_fn(x, None, input_fn, batch_size, shuffle=False)
        self._require_checkpoint()
        by_example = as_iterable and not iterate_batches
        results = self._core.predict(lambda: read(), outputs, [_StopOnConstantInput()], None, by_example)
        if as_iterable:
            return results
        if input_fn:
            first = next(results)
            results.close()
            return first
        return tf.nest.map_structure(lambda *batches: np.concatenate(batches), *results)

    def export_savedmodel(
        self,
        export_dir_base: str,
        serving_input_fn: Function,
        default_output_alternative_key: str | None = None,
        assets_extra: dict[str, str] | None = None,
        as_text: bool = False,
        checkpoint_path: str | None = None,
        strip_default_attrs: bool = False,
    ) -> bytes:
        self._require_checkpoint(checkpoint_path)
        self._output_key = default_output_alternative_key
        receiver = serving.receiver_fn(serving_input_fn)
        return self._core.export_saved_model(export_dir_base, receiver, assets_extra, as_text, checkpoint_path)


class SKCompat:
    """An estimator with scikit-learn's methods."""

    def __init__(self, estimator: Estimator) -> None:
        self._estimator = estimator

    def fit(
        self,
        x: Any,
        y: Any,
        batch_size: int = 128,
        steps: int | None = None,
        max_steps: int | None = None,
        monitors: list[Any] | None = None,
    ) -> SKCompat:
        self._estimator.fit(x, y, None, steps, batch_size, monitors, max_steps)
        return self

    def score(
        self, x: Any, y: Any, batch_size: int = 128, steps: int | None = None, metrics: Any = None, name: Any = None
    ) -> dict[str, Any]:
        return self._estimator.evaluate(x, y, batch_size=batch_size, steps=steps, metrics=metrics, name=name)

    def predict(self, x: Any, batch_size: int = 128, outputs: list[str] | None = None) -> Nest:
        return Estimator.predict(self._estimator, x, None, batch_size, outputs, as_iterable=False)
