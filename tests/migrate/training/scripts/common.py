"""What the old-style scripts here share: a few records, and the queues that read them in order."""

import types

import numpy as np
import tensorflow as tf

config = types.SimpleNamespace(examples_per_line=20)


def write_records(path, count, seed):
    random = np.random.RandomState(seed)
    with tf.python_io.TFRecordWriter(path) as writer:
        for label in random.randint(3, size=count):
            pixels = random.normal(size=(6, 6)) + np.eye(6, k=label)
            feature = {
                "pixels": tf.train.Feature(float_list=tf.train.FloatList(value=pixels.ravel())),
                "label": tf.train.Feature(int64_list=tf.train.Int64List(value=[label])),
            }
            writer.write(tf.train.Example(features=tf.train.Features(feature=feature)).SerializeToString())


def batches(path, batch_size, seed=0, epochs=None):
    write_records(path, 60, seed)
    _, record = tf.TFRecordReader().read(tf.train.string_input_producer([path], epochs, shuffle=False))
    parsed = tf.parse_single_example(
        record, {"pixels": tf.FixedLenFeature([6, 6, 1], tf.float32), "label": tf.FixedLenFeature([], tf.int64)}
    )
    return tf.train.batch([parsed["pixels"], parsed["label"]], batch_size)
