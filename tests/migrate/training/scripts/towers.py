"""Two towers that share their variables, with averaged gradients and moving averages of the weights."""

import tensorflow as tf

import common

TOWERS = 2


def dense(x, units, name):
    with tf.variable_scope(name):
        weights = tf.get_variable("weights", [x.get_shape()[1], units])
        biases = tf.get_variable("biases", [units], initializer=tf.zeros_initializer())
    tf.add_to_collection("losses", 0.01 * tf.nn.l2_loss(weights))
    return tf.nn.xw_plus_b(x, weights, biases)


def tower_loss(scope, images, labels):
    hidden = tf.nn.relu(dense(tf.reshape(images, [-1, 36]), 12, "hidden"))
    errors = tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=dense(hidden, 3, "logits"))
    tf.add_to_collection("losses", tf.reduce_mean(errors))
    return tf.add_n(tf.get_collection("losses", scope))


def average_gradients(tower_gradients):
    averaged = []
    for pairs in zip(*tower_gradients):
        stacked = tf.concat([tf.expand_dims(gradient, 0) for gradient, _ in pairs], 0)
        averaged.append((tf.reduce_mean(stacked, 0), pairs[0][1]))
    return averaged


step = tf.get_variable("global_step", [], initializer=tf.constant_initializer(0), trainable=False)
optimizer = tf.train.AdagradOptimizer(tf.train.piecewise_constant(step, [3.0], [0.2, 0.05]))
images, labels = (tf.split(each, TOWERS) for each in common.batches("train.tfrecords", 8))
tower_gradients = []
with tf.variable_scope(tf.get_variable_scope()):
    for number in range(TOWERS):
        with tf.device("/cpu:0"), tf.name_scope("tower_%d" % number) as scope:
            loss = tower_loss(scope, images[number], labels[number])
            tf.get_variable_scope().reuse_variables()
            tower_gradients.append(optimizer.compute_gradients(loss))
with tf.control_dependencies([optimizer.apply_gradients(average_gradients(tower_gradients), step)]):
    train_op = tf.train.ExponentialMovingAverage(0.9).apply(tf.trainable_variables())

saver = tf.train.Saver()
sess = tf.Session()
sess.run(tf.global_variables_initializer())
saver.save(sess, "old/start")
tf.train.start_queue_runners(sess)
for number in range(8):
    _, value = sess.run([train_op, loss])
    print("step %d: loss %.4f" % (number, value))
saver.save(sess, "old/end")
