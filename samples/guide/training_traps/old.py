"""Small TensorFlow 1 training loops for the ports beside this file to be held against: `old.py CASE`."""

import sys

import numpy as np
import tensorflow as tf

slim = tf.contrib.slim
rnn = tf.nn.rnn_cell

random = np.random.RandomState(0)
LABELS = random.randint(0, 4, 64)
VECTORS = random.normal(size=(64, 6)).astype(np.float32)
PICTURES = random.normal(size=(64, 3, 3, 2)).astype(np.float32)
WORDS = random.randint(1, 40, (64, 5))
# Sentences of 2 to 5 words out of 5, padded with zeros.
SENTENCES = random.randint(1, 6, (64, 5)) * (np.arange(5) < random.randint(2, 6, (64, 1)))
CASES = {}


def case(build):
    """Each case returns its train op, or a list of them to run in turn."""
    CASES[build.__name__] = build
    return build


def batch(inputs):
    return tf.train.batch(tf.train.slice_input_producer([inputs, LABELS], shuffle=False), 8)


def classify(features, labels):
    return tf.losses.sparse_softmax_cross_entropy(labels, tf.layers.dense(tf.layers.flatten(features), 4))


def descend(loss):
    return tf.train.GradientDescentOptimizer(0.1).minimize(loss)


def falling_rate():
    return tf.train.exponential_decay(0.1, tf.train.get_or_create_global_step(), 4, 0.5, staircase=True)


# Optimizers


def with_optimizer(optimizer):
    return optimizer.minimize(classify(*batch(VECTORS)), tf.train.get_or_create_global_step())


@case
def adam():
    return with_optimizer(tf.train.AdamOptimizer(0.01))


@case
def rmsprop():
    return with_optimizer(tf.train.RMSPropOptimizer(0.01, decay=0.8))


@case
def momentum():
    return with_optimizer(tf.train.MomentumOptimizer(falling_rate(), 0.9))


@case
def nesterov():
    return with_optimizer(tf.train.MomentumOptimizer(falling_rate(), 0.9, use_nesterov=True))


@case
def adagrad():
    return with_optimizer(tf.train.AdagradOptimizer(0.01, initial_accumulator_value=1e-8))


@case
def adadelta():
    return with_optimizer(tf.train.AdadeltaOptimizer(1.0))


@case
def ftrl():
    return with_optimizer(tf.train.FtrlOptimizer(0.1, l2_regularization_strength=0.5))


@case
def adamw():
    return with_optimizer(tf.contrib.opt.AdamWOptimizer(weight_decay=0.001, learning_rate=0.01))


@case
def schedule():
    return with_optimizer(tf.train.GradientDescentOptimizer(falling_rate()))


@case
def forgotten_step():
    return tf.train.GradientDescentOptimizer(falling_rate()).minimize(classify(*batch(VECTORS)))


@case
def shared_step():
    loss, rate, step = classify(*batch(VECTORS)), falling_rate(), tf.train.get_global_step()
    return [tf.train.AdamOptimizer(rate).minimize(loss, step, [variable]) for variable in tf.trainable_variables()]


@case
def shared_adam():
    loss, optimizer = classify(*batch(VECTORS)), tf.train.AdamOptimizer(0.01)
    return [optimizer.minimize(loss, var_list=[variable]) for variable in tf.trainable_variables()]


@case
def averages():
    with tf.control_dependencies([with_optimizer(tf.train.GradientDescentOptimizer(0.1))]):
        step = tf.train.get_global_step().read_value()
        return tf.train.ExponentialMovingAverage(0.99, num_updates=step).apply(tf.trainable_variables())


# Sparse gradients


def embedding_loss():
    words, labels = batch(WORDS)
    return classify(tf.nn.embedding_lookup(tf.get_variable("table", [40, 3]), words), labels)


@case
def sparse_adam():
    return tf.train.AdamOptimizer(0.01).minimize(embedding_loss())


@case
def sparse_momentum():
    return tf.train.MomentumOptimizer(0.1, 0.9).minimize(embedding_loss())


@case
def clipping():
    loss, variables = embedding_loss(), tf.trainable_variables()
    gradients, _ = tf.clip_by_global_norm(tf.gradients(loss, variables), 0.1)
    return tf.train.GradientDescentOptimizer(1.0).apply_gradients(zip(gradients, variables))


# Losses


