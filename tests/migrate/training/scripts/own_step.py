"""A class that builds its own training step, a second instance of it for validation, and clipped weights."""

import tensorflow as tf

from common import batches


def encoder(images):
    return tf.layers.dense(tf.layers.flatten(images), 7, tf.tanh, name="hidden")


class Model(object):
    def __init__(self, images, labels, is_training):
        hidden = tf.layers.batch_normalization(encoder(images), momentum=0.5, training=is_training, name="norm")
        logits = tf.matmul(hidden, tf.get_variable("w", [7, 3])) + tf.get_variable("b", [3])
        self.cost = tf.losses.sparse_softmax_cross_entropy(labels, logits)
        if is_training:
            with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
                self.train_op = tf.train.AdagradOptimizer(0.2).minimize(self.cost)


def run_epoch(session, model, train_op=None):
    fetches = {"cost": model.cost}
    if train_op is not None:
        fetches["train"] = train_op
    total = 0.0
    for _ in range(2):
        total += session.run(fetches)["cost"]
    return total


with tf.variable_scope("model"):
    trained = Model(*batches("train.tfrecords", 10), is_training=True)
with tf.variable_scope("model", reuse=True):
    checked = Model(*batches("validation.tfrecords", 6, seed=1), is_training=False)
clip = [each.assign(tf.clip_by_value(each, -0.3, 0.3)) for each in tf.trainable_variables("model/hidden")]
saver = tf.train.Saver()
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    saver.save(session, "old/start")
    tf.train.start_queue_runners()
    for epoch in range(3):
        cost = run_epoch(session, trained, trained.train_op)
        session.run(clip)
        print("step %d: cost %.4f, validation %.4f" % (epoch, cost, run_epoch(session, checked)))
    saver.save(session, "old/end")
