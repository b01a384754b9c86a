"""Nameless tf.Variables, tf.nn and plain gradient descent."""

import stripes
import tensorflow as tf


def parameters(*shape):
    return tf.Variable(tf.truncated_normal(shape, 0, 0.1)), tf.Variable(tf.fill(shape[-1:], 0.1))


net, classes = stripes.pictures()
filters, shift = parameters(3, 3, 1, 6)
net = tf.nn.max_pool(tf.nn.relu(tf.nn.conv2d(net, filters, [1] * 4, "SAME") + shift), 2, 2, "SAME")
net = tf.tanh(tf.nn.xw_plus_b(tf.reshape(net, [16, 96]), *parameters(96, 16)))
net = tf.nn.xw_plus_b(net, *parameters(16, 4))
cost = tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(logits=net, labels=tf.one_hot(classes, 4)))
stripes.repeat(cost, tf.train.GradientDescentOptimizer(0.1).minimize(cost))
