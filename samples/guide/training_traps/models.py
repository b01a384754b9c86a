"""Ports of old.py's layers. `right_CASE` trains as that case does, and each other port makes one mistake."""

import keras
import tensorflow as tf
from common import PICTURES, VECTORS, WORDS, by_hand, classifier, compiled
from keras import initializers, layers

# Batch norm


class FusedNorm(layers.BatchNormalization):
    """Averages variance * n / (n - 1), as the old fused op did."""

    def call(self, inputs, training=False):
        outputs = super().call(inputs, training=training)
        if training:
            rows = tf.reshape(inputs, [-1, inputs.shape[-1]])
            extra = tf.math.reduce_variance(rows, 0) / tf.cast(tf.shape(rows)[0] - 1, tf.float32)
            self.moving_variance.assign_add((1 - self.momentum) * extra)
        return outputs


def right_slim_norm():
    return compiled(classifier(VECTORS, FusedNorm(momentum=0.999, scale=False)))


def slim_norm_default_momentum():
    return compiled(classifier(VECTORS, FusedNorm(scale=False)))


def slim_norm_with_gamma():
    return compiled(classifier(VECTORS, FusedNorm(momentum=0.999)))


def slim_norm_plain_variance():
    return compiled(classifier(VECTORS, layers.BatchNormalization(momentum=0.999, scale=False)))


def right_small_epsilon():
    return compiled(classifier(PICTURES, FusedNorm(epsilon=1.001e-5)))


def small_epsilon_as_written():
    return compiled(classifier(PICTURES, FusedNorm(epsilon=1e-8)))


def right_no_updates():
    return compiled(classifier(VECTORS, layers.BatchNormalization(momentum=1.0)))


def no_updates_updated():
    return compiled(classifier(VECTORS, layers.BatchNormalization()))


def right_frozen_norm():
    model = classifier(VECTORS, layers.BatchNormalization(momentum=1.0))
    return by_hand(model, variables=model.layers[-1].trainable_variables)


def frozen_norm_not_trainable():
    return compiled(classifier(VECTORS, layers.BatchNormalization(trainable=False)))


def right_bias_before_norm():
    model = classifier(VECTORS, layers.Dense(5), layers.BatchNormalization())
    return compiled(model, keras.optimizers.Adam(0.01, epsilon=1e-8))


# Layers and their defaults


def right_dropout():
    return compiled(classifier(VECTORS, layers.Dropout(0.2)))


def dropout_given_keep_prob():
    return compiled(classifier(VECTORS, layers.Dropout(0.8)))


def right_slim_layers():
    return compiled(classifier(PICTURES, layers.Conv2D(3, 3, padding="same", activation="relu")))


def slim_layers_without_relu():
    return compiled(classifier(PICTURES, layers.Conv2D(3, 3, padding="same")))


def right_leaky_relu():
    return compiled(classifier(VECTORS, layers.LeakyReLU(0.2)))


def leaky_relu_default_slope():
    return compiled(classifier(VECTORS, layers.LeakyReLU()))


def right_random_bias():
    return compiled(classifier(VECTORS, layers.Dense(200, bias_initializer="glorot_uniform")))


def random_bias_at_zero():
    return compiled(classifier(VECTORS, layers.Dense(200)))


def right_normal_weights():
    return compiled(classifier(VECTORS, layers.Dense(20, kernel_initializer=initializers.TruncatedNormal(stddev=1.0))))


def normal_weights_default_spread():
    return compiled(classifier(VECTORS, layers.Dense(20, kernel_initializer=initializers.TruncatedNormal())))


def transposed(cropping):
    layer = layers.Conv2DTranspose(2, 3, strides=2, padding="same", use_bias=False)
    return compiled(classifier(PICTURES, layer, layers.Cropping2D([cropping, cropping])))


def right_transposed():
    return transposed((1, 0))


def transposed_cropped_at_the_end():
    return transposed((0, 1))


def right_resize():
    resize = layers.Lambda(lambda x: tf.raw_ops.ResizeBilinear(images=x, size=[5, 5]), (5, 5, 2))
    return compiled(classifier(PICTURES, resize))


def resize_with_half_pixels():
    return compiled(classifier(PICTURES, layers.Resizing(5, 5)))


def lrn(alpha):
    normalise = layers.Lambda(lambda x: tf.nn.local_response_normalization(x, 1, 1.0, alpha, 0.75), tuple(PICTURES))
    return compiled(classifier(PICTURES, normalise))


def right_lrn():
    return lrn(0.6)


def lrn_alpha_divided():
    """As Caffe and PyTorch define it."""
    return lrn(0.6 / 3)


# Recurrent networks


class Reader(layers.Layer):
    """Runs a recurrent layer over one-hot words. With `masks`, it stops at each sentence's end."""

    def __init__(self, kind, masks=False, **options):
        super().__init__()
        starts = {f"{part}_initializer": initializers.RandomUniform(-0.5, 0.5) for part in ("kernel", "recurrent")}
        self.rnn, self.masks = kind(3, return_sequences=True, **starts, **options), masks

    def build(self, shape):
        self.rnn.build((*shape, 6))

    def call(self, words):
        return self.rnn(tf.one_hot(words, 6), mask=words != 0 if self.masks else None)


def reading(layer):
    return compiled(classifier(WORDS, layer, dtype="int64"))


def right_lstm():
    return reading(Reader(layers.LSTM))


class CopiedLSTM(layers.Layer):
    """Keeps the old kernel and bias as they are, and reads them as Keras would."""

    def build(self, shape):
        self.kernel = self.add_weight((6 + 3, 4 * 3), initializers.RandomUniform(-0.5, 0.5))
        self.bias = self.add_weight((4 * 3,), "zeros")

    def call(self, words):
        output = state = tf.zeros([tf.shape(words)[0], 3])
        outputs = []
        for word in tf.unstack(tf.one_hot(words, 6), axis=1):
            i, f, c, o = tf.split(tf.concat([word, output], 1) @ self.kernel + self.bias, 4, axis=1)
            state = tf.sigmoid(f) * state + tf.sigmoid(i) * tf.tanh(c)
            output = tf.sigmoid(o) * tf.tanh(state)
            outputs.append(output)
        return tf.stack(outputs, 1)


def lstm_weights_copied():
    return reading(CopiedLSTM())


def right_gru():
    return reading(Reader(layers.GRU, reset_after=False))


def gru_resets_after():
    return reading(Reader(layers.GRU))


def right_lengths():
    return reading(Reader(layers.LSTM, masks=True, zero_output_for_mask=True))


def lengths_only_masked():
    return reading(Reader(layers.LSTM, masks=True))
