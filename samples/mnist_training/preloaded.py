"""The first way of feeding without files: all the data as constants in the graph, sliced by a producer."""

import network
import tensorflow as tf

FLAGS = network.FLAGS


def main(_):
    splits = network.splits()
    constants = [tf.constant(array) for array in splits["train"]]
    image, label = tf.train.slice_input_producer(constants, num_epochs=FLAGS.epochs)
    step = network.training(*tf.train.batch([network.scaled(image), label], FLAGS.batch_size))
    test_images, test_labels = splits["test"]
    hits = network.hits(network.scaled(test_images), test_labels)

    with tf.Session() as sess:
        sess.run(tf.group(tf.global_variables_initializer(), tf.local_variables_initializer()))
        coord = tf.train.Coordinator()
        threads = tf.train.start_queue_runners(sess, coord)
        network.report(list(network.until_the_end(sess, step)))
        coord.request_stop()
        coord.join(threads)
        print(f"test accuracy: {sess.run(hits).mean():.4f}")


if __name__ == "__main__":
    tf.app.run()
