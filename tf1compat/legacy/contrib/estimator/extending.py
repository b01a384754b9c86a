"""`contrib.estimator`'s functions that wrap an estimator, a model function or an optimizer."""

from __future__ import annotations

from typing import Any

import tensorflow.compat.v1 as tf

from tf1compat._locations import current_user_line
from tf1compat._messages import say
from tf1compat.legacy.contrib.aliases import Function, Nest
from tf1compat.legacy.contrib.calling import call_with_wanted
from tf1compat.legacy.contrib.opt.wrappers import Gradients, Wrapper
from tf1compat.legacy.tf.estimator import v1 as core


def call_logit_fn(logit_fn: Function, features: Nest, mode: str, params: Any, config: Any) -> Nest:
    return call_with_wanted(logit_fn, features=features, mode=mode, params=params, config=config)


class ClipGradientsByNorm(Wrapper):
    """`clip_gradients_by_norm`, which clips by the norm of all the gradients together."""

    def __init__(self, optimizer: tf.train.Optimizer, clip_norm: float) -> None:
        super().__init__(optimizer)
        self._clip_norm = clip_norm

    def apply_gradients(self, grads_and_vars: Gradients, global_step: Any = None, name: Any = None) -> tf.Operation:
        gradients, variables = zip(*grads_and_vars, strict=True)
        clipped, _ = tf.clip_by_global_norm(gradients, self._clip_norm)
        return super().apply_gradients(zip(clipped, variables, strict=True), global_step, name)


def forward_features(
    estimator: Any, keys: str | list[str] | None = None, sparse_default_values: dict[str, Any] | None = None
) -> Any:
    """An estimator whose predictions also hold some of the features."""

    def model_fn(features: Nest, labels: Nest, mode: str, config: Any) -> Any:
        spec = estimator.model_fn(features, labels, mode, config)
        if mode != core.ModeKeys.PREDICT:
            return spec
        forwarded = {}
        for key in features if keys is None else tf.nest.flatten(keys):
            if key in spec.predictions:
                raise ValueError(f"{key!r} can't be forwarded, since it is a prediction too.")
            defaults = sparse_default_values or {}
            forwarded[key] = tf.sparse.to_dense(features[key], defaults[key]) if key in defaults else features[key]
        outputs = dict(spec.export_outputs or {})
        for name in ("predict", tf.saved_model.DEFAULT_SERVING_SIGNATURE_DEF_KEY):
            if isinstance(outputs.get(name), core.export.PredictOutput):
                outputs[name] = core.export.PredictOutput({**outputs[name].outputs, **forwarded})
        return spec._replace(predictions={**spec.predictions, **forwarded}, export_outputs=outputs)

    return core.Estimator(model_fn, estimator.model_dir, estimator.config)


def export_all_saved_models(
    estimator: Any, export_dir_base: str, input_receiver_fn_map: Any, *args: Any, **options: Any
) -> bytes:
    return estimator.experimental_export_all_saved_models(export_dir_base, input_receiver_fn_map, *args, **options)


def export_saved_model_for_mode(
    estimator: Any,
    export_dir_base: str,
    input_receiver_fn: Function,
    assets_extra: dict[str, str] | None = None,
    as_text: bool = False,
    checkpoint_path: str | None = None,
    mode: str = "infer",
) -> bytes:
    return estimator.export_saved_model(
        export_dir_base, input_receiver_fn, assets_extra, as_text, checkpoint_path, mode
    )


def replicate_model_fn(
    model_fn: Function, loss_reduction: str = tf.losses.Reduction.SUM_BY_NONZERO_WEIGHTS, devices: Any = None
) -> Function:
    """One tower takes the whole batch."""
    towers = len(devices or tf.config.list_physical_devices("GPU"))
    if towers > 1:
        say(
            f"{current_user_line()}: replicate_model_fn runs the whole batch on one device, and not on {towers}",
            "Batch normalization therefore sees the whole batch.",
            "To use them all, give RunConfig train_distribute=tf.distribute.MirroredStrategy().",
        )
    return model_fn


class TowerOptimizer(Wrapper):
    """With one tower there are no gradients to gather."""

    def __init__(self, optimizer_or_optimizer_fn: Any) -> None:
        super().__init__(
            optimizer_or_optimizer_fn() if callable(optimizer_or_optimizer_fn) else optimizer_or_optimizer_fn
        )
