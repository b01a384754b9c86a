"""An embedding and a dense layer, fed by feed_dict. Arguments: the optimizer, then perhaps "sparse" and "clip"."""

import sys

import numpy as np
import tensorflow as tf

kind, options = sys.argv[1], sys.argv[2:]
words, labels = tf.placeholder(tf.int32, [None, 4], "words"), tf.placeholder(tf.int64, [None], "labels")
table = tf.get_variable("table", [40, 6])
vectors = tf.nn.embedding_lookup(table if "sparse" in options else table * 1.0, words)
loss = tf.losses.sparse_softmax_cross_entropy(labels, tf.layers.dense(tf.reshape(vectors, [-1, 24]), 3))
step = tf.train.get_or_create_global_step()
optimizer = {
    "adam": lambda: tf.train.AdamOptimizer(0.01),
    "adamw": lambda: tf.contrib.opt.AdamWOptimizer(0.001, 0.01),
    "rmsprop": lambda: tf.train.RMSPropOptimizer(0.05, decay=0.8, momentum=0.5),
    "momentum": lambda: tf.train.MomentumOptimizer(tf.train.piecewise_constant(step, [2500], [0.1, 0.01]), 0.9),
    "nesterov": lambda: tf.train.MomentumOptimizer(0.1, 0.9, use_nesterov=True),
    "adagrad": lambda: tf.train.AdagradOptimizer(0.05, initial_accumulator_value=1e-8),
    "adadelta": lambda: tf.train.AdadeltaOptimizer(1.0),
    "ftrl": lambda: tf.train.FtrlOptimizer(0.1),
    "stuck": lambda: tf.train.GradientDescentOptimizer(tf.train.exponential_decay(0.1, step, 100, 0.5)),
}[kind]()
gradients, variables = zip(*optimizer.compute_gradients(loss), strict=True)
if "clip" in options:
    gradients, _ = tf.clip_by_global_norm(gradients, 0.3)
if "guard" in options:
    gradients, _ = tf.clip_by_global_norm(gradients, 50.0)
train = optimizer.apply_gradients(zip(gradients, variables, strict=True), None if kind == "stuck" else step)

random = np.random.RandomState(0)
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for _ in range(20):
        session.run(train, {labels: random.randint(0, 3, 8), words: random.randint(0, 40, (8, 4))})
