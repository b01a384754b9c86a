"""Things that the first steps of a run hardly show. The argument picks one."""

import sys

import numpy as np
import tensorflow as tf

kind = sys.argv[1]
inputs, labels = tf.placeholder(tf.float32, [16, 6], "inputs"), tf.placeholder(tf.int64, [16], "labels")
step = tf.train.get_or_create_global_step()
hidden = tf.nn.relu6(tf.layers.dense(inputs, 8, name="hidden"))
if kind == "noise":
    hidden = tf.nn.dropout(hidden, 0.75)
kernel, bias = tf.get_variable("kernel", [30, 8]), tf.get_variable("bias", [30], initializer=tf.zeros_initializer())
if kind == "sampled":
    loss = tf.reduce_mean(tf.nn.nce_loss(kernel, bias, labels[:, None], hidden, 5, 30))
else:
    loss = tf.losses.sparse_softmax_cross_entropy(labels, tf.matmul(hidden, kernel, transpose_b=True) + bias)
if kind == "decay":
    loss += 1e-5 * tf.nn.l2_loss(kernel)
if kind == "switch":
    loss = tf.where(step < 1500, loss, loss / 2)
optimizer = tf.train.AdamOptimizer(0.01) if kind == "adam" else tf.train.GradientDescentOptimizer(0.1)
train = optimizer.minimize(loss + 0.01 * tf.nn.l2_loss(kernel) if kind == "adam" else loss, step)

random = np.random.RandomState(0)
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for _ in range(20):
        session.run([train, loss], {inputs: random.randn(16, 6), labels: random.randint(0, 30, 16)})
