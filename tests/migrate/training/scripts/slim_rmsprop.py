"""slim's layers, arg_scope, regularizers and train op, under RMSProp with a decaying rate."""

import tensorflow as tf

import common

slim = tf.contrib.slim
tf.app.flags.DEFINE_float("learning_rate", 0.02, "Where the rate starts.")
tf.app.flags.DEFINE_integer("max_steps", 8, "How many steps to take.")
FLAGS = tf.app.flags.FLAGS


def network(images, is_training):
    with slim.arg_scope(
        [slim.conv2d, slim.fully_connected],
        normalizer_fn=slim.batch_norm,
        normalizer_params={"is_training": is_training, "decay": 0.9},
        weights_regularizer=slim.l2_regularizer(0.01),
    ):
        net = slim.repeat(images, 2, slim.conv2d, 4, [3, 3], scope="conv")
        net = slim.separable_conv2d(net, None, [3, 3], depth_multiplier=1, scope="depthwise")
        net = slim.flatten(slim.max_pool2d(net, [2, 2]))
        net = slim.fully_connected(net, 8, scope="hidden")
        net = slim.dropout(net, 1.0, is_training=is_training)
        return slim.fully_connected(net, 3, activation_fn=None, normalizer_fn=None, scope="logits")


def main(_):
    images, labels = common.batches("train.tfrecords", 8)
    tf.losses.softmax_cross_entropy(slim.one_hot_encoding(labels, 3), network(images, True), label_smoothing=0.1)
    step = tf.train.get_or_create_global_step()
    rate = tf.train.exponential_decay(FLAGS.learning_rate, step, 3, 0.5, staircase=True)
    optimizer = tf.train.RMSPropOptimizer(rate, decay=0.9, momentum=0.9, epsilon=0.1)
    train_op = slim.learning.create_train_op(tf.losses.get_total_loss(), optimizer, clip_gradient_norm=1.0)
    saver = tf.train.Saver()
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        saver.save(sess, "old/start")
        coord = tf.train.Coordinator()
        threads = tf.train.start_queue_runners(sess, coord)
        for number in range(FLAGS.max_steps):
            print("step %d: loss %.4f" % (number, sess.run(train_op)))
        saver.save(sess, "old/end")
        coord.request_stop()
        coord.join(threads)


if __name__ == "__main__":
    tf.app.run()