def regularized_loss():
    vectors, labels = batch(VECTORS)
    logits = tf.layers.dense(vectors, 4, kernel_regularizer=tf.contrib.layers.l2_regularizer(0.1))
    return tf.losses.sparse_softmax_cross_entropy(labels, logits)


@case
def penalty():
    return descend(regularized_loss() + tf.losses.get_regularization_loss())


@case
def unused_penalty():
    return descend(regularized_loss())


@case
def weighted():
    vectors, labels = batch(VECTORS)
    return descend(tf.losses.sparse_softmax_cross_entropy(labels, tf.layers.dense(vectors, 4), tf.to_float(labels)))


@case
def summed():
    vectors, labels = batch(VECTORS)
    outputs, targets = tf.layers.dense(vectors, 4), tf.one_hot(labels, 4)
    return descend(0.1 * tf.losses.mean_squared_error(targets, outputs, reduction=tf.losses.Reduction.SUM))


@case
def logits():
    return descend(classify(*batch(VECTORS)))


@case
def soft_labels():
    vectors, _ = batch(VECTORS)
    student, teacher = tf.split(tf.layers.dense(vectors, 8), 2, axis=1)
    return descend(
        tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(labels=tf.nn.softmax(teacher), logits=student))
    )


# Batch norm


def normalised(normalise, inputs=VECTORS, updates=True):
    features, labels = batch(inputs)
    loss = classify(normalise(features), labels)
    with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS) if updates else []):
        return descend(loss)


@case
def slim_norm():
    return normalised(slim.batch_norm)


@case
def small_epsilon():
    return normalised(lambda x: tf.layers.batch_normalization(x, epsilon=1e-8, training=True), PICTURES / 1000)


@case
def no_updates():
    return normalised(lambda x: tf.layers.batch_normalization(x, training=True), updates=False)


@case
def frozen_norm():
    return normalised(lambda x: tf.layers.batch_normalization(x, training=True, trainable=False))


@case
def bias_before_norm():
    features, labels = batch(VECTORS)
    loss = classify(tf.layers.batch_normalization(tf.layers.dense(features, 5), training=True), labels)
    with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
        return tf.train.AdamOptimizer(0.01).minimize(loss)


# Layers


def through(layer, inputs=PICTURES):
    features, labels = batch(inputs)
    return descend(classify(layer(features), labels))


@case
def dropout():
    return through(lambda x: tf.nn.dropout(x, 0.8), VECTORS)


@case
def slim_layers():
    return through(lambda x: slim.conv2d(x, 3, 3))


@case
def leaky_relu():
    return through(tf.nn.leaky_relu, VECTORS)


@case
def random_bias():
    return through(lambda x: tf.matmul(x, tf.get_variable("w", [6, 200])) + tf.get_variable("b", [200]), VECTORS)


@case
def normal_weights():
    return through(lambda x: tf.layers.dense(x, 20, kernel_initializer=tf.truncated_normal_initializer()), VECTORS)


@case
def transposed():
    return through(lambda x: tf.nn.conv2d_transpose(x, tf.get_variable("k", [3, 3, 2, 2]), [8, 5, 5, 2], [1, 2, 2, 1]))


@case
def resize():
    return through(lambda x: tf.image.resize_images(x, [5, 5]))


@case
def lrn():
    return through(lambda x: tf.nn.lrn(x, 1, bias=1.0, alpha=0.6, beta=0.75))


# Recurrent networks


def recurrent(cell, has_lengths=False):
    words, labels = batch(SENTENCES)
    lengths = tf.count_nonzero(words, 1) if has_lengths else None
    with tf.variable_scope("rnn", initializer=tf.random_uniform_initializer(-0.5, 0.5)) as scope:
        outputs, _ = tf.nn.dynamic_rnn(cell, tf.one_hot(words, 6), lengths, dtype=tf.float32, scope=scope)
    return descend(classify(outputs, labels))


@case
def lstm():
    return recurrent(rnn.BasicLSTMCell(3))


@case
def gru():
    return recurrent(rnn.GRUCell(3, bias_initializer=tf.zeros_initializer()))


@case
def lengths():
    return recurrent(rnn.BasicLSTMCell(3), has_lengths=True)


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1] not in CASES:
        sys.exit("Name one case: " + " ".join(CASES))
    train_ops = tf.nest.flatten(CASES[sys.argv[1]]())
    with tf.train.MonitoredSession() as sess:
        for _ in range(20):
            for train_op in train_ops:
                sess.run(train_op)
