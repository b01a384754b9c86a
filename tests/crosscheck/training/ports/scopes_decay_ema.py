import keras
import tensorflow as tf
from common import compiled
from keras import initializers, layers


class Averaging(keras.optimizers.SGD):
    lag, ramps = 0, True

    def build(self, variables):
        super().build(variables)
        self.averages = [tf.Variable(each, trainable=False) for each in variables]

    def apply(self, gradients, variables):
        super().apply(gradients, variables)
        count = tf.cast(self.iterations, tf.float32) - self.lag
        decay = tf.minimum(0.99, (1 + count) / (10 + count)) if self.ramps else 0.99
        for average, variable in zip(self.averages, variables, strict=True):
            average.assign_sub((average - variable) * (1 - decay))


def port(plain=False, l2=0.5, alpha=0.01, staircase=True, stride=2, lag=0, ramps=True, use_ema=False):
    def settings(name, decay, bias):
        return {
            "name": name,
            "kernel_initializer": initializers.TruncatedNormal(stddev=0.05),
            "bias_initializer": initializers.Constant(bias),
            "kernel_regularizer": keras.regularizers.L2(decay * l2),
        }

    def block(filters, name):
        convolution = layers.Conv2D(filters, 3, padding="same", activation="relu", **settings(name, 0.001, 0.0))
        return convolution, layers.MaxPooling2D(3, stride, "same")

    lrn = layers.Lambda(lambda net: tf.nn.local_response_normalization(net, 2, 1.0, alpha, 0.75))
    head = layers.Dense(16, "relu", **settings("hidden", 0.004, 0.1)), layers.Dense(4, **settings("output", 0.004, 0.1))
    parts = [*block(4, "conv1"), lrn, *block(8, "conv2"), layers.Flatten(), *head]
    model = keras.Sequential([keras.Input([8, 8, 1]), *parts])
    rate = keras.optimizers.schedules.ExponentialDecay(0.2, 6, 0.7, staircase)
    optimizer = keras.optimizers.SGD(rate, use_ema=True) if use_ema else Averaging(rate)
    optimizer.lag, optimizer.ramps = lag, ramps
    optimizer.build(model.trainable_variables)
    return compiled(model, optimizer, plain)
