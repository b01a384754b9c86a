"""A language model whose state Python carries from step to step, with a dict of fetches and a loader class."""

import numpy as np
import tensorflow as tf

WORDS, LENGTH, ROWS = 9, 4, 3


class Loader(object):
    def __init__(self, size):
        self.text = np.random.RandomState(0).randint(WORDS, size=(ROWS, size))
        self.position = 0

    def next_batch(self):
        part = self.text[:, self.position : self.position + LENGTH + 1]
        self.position += LENGTH
        return part[:, :-1], part[:, 1:]


class Model(object):
    def __init__(self):
        self.words = tf.placeholder(tf.int32, [ROWS, LENGTH])
        self.targets = tf.placeholder(tf.int32, [ROWS, LENGTH])
        cell = tf.nn.rnn_cell.MultiRNNCell([tf.nn.rnn_cell.BasicLSTMCell(5) for _ in range(2)])
        self.initial_state = cell.zero_state(ROWS, tf.float32)
        vectors = tf.nn.embedding_lookup(tf.get_variable("embedding", [WORDS, 6]), self.words)
        outputs, self.final_state = tf.nn.dynamic_rnn(cell, vectors, initial_state=self.initial_state)
        self.cost = tf.losses.sparse_softmax_cross_entropy(self.targets, tf.layers.dense(outputs, WORDS))
        self.train_op = tf.train.RMSPropOptimizer(0.3).minimize(self.cost)


def run_epoch(session, model, loader, train_op=None):
    state = session.run(model.initial_state)
    fetches = {"cost": model.cost, "state": model.final_state}
    if train_op is not None:
        fetches["train"] = train_op
    for step in range(4):
        words, targets = loader.next_batch()
        feed_dict = {model.words: words, model.targets: targets}
        for number, (c, h) in enumerate(model.initial_state):
            feed_dict[c] = state[number].c
            feed_dict[h] = state[number].h
        results = session.run(fetches, feed_dict)
        state = results["state"]
        print("step %d: cost %.4f" % (step, results["cost"]))


model, loader = Model(), Loader(100)
saver = tf.train.Saver()
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    saver.save(session, "old/start")
    for _ in range(2):
        run_epoch(session, model, loader, model.train_op)
        run_epoch(session, model, loader)
    saver.save(session, "old/end")
