"""The same flow as old.py, in TensorFlow 2."""

import make_data
import tensorflow as tf

FEATURES = {"vector": tf.io.FixedLenFeature([], tf.string), "label": tf.io.FixedLenFeature([], tf.string)}


def decode(record):
    parsed = tf.io.parse_single_example(record, FEATURES)
    vector = tf.reshape(tf.io.decode_raw(parsed["vector"], tf.float64), [make_data.WIDTH])
    return vector, tf.reshape(tf.io.decode_raw(parsed["label"], tf.int64), [])


def make_dataset():
    return tf.data.TFRecordDataset(make_data.RECORDS).shuffle(96).map(decode).batch(32, drop_remainder=True)


def main():
    with tf.io.TFRecordWriter(make_data.RECORDS) as writer:
        for vector, label in zip(*make_data.arrays(), strict=True):
            example = tf.train.Example()
            example.features.feature["vector"].bytes_list.value.append(vector.tobytes())
            example.features.feature["label"].bytes_list.value.append(label.tobytes())
            writer.write(example.SerializeToString())

    count = total = 0
    for vectors, labels in make_dataset().as_numpy_iterator():
        count += len(labels)
        total += vectors[labels == 1].sum()
    print(f"read {count} vectors; those of class 1 sum to {total:.4f}")


if __name__ == "__main__":
    main()
