"""MNIST's three splits into TFRecords, read in shuffled mini-batches by a network that trains on them."""

import make_data
import network
import numpy as np
import tensorflow as tf

FLAGS = network.FLAGS


def write_split(name, images, labels):
    tf.gfile.MakeDirs(make_data.FOLDER)
    with tf.python_io.TFRecordWriter(make_data.records_path(name)) as writer:
        for image, label in zip(images, labels):
            numbers = dict(zip(("height", "width", "depth"), image.shape), label=label)
            feature = {key: tf.train.Feature(int64_list=tf.train.Int64List(value=[n])) for key, n in numbers.items()}
            feature["image_raw"] = tf.train.Feature(bytes_list=tf.train.BytesList(value=[image.tostring()]))
            writer.write(tf.train.Example(features=tf.train.Features(feature=feature)).SerializeToString())
    print(f"wrote {len(labels)} records to {make_data.records_path(name)}")


def read_one(name, epochs):
    filenames = tf.train.string_input_producer([make_data.records_path(name)], num_epochs=epochs)
    _, record = tf.TFRecordReader().read(filenames)
    parsed = tf.parse_single_example(
        record, {"image_raw": tf.FixedLenFeature([], tf.string), "label": tf.FixedLenFeature([], tf.int64)}
    )
    pixels = tf.reshape(tf.decode_raw(parsed["image_raw"], tf.uint8), [28, 28, 1])
    return [network.scaled(pixels), tf.cast(parsed["label"], tf.int32)]


def main(_):
    splits = network.splits()
    for name, (images, labels) in splits.items():
        write_split(name, images, labels)

    batch = tf.train.shuffle_batch(
        read_one("train", FLAGS.epochs), FLAGS.batch_size, capacity=1000, min_after_dequeue=500, num_threads=2
    )
    step = network.training(*batch)
    checks = {
        name: network.hits(*tf.train.batch(read_one(name, 1), FLAGS.batch_size, allow_smaller_final_batch=True))
        for name in splits
        if name != "train"
    }

    with tf.Session() as sess:
        sess.run([tf.global_variables_initializer(), tf.local_variables_initializer()])
        coord = tf.train.Coordinator()
        threads = tf.train.start_queue_runners(sess, coord)
        try:
            network.report(list(network.until_the_end(sess, step)))
            for name, hits in checks.items():
                print(f"{name} accuracy: {np.concatenate(list(network.until_the_end(sess, hits))).mean():.4f}")
        finally:
            coord.request_stop()
            coord.join(threads)


if __name__ == "__main__":
    tf.app.run()
