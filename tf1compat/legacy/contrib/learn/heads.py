"""`contrib.learn`'s heads, which turn logits into predictions, a loss and metrics."""

from __future__ import annotations

import dataclasses
from typing import Any

import tensorflow.compat.v1 as tf
import tf_slim
from tensorflow.python.ops import lookup_ops

from tf1compat.legacy.contrib.aliases import Function, Nest, Scope
from tf1compat.legacy.contrib.learn.config import PredictionKey as Key
from tf1compat.legacy.contrib.learn.config import ProblemType
from tf1compat.legacy.contrib.learn.estimator import ModelFnOps

Tensors = dict[str, tf.Tensor]
Metrics = dict[str, tuple[tf.Tensor, tf.Tensor]]


def no_op_train_fn(loss: tf.Tensor) -> tf.Operation:
    return tf.no_op()


class Head:
    """Has `logits_dimension` and `create_model_fn_ops`."""


def binary_metrics(
    labels: tf.Tensor, chances: tf.Tensor, weights: tf.Tensor | None, thresholds: list[float]
) -> Metrics:
    labels = tf.cast(labels, tf.float32)
    metrics = {
        "labels/prediction_mean": tf.metrics.mean(chances, weights),
        "labels/actual_label_mean": tf.metrics.mean(labels, weights),
        "accuracy/baseline_label_mean": tf.metrics.mean(labels, weights),
        "auc": tf.metrics.auc(labels, chances, weights),
    }
    return metrics | _threshold_metrics(labels, chances, weights, thresholds)


def _threshold_metrics(labels: tf.Tensor, chances: tf.Tensor, weights: Any, thresholds: list[float]) -> Metrics:
    metrics = {}
    for threshold in thresholds:
        guesses = tf.cast(chances >= threshold, labels.dtype)
        metrics[f"accuracy/threshold_{threshold:f}_mean"] = tf.metrics.accuracy(labels, guesses, weights)
        for name in ("precision", "recall"):
            ops = getattr(tf.metrics, f"{name}_at_thresholds")(labels, chances, [threshold], weights)
            metrics[f"{name}/positive_threshold_{threshold:f}_mean"] = tuple(map(tf.squeeze, ops))
    return metrics


