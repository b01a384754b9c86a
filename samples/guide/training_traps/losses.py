"""Ports of old.py's losses. `right_CASE` trains as that case does, and each other port makes one mistake."""

import keras
import tensorflow as tf
from common import VECTORS, by_hand, classifier, compiled


def penalised(scale):
    return compiled(classifier(VECTORS, kernel_regularizer=keras.regularizers.L2(scale)))


def right_penalty():
    return penalised(0.1 / 2)


def penalty_doubled():
    return penalised(0.1)


def right_unused_penalty():
    return compiled(classifier(VECTORS))


def unused_penalty_counted():
    return penalised(0.1 / 2)


def weighted(divisor_of):
    def loss(labels, logits):
        weights = tf.cast(labels, tf.float32)
        total = tf.reduce_sum(weights * tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))
        return total / tf.cast(divisor_of(weights), tf.float32)

    return by_hand(classifier(VECTORS), loss_function=loss)


def right_weighted():
    return weighted(tf.math.count_nonzero)


def weighted_over_the_batch():
    """This is what `sample_weight` does."""
    return weighted(tf.size)


def summed(factor):
    error = keras.losses.MeanSquaredError(reduction="sum")
    return by_hand(classifier(VECTORS), loss_function=lambda y, out: 0.1 * factor * error(tf.one_hot(y, 4), out))


def right_summed():
    return summed(factor=4)


def summed_over_rows_only():
    return summed(factor=1)


def right_logits():
    return compiled(classifier(VECTORS))


def logits_as_probabilities():
    return compiled(classifier(VECTORS), from_logits=False)


def distilled(hold):
    def loss(_, outputs):
        student, teacher = tf.split(outputs, 2, axis=1)
        return tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(hold(tf.nn.softmax(teacher)), student))

    return by_hand(keras.Sequential([keras.Input(VECTORS), keras.layers.Dense(8)]), loss_function=loss)


def right_soft_labels():
    return distilled(tf.stop_gradient)


def soft_labels_trained():
    return distilled(tf.identity)
