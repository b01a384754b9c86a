import keras
import numpy as np
import tensorflow as tf
from keras import initializers, layers


def glorot(*widths):
    """Columns of old kernels, which had 3 + 7 rows."""
    limits = np.concatenate([np.full(width, np.sqrt(6 / (10 + width)), "float32") for width in widths])
    return lambda shape, dtype: keras.random.uniform(shape, -1, 1) * limits


def compiled(kind, zero_output=True, reset_after=False, orthogonal=False):
    steps, lengths = keras.Input([5, 3]), keras.Input([], dtype="int64")
    kernel = glorot(28) if kind == "lstm" else glorot(14, 7)
    bias = np.repeat([0, 0.5, 0, 0] if kind == "lstm" else [1, 1, 0], 7)
    settings = {
        "kernel_initializer": kernel,
        "recurrent_initializer": "orthogonal" if orthogonal else kernel,
        "bias_initializer": initializers.Constant(bias),
    }
    if kind == "lstm":
        cell = layers.LSTMCell(7, unit_forget_bias=False, **settings)
    else:
        cell = layers.GRUCell(7, reset_after=reset_after, **settings)
    mask = lengths[:, None] > keras.ops.arange(5, dtype="int64")[None]
    outputs = layers.RNN(cell, return_sequences=True, zero_output_for_mask=zero_output)(steps, mask=mask)
    model = keras.Model([steps, lengths], layers.Dense(3)(keras.ops.sum(outputs, 1)))
    model.compile(keras.optimizers.SGD(0.1), keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    return model


def by_hand(kind, swap=False, forget_bias=0.5):
    shapes = [[10, 28], [28]] if kind == "lstm" else [[10, 14], [14], [10, 7], [7]]
    starts = [
        initializers.GlorotUniform()(s) if s[1:] else tf.fill(s, float(s == [14])) for s in [*shapes, [7, 3], [3]]
    ]
    variables = [tf.Variable(start) for start in starts]

    def lstm(inputs, output, state):
        entry, candidate, forget, out = tf.split(tf.concat([inputs, output], 1) @ variables[0] + variables[1], 4, 1)
        candidate, forget = (forget, candidate) if swap else (candidate, forget)
        state = state * tf.sigmoid(forget + forget_bias) + tf.sigmoid(entry) * tf.tanh(candidate)
        return tf.tanh(state) * tf.sigmoid(out), state

    def gru(inputs, output, state):
        gates = tf.split(tf.sigmoid(tf.concat([inputs, output], 1) @ variables[0] + variables[1]), 2, 1)
        reset, update = gates[::-1] if swap else gates
        candidate = tf.tanh(tf.concat([inputs, reset * output], 1) @ variables[2] + variables[3])
        return update * output + (1 - update) * candidate, state

    @tf.function
    def step(steps, lengths, labels):
        with tf.GradientTape() as tape:
            total = output = state = tf.zeros([8, 7])
            for number in range(5):
                output, state = (lstm if kind == "lstm" else gru)(steps[:, number], output, state)
                total += tf.where(number < lengths[:, None], output, 0)
            logits = total @ variables[-2] + variables[-1]
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))
        for variable, gradient in zip(variables, tape.gradient(loss, variables), strict=True):
            variable.assign_sub(0.1 * gradient)
        return loss

    return step, variables


def port(kind, plain=False, **options):
    return (by_hand if plain else compiled)(kind, **options)
