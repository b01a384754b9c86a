"""A TensorFlow 1 script as they were written: queue runners feed a small network that tells four strokes apart."""

import tensorflow as tf


def main() -> None:
    filenames = tf.train.string_input_producer(["train.tfrecords"], num_epochs=4)
    _, record = tf.TFRecordReader().read(filenames)
    parsed = tf.parse_single_example(
        record, {"image": tf.FixedLenFeature([], tf.string), "label": tf.FixedLenFeature([], tf.int64)}
    )
    image = tf.reshape(tf.to_float(tf.decode_raw(parsed["image"], tf.uint8)) / 255 - 0.5, [12 * 12])
    images, labels = tf.train.shuffle_batch([image, parsed["label"]], 50, capacity=500, min_after_dequeue=200)

    hidden = tf.nn.relu(tf.matmul(images, tf.Variable(tf.truncated_normal([12 * 12, 64], stddev=0.1, seed=1))))
    logits = tf.matmul(hidden, tf.Variable(tf.zeros([64, 4])))
    loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)
    train = tf.train.AdamOptimizer(0.01).minimize(loss)

    losses = []
    with tf.Session() as sess:
        sess.run([tf.global_variables_initializer(), tf.local_variables_initializer()])
        coord = tf.train.Coordinator()
        threads = tf.train.start_queue_runners(sess, coord)
        try:
            while not coord.should_stop():
                losses.append(sess.run([train, loss])[1])
                if len(losses) == 1 or len(losses) % 40 == 0:
                    print(f"step {len(losses):3d}  loss {losses[-1]:.3f}")
        except tf.errors.OutOfRangeError:
            pass
        finally:
            coord.request_stop()
            coord.join(threads)


if __name__ == "__main__":
    main()
