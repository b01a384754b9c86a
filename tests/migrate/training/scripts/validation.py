"""A model that is built again with reuse, on a queue of its own, and a rate that Python lowers."""

import argparse

import numpy as np
import tensorflow as tf

import common


class Model(object):
    def __init__(self, images, labels, is_training):
        net = tf.layers.conv2d(images, 4, 3, padding="same", use_bias=False, name="stem")
        for number in range(3):
            net = self.block(net, is_training, "block_%d" % number)
        logits = tf.layers.dense(tf.reduce_mean(net, [1, 2]), 3, name="logits")
        self.loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)
        self.accuracy = tf.reduce_mean(tf.cast(tf.equal(tf.argmax(logits, 1), labels), tf.float32))

    def block(self, x, is_training, name):
        with tf.variable_scope(name):
            y = tf.nn.relu(tf.layers.batch_normalization(x, momentum=0.5, training=is_training))
            return x + tf.layers.conv2d(y, 4, 3, padding="same", use_bias=False)


def evaluate(sess, model, count):
    results = [sess.run([model.loss, model.accuracy]) for _ in range(count)]
    return np.mean(results, axis=0)


def main(args):
    with tf.variable_scope("model"):
        trained = Model(*common.batches("train.tfrecords", args.batch_size), is_training=True)
    with tf.variable_scope("model", reuse=True):
        held_out = Model(*common.batches("validation.tfrecords", 20, seed=1), is_training=False)
    rate = tf.Variable(args.rate, trainable=False, name="rate")
    halve = rate.assign(rate * 0.5)
    with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
        train_op = tf.train.MomentumOptimizer(rate, 0.9).minimize(trained.loss)
    tf.summary.scalar("loss", trained.loss)
    summary_op = tf.summary.merge_all()
    saver = tf.train.Saver()
    with tf.Session() as sess:
        writer = tf.summary.FileWriter("log", sess.graph)
        sess.run(tf.global_variables_initializer())
        saver.save(sess, "old/start")
        coord = tf.train.Coordinator()
        threads = tf.train.start_queue_runners(sess, coord)
        for step in range(1, 9):
            _, summary = sess.run([train_op, summary_op])
            writer.add_summary(summary, step)
            if step % 4 == 0:
                loss, accuracy = evaluate(sess, held_out, 3)
                print("step %d: loss %.4f, accuracy %.4f" % (step, loss, accuracy))
                sess.run(halve)
        saver.save(sess, "old/end")
        coord.request_stop()
        coord.join(threads)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--batch_size", type=int, default=10)
    parser.add_argument("--rate", type=float, default=0.05)
    main(parser.parse_args())
