"""An Estimator with a dict of features."""

import numpy as np
import tensorflow as tf


def model(features, labels, mode):
    net = tf.concat([features["size"], features["colour"] / 255], 1)
    loss = tf.losses.mean_squared_error(labels, tf.layers.dense(tf.layers.dense(net, 6, tf.nn.relu), 1))
    train = tf.train.AdagradOptimizer(0.1).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train)


random = np.random.RandomState(0)
columns = {"size": random.rand(64, 2).astype("float32"), "colour": 255 * random.rand(64, 3).astype("float32")}
inputs = tf.estimator.inputs.numpy_input_fn(columns, random.rand(64, 1).astype("float32"), 8, None, True)
tf.estimator.Estimator(model, "model").train(inputs, steps=20)
