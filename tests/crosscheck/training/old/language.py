"""A language model whose LSTM state is fetched and fed back."""

import numpy as np
import tensorflow as tf

words, following = tf.placeholder(tf.int32, [4, 5], "words"), tf.placeholder(tf.int32, [4, 5], "following")
with tf.variable_scope("model", initializer=tf.random_uniform_initializer(-0.5, 0.5)):
    cell = tf.nn.rnn_cell.BasicLSTMCell(6)
    first = cell.zero_state(4, tf.float32)
    embedded = tf.nn.embedding_lookup(tf.get_variable("embedding", [12, 7]), words)
    outputs, last = tf.nn.dynamic_rnn(cell, embedded, initial_state=first)
    loss = tf.losses.sparse_softmax_cross_entropy(following, tf.layers.dense(outputs, 12, use_bias=False))
train = tf.train.GradientDescentOptimizer(1.0).minimize(loss)

random = np.random.RandomState(0)
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    state = session.run(first)
    for _ in range(20):
        text = random.randint(0, 12, (4, 6))
        _, state = session.run([train, last], {words: text[:, :-1], following: text[:, 1:], first: state})
