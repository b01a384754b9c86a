"""A GAN: one discriminator used twice, two Adam optimizers with var_lists, and noise fed from NumPy.

The result holds the discriminator's loss and then the generator's, for each step.
"""

import json
import os

import numpy as np
import tensorflow as tf
from quarters import inputs, load_weights, write_data

BATCH_SIZE = 16
STEPS = 20
NOISE = 4


def linear(x, units, name):
    with tf.variable_scope(name):
        w = tf.get_variable("w", [x.get_shape()[1], units], initializer=tf.random_normal_initializer(stddev=0.02))
        b = tf.get_variable("b", [units], initializer=tf.zeros_initializer())
        return tf.matmul(x, w) + b


def lrelu(x, leak=0.2):
    return tf.maximum(x, leak * x)


def generator(z):
    with tf.variable_scope("generator"):
        hidden = tf.nn.relu(linear(z, 4 * 4 * 4, "project"))
        hidden = tf.reshape(hidden, [BATCH_SIZE, 4, 4, 4])
        kernel = tf.get_variable("deconv", [3, 3, 1, 4])
        return tf.tanh(tf.nn.conv2d_transpose(hidden, kernel, [BATCH_SIZE, 8, 8, 1], [1, 2, 2, 1]))


def discriminator(images, reuse=False):
    with tf.variable_scope("discriminator", reuse=reuse):
        hidden = lrelu(linear(tf.reshape(images, [BATCH_SIZE, 64]), 16, "hidden"))
        return linear(hidden, 1, "score")


def cross_entropy(logits, target):
    return tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(logits=logits, labels=target * tf.ones_like(logits)))


def main():
    write_data("train.tfrecords", 100, 0)
    images, _ = inputs("train.tfrecords")
    z = tf.placeholder(tf.float32, [BATCH_SIZE, NOISE], name="z")
    fakes = generator(z)
    real_logits = discriminator(images)
    fake_logits = discriminator(fakes, reuse=True)
    d_loss = cross_entropy(real_logits, 0.9) + cross_entropy(fake_logits, 0.0)
    g_loss = cross_entropy(fake_logits, 1.0)
    d_vars = [v for v in tf.trainable_variables() if v.name.startswith("discriminator")]
    g_vars = [v for v in tf.trainable_variables() if v.name.startswith("generator")]
    d_train = tf.train.AdamOptimizer(0.01, beta1=0.5).minimize(d_loss, var_list=d_vars)
    g_train = tf.train.AdamOptimizer(0.005, beta1=0.5).minimize(g_loss, var_list=g_vars)
    saver = tf.train.Saver()

    losses = []
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        load_weights(sess)
        coord = tf.train.Coordinator()
        threads = tf.train.start_queue_runners(sess, coord)
        rng = np.random.RandomState(1)
        for _ in range(STEPS):
            feed = {z: rng.uniform(-1, 1, (BATCH_SIZE, NOISE))}
            _, d_value = sess.run([d_train, d_loss], feed)
            sess.run(g_train, feed)
            _, g_value = sess.run([g_train, g_loss], feed)
            losses += [float(d_value), float(g_value)]
        coord.request_stop()
        coord.join(threads)
        os.makedirs("ckpt", exist_ok=True)
        saver.save(sess, "ckpt/model")
    print("RESULT", json.dumps(losses))


if __name__ == "__main__":
    main()
