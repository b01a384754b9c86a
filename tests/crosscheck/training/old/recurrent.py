"""A recurrent classifier of padded sequences, from tf.data. The argument is "lstm" or "gru"."""

import sys

import numpy as np
import tensorflow as tf

random = np.random.RandomState(0)
rows = random.normal(size=(64, 5, 3)).astype("float32"), random.randint(2, 6, 64), random.randint(0, 3, 64)
steps, lengths, labels = tf.data.Dataset.from_tensor_slices(rows).repeat().batch(8).make_one_shot_iterator().get_next()
cell = tf.nn.rnn_cell.BasicLSTMCell(7, forget_bias=0.5) if sys.argv[1] == "lstm" else tf.nn.rnn_cell.GRUCell(7)
outputs, _ = tf.nn.dynamic_rnn(cell, steps, lengths, dtype=tf.float32)
loss = tf.losses.sparse_softmax_cross_entropy(labels, tf.layers.dense(tf.reduce_sum(outputs, 1), 3))
train = tf.train.GradientDescentOptimizer(0.1).minimize(loss, tf.train.get_or_create_global_step())

with tf.train.MonitoredTrainingSession(hooks=[tf.train.StopAtStepHook(20)]) as session:
    while not session.should_stop():
        session.run(train)
