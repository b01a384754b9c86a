"""VarLenFeature beside FixedLenFeature. Each record lists its bright pixels, so a batch is a SparseTensor."""

import make_data
import network
import numpy as np
import tensorflow as tf

FLAGS = network.FLAGS
RECORDS = make_data.records_path("bright")


def write_records(images, labels):
    tf.gfile.MakeDirs(make_data.FOLDER)
    with tf.python_io.TFRecordWriter(RECORDS) as writer:
        for image, label in zip(images, labels):
            lists = {"bright": np.flatnonzero(image > 127), "label": [label]}
            feature = {key: tf.train.Feature(int64_list=tf.train.Int64List(value=v)) for key, v in lists.items()}
            writer.write(tf.train.Example(features=tf.train.Features(feature=feature)).SerializeToString())


def main(_):
    write_records(*network.splits()["train"])
    _, record = tf.TFRecordReader().read(tf.train.string_input_producer([RECORDS], num_epochs=FLAGS.epochs))
    parsed = tf.parse_single_example(
        record, {"bright": tf.VarLenFeature(tf.int64), "label": tf.FixedLenFeature([], tf.int64)}
    )
    bright, labels = tf.train.batch([parsed["bright"], parsed["label"]], FLAGS.batch_size)
    black_and_white = tf.cast(tf.sparse_to_indicator(bright, 28 * 28), tf.float32)
    step = network.training(black_and_white, labels)

    # This session initialises the variables, starts the runners and joins them.
    with tf.train.MonitoredSession() as sess:
        network.report(list(network.until_the_end(sess, step)))


if __name__ == "__main__":
    tf.app.run()
