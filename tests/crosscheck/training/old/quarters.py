"""The data and the starting weights of the whole programs."""

import zlib

import numpy as np
import tensorflow as tf

BATCH_SIZE = 16


def write_data(path, count, seed):
    """8x8 pictures of noise, in which the label says which quarter is brighter."""
    rng = np.random.RandomState(seed)
    with tf.python_io.TFRecordWriter(path) as writer:
        for _ in range(count):
            label = int(rng.randint(4))
            image = rng.randint(0, 128, (8, 8))
            row, column = 4 * (label // 2), 4 * (label % 2)
            image[row : row + 4, column : column + 4] += 100
            feature = {
                "image": tf.train.Feature(bytes_list=tf.train.BytesList(value=[image.astype(np.uint8).tobytes()])),
                "label": tf.train.Feature(int64_list=tf.train.Int64List(value=[label])),
            }
            writer.write(tf.train.Example(features=tf.train.Features(feature=feature)).SerializeToString())


def inputs(path):
    _, record = tf.TFRecordReader().read(tf.train.string_input_producer([path], shuffle=False))
    features = tf.parse_single_example(
        record, {"image": tf.FixedLenFeature([], tf.string), "label": tf.FixedLenFeature([], tf.int64)}
    )
    image = tf.reshape(tf.decode_raw(features["image"], tf.uint8), [8, 8, 1])
    image = tf.cast(image, tf.float32) / 128.0 - 0.75
    return tf.train.batch([image, features["label"]], BATCH_SIZE, num_threads=1)


def load_weights(sess):
    """Starting values that depend only on each variable's name and shape."""
    for variable in tf.trainable_variables():
        name = variable.op.name
        value = np.random.RandomState(zlib.crc32(name.encode())).normal(0, 0.2, variable.shape.as_list())
        variable.load(value + 1 if name.endswith("gamma") else value, sess)
