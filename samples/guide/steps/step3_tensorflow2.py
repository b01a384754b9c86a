"""The same training in TensorFlow 2 throughout. Run it with plain `python`."""

import tensorflow as tf
from inputs import make_dataset


def dense(units, activation=None):
    # Keras's own TruncatedNormal would draw other numbers from the same seed.
    start = lambda shape, dtype: tf.random.truncated_normal(shape, stddev=0.05, seed=units)  # noqa: E731
    return tf.keras.layers.Dense(units, activation, kernel_initializer=start)


model = tf.keras.Sequential([tf.keras.Input([28, 28, 1]), tf.keras.layers.Flatten(), dense(128, "relu"), dense(10)])
optimizer = tf.keras.optimizers.Adam(1e-3, epsilon=1e-8)  # the old default; Keras's is 1e-7

losses = []
for images, labels in make_dataset():
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, model(images)))
    optimizer.apply_gradients(zip(tape.gradient(loss, model.trainable_variables), model.trainable_variables))
    losses.append(float(loss))
print("losses:", *(f"{value:.3f}" for value in losses[::8]))
