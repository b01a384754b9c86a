"""A GAN with fed noise. Each pass trains the discriminator once and the generator twice, each with its own Adam."""

import numpy as np
import stripes
import tensorflow as tf


def affine(scope, net, width):
    with tf.variable_scope(scope, reuse=tf.AUTO_REUSE):
        matrix = tf.get_variable("w", [net.shape[1], width], initializer=tf.initializers.random_normal(0, 0.02))
        return tf.nn.xw_plus_b(net, matrix, tf.get_variable("b", [width], initializer=tf.initializers.zeros()))


def cost_of(pictures, target):
    net = affine("discriminator/hidden", tf.layers.flatten(pictures), 16)
    scores = affine("discriminator/score", tf.maximum(net, 0.2 * net), 1)
    return tf.losses.sigmoid_cross_entropy(tf.fill([16, 1], target), scores)


real, code = stripes.pictures()[0], tf.placeholder("float", [16, 4], "z")
net = tf.reshape(tf.nn.relu(affine("generator/project", code, 64)), [16, 4, 4, 4])
made = tf.tanh(tf.nn.conv2d_transpose(net, tf.get_variable("generator/deconv", [3, 3, 1, 4]), [16, 8, 8, 1], 2))
costs = {"discriminator": cost_of(real, 0.9) + cost_of(made, 0.0), "generator": cost_of(made, 1.0)}
judge, forge = (
    [cost, tf.train.AdamOptimizer(rate, 0.5).minimize(cost, var_list=tf.trainable_variables(scope))]
    for (scope, cost), rate in zip(costs.items(), (0.01, 0.005), strict=True)
)

with stripes.started() as session:
    for codes in np.random.RandomState(0).uniform(-1, 1, (20, 16, 4)):
        for fetches in (judge, forge, forge):
            session.run(fetches, {code: codes})
