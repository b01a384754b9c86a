"""tf.layers with batch normalisation on pictures and on vectors, UPDATE_OPS, and Adam."""

import json
import os

import tensorflow as tf
from quarters import inputs, load_weights, write_data

BATCH_SIZE = 16
STEPS = 20


def conv_block(x, filters, training):
    x = tf.layers.conv2d(x, filters, 3, padding="same", use_bias=False)
    x = tf.layers.batch_normalization(x, momentum=0.9, training=training)
    return tf.layers.max_pooling2d(tf.nn.relu(x), 2, 2)


def network(images, training):
    net = conv_block(images, 4, training)
    net = conv_block(net, 8, training)
    net = tf.layers.flatten(net)
    net = tf.layers.dense(net, 16, use_bias=False)
    net = tf.nn.relu(tf.layers.batch_normalization(net, training=training))
    return tf.layers.dense(net, 4, name="logits")


def main():
    write_data("train.tfrecords", 100, 0)
    global_step = tf.train.get_or_create_global_step()
    images, labels = inputs("train.tfrecords")
    logits = network(images, training=True)
    loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)
    with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
        train_op = tf.train.AdamOptimizer(0.01).minimize(loss, global_step=global_step)
    saver = tf.train.Saver()

    losses = []
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        load_weights(sess)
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
