"""What the old-style scripts of this folder share: their flags, a small network and the loop that drains a queue."""

import make_data
import tensorflow as tf

tf.app.flags.DEFINE_string("idx_dir", None, "A folder of real idx files. Without it, small data is made up.")
tf.app.flags.DEFINE_integer("validation_size", None, "Training images to set aside: 5000 of real data by default.")
tf.app.flags.DEFINE_integer("epochs", 2, "Passes over the training images.")
tf.app.flags.DEFINE_integer("batch_size", 50, "Images in each step.")
FLAGS = tf.app.flags.FLAGS


def splits():
    return make_data.load(FLAGS.idx_dir, FLAGS.validation_size)


def scaled(pixels):
    return tf.cast(pixels, tf.float32) / 255.0 - 0.5


def logits(images):
    with tf.variable_scope("network", reuse=tf.AUTO_REUSE):
        hidden = tf.nn.relu(_dense("hidden", tf.reshape(images, [-1, 28 * 28]), 128))
        return _dense("output", hidden, 10)


def _dense(name, inputs, units):
    start = tf.truncated_normal_initializer(stddev=0.05, seed=units)
    weights = tf.get_variable(name + "/weights", [int(inputs.shape[1]), units], initializer=start)
    return tf.nn.xw_plus_b(
        inputs, weights, tf.get_variable(name + "/bias", [units], initializer=tf.zeros_initializer())
    )


def training(images, labels):
    """Return the loss, computed by a step of training."""
    loss = tf.losses.sparse_softmax_cross_entropy(labels, logits(images))
    with tf.control_dependencies([tf.train.AdamOptimizer(1e-3).minimize(loss)]):
        return tf.identity(loss)


def hits(images, labels):
    return tf.nn.in_top_k(logits(images), labels, 1)


def until_the_end(sess, fetches):
    """Yield the result of each run until the queue that feeds it is closed and empty."""
    try:
        while True:
            yield sess.run(fetches)
    except tf.errors.OutOfRangeError:
        return


def report(losses):
    print(f"{len(losses)} steps: loss {losses[0]:.3f} at first, {sum(losses[-10:]) / len(losses[-10:]):.3f} at the end")
