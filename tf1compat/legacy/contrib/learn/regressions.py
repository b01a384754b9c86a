"""`contrib.learn.models`: the last layer of a model function, with its loss."""

from __future__ import annotations

import tensorflow.compat.v1 as tf

from tf1compat.legacy.contrib.aliases import TensorLike


def _affine(x: tf.Tensor, y: tf.Tensor, mean: float | None, stddev: float) -> tf.Tensor:
    width = 1 if y.shape.rank == 1 else y.shape[1]
    initializer = None if mean is None else tf.random_normal_initializer(mean, stddev, dtype=x.dtype)
    weights = tf.get_variable("weights", [x.shape[1], width], x.dtype, initializer)
    return tf.nn.xw_plus_b(x, weights, tf.get_variable("bias", [width], x.dtype, initializer))


def linear_regression(
    x: tf.Tensor, y: tf.Tensor, init_mean: float | None = None, init_stddev: float = 1.0
) -> tuple[tf.Tensor, tf.Tensor]:
    with tf.variable_scope("linear_regression"):
        predictions = _affine(x, y, init_mean, init_stddev)
        predictions = predictions[:, 0] if y.shape.rank == 1 else predictions
        return predictions, tf.losses.mean_squared_error(y, predictions)


def logistic_regression(
    x: tf.Tensor,
    y: tf.Tensor,
    class_weight: TensorLike = None,
    init_mean: float | None = None,
    init_stddev: float = 1.0,
) -> tuple[tf.Tensor, tf.Tensor]:
    """`y` is one-hot."""
    with tf.variable_scope("logistic_regression"):
        logits = _affine(x, y, init_mean, init_stddev)
        logits = logits if class_weight is None else logits * class_weight
        return tf.nn.softmax(logits), tf.losses.softmax_cross_entropy(y, logits)


def linear_regression_zero_init(x: tf.Tensor, y: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    return linear_regression(x, y, 0.0, 0.0)


def logistic_regression_zero_init(x: tf.Tensor, y: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    return logistic_regression(x, y, None, 0.0, 0.0)
