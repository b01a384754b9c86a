"""Two towers whose gradients are averaged, with a rate that Python feeds and dropout before a wide layer."""

import numpy as np
import tensorflow as tf

random = np.random.RandomState(0)
rows = {"points": random.normal(size=(64, 5)).astype("float32"), "label": random.randint(0, 3, 64)}
queue = tf.FIFOQueue(64, [tf.float32, tf.int64], [[5], []])
tf.train.add_queue_runner(tf.train.QueueRunner(queue, [queue.enqueue_many([rows["points"], rows["label"]])]))
rate = tf.placeholder(tf.float32, [], "rate")
optimizer, towers = tf.train.GradientDescentOptimizer(rate), []
for number in range(2):
    with tf.variable_scope("net", reuse=number > 0):
        points, labels = queue.dequeue_many(8)
        hidden = tf.nn.dropout(tf.nn.relu(tf.matmul(points, tf.get_variable("w1", [5, 9]))), 0.75)
        logits = tf.matmul(hidden, tf.get_variable("w2", [9, 3]))
        towers.append(optimizer.compute_gradients(tf.losses.sparse_softmax_cross_entropy(labels, logits)))
train = optimizer.apply_gradients([((a + b) / 2, variable) for (a, variable), (b, _) in zip(*towers, strict=True)])

with tf.train.MonitoredSession() as session:
    for step in range(80):
        session.run(train, {rate: 0.1 if step < 60 else 0.01})
