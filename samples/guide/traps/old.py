"""Three small pipelines for the wrong ports in ports.py to be held against."""

import numpy as np
import tensorflow as tf

ANIMALS = ["ant", "bee", "cat", "dog", "eel", "fox", "gnu", "hen", "owl", "pig", "rat", "yak"]


def write_data():
    pictures = np.random.RandomState(0).randint(0, 256, (10, 8, 8, 1)).astype(np.float32)
    with tf.python_io.TFRecordWriter("pictures.tfrecords") as writer:
        for picture, label in zip(pictures, np.arange(10, dtype=np.int64)):
            example = tf.train.Example()
            example.features.feature["pixels"].bytes_list.value.append(picture.tobytes())
            example.features.feature["label"].bytes_list.value.append(label.tobytes())
            writer.write(example.SerializeToString())
    for name, animals in ("a.csv", ANIMALS[:6]), ("b.csv", ANIMALS[6:]):
        with open(name, "w") as out:
            out.write("\n".join(["animal", *animals]) + "\n")


def pictures():
    _, record = tf.TFRecordReader().read(tf.train.string_input_producer(["pictures.tfrecords"], num_epochs=2))
    raw = tf.parse_single_example(record, dict.fromkeys(["pixels", "label"], tf.FixedLenFeature([], tf.string)))
    image = tf.image.resize_images(tf.reshape(tf.decode_raw(raw["pixels"], tf.float32), [8, 8, 1]), [4, 4])
    label = tf.reshape(tf.decode_raw(raw["label"], tf.int64), [])
    return tf.train.batch({"image": image, "label": label}, 8)


def animals():
    filenames = tf.train.string_input_producer(["a.csv", "b.csv"], num_epochs=1, shuffle=False)
    _, name = tf.TextLineReader(skip_header_lines=1).read(filenames)
    return tf.train.batch({"name": name, "class": tf.argmax(tf.to_int32(tf.equal(name, sorted(ANIMALS))))}, 4)


def pairs():
    x, y = tf.train.slice_input_producer([np.arange(1000), -np.arange(1000)])
    return tf.train.batch({"x": x, "y": y}, 10)


write_data()
batches = pictures(), animals(), pairs()
with tf.train.MonitoredSession() as sess:
    print(sess.run(batches))
