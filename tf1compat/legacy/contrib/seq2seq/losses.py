"""The weighted cross-entropies of `contrib.seq2seq` and `contrib.legacy_seq2seq`."""

from __future__ import annotations

import inspect
from typing import Any

import tensorflow.compat.v1 as tf


def _cross_entropy(loss_function: Any, labels: Any, logits: Any) -> tf.Tensor:
    if loss_function is None:
        return tf.nn.sparse_softmax_cross_entropy_with_logits(labels=tf.reshape(labels, [-1]), logits=logits)
    parameters = list(inspect.signature(loss_function).parameters)
    if "logits" in parameters and "labels" in parameters:
        return loss_function(labels=labels, logits=logits)
    # Before 1.2 the call was by position, and before 1.0 the labels came second.
    labels_first = parameters[0].startswith(("label", "target"))
    return loss_function(labels, logits) if labels_first else loss_function(logits, labels)


def sequence_loss(
    logits: Any,
    targets: Any,
    weights: Any,
    average_across_timesteps: bool = True,
    average_across_batch: bool = True,
    sum_over_timesteps: bool = False,
    sum_over_batch: bool = False,
    softmax_loss_function: Any = None,
    name: str | None = None,
) -> tf.Tensor:
    """The loss of [batch, time, class] logits."""
    if (average_across_timesteps and sum_over_timesteps) or (average_across_batch and sum_over_batch):
        raise ValueError("sequence_loss can average or sum over an axis, but not both. The averages are on by default.")
    with tf.name_scope(name, "sequence_loss", [logits, targets, weights]):
        logits, weights = tf.convert_to_tensor(logits), tf.convert_to_tensor(weights)
        logits.shape.assert_has_rank(3)
        flat = tf.reshape(logits, [-1, tf.shape(logits)[2]])
        losses = _cross_entropy(softmax_loss_function, tf.reshape(targets, [-1]), flat) * tf.reshape(weights, [-1])
        losses = tf.reshape(losses, tf.shape(logits)[:2])
        averaged = [axis for axis, chosen in enumerate((average_across_batch, average_across_timesteps)) if chosen]
        summed = [axis for axis, chosen in enumerate((sum_over_batch, sum_over_timesteps)) if chosen]
        # Given one of each, TensorFlow took the average and left the other axis alone.
        if averaged:
            return tf.div_no_nan(tf.reduce_sum(losses, averaged), tf.reduce_sum(weights, averaged))
        if summed:
            return tf.div_no_nan(tf.reduce_sum(losses, summed), tf.count_nonzero(weights, summed, dtype=losses.dtype))
        return losses


def sequence_loss_by_example(
    logits: list[Any],
    targets: list[Any],
    weights: list[Any],
    average_across_timesteps: Any = True,
    softmax_loss_function: Any = None,
    name: str | None = None,
) -> tf.Tensor:
    """The loss of each example, given one [batch, class] tensor of logits for each step."""
    if not len(logits) == len(targets) == len(weights):
        raise ValueError(
            f"Lengths of logits, weights, and targets differ: {len(logits)}, {len(weights)}, {len(targets)}"
        )
    with tf.name_scope(name, "sequence_loss_by_example"):
        steps = zip(logits, targets, weights, strict=True)
        total = tf.add_n([_cross_entropy(softmax_loss_function, y, x) * weight for x, y, weight in steps])
        return (
            total / (tf.add_n(list(map(tf.convert_to_tensor, weights))) + 1e-12) if average_across_timesteps else total
        )


def sequence_loss_of_steps(
    logits: list[Any],
    targets: list[Any],
    weights: list[Any],
    average_across_timesteps: bool = True,
    average_across_batch: bool = True,
    softmax_loss_function: Any = None,
    name: str | None = None,
) -> tf.Tensor:
    with tf.name_scope(name, "sequence_loss"):
        losses = sequence_loss_by_example(logits, targets, weights, average_across_timesteps, softmax_loss_function)
        return tf.reduce_mean(losses) if average_across_batch else tf.reduce_sum(losses)
