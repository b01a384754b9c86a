"""A small convolutional network from tf.Variable and tf.nn, trained by plain gradient descent."""

import json
import os

import tensorflow as tf
from quarters import inputs, load_weights, write_data

BATCH_SIZE = 16
STEPS = 20


def weight_variable(shape):
    return tf.Variable(tf.truncated_normal(shape, stddev=0.1))


def bias_variable(shape):
    return tf.Variable(tf.constant(0.1, shape=shape))


def network(images):
    w_conv = weight_variable([3, 3, 1, 6])
    b_conv = bias_variable([6])
    h_conv = tf.nn.relu(tf.nn.conv2d(images, w_conv, strides=[1, 1, 1, 1], padding="SAME") + b_conv)
    h_pool = tf.nn.max_pool(h_conv, ksize=[1, 2, 2, 1], strides=[1, 2, 2, 1], padding="SAME")
    flat = tf.reshape(h_pool, [-1, 4 * 4 * 6])
    w_hidden = weight_variable([4 * 4 * 6, 16])
    b_hidden = bias_variable([16])
    hidden = tf.nn.tanh(tf.matmul(flat, w_hidden) + b_hidden)
    w_out = weight_variable([16, 4])
    b_out = bias_variable([4])
    return tf.matmul(hidden, w_out) + b_out


def main():
    write_data("train.tfrecords", 100, 0)
    images, labels = inputs("train.tfrecords")
    logits = network(images)
    targets = tf.one_hot(labels, 4)
    loss = tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(labels=targets, logits=logits))
    train_op = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
    saver = tf.train.Saver()

    losses = []
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        load_weights(sess)
        coord = tf.train.Coordinator()
        threads = tf.train.start_queue_runners(sess, coord)
        for _ in range(STEPS):
            _, value = sess.run([train_op, loss])
            losses.append(float(value))
        coord.request_stop()
        coord.join(threads)
        os.makedirs("ckpt", exist_ok=True)
        saver.save(sess, "ckpt/model")
    print("RESULT", json.dumps(losses))


if __name__ == "__main__":
    main()
