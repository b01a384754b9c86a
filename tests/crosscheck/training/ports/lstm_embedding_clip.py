import keras
import numpy as np
import tensorflow as tf
from common import compiled
from keras import initializers, layers


class Clipping(keras.optimizers.Adam):
    limit, order = 0.25, "clip, dense"

    def apply(self, gradients, variables):
        for task in self.order.split(", "):
            if task == "clip":
                gradients, _ = tf.clip_by_global_norm(list(gradients), self.limit)
            else:
                gradients = [tf.convert_to_tensor(each) for each in gradients]
        super().apply(gradients, variables)


def lstm(inputs, units, zero_output, is_glorot):
    limit = np.sqrt(6 / (inputs + 5 * units))
    starts = [initializers.RandomUniform(-limit, limit) for _ in range(2)] if is_glorot else []
    names = dict(zip(("kernel_initializer", "recurrent_initializer"), starts, strict=False))
    cell = layers.LSTMCell(units, **names)
    return layers.RNN(cell, return_sequences=True, return_state=True, zero_output_for_mask=zero_output)


class Classifier(keras.Model):
    def __init__(self, zero_output, is_glorot, state, table):
        super().__init__()
        self.embedding, self.state = layers.Embedding(61, 6, embeddings_initializer=table), state
        self.first, self.second = lstm(6, 10, zero_output, is_glorot), lstm(10, 8, zero_output, is_glorot)
        self.classes = layers.Dense(3, name="classes")

    def call(self, inputs):
        words, lengths = inputs
        mask = tf.sequence_mask(lengths, tf.shape(words)[1])
        outputs, *state = self.second(self.first(self.embedding(words), mask=mask)[0], mask=mask)
        mean = tf.reduce_sum(outputs, 1) / tf.cast(lengths[:, None], tf.float32)
        return self.classes(tf.concat([mean, state[self.state]], 1))


def port(
    plain=False, zero_output=True, is_glorot=True, state=0, table="glorot_uniform", order="clip, dense", epsilon=1e-8
):
    model, optimizer = Classifier(zero_output, is_glorot, state, table), Clipping(0.03, epsilon=epsilon)
    optimizer.order = order
    model((tf.ones([1, 1], tf.int64), tf.ones([1], tf.int32)))
    if not plain:
        return compiled(model, optimizer)

    @tf.function(reduce_retracing=True)
    def step(words, lengths, labels):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, model((words, lengths))))
        optimizer.apply(tape.gradient(loss, model.trainable_variables), model.trainable_variables)
        return loss

    return step, model.weights
