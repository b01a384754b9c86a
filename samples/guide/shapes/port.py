"""old.py, ported by hand to Keras 3 and tf.data."""

import keras
import tensorflow as tf
from keras import layers

FEATURES = {"image": tf.io.FixedLenFeature([], tf.string), "label": tf.io.FixedLenFeature([], tf.int64)}


def decode(record):
    parsed = tf.io.parse_single_example(record, FEATURES)
    image = tf.reshape(tf.io.decode_raw(parsed["image"], tf.uint8), [16, 16, 1])
    return tf.cast(image, tf.float32) / 255.0, parsed["label"]


def make_dataset():
    records = tf.data.TFRecordDataset("shapes.tfrecords").repeat().shuffle(400)
    return records.map(decode).batch(32, drop_remainder=True).prefetch(tf.data.AUTOTUNE)


def conv(filters, name):
    start = keras.initializers.TruncatedNormal(stddev=0.1)
    return layers.Conv2D(filters, 3, padding="same", activation="relu", kernel_initializer=start, name=name)


def make_network():
    return keras.Sequential(
        [
            keras.Input([16, 16, 1]),
            conv(8, "conv1"),
            layers.MaxPool2D(),
            conv(16, "conv2"),
            layers.MaxPool2D(),
            layers.Flatten(),
            layers.Dropout(1 - 0.8),
            layers.Dense(4, kernel_regularizer=keras.regularizers.L2(0.01 / 2), name="logits"),
        ]
    )


def make_optimizer():
    rate = keras.optimizers.schedules.ExponentialDecay(0.01, 100, 0.5, staircase=True)
    return keras.optimizers.Adam(rate, epsilon=1e-8)


def make_step():
    network, optimizer = make_network(), make_optimizer()
    optimizer.build(network.trainable_variables)

    @tf.function
    def step(images, labels):
        with tf.GradientTape() as tape:
            logits = network(images, training=True)
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))
            loss += tf.add_n(network.losses)
        optimizer.apply(tape.gradient(loss, network.trainable_variables), network.trainable_variables)
        return loss

    return step, network.weights


def make_model():
    model = make_network()
    model.compile(make_optimizer(), keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    return model
