"""A whole TensorFlow 1 program: queues, scopes, a decaying rate, summaries and checkpoints."""

import os

import tensorflow as tf

tf.app.flags.DEFINE_integer("max_steps", 200, "Steps to train for.")
tf.app.flags.DEFINE_string("train_dir", "old_run", "Where checkpoints and summaries go.")
FLAGS = tf.app.flags.FLAGS


def inputs():
    _, record = tf.TFRecordReader().read(tf.train.string_input_producer(["shapes.tfrecords"]))
    features = {"image": tf.FixedLenFeature([], tf.string), "label": tf.FixedLenFeature([], tf.int64)}
    parsed = tf.parse_single_example(record, features)
    image = tf.reshape(tf.decode_raw(parsed["image"], tf.uint8), [16, 16, 1])
    image = tf.to_float(image) / 255.0
    return tf.train.shuffle_batch([image, parsed["label"]], 32, capacity=400, min_after_dequeue=200)


def conv(images, filters, name):
    with tf.variable_scope(name):
        shape = [3, 3, images.shape[3].value, filters]
        weights = tf.get_variable("weights", shape, initializer=tf.truncated_normal_initializer(stddev=0.1))
        biases = tf.get_variable("biases", [filters], initializer=tf.zeros_initializer())
        features = tf.nn.relu(tf.nn.conv2d(images, weights, [1, 1, 1, 1], "SAME") + biases)
        return tf.nn.max_pool(features, [1, 2, 2, 1], [1, 2, 2, 1], "VALID")


def network(images):
    features = conv(images, 8, "conv1")
    features = conv(features, 16, "conv2")
    features = tf.nn.dropout(tf.reshape(features, [-1, 4 * 4 * 16]), 0.8)
    return tf.layers.dense(features, 4, kernel_regularizer=tf.contrib.layers.l2_regularizer(0.01), name="logits")


def main(_):
    images, labels = inputs()
    loss = tf.losses.sparse_softmax_cross_entropy(labels, network(images)) + tf.losses.get_regularization_loss()
    global_step = tf.train.get_or_create_global_step()
    rate = tf.train.exponential_decay(0.01, global_step, 100, 0.5, staircase=True)
    train_op = tf.train.AdamOptimizer(rate).minimize(loss, global_step)
    tf.summary.scalar("loss", loss)
    summary_op = tf.summary.merge_all()
    saver = tf.train.Saver()

    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        writer = tf.summary.FileWriter(FLAGS.train_dir)
        coord = tf.train.Coordinator()
        threads = tf.train.start_queue_runners(sess, coord)
        for step in range(FLAGS.max_steps):
            _, value, summary = sess.run([train_op, loss, summary_op])
            writer.add_summary(summary, step)
            if step % 50 == 0:
                print(f"step {step}: loss {value:.2f}")
        saver.save(sess, os.path.join(FLAGS.train_dir, "model"), global_step)
        writer.close()
        coord.request_stop()
        coord.join(threads)


if __name__ == "__main__":
    tf.app.run()
