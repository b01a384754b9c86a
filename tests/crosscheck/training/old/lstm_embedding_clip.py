"""Stacked LSTMs on batches of changing length, with a sparse gradient that is clipped and given to Adam."""

import stripes
import tensorflow as tf

cells = tf.nn.rnn_cell
size = tf.random_uniform([], 1, 10, tf.int32, seed=1)
sentence = tf.random_uniform([size], 1, 21, tf.int64, seed=2)
topic = tf.random_uniform([], 0, 3, tf.int64, seed=3)
sentences, sizes, topics = tf.train.batch([sentence + 20 * topic, size, topic], 8, dynamic_pad=True)

vectors = tf.gather(tf.get_variable("embedding", [61, 6]), sentences)
stack = cells.MultiRNNCell([cells.BasicLSTMCell(10), cells.LSTMCell(8)])
read, (_, top) = tf.nn.dynamic_rnn(stack, vectors, sizes, dtype="float32")
summary = tf.concat([tf.reduce_sum(read, 1) / tf.to_float(sizes)[:, None], top.h], 1)
cost = tf.losses.sparse_softmax_cross_entropy(topics, tf.layers.dense(summary, 3, name="classes"))
adam = tf.train.AdamOptimizer(0.03)
slopes, trained = zip(*adam.compute_gradients(cost), strict=True)
stripes.repeat(cost, adam.apply_gradients(zip(tf.clip_by_global_norm(slopes, 0.25)[0], trained, strict=True)))
