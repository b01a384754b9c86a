import keras
import tensorflow as tf
from common import compiled
from keras import initializers, layers


def port(plain=False, spread=0.1, bias=0.1, padding="same", activation="tanh", rate=0.1, **loss):
    start = {
        "kernel_initializer": initializers.TruncatedNormal(stddev=spread),
        "bias_initializer": initializers.Constant(bias),
    }
    if plain:
        return by_hand(*start.values(), keras.activations.get(activation), rate, **loss)
    parts = [layers.Conv2D(6, 3, padding=padding, activation="relu", **start), layers.MaxPooling2D(), layers.Flatten()]
    parts += [layers.Dense(16, activation, **start), layers.Dense(4, **start)]
    return compiled(keras.Sequential([keras.Input([8, 8, 1]), *parts]), keras.optimizers.SGD(rate), **loss)


def by_hand(kernel, bias, activation, rate, reduction="mean"):
    shapes = [[3, 3, 1, 6], [6], [96, 16], [16], [16, 4], [4]]
    variables = [tf.Variable((kernel if shape[1:] else bias)(shape)) for shape in shapes]

    @tf.function
    def step(images, labels):
        net = tf.nn.max_pool(tf.nn.relu(tf.nn.conv2d(images, variables[0], 1, "SAME") + variables[1]), 2, 2, "SAME")
        logits = activation(tf.reshape(net, [-1, 96]) @ variables[2] + variables[3]) @ variables[4] + variables[5]
        loss = getattr(tf, f"reduce_{reduction}")(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))
        for variable, gradient in zip(variables, tf.gradients(loss, variables), strict=True):
            variable.assign_sub(rate * gradient)
        return loss

    return step, variables
