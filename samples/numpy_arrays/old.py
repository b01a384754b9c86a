"""NumPy arrays into TFRecords as raw bytes, read back through a shuffling queue."""

import make_data
import tensorflow as tf


def write_records():
    writer = tf.python_io.TFRecordWriter(make_data.RECORDS)
    for vector, label in zip(*make_data.arrays()):
        raw = {"vector": vector.tostring(), "label": label.tostring()}
        feature = {key: tf.train.Feature(bytes_list=tf.train.BytesList(value=[data])) for key, data in raw.items()}
        writer.write(tf.train.Example(features=tf.train.Features(feature=feature)).SerializeToString())
    writer.close()


def inputs():
    _, record = tf.TFRecordReader().read(tf.train.string_input_producer([make_data.RECORDS], num_epochs=1))
    string = tf.FixedLenFeature([], tf.string)
    parsed = tf.parse_single_example(record, {"vector": string, "label": string})
    # Raw bytes carry neither dtype nor shape. Decoded as int32, each int64 label would become two numbers.
    vector = tf.reshape(tf.decode_raw(parsed["vector"], tf.float64), [make_data.WIDTH])
    label = tf.reshape(tf.decode_raw(parsed["label"], tf.int64), [])
    return tf.train.shuffle_batch([vector, label], batch_size=32, capacity=96, min_after_dequeue=64)


def main():
    write_records()
    batch = inputs()
    count = total = 0
    with tf.train.MonitoredSession() as sess:
        while not sess.should_stop():
            vectors, labels = sess.run(batch)
            count += len(labels)
            total += vectors[labels == 1].sum()
    print(f"read {count} vectors; those of class 1 sum to {total:.4f}")


if __name__ == "__main__":
    main()
