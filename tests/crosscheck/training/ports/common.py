"""What the ports share."""

import keras
import tensorflow as tf


class OldMomentum(keras.optimizers.SGD):
    def update_step(self, gradient, variable, learning_rate):
        total = self.momentums[self._get_variable_index(variable)]
        self.assign(total, self.momentum * total + gradient)
        self.assign_sub(variable, learning_rate * (gradient + self.momentum * total if self.nesterov else total))


class FusedBatchNorm(keras.layers.BatchNormalization):
    def call(self, inputs, training=None):
        before = tf.identity(self.moving_variance)
        outputs = super().call(inputs, training=training)
        if training and self.trainable:
            count = tf.cast(tf.size(inputs) // inputs.shape[-1], tf.float32)
            self.moving_variance.assign_add((self.moving_variance - self.momentum * before) / (count - 1))
        return outputs


def as_step(model):
    """A compiled model as (step, variables), run eagerly."""

    def step(inputs, labels):
        with tf.GradientTape() as tape:
            loss = model.compute_loss(inputs, labels, model(inputs, training=True))
        model.optimizer.apply(tape.gradient(loss, model.trainable_variables), model.trainable_variables)
        return loss

    return step, model.weights


def compiled(model, optimizer, plain=False, from_logits=True, reduction="sum_over_batch_size"):
    """A classifier as a compiled model, or if `plain` as (step, variables)."""
    model.compile(optimizer, keras.losses.SparseCategoricalCrossentropy(from_logits, reduction=reduction))
    return as_step(model) if plain else model
