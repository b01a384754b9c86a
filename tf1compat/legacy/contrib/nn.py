"""The activations and losses of `contrib.nn`, `contrib.sparsemax` and `contrib.kernel_methods`."""

from __future__ import annotations

from typing import Any

import tensorflow.compat.v1 as tf

from tf1compat.legacy.contrib.aliases import TensorLike

_SELU_FLOOR = -1.7580993408473766


def alpha_dropout(
    x: TensorLike, keep_prob: TensorLike, noise_shape: TensorLike = None, seed: int | None = None, name: Any = None
) -> tf.Tensor:
    """Dropout for SELU, which keeps the mean and the variance."""
    with tf.name_scope(name, "alpha_dropout"):
        x = tf.convert_to_tensor(x)
        keep = tf.cast(keep_prob, x.dtype)
        draws = tf.random.uniform(tf.shape(x) if noise_shape is None else noise_shape, dtype=x.dtype, seed=seed)
        kept = tf.floor(keep + draws)
        scale = tf.rsqrt(keep + keep * (1 - keep) * _SELU_FLOOR**2)
        return tf.ensure_shape(scale * (x * kept + _SELU_FLOOR * (1 - kept) - _SELU_FLOOR * (1 - keep)), x.shape)


def scaled_softplus(x: TensorLike, alpha: TensorLike, clip: TensorLike = None, name: str | None = None) -> tf.Tensor:
    with tf.name_scope(name, "scaled_softplus"):
        smooth = alpha * tf.nn.softplus(tf.convert_to_tensor(x) / alpha)
        return smooth if clip is None else tf.minimum(smooth, clip)


def sampled_sparse_softmax_loss(
    weights: Any, biases: Any, labels: Any, inputs: Any, num_sampled: int, num_classes: int, *args: Any, **options: Any
) -> tf.Tensor:
    """The sampled softmax with one true class."""
    return tf.nn.sampled_softmax_loss(weights, biases, labels, inputs, num_sampled, num_classes, 1, *args, **options)


def deprecated_flipped_sigmoid_cross_entropy_with_logits(logits: Any, targets: Any, name: Any = None) -> tf.Tensor:
    return tf.nn.sigmoid_cross_entropy_with_logits(labels=targets, logits=logits, name=name)


def deprecated_flipped_softmax_cross_entropy_with_logits(
    logits: Any, labels: Any, dim: int = -1, name: Any = None
) -> tf.Tensor:
    return tf.nn.softmax_cross_entropy_with_logits(labels=labels, logits=logits, dim=dim, name=name)


def deprecated_flipped_sparse_softmax_cross_entropy_with_logits(
    logits: Any, labels: Any, name: Any = None
) -> tf.Tensor:
    return tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits, name=name)


def sparsemax(logits: TensorLike, name: str | None = None) -> tf.Tensor:
    """The nearest probability distribution to each row (Martins and Astudillo, 2016)."""
    with tf.name_scope(name, "sparsemax"):
        logits = tf.convert_to_tensor(logits)
        ordered = tf.nn.top_k(logits, tf.shape(logits)[1]).values
        totals, ranks = tf.cumsum(ordered, 1), tf.cumsum(tf.ones_like(ordered), 1)
        support = tf.maximum(tf.count_nonzero(1 + ranks * ordered > totals, 1, True, tf.int32), 1)
        return tf.nn.relu(logits - (tf.gather(totals, support - 1, batch_dims=1) - 1) / tf.cast(support, logits.dtype))


def sparsemax_loss(logits: TensorLike, sparsemax: TensorLike, labels: TensorLike, name: str | None = None) -> tf.Tensor:
    with tf.name_scope(name, "sparsemax_loss"):
        logits, chances, labels = map(tf.convert_to_tensor, (logits, sparsemax, labels))
        zeros = tf.zeros_like(logits)
        predicted = tf.where(chances > 0, chances * (logits - chances / 2), zeros)
        wanted = tf.where(tf.equal(labels, 0) & tf.is_inf(logits), zeros, labels * (labels / 2 - logits))
        return tf.reduce_sum(predicted + wanted, 1)


def sparse_multiclass_hinge_loss(
    labels: TensorLike,
    logits: TensorLike,
    weights: TensorLike = 1.0,
    scope: str | None = None,
    loss_collection: str = tf.GraphKeys.LOSSES,
    reduction: str = tf.losses.Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> tf.Tensor:
    with tf.name_scope(scope, "sparse_multiclass_hinge_loss"):
        logits = tf.convert_to_tensor(logits)
        is_true = tf.one_hot(tf.reshape(labels, [-1]), tf.shape(logits)[1], dtype=logits.dtype)
        margins = logits - tf.reduce_sum(logits * is_true, 1, keepdims=True) + 1 - is_true
        weights = tf.reshape(weights, [-1]) if tf.convert_to_tensor(weights).shape.rank == 2 else weights
        return tf.losses.compute_weighted_loss(tf.reduce_max(margins, 1), weights, None, loss_collection, reduction)
