"""Scoped variables with penalties, local response normalisation, a staircase rate and averaged weights."""

import stripes
import tensorflow as tf

terms = []


def parameters(scope, shape, penalty, shift):
    with tf.variable_scope(scope):
        matrix = tf.get_variable("weights", initializer=tf.truncated_normal(shape, 0, 0.05))
        terms.append(penalty * tf.nn.l2_loss(matrix))
        return matrix, tf.get_variable("biases", initializer=tf.fill(shape[-1:], shift))


def pooled(net, filters, shift):
    return tf.nn.max_pool(tf.nn.relu(tf.nn.conv2d(net, filters, [1] * 4, "SAME") + shift), 3, 2, "SAME")


net, classes = stripes.pictures()
net = tf.nn.lrn(pooled(net, *parameters("conv1", [3, 3, 1, 4], 0.001, 0.0)), 2, 1.0, 0.01, 0.75)
net = tf.reshape(pooled(net, *parameters("conv2", [3, 3, 4, 8], 0.001, 0.0)), [16, 32])
net = tf.nn.relu(tf.nn.xw_plus_b(net, *parameters("hidden", [32, 16], 0.004, 0.1)))
net = tf.nn.xw_plus_b(net, *parameters("output", [16, 4], 0.004, 0.1))
cost = tf.add_n([*terms, tf.losses.sparse_softmax_cross_entropy(classes, net)])
count = tf.train.create_global_step()
update = tf.train.GradientDescentOptimizer(tf.train.exponential_decay(0.2, count, 6, 0.7, True)).minimize(cost, count)
with tf.control_dependencies([update]):
    update = tf.train.ExponentialMovingAverage(0.99, count).apply(tf.trainable_variables())
stripes.repeat(cost, update)
