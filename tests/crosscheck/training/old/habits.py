"""A regression with the old API's quieter habits. The argument picks the loss: "weighted", "summed" or "soft".

Its first batch norm has a bias ahead of it, which only noise trains. Its second is frozen, with a tiny epsilon.
Its regularizer is never added, its UPDATE_OPS never run, and its averages race with the update unless "ordered".
"""

import sys

import numpy as np
import tensorflow as tf

inputs, targets, weights = (tf.placeholder(tf.float32, [8, width]) for width in (5, 3, 1))
net = tf.layers.dense(inputs, 6, kernel_regularizer=tf.contrib.layers.l2_regularizer(0.1))
net = tf.tanh(tf.layers.batch_normalization(net, training=True))
net = tf.layers.batch_normalization(tf.reshape(net * 3e-3, [8, 1, 1, 6]), epsilon=1e-8, training=True, trainable=False)
outputs = tf.layers.dense(tf.reshape(net, [8, 6]), 3)
if sys.argv[1] == "weighted":
    loss = tf.losses.mean_squared_error(targets, outputs, weights)
elif sys.argv[1] == "summed":
    loss = tf.square(outputs - targets) * weights
else:
    soft = tf.nn.softmax(targets + outputs * weights)
    loss = tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(labels=soft, logits=outputs))
step = tf.train.get_or_create_global_step()
descend = tf.train.AdamOptimizer(0.01).minimize(loss, step)
with tf.control_dependencies([descend] if "ordered" in sys.argv else []):
    train = tf.group(descend, tf.train.ExponentialMovingAverage(0.99, step).apply(tf.trainable_variables()))

random = np.random.RandomState(0)
session = tf.InteractiveSession()
tf.global_variables_initializer().run()
for _ in range(20):
    train.run({inputs: random.randn(8, 5), targets: random.randn(8, 3), weights: random.permutation(8)[:, None] % 3})
