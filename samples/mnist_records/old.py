"""MNIST into one TFRecord file, read back a record at a time. At the end of the file the reader starts over."""

import make_data
import tensorflow as tf
from tensorflow.examples.tutorials.mnist import input_data

tf.app.flags.DEFINE_string("idx_dir", None, "A folder of real, gzipped idx files. Without it, small ones are made.")
tf.app.flags.DEFINE_integer("reads", 53, "Records to read. The small data has 50, so the last three are its first.")
FLAGS = tf.app.flags.FLAGS

RECORDS = "mnist.tfrecords"


def integer(value):
    return tf.train.Feature(int64_list=tf.train.Int64List(value=[value]))


def write_records(split):
    with tf.python_io.TFRecordWriter(RECORDS) as writer:
        for image, label in zip(split.images, split.labels):
            raw = tf.train.Feature(bytes_list=tf.train.BytesList(value=[image.tostring()]))
            features = tf.train.Features(
                feature={"image_raw": raw, "label": integer(label), "pixels": integer(image.size)}
            )
            writer.write(tf.train.Example(features=features).SerializeToString())
    print(f"wrote {split.num_examples} records to {RECORDS}")


def read_one():
    filenames = tf.train.string_input_producer([RECORDS])
    _, record = tf.TFRecordReader().read(filenames)
    number = tf.FixedLenFeature([], tf.int64)
    parsed = tf.parse_single_example(
        record, {"image_raw": tf.FixedLenFeature([], tf.string), "label": number, "pixels": number}
    )
    image = tf.decode_raw(parsed["image_raw"], tf.uint8)
    return image, tf.cast(parsed["label"], tf.int32), tf.cast(parsed["pixels"], tf.int32)


def main(_):
    mnist = input_data.read_data_sets(FLAGS.idx_dir or make_data.write_idx_files(), dtype=tf.uint8, validation_size=0)
    write_records(mnist.train)
    example = read_one()
    count = mnist.train.num_examples
    with tf.Session() as sess:
        coord = tf.train.Coordinator()
        threads = tf.train.start_queue_runners(sess=sess, coord=coord)
        for index in range(FLAGS.reads):
            image, label, pixels = sess.run(example)
            if index % count < 3:
                print(f"read {index}: label {label}, {pixels} pixels that sum to {image.sum()}")
        coord.request_stop()
        coord.join(threads)


if __name__ == "__main__":
    tf.app.run()
