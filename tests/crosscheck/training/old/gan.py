"""A GAN that draws its own noise, and whose two train ops add to one step. With "one", they share an Adam."""

import sys

import numpy as np
import tensorflow as tf


def critic(points):
    with tf.variable_scope("critic", reuse=tf.AUTO_REUSE):
        return tf.layers.dense(tf.layers.dense(points, 8, tf.tanh, name="hidden"), 1, name="score")


real = tf.train.batch(tf.train.slice_input_producer([np.random.RandomState(0).rand(64, 2).astype("float32")]), 16)
made = tf.layers.dense(tf.random_normal([16, 3]), 2, name="maker")
critic_loss = tf.reduce_mean(tf.nn.softplus(-critic(real)) + tf.nn.softplus(critic(made)))
maker_loss = tf.reduce_mean(tf.nn.softplus(-critic(made)))
step = tf.train.get_or_create_global_step()
first, second = (tf.train.AdamOptimizer(tf.train.exponential_decay(0.01, step, 50, 0.5), 0.5) for _ in range(2))
train_critic = first.minimize(critic_loss, step, tf.trainable_variables("critic"))
train_maker = (first if "one" in sys.argv else second).minimize(maker_loss, step, tf.trainable_variables("maker"))

with tf.train.MonitoredSession() as session:
    for _ in range(20):
        session.run(train_critic)
        session.run(train_maker)
