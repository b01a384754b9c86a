"""The two-hidden-layer network of `tensorflow.examples.tutorials.mnist.mnist`, with its variables' names."""

from __future__ import annotations

from typing import Any

import tensorflow.compat.v1 as tf

NUM_CLASSES = 10
IMAGE_SIZE = 28
IMAGE_PIXELS = IMAGE_SIZE**2


def _affine(inputs: Any, width_in: int, width_out: int) -> tf.Tensor:
    weights = tf.Variable(tf.truncated_normal([width_in, width_out], stddev=width_in**-0.5), name="weights")
    return tf.matmul(inputs, weights) + tf.Variable(tf.zeros([width_out]), name="biases")


def inference(images: Any, hidden1_units: int, hidden2_units: int) -> tf.Tensor:
    values, width = images, IMAGE_PIXELS
    for scope, units in (("hidden1", hidden1_units), ("hidden2", hidden2_units)):
        with tf.name_scope(scope):
            values, width = tf.nn.relu(_affine(values, width, units)), units
    with tf.name_scope("softmax_linear"):
        return _affine(values, width, NUM_CLASSES)


def loss(logits: Any, labels: Any) -> tf.Tensor:
    return tf.losses.sparse_softmax_cross_entropy(tf.cast(labels, tf.int64), logits)


def training(loss: tf.Tensor, learning_rate: Any) -> tf.Operation:
    tf.summary.scalar("loss", loss)
    step = tf.Variable(0, name="global_step", trainable=False)
    return tf.train.GradientDescentOptimizer(learning_rate).minimize(loss, step)


def evaluation(logits: Any, labels: Any) -> tf.Tensor:
    """The number of examples whose label has the highest logit."""
    return tf.reduce_sum(tf.cast(tf.nn.in_top_k(logits, labels, 1), tf.int32))
