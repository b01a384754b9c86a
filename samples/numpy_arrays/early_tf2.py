"""The same records in the style of 2019: eager tf.data already, but still with NumPy's tostring().

Start it with `tf1compat run --eager`.
"""

import make_data
import tensorflow as tf

tf.compat.v1.enable_eager_execution()  # TensorFlow 1.15 needs it, and TensorFlow 2 doesn't mind.


def raw(array):
    return tf.train.Feature(bytes_list=tf.train.BytesList(value=[array.tostring()]))


def decode(records):
    parsed = tf.io.parse_example(records, dict.fromkeys(["vector", "label"], tf.io.FixedLenFeature([], tf.string)))
    return tf.io.decode_raw(parsed["vector"], tf.float64), tf.io.decode_raw(parsed["label"], tf.int64)[:, 0]


with tf.io.TFRecordWriter(make_data.RECORDS) as writer:
    for vector, label in zip(*make_data.arrays()):
        features = tf.train.Features(feature={"vector": raw(vector), "label": raw(label)})
        writer.write(tf.train.Example(features=features).SerializeToString())

batches = list(tf.data.TFRecordDataset(make_data.RECORDS).shuffle(96).batch(32).map(decode))
vectors, labels = (tf.concat(parts, 0).numpy() for parts in zip(*batches))
print(f"read {len(labels)} vectors; those of class 1 sum to {vectors[labels == 1].sum():.4f}")
