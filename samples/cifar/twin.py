"""The same flow as old.py, in TensorFlow 2."""

import os

import make_data
import tensorflow as tf

RECORD_BYTES = 1 + 3 * 32 * 32
OUTPUT = os.path.join(make_data.FOLDER, "cifar.tfrecords")


def decode(record):
    values = tf.io.decode_raw(record, tf.uint8)
    image = tf.transpose(tf.reshape(values[1:], [3, 32, 32]), [1, 2, 0])
    return image, tf.cast(values[0], tf.int32)


def make_dataset():
    # Unlike tf.train.batch, Dataset.batch keeps a smaller final batch unless told otherwise.
    return tf.data.FixedLengthRecordDataset(make_data.FILES, RECORD_BYTES).map(decode).batch(32)


def main():
    make_data.write_binaries()
    count = 0
    with tf.io.TFRecordWriter(OUTPUT) as writer:
        for image, label in make_dataset().unbatch().as_numpy_iterator():
            example = tf.train.Example()
            example.features.feature["image"].bytes_list.value.append(image.tobytes())
            example.features.feature["label"].int64_list.value.append(label)
            writer.write(example.SerializeToString())
            count += 1
    print(f"wrote {count} records to {OUTPUT}")


if __name__ == "__main__":
    main()
