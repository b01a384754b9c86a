"""No queue at all: NumPy batches are fed, in epochs, and a streaming metric is read after each."""

import numpy as np
import tensorflow as tf


def minibatches(count, size, random):
    order = random.permutation(count)
    for start in range(0, count, size):
        yield order[start : start + size]


random = np.random.RandomState(0)
features = random.normal(size=(40, 5)).astype(np.float32)
classes = (features[:, 0] + features[:, 1] > 0).astype(np.int64)

x = tf.placeholder(tf.float32, [None, 5])
y = tf.placeholder(tf.int64, [None])
keep_prob = tf.placeholder(tf.float32)
is_training = tf.placeholder(tf.bool, [])
weights = {"hidden": tf.Variable(tf.random_normal([5, 6])), "out": tf.Variable(tf.random_normal([6, 2]))}
biases = {"hidden": tf.Variable(tf.zeros([6])), "out": tf.Variable(tf.zeros([2]))}


def perceptron(x):
    hidden = tf.nn.dropout(tf.tanh(tf.matmul(x, weights["hidden"]) + biases["hidden"]), keep_prob)
    hidden = tf.layers.batch_normalization(hidden, momentum=0.5, training=is_training)
    return tf.matmul(hidden, weights["out"]) + biases["out"]


logits = perceptron(x)
cost = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=y, logits=logits))
train = tf.group(tf.train.AdadeltaOptimizer(5.0).minimize(cost), *tf.get_collection(tf.GraphKeys.UPDATE_OPS))
accuracy, count_hits = tf.metrics.accuracy(y, tf.argmax(logits, 1))
saver = tf.train.Saver()

with tf.Session() as sess:
    tf.global_variables_initializer().run()
    saver.save(sess, "old/start")
    for epoch in range(2):
        for chosen in minibatches(len(features), 10, random):
            train.run({x: features[chosen], y: classes[chosen], keep_prob: 1.0, is_training: True})
        sess.run(tf.local_variables_initializer())
        sess.run(count_hits, {x: features, y: classes, keep_prob: 1.0, is_training: False})
        print("step %d: accuracy %.4f" % (epoch, accuracy.eval()))
    saver.save(sess, "old/end")