@dataclasses.dataclass
class _SingleHead(Head):
    """A subclass gives the loss of each example, the predictions and the metrics."""

    logits_dimension: int
    label_name: str | None
    weight_column_name: str | None
    enable_centered_bias: bool
    head_name: str | None
    thresholds: list[float] | None = None
    class_ids: list[int] | None = None
    label_keys: list[str] | None = None
    loss_fn: Function | None = None
    link_fn: Function | None = None

    problem = ProblemType.CLASSIFICATION
    scope = ""

    def losses(self, labels: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
        raise NotImplementedError

    def predictions(self, logits: tf.Tensor) -> Tensors:
        raise NotImplementedError

    def metrics(self, labels: tf.Tensor, predictions: Tensors, weights: tf.Tensor | None) -> Metrics:
        return {}

    def served(self, predictions: Tensors) -> Tensors:
        return predictions

    def labels(self, labels: tf.Tensor) -> tf.Tensor:
        return labels[:, None] if labels.shape.rank == 1 else labels

    def _loss(self, labels: tf.Tensor, logits: tf.Tensor, weights: tf.Tensor | None) -> tuple[tf.Tensor, tf.Tensor]:
        """Return the loss to train on, and the weighted mean to report."""
        if self.loss_fn:
            loss = self.loss_fn(labels, logits, weights)
            return loss, loss
        losses = self.losses(labels, logits)
        if weights is None:
            return (tf.reduce_mean(losses),) * 2
        weights = weights * tf.ones_like(losses)
        return tf.reduce_mean(losses * weights), tf.reduce_sum(losses * weights) / tf.reduce_sum(weights)

    def _centered(self, logits: tf.Tensor, labels: tf.Tensor | None, weights: tf.Tensor | None) -> tf.Tensor:
        """Add a bias that learns from the labels alone. In 1.15 its step raced the model's, and here it comes first."""
        bias = tf.get_variable("centered_bias_weight", [self.logits_dimension], None, tf.zeros_initializer())
        if labels is None:
            return logits + bias
        alone = tf.reduce_mean(self._loss(labels, tf.zeros_like(logits) + bias, weights))
        with tf.control_dependencies([tf.train.AdagradOptimizer(0.1).minimize(alone, var_list=[bias])]):
            return logits + bias.read_value()

    def create_model_fn_ops(
        self,
        features: Nest,
        mode: str,
        labels: Nest = None,
        train_op_fn: Function | None = None,
        logits: tf.Tensor | None = None,
        logits_input: tf.Tensor | None = None,
        scope: Scope = None,
    ) -> ModelFnOps:
        with tf.variable_scope(scope, self.head_name or self.scope):
            if logits is None:
                logits = tf_slim.linear(logits_input, self.logits_dimension, scope="logits")
            has_labels, weights = mode != "infer" and labels is not None, None
            if has_labels:
                labels = labels[self.label_name] if isinstance(labels, dict) else labels
                labels = self.labels(tf.convert_to_tensor(labels))
            if has_labels and self.weight_column_name:
                weights = tf.reshape(tf.cast(features[self.weight_column_name], tf.float32), [tf.shape(logits)[0], -1])
            if self.enable_centered_bias:
                logits = self._centered(logits, labels if mode == "train" else None, weights)
            predictions = self.predictions(logits)
            ops = ModelFnOps(mode, predictions)
            ops = ops._replace(output_alternatives={self.head_name: (self.problem, self.served(predictions))})
            if not has_labels:
                return ops
            loss, mean_loss = self._loss(labels, logits, weights)
            with tf.name_scope("train_op"):
                train_op = train_op_fn(loss) if mode == "train" else None  # type: ignore[misc]
            if train_op is not None and self.enable_centered_bias:
                train_op = tf.group(train_op, logits)
            metrics = {"loss": tf.metrics.mean(mean_loss), **self.metrics(labels, predictions, weights)}
            suffix = f"/{self.head_name}" if self.head_name else ""
            metrics = {name + suffix: metric for name, metric in metrics.items()}
            return ops._replace(loss=loss, train_op=train_op, eval_metric_ops=metrics)


class _Regression(_SingleHead):
    problem, scope = ProblemType.LINEAR_REGRESSION, "regression_head"

    def losses(self, labels: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
        return tf.square(logits - tf.cast(labels, logits.dtype))

    def predictions(self, logits: tf.Tensor) -> Tensors:
        scores = logits[:, 0] if self.logits_dimension == 1 else logits
        return {Key.SCORES: self.link_fn(scores) if self.link_fn else scores}


class _Poisson(_Regression):
    def losses(self, labels: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
        return tf.nn.log_poisson_loss(tf.cast(labels, logits.dtype), logits, compute_full_loss=True)


class _MultiClass(_SingleHead):
    scope = "multi_class_head"

    def _ids(self, labels: tf.Tensor) -> tf.Tensor:
        if self.label_keys:
            return lookup_ops.index_table_from_tensor(self.label_keys).lookup(labels)
        return tf.cast(labels, tf.int64)

    def losses(self, labels: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
        return tf.nn.sparse_softmax_cross_entropy_with_logits(labels=self._ids(labels)[:, 0], logits=logits)[:, None]

    def predictions(self, logits: tf.Tensor) -> Tensors:
        classes = tf.argmax(logits, 1)
        classes = tf.gather(self.label_keys, classes) if self.label_keys else classes
        return {Key.LOGITS: logits, Key.PROBABILITIES: tf.nn.softmax(logits), Key.CLASSES: classes}

    def served(self, predictions: Tensors) -> Tensors:
        """A served classifier names all the classes, beside their probabilities."""
        chances = predictions[Key.PROBABILITIES]
        names = self.label_keys or [str(index) for index in range(chances.shape[1])]
        return {**predictions, Key.CLASSES: tf.tile([names], [tf.shape(chances)[0], 1])}

    def metrics(self, labels: tf.Tensor, predictions: Tensors, weights: tf.Tensor | None) -> Metrics:
        classes = predictions[Key.CLASSES][:, None]
        metrics = {"accuracy": tf.metrics.accuracy(tf.cast(labels, classes.dtype), classes, weights)}
        for index in self.class_ids or ():
            means = {
                "prediction": tf.equal(self._ids(classes), index),
                "actual_label": tf.equal(self._ids(labels), index),
                "probability": predictions[Key.PROBABILITIES][:, index, None],
                "logits": predictions[Key.LOGITS][:, index, None],
            }
            metrics |= {f"labels/{name}_mean/class{index}": tf.metrics.mean(means[name], weights) for name in means}
        return metrics


class _Binary(_MultiClass):
    problem, scope = ProblemType.LOGISTIC_REGRESSION, "binary_logistic_head"

    def losses(self, labels: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
        return tf.nn.sigmoid_cross_entropy_with_logits(labels=tf.cast(labels, logits.dtype), logits=logits)

    def predictions(self, logits: tf.Tensor) -> Tensors:
        both = super().predictions(tf.concat([tf.zeros_like(logits), logits], 1))
        return {**both, Key.LOGITS: logits, Key.LOGISTIC: tf.sigmoid(logits)}

    def metrics(self, labels: tf.Tensor, predictions: Tensors, weights: tf.Tensor | None) -> Metrics:
        chances = predictions[Key.LOGISTIC]
        return {
            **super().metrics(labels, predictions, weights),
            **binary_metrics(labels, chances, weights, self.thresholds or [0.5]),
            "auc_precision_recall": tf.metrics.auc(labels, chances, weights, curve="PR"),
        }


class _SVM(_MultiClass):
    problem, scope = ProblemType.LOGISTIC_REGRESSION, "binary_svm_head"

    def losses(self, labels: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
        return tf.nn.relu(1 - (2 * tf.cast(labels, logits.dtype) - 1) * logits)

    def predictions(self, logits: tf.Tensor) -> Tensors:
        return {Key.LOGITS: logits, Key.CLASSES: tf.cast(logits[:, 0] > 0, tf.int64)}

    def served(self, predictions: Tensors) -> Tensors:
        return predictions


class _MultiLabel(_MultiClass):
    scope = "multi_label_head"
    losses = _Binary.losses

    def predictions(self, logits: tf.Tensor) -> Tensors:
        return {Key.LOGITS: logits, Key.PROBABILITIES: tf.sigmoid(logits), Key.CLASSES: tf.cast(logits > 0, tf.int64)}

    def metrics(self, labels: tf.Tensor, predictions: Tensors, weights: tf.Tensor | None) -> Metrics:
        chances = predictions[Key.PROBABILITIES]
        return {
            "accuracy": tf.metrics.accuracy(labels, predictions[Key.CLASSES], weights),
            "auc": tf.metrics.auc(labels, chances, weights),
            "auc_precision_recall": tf.metrics.auc(labels, chances, weights, curve="PR"),
        }


def regression_head(
    label_name: str | None = None,
    weight_column_name: str | None = None,
    label_dimension: int = 1,
    enable_centered_bias: bool = False,
    head_name: str | None = None,
    link_fn: Function | None = None,
) -> Head:
    return _Regression(
        label_dimension, label_name, weight_column_name, enable_centered_bias, head_name, link_fn=link_fn
    )


def poisson_regression_head(
    label_name: str | None = None,
    weight_column_name: str | None = None,
    label_dimension: int = 1,
    enable_centered_bias: bool = False,
    head_name: str | None = None,
) -> Head:
    return _Poisson(label_dimension, label_name, weight_column_name, enable_centered_bias, head_name, link_fn=tf.exp)


def multi_class_head(
    n_classes: int,
    label_name: str | None = None,
    weight_column_name: str | None = None,
    enable_centered_bias: bool = False,
    head_name: str | None = None,
    thresholds: list[float] | None = None,
    metric_class_ids: list[int] | None = None,
    loss_fn: Function | None = None,
    label_keys: list[str] | None = None,
) -> Head:
    if n_classes < 2 or (n_classes == 2 and (metric_class_ids or label_keys)):
        raise ValueError("n_classes must be at least 2, and at least 3 with metric_class_ids or label_keys.")
    kind, width = (_Binary, 1) if n_classes == 2 else (_MultiClass, n_classes)
    common = label_name, weight_column_name, enable_centered_bias, head_name
    return kind(width, *common, thresholds, metric_class_ids, label_keys, loss_fn)


def multi_label_head(
    n_classes: int,
    label_name: str | None = None,
    weight_column_name: str | None = None,
    enable_centered_bias: bool = False,
    head_name: str | None = None,
    thresholds: list[float] | None = None,
    metric_class_ids: None = None,
    loss_fn: Function | None = None,
) -> Head:
    if metric_class_ids:
        raise NotImplementedError("metric_class_ids is not restored here. Give such metrics to evaluate().")
    return _MultiLabel(n_classes, label_name, weight_column_name, enable_centered_bias, head_name, loss_fn=loss_fn)


def binary_svm_head(
    label_name: str | None = None,
    weight_column_name: str | None = None,
    enable_centered_bias: bool = False,
    head_name: str | None = None,
    thresholds: list[float] | None = None,
) -> Head:
    return _SVM(1, label_name, weight_column_name, enable_centered_bias, head_name)


class MultiHead(Head):
    """Trains on the weighted sum of several named heads' losses."""

    def __init__(self, heads: list[_SingleHead], loss_weights: list[float] | None = None) -> None:
        self._heads, self._weights = heads, loss_weights or [1.0] * len(heads)
        self.logits_dimension = sum(head.logits_dimension for head in heads)

    def create_model_fn_ops(
        self,
        features: Nest,
        mode: str,
        labels: Nest = None,
        train_op_fn: Function | None = None,
        logits: Nest = None,
        logits_input: tf.Tensor | None = None,
        scope: Scope = None,
    ) -> ModelFnOps:
        names = [head.head_name for head in self._heads]
        if tf.is_tensor(logits):
            logits = dict(zip(names, tf.split(logits, [head.logits_dimension for head in self._heads], 1), strict=True))
        parts = [
            head.create_model_fn_ops(
                features, mode, labels, no_op_train_fn, (logits or {}).get(name), logits_input, scope
            )
            for name, head in zip(names, self._heads, strict=True)
        ]
        named = zip(names, parts, strict=True)
        predictions = {(name, key): value for name, part in named for key, value in part.predictions.items()}
        alternatives = {name: each for part in parts for name, each in part.output_alternatives.items()}
        ops = ModelFnOps(mode, predictions, output_alternatives=alternatives)
        if mode == "infer":
            return ops
        loss = tf.add_n([weight * part.loss for weight, part in zip(self._weights, parts, strict=True)])
        if mode == "train":
            return ops._replace(loss=loss, train_op=tf.group(train_op_fn(loss), [part.train_op for part in parts]))  # type: ignore[misc]
        metrics = {name: metric for part in parts for name, metric in part.eval_metric_ops.items()}
        return ops._replace(loss=loss, eval_metric_ops=metrics)
