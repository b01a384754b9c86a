"""The same flow as old.py, in TensorFlow 2."""

import argparse
import gzip
import os

import make_data
import numpy as np
import tensorflow as tf

RECORDS = "mnist.tfrecords"
FEATURES = {
    "image_raw": tf.io.FixedLenFeature([], tf.string),
    "label": tf.io.FixedLenFeature([], tf.int64),
    "pixels": tf.io.FixedLenFeature([], tf.int64),
}


def decode(record):
    parsed = tf.io.parse_single_example(record, FEATURES)
    image = tf.io.decode_raw(parsed["image_raw"], tf.uint8)
    return image, tf.cast(parsed["label"], tf.int32), tf.cast(parsed["pixels"], tf.int32)


def make_dataset():
    return tf.data.TFRecordDataset(RECORDS).repeat().map(decode)


def write_records(folder):
    with gzip.open(os.path.join(folder, "train-labels-idx1-ubyte.gz")) as file:
        labels = np.frombuffer(file.read(), np.uint8, offset=8)
    with gzip.open(os.path.join(folder, "train-images-idx3-ubyte.gz")) as file:
        images = np.frombuffer(file.read(), np.uint8, offset=16).reshape(len(labels), -1)
    with tf.io.TFRecordWriter(RECORDS) as writer:
        for image, label in zip(images, labels, strict=True):
            example = tf.train.Example()
            example.features.feature["image_raw"].bytes_list.value.append(image.tobytes())
            example.features.feature["label"].int64_list.value.append(label)
            example.features.feature["pixels"].int64_list.value.append(image.size)
            writer.write(example.SerializeToString())
    print(f"wrote {len(labels)} records to {RECORDS}")
    return len(labels)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--idx_dir", help="a folder of real, gzipped idx files")
    parser.add_argument("--reads", type=int, default=53, help="records to read")
    args = parser.parse_args()
    count = write_records(args.idx_dir or make_data.write_idx_files())
    for index, (image, label, pixels) in enumerate(make_dataset().take(args.reads).as_numpy_iterator()):
        if index % count < 3:
            print(f"read {index}: label {label}, {pixels} pixels that sum to {image.sum()}")


if __name__ == "__main__":
    main()
