"""The same flow as old.py, in TensorFlow 2."""

import os

import make_data
import tensorflow as tf
from PIL import Image

SIDE = 64
RECORDS = "pictures.tfrecords"
SHOWN = "pictures_read_back"
FEATURES = {"pixels": tf.io.FixedLenFeature([], tf.string), "label": tf.io.FixedLenFeature([], tf.int64)}


def decode(record):
    parsed = tf.io.parse_single_example(record, FEATURES)
    image = tf.reshape(tf.io.decode_raw(parsed["pixels"], tf.uint8), [SIDE, SIDE, 3])
    return image, tf.cast(parsed["label"], tf.int32)


def make_dataset():
    # A producer without num_epochs never ends. A dataset ends unless it is repeated.
    return tf.data.TFRecordDataset(RECORDS).repeat().map(decode)


def main():
    pictures = make_data.write_pictures()
    with tf.io.TFRecordWriter(RECORDS) as writer:
        for path, label in pictures:
            pixels = Image.open(path).convert("RGB").resize((SIDE, SIDE)).tobytes()
            example = tf.train.Example()
            example.features.feature["pixels"].bytes_list.value.append(pixels)
            example.features.feature["label"].int64_list.value.append(label)
            writer.write(example.SerializeToString())

    os.makedirs(SHOWN, exist_ok=True)
    for index, (image, label) in enumerate(make_dataset().take(len(pictures))):
        Image.fromarray(image.numpy()).save(os.path.join(SHOWN, f"{index:02d}_{make_data.CLASSES[label]}.png"))
    print(f"saved {len(pictures)} pictures in {SHOWN}")


if __name__ == "__main__":
    main()
