import os
import time

import keras
import numpy as np
import tensorflow as tf


def port(
    kind, activation="relu6", decay=1e-5, switch=1500, drop="layer", sampled=5, epsilon=1e-8, spread=1, fault=None
):
    limits = {(6, 8): np.sqrt(6 / 14) * spread, (30, 8): np.sqrt(6 / 38)}
    first, kernel = (tf.Variable(keras.random.uniform(shape, -size, size, seed=1)) for shape, size in limits.items())
    shift, bias, count = tf.Variable(tf.zeros(8)), tf.Variable(tf.zeros(30)), tf.Variable(0)
    variables, layer, log = [first, shift, kernel, bias], keras.layers.Dropout(0.25), []
    optimizer = keras.optimizers.Adam(0.01, epsilon=epsilon) if kind == "adam" else keras.optimizers.SGD(0.1)
    dropouts = {
        "layer": lambda net: layer(net, training=True),
        "transposed": lambda net: tf.transpose(layer(tf.transpose(net), training=True)),
        "seeded": lambda net: keras.random.dropout(net, 0.25, seed=7),
        "numpy": lambda net: (
            net * tf.numpy_function(lambda: np.float32(np.random.rand(16, 8) < 0.75), [], "float32") / 0.75
        ),
    }

    @tf.function
    def train(inputs, labels):
        with tf.GradientTape() as tape:
            hidden = getattr(tf.nn, activation)(inputs @ first + shift)
            hidden = dropouts[drop](hidden) if kind == "noise" else hidden
            logits = tf.matmul(hidden, kernel, transpose_b=True) + bias
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))
            if kind == "sampled":
                loss = tf.reduce_mean(tf.nn.nce_loss(kernel, bias, labels[:, None], hidden, sampled, 30))
            if kind == "decay":
                loss += decay * tf.nn.l2_loss(kernel)
            if kind == "switch":
                loss = tf.where(count < switch, loss, loss / 2)
        gradients = tape.gradient(loss, variables)
        if kind == "adam":
            gradients[2] += 0.01 * kernel
        optimizer.apply(gradients, variables)
        count.assign_add(1)
        return loss

    def step(inputs, labels):
        log.append(loss := train(inputs, labels))
        if fault == "nan weights" and count > 3:
            bias.assign(bias * np.nan)
        if fault == "raises" and count > 5:
            raise KeyError("late")
        if fault == "exits":
            os._exit(0)
        if fault == "hangs":
            time.sleep(3600)
        return {"nan loss": np.nan, "no loss": None}.get(fault, loss)

    results = {"no step": variables, "arguments": (lambda inputs, labels, more: 0, variables)}
    results["shapes"] = lambda inputs, labels: 0, [tf.Variable(tf.zeros([7, 8])), *variables[1:]]
    results["idle"] = lambda inputs, labels: 3.4, variables
    return results.get(fault, (step, variables))
