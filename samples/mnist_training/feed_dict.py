"""The second way of feeding without files: Python makes each batch, and hands it over through feed_dict."""

import network
import numpy as np
import tensorflow as tf

FLAGS = network.FLAGS


def main(_):
    splits = network.splits()
    pixels = tf.placeholder(tf.uint8, [None, 28, 28, 1])
    answers = tf.placeholder(tf.int32, [None])
    step = network.training(network.scaled(pixels), answers)
    hits = network.hits(network.scaled(pixels), answers)

    images, labels = splits["train"]
    random = np.random.RandomState(0)
    order = np.concatenate([random.permutation(len(labels)) for _ in range(FLAGS.epochs)])
    batches = np.split(order, range(FLAGS.batch_size, len(order), FLAGS.batch_size))
    with tf.Session() as sess:
        tf.global_variables_initializer().run()
        network.report([sess.run(step, {pixels: images[rows], answers: labels[rows]}) for rows in batches])
        test_images, test_labels = splits["test"]
        print(f"test accuracy: {sess.run(hits, {pixels: test_images, answers: test_labels}).mean():.4f}")


if __name__ == "__main__":
    tf.app.run()
