"""`contrib.estimator`'s heads: `tf.estimator`'s, with TensorFlow 1's optimizers and areas under curves."""

from __future__ import annotations

import functools
from typing import Any

import tensorflow.compat.v1 as tf

from tf1compat.legacy.contrib.aliases import Function, Nest
from tf1compat.legacy.tf.estimator import v2 as core

_MEAN = tf.losses.Reduction.SUM_OVER_BATCH_SIZE
_REDUCTIONS = {_MEAN: "sum_over_batch_size", tf.losses.Reduction.SUM: "sum"}


def _trapezoid_area(metric: Any) -> tf.Tensor:
    """The area under precision and recall, as `tf.metrics.auc` has it. Keras interpolates the counts."""
    hits = metric.true_positives + 1e-6
    recall, precision = hits / (hits + metric.false_negatives), hits / (hits + metric.false_positives)
    return tf.reduce_sum((recall[:-1] - recall[1:]) * (precision[:-1] + precision[1:]) / 2)


class _OldHead:
    def metrics(self, regularization_losses: list[tf.Tensor] | None = None) -> dict[str, Any]:
        metrics = super().metrics(regularization_losses)  # type: ignore[misc]
        for metric in metrics.values():
            if hasattr(metric, "interpolate_pr_auc"):
                metric.interpolate_pr_auc = functools.partial(_trapezoid_area, metric)
        return metrics

    def create_estimator_spec(
        self,
        features: Nest,
        mode: str,
        logits: Nest,
        labels: Nest = None,
        optimizer: tf.train.Optimizer | None = None,
        train_op_fn: Function | None = None,
        regularization_losses: list[tf.Tensor] | None = None,
        **options: Any,
    ) -> Any:
        if optimizer is not None:
            train_op_fn = functools.partial(optimizer.minimize, global_step=tf.train.get_global_step())
        options |= {"train_op_fn": train_op_fn, "regularization_losses": regularization_losses}
        options.setdefault("update_ops", tf.get_collection(tf.GraphKeys.UPDATE_OPS))
        return super().create_estimator_spec(features, mode, logits, labels, **options)  # type: ignore[misc]


def _head(kind: type, *args: Any, **options: Any) -> Any:
    if "loss_reduction" in options:
        if options["loss_reduction"] not in _REDUCTIONS:
            raise NotImplementedError(f"{options['loss_reduction']} is not restored. Use SUM or SUM_OVER_BATCH_SIZE.")
        options["loss_reduction"] = _REDUCTIONS[options["loss_reduction"]]
    return type(kind.__name__, (_OldHead, kind), {})(*args, **options)


def multi_class_head(
    n_classes: int,
    weight_column: str | None = None,
    label_vocabulary: list[str] | None = None,
    loss_reduction: str = _MEAN,
    loss_fn: Function | None = None,
    name: str | None = None,
) -> Any:
    options = {"loss_reduction": loss_reduction, "loss_fn": loss_fn, "name": name}
    return _head(core.MultiClassHead, n_classes, weight_column, label_vocabulary, **options)


def binary_classification_head(
    weight_column: str | None = None,
    thresholds: list[float] | None = None,
    label_vocabulary: list[str] | None = None,
    loss_reduction: str = _MEAN,
    loss_fn: Function | None = None,
    name: str | None = None,
) -> Any:
    options = {"loss_reduction": loss_reduction, "loss_fn": loss_fn, "name": name}
    return _head(core.BinaryClassHead, weight_column, thresholds, label_vocabulary, **options)


def multi_label_head(
    n_classes: int,
    weight_column: str | None = None,
    thresholds: list[float] | None = None,
    label_vocabulary: list[str] | None = None,
    loss_reduction: str = _MEAN,
    loss_fn: Function | None = None,
    classes_for_class_based_metrics: list[int] | None = None,
    name: str | None = None,
) -> Any:
    options: dict[str, Any] = {"loss_reduction": loss_reduction, "loss_fn": loss_fn, "name": name}
    options["classes_for_class_based_metrics"] = classes_for_class_based_metrics
    return _head(core.MultiLabelHead, n_classes, weight_column, thresholds, label_vocabulary, **options)


def regression_head(
    weight_column: str | None = None,
    label_dimension: int = 1,
    loss_reduction: str = _MEAN,
    loss_fn: Function | None = None,
    inverse_link_fn: Function | None = None,
    name: str | None = None,
) -> Any:
    options = {"loss_reduction": loss_reduction, "loss_fn": loss_fn, "inverse_link_fn": inverse_link_fn, "name": name}
    return _head(core.RegressionHead, label_dimension, weight_column, **options)


def poisson_regression_head(
    weight_column: str | None = None,
    label_dimension: int = 1,
    loss_reduction: str = _MEAN,
    compute_full_loss: bool = True,
    name: str | None = None,
) -> Any:
    options = {"loss_reduction": loss_reduction, "compute_full_loss": compute_full_loss, "name": name}
    return _head(core.PoissonRegressionHead, label_dimension, weight_column, **options)


def logistic_regression_head(
    weight_column: str | None = None, loss_reduction: str = _MEAN, name: str | None = None
) -> Any:
    return _head(core.LogisticRegressionHead, weight_column, loss_reduction=loss_reduction, name=name)


def multi_head(heads: list[Any], head_weights: list[float] | None = None) -> Any:
    return _head(core.MultiHead, heads, head_weights)
