"""Momentum with its rate fed from Python, and is_training and keep_prob placeholders.

The result holds each step's loss, and last a loss with is_training off. Dropout keeps everything unless a keep
probability is given as the argument, since the dropped units depend on TensorFlow's random numbers.
"""

import json
import os
import sys

import tensorflow as tf
from quarters import inputs, load_weights, write_data

BATCH_SIZE = 16
STEPS = 20
KEEP = float(sys.argv[1]) if len(sys.argv) > 1 else 1.0


def network(images, is_training, keep_prob):
    net = tf.layers.conv2d(images, 6, 3, strides=2, padding="same", use_bias=False, name="conv")
    net = tf.nn.relu(tf.layers.batch_normalization(net, momentum=0.8, training=is_training, name="norm"))
    net = tf.layers.dense(tf.layers.flatten(net), 16, tf.nn.relu, name="hidden")
    net = tf.nn.dropout(net, keep_prob)
    logits = tf.layers.dense(net, 4, name="logits")
    return tf.cond(is_training, lambda: logits, lambda: logits * 0.5)


def main():
    write_data("train.tfrecords", 100, 0)
    rate = tf.placeholder(tf.float32, [], name="rate")
    is_training = tf.placeholder(tf.bool, [], name="is_training")
    keep_prob = tf.placeholder_with_default(1.0, [], name="keep_prob")
    images, labels = inputs("train.tfrecords")
    logits = network(images, is_training, keep_prob)
    loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits))
    descend = tf.train.MomentumOptimizer(rate, 0.9, use_nesterov=True).minimize(loss)
    train_op = tf.group(descend, *tf.get_collection(tf.GraphKeys.UPDATE_OPS))
    saver = tf.train.Saver()

    losses = []
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        load_weights(sess)
        coord = tf.train.Coordinator()
        threads = tf.train.start_queue_runners(sess, coord)
        for step in range(STEPS):
            feed = {rate: 0.05 if step < 8 else 0.005, is_training: True, keep_prob: KEEP}
            _, value = sess.run([train_op, loss], feed)
            losses.append(float(value))
        losses.append(float(sess.run(loss, {is_training: False})))
        coord.request_stop()
        coord.join(threads)
        os.makedirs("ckpt", exist_ok=True)
        saver.save(sess, "ckpt/model")
    print("RESULT", json.dumps(losses))


if __name__ == "__main__":
    main()
