"""Python feeds the rate, the mode and the share that dropout keeps, which is the argument. Evaluation differs."""

import sys

import stripes
import tensorflow as tf

layers, share = tf.layers, float([*sys.argv, 1][1])
rate, mode = tf.placeholder("float", (), "rate"), tf.placeholder("bool", (), "is_training")
kept = tf.placeholder_with_default(1.0, (), "keep_prob")
net, classes = stripes.pictures()
net = layers.conv2d(net, 6, 3, 2, "same", use_bias=False, name="conv")
net = layers.flatten(tf.nn.relu(layers.batch_normalization(net, -1, 0.8, training=mode, name="norm")))
net = layers.dense(tf.nn.dropout(layers.dense(net, 16, tf.nn.relu, name="hidden"), kept), 4, name="logits")
cost = tf.losses.sparse_softmax_cross_entropy(classes, tf.cond(mode, lambda: net, lambda: net / 2))
updates = [tf.train.MomentumOptimizer(rate, 0.9, use_nesterov=True).minimize(cost), *tf.get_collection("update_ops")]

with stripes.started() as session:
    for value in [0.05] * 8 + [0.005] * 12:
        session.run([cost, updates], {rate: value, mode: True, kept: share})
    session.run(cost, {mode: False})
