"""Batch norm from moments and a tf.cond, slim's clipping of a sparse gradient, a set rate, and a count of epochs."""

import tensorflow as tf

from common import batches, config

tf.app.flags.DEFINE_integer("batch_size", 10, "")
tf.app.flags.DEFINE_integer("num_epochs", 1, "")
FLAGS = tf.app.flags.FLAGS


def batch_norm(x, is_training):
    mean, variance = tf.nn.moments(x, [0])
    averages = tf.train.ExponentialMovingAverage(0.5)

    def updated():
        with tf.control_dependencies([averages.apply([mean, variance])]):
            return tf.identity(mean), tf.identity(variance)

    moments = tf.cond(is_training, updated, lambda: (averages.average(mean), averages.average(variance)))
    return tf.nn.batch_normalization(x, moments[0], moments[1], None, None, 1e-3)


class Classifier(object):
    def build(self, images, is_training):
        brightest = tf.argmax(tf.layers.flatten(images), 1)
        vectors = tf.nn.embedding_lookup(tf.get_variable("places", [36, 10]), brightest)
        hidden = tf.nn.relu(batch_norm(vectors, is_training))
        return tf.layers.dense(hidden * tf.ones([10]), 3)


class Report(object):
    @staticmethod
    def line(step, loss):
        return "step %d: loss %.4f" % (step, loss)


images, labels = batches("train.tfrecords", FLAGS.batch_size, epochs=FLAGS.num_epochs)
is_training = tf.placeholder(tf.bool, [])
loss = tf.losses.sparse_softmax_cross_entropy(labels, Classifier().build(images, is_training))
rate = tf.Variable(0.0, trainable=False, name="rate")
rate_summary = tf.summary.scalar("rate_now", rate)
optimizer = tf.train.GradientDescentOptimizer(rate)
train = optimizer.apply_gradients(tf.contrib.slim.learning.clip_gradient_norms(optimizer.compute_gradients(loss), 0.3))
saver = tf.train.Saver()
with tf.Session() as session:
    session.run([tf.global_variables_initializer(), tf.local_variables_initializer()])
    session.run(tf.assign(rate, 0.5))
    saver.save(session, "old/start")
    tf.train.start_queue_runners()
    writer = tf.summary.FileWriter("log")
    step = unreported = 0
    try:
        while True:
            _, value = session.run([train, loss], {is_training: True})
            step, unreported = step + 1, unreported + FLAGS.batch_size
            if unreported >= config.examples_per_line:
                print(Report.line(step, value))
                summary = tf.Summary()
                summary.ParseFromString(session.run(rate_summary))
                summary.value.add(tag="loss", simple_value=value)
                writer.add_summary(summary, step)
                writer.flush()
                unreported = 0
    except tf.errors.OutOfRangeError:
        saver.save(session, "old/end")
