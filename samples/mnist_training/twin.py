"""The input of old.py, preloaded.py and var_len.py in TensorFlow 2, and old.py's training in Keras."""

import argparse
import os

import make_data
import tensorflow as tf

FEATURES = {"image_raw": tf.io.FixedLenFeature([], tf.string), "label": tf.io.FixedLenFeature([], tf.int64)}
SPARSE_FEATURES = {"bright": tf.io.VarLenFeature(tf.int64), "label": tf.io.FixedLenFeature([], tf.int64)}


def scale(pixels, label):
    return tf.cast(pixels, tf.float32) / 255.0 - 0.5, tf.cast(label, tf.int32)


def decode(record):
    parsed = tf.io.parse_single_example(record, FEATURES)
    return scale(tf.reshape(tf.io.decode_raw(parsed["image_raw"], tf.uint8), [28, 28, 1]), parsed["label"])


def make_dataset(epochs=2, batch_size=50):
    # In a queue, epochs mix and batches run across them: so repeat, then shuffle, then batch.
    records = tf.data.TFRecordDataset(make_data.records_path("train")).repeat(epochs).shuffle(1000)
    return records.map(decode).batch(batch_size, drop_remainder=True).prefetch(tf.data.AUTOTUNE)


def make_evaluation_dataset(split="test", batch_size=50):
    return tf.data.TFRecordDataset(make_data.records_path(split)).map(decode).batch(batch_size)


def make_preloaded_dataset(epochs=2, batch_size=50):
    images, labels = make_data.load()["train"]
    # A producer shuffles each epoch by itself: so here shuffle comes before repeat.
    examples = tf.data.Dataset.from_tensor_slices((images, labels)).shuffle(len(labels)).repeat(epochs)
    return examples.map(scale).batch(batch_size, drop_remainder=True)


def make_sparse_dataset(epochs=2, batch_size=50):
    """Reads the records that var_len.py writes."""
    records = tf.data.TFRecordDataset(make_data.records_path("bright")).repeat(epochs)
    parsed = records.batch(batch_size, drop_remainder=True).map(
        lambda batch: tf.io.parse_example(batch, SPARSE_FEATURES)
    )
    return parsed.map(lambda features: (features["bright"], features["label"]))


def write_split(name, images, labels):
    os.makedirs(make_data.FOLDER, exist_ok=True)
    with tf.io.TFRecordWriter(make_data.records_path(name)) as writer:
        for image, label in zip(images, labels, strict=True):
            example = tf.train.Example()
            for key, number in zip(("height", "width", "depth", "label"), (*image.shape, label), strict=True):
                example.features.feature[key].int64_list.value.append(number)
            example.features.feature["image_raw"].bytes_list.value.append(image.tobytes())
            writer.write(example.SerializeToString())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--idx_dir", help="a folder of real idx files")
    parser.add_argument("--validation_size", type=int, help="training images to set aside")
    args = parser.parse_args()
    splits = make_data.load(args.idx_dir, args.validation_size)
    for name, (images, labels) in splits.items():
        write_split(name, images, labels)

    tf.keras.utils.set_random_seed(0)
    layers = tf.keras.layers
    model = tf.keras.Sequential([layers.Flatten(), layers.Dense(128, "relu"), layers.Dense(10)])
    loss = tf.keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(optimizer="adam", loss=loss)
    for images, labels in make_dataset():
        model.train_on_batch(images, labels)
    for name in splits:
        if name != "train":
            hits = [tf.math.in_top_k(labels, model(images), 1) for images, labels in make_evaluation_dataset(name)]
            print(f"{name} accuracy: {tf.concat(hits, 0).numpy().mean():.4f}")


if __name__ == "__main__":
    main()
