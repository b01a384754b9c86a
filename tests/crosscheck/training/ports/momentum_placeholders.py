import keras
import tensorflow as tf
from common import FusedBatchNorm, OldMomentum, compiled
from keras import layers


class Halved(layers.Layer):
    def call(self, logits, training=False):
        return logits if training else logits * 0.5


def port(keep=1.0, plain=False, keras_rule=False, nesterov=True, boundary=7, halves=True, drop=None, seed=None):
    rate = 1 - float(keep) if drop is None else drop
    seeded = layers.Lambda(lambda net: keras.random.dropout(net, rate, seed=seed))
    parts = [layers.Conv2D(6, 3, 2, "same", use_bias=False, name="conv"), FusedBatchNorm(momentum=0.8, name="norm")]
    parts += [layers.ReLU(), layers.Flatten(), layers.Dense(16, "relu", name="hidden")]
    parts += [seeded if seed else layers.Dropout(rate), layers.Dense(4, name="logits"), *[Halved()] * halves]
    model = keras.Sequential([keras.Input([8, 8, 1]), *parts])
    schedule = 0.05 if plain else keras.optimizers.schedules.PiecewiseConstantDecay([boundary], [0.05, 0.005])
    optimizer = (keras.optimizers.SGD if keras_rule else OldMomentum)(schedule, 0.9, nesterov)

    def step(images, labels, rate):
        optimizer.learning_rate = rate
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, model(images, training=True)))
        optimizer.apply(tape.gradient(loss, model.trainable_variables), model.trainable_variables)
        return loss

    return (tf.function(step), model.weights) if plain else compiled(model, optimizer)
