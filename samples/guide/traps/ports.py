"""Ports of the pipelines in old.py. All but the three `right_` functions make one mistake each."""

import numpy as np
import tensorflow as tf

ANIMALS = ["ant", "bee", "cat", "dog", "eel", "fox", "gnu", "hen", "owl", "pig", "rat", "yak"]
FEATURES = dict.fromkeys(["pixels", "label"], tf.io.FixedLenFeature([], tf.string))


def old_resize(image, size):
    return tf.raw_ops.ResizeBilinear(images=image[None], size=size)[0]


def pictures(pixel_type=tf.float32, label_type=tf.int64, resize=old_resize):
    def decode(record):
        raw = tf.io.parse_single_example(record, FEATURES)
        pixels = tf.reshape(tf.io.decode_raw(raw["pixels"], pixel_type), [8, 8, -1])
        return {"image": resize(pixels, [4, 4]), "label": tf.squeeze(tf.io.decode_raw(raw["label"], label_type))}

    return tf.data.TFRecordDataset("pictures.tfrecords").map(decode)


def right_pictures():
    return pictures().repeat(2).batch(8, drop_remainder=True)


def keeps_the_remainder():
    return pictures().repeat(2).batch(8)


def batches_each_epoch():
    return pictures().batch(8, drop_remainder=True).repeat(2)


def new_resize():
    return pictures(resize=tf.image.resize).repeat(2).batch(8, drop_remainder=True)


def int32_labels():
    return pictures(label_type=tf.int32).repeat(2).batch(8, drop_remainder=True)


def uint8_pixels():
    return pictures(pixel_type=tf.uint8).repeat(2).batch(8, drop_remainder=True)


def names():
    files = tf.data.Dataset.from_tensor_slices(["a.csv", "b.csv"])
    return files.flat_map(lambda file: tf.data.TextLineDataset(file).skip(1))


def numbered(names, classes):
    numbers = names.map(lambda name: {"name": name, "class": tf.argmax(tf.equal(name, classes))})
    return numbers.batch(4, drop_remainder=True)


def right_animals():
    return numbered(names(), sorted(ANIMALS))


def classes_from_a_set():
    return numbered(names(), list(set(ANIMALS)))


def skips_one_header():
    return numbered(tf.data.TextLineDataset(["a.csv", "b.csv"]).skip(1), sorted(ANIMALS))


def rows():
    return tf.data.Dataset.from_tensor_slices({"x": np.arange(1000), "y": -np.arange(1000)})


def right_pairs():
    return rows().shuffle(1000).repeat().batch(10)


def ends():
    return rows().shuffle(1000).batch(10)


def small_buffer():
    return rows().shuffle(10, seed=0).repeat().batch(10)


def shuffled_apart():
    x = rows().map(lambda row: row["x"]).shuffle(1000, seed=1)
    y = rows().map(lambda row: row["y"]).shuffle(1000, seed=2)
    return tf.data.Dataset.zip({"x": x, "y": y}).repeat().batch(10)
