"""CIFAR binaries through FixedLengthRecordReader and tf.train.batch, written out as TFRecords."""

import os

import make_data
import tensorflow as tf

RECORD_BYTES = 1 + 3 * 32 * 32
OUTPUT = os.path.join(make_data.FOLDER, "cifar.tfrecords")


def inputs():
    filenames = tf.train.string_input_producer(make_data.FILES, num_epochs=1, shuffle=False)
    _, record = tf.FixedLengthRecordReader(RECORD_BYTES).read(filenames)
    values = tf.decode_raw(record, tf.uint8)
    label = tf.cast(values[0], tf.int32)
    # The file has all the red values, then the green, then the blue.
    image = tf.transpose(tf.reshape(values[1:], [3, 32, 32]), [1, 2, 0])
    return tf.train.batch([image, label], batch_size=32, capacity=128, allow_smaller_final_batch=True)


def to_example(image, label):
    feature = {
        "image": tf.train.Feature(bytes_list=tf.train.BytesList(value=[image.tostring()])),
        "label": tf.train.Feature(int64_list=tf.train.Int64List(value=[label])),
    }
    return tf.train.Example(features=tf.train.Features(feature=feature))


def main():
    make_data.write_binaries()
    batch = inputs()
    examples = []
    with tf.Session() as sess:
        sess.run(tf.local_variables_initializer())  # num_epochs counts in a local variable
        coord = tf.train.Coordinator()
        threads = tf.train.start_queue_runners(sess, coord)
        try:
            while not coord.should_stop():
                examples.extend(map(to_example, *sess.run(batch)))
        except tf.errors.OutOfRangeError:
            pass
        finally:
            coord.request_stop()
            coord.join(threads)

    with tf.python_io.TFRecordWriter(OUTPUT) as writer:
        for example in examples:
            writer.write(example.SerializeToString())
    print(f"wrote {len(examples)} records to {OUTPUT}")


if __name__ == "__main__":
    main()
