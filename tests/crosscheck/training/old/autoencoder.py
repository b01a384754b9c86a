"""A variational autoencoder whose noise NumPy draws, with two heads of one shape, trained by optimize_loss."""

import numpy as np
import tensorflow as tf

slim = tf.contrib.slim
rows, noise = tf.placeholder(tf.float32, [16, 10], "rows"), tf.placeholder(tf.float32, [16, 3], "noise")
hidden = slim.fully_connected(rows, 6, tf.tanh)
mean, spread = slim.fully_connected(hidden, 3, None), slim.fully_connected(hidden, 3, tf.exp)
logits = slim.fully_connected(mean + spread * noise, 10, None)
loss = tf.losses.sigmoid_cross_entropy(rows, logits) + tf.reduce_mean(mean**2 + spread**2 - 2 * tf.log(spread))


def decay(rate, step):
    return tf.train.exponential_decay(rate, step, 5000, 0.5, staircase=True)


train = tf.contrib.layers.optimize_loss(loss, tf.train.create_global_step(), 0.1, "SGD", learning_rate_decay_fn=decay)

random = np.random.RandomState(0)
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for _ in range(30):
        session.run(train, {rows: random.rand(16, 10) > 0.5, noise: random.randn(16, 3)})
