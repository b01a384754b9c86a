"""get_variable in scopes, weight decay in a collection, a decaying rate, and moving averages of the weights."""

import json
import os

import tensorflow as tf
from quarters import inputs, load_weights, write_data

BATCH_SIZE = 16
STEPS = 20


def decayed_weights(shape, decay):
    weights = tf.get_variable("weights", shape, initializer=tf.truncated_normal_initializer(stddev=0.05))
    if decay:
        tf.add_to_collection("losses", tf.multiply(tf.nn.l2_loss(weights), decay, name="weight_loss"))
    return weights


def conv_layer(x, channels, name):
    with tf.variable_scope(name):
        kernel = decayed_weights([3, 3, x.get_shape()[-1].value, channels], 0.001)
        biases = tf.get_variable("biases", [channels], initializer=tf.constant_initializer(0.0))
        conv = tf.nn.conv2d(x, kernel, [1, 1, 1, 1], padding="SAME")
        activations = tf.nn.relu(tf.nn.bias_add(conv, biases))
        return tf.nn.max_pool(activations, [1, 3, 3, 1], [1, 2, 2, 1], padding="SAME")


def dense_layer(x, units, name):
    with tf.variable_scope(name):
        weights = decayed_weights([x.get_shape()[-1].value, units], 0.004)
        biases = tf.get_variable("biases", [units], initializer=tf.constant_initializer(0.1))
        return tf.matmul(x, weights) + biases


def inference(images):
    pool1 = conv_layer(images, 4, "conv1")
    norm1 = tf.nn.lrn(pool1, 2, bias=1.0, alpha=0.01, beta=0.75)
    pool2 = conv_layer(norm1, 8, "conv2")
    flat = tf.reshape(pool2, [BATCH_SIZE, -1])
    hidden = tf.nn.relu(dense_layer(flat, 16, "hidden"))
    return dense_layer(hidden, 4, "output")


def total_loss(logits, labels):
    cross_entropy = tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits)
    tf.add_to_collection("losses", tf.reduce_mean(cross_entropy))
    return tf.add_n(tf.get_collection("losses"))


def main():
    write_data("train.tfrecords", 100, 0)
    global_step = tf.Variable(0, trainable=False, name="global_step")
    images, labels = inputs("train.tfrecords")
    logits = inference(images)
    loss = total_loss(logits, labels)
    rate = tf.train.exponential_decay(0.2, global_step, 6, 0.7, staircase=True)
    # The order is spelled out, since a session may otherwise read a variable before or after its update.
    with tf.control_dependencies([loss]):
        descend = tf.train.GradientDescentOptimizer(rate).minimize(loss, global_step=global_step)
    with tf.control_dependencies([descend]):
        averages = tf.train.ExponentialMovingAverage(0.99, global_step)
        train_op = averages.apply(tf.trainable_variables())
    saver = tf.train.Saver()

    losses = []
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        load_weights(sess)
        for variable in tf.trainable_variables():
            averages.average(variable).load(sess.run(variable), sess)
        coord = tf.train.Coordinator()
        threads = tf.train.start_queue_runners(sess, coord)
        for _ in range(STEPS):
            _, value = sess.run([train_op, loss])
            losses.append(float(value))
        coord.request_stop()
        coord.join(threads)
        os.makedirs("ckpt", exist_ok=True)
        saver.save(sess, "ckpt/model", global_step=global_step)
    print("RESULT", json.dumps(losses))


if __name__ == "__main__":
    main()
