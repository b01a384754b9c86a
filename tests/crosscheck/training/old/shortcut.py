"""Two branches, each with a batch norm of the same width."""

import numpy as np
import tensorflow as tf

inputs, labels = tf.placeholder(tf.float32, [16, 5], "inputs"), tf.placeholder(tf.int64, [16], "labels")


def layer(net, width):
    return tf.layers.batch_normalization(tf.layers.dense(net, width, use_bias=False), training=True)


logits = layer(inputs, 4) + layer(tf.tanh(layer(inputs, 7)), 4)
with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
    train = tf.train.GradientDescentOptimizer(0.1).minimize(tf.losses.sparse_softmax_cross_entropy(labels, logits))

random = np.random.RandomState(0)
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for _ in range(20):
        session.run(train, {inputs: random.randn(16, 5), labels: random.randint(0, 4, 16)})
