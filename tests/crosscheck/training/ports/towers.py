import keras
import tensorflow as tf


def port(joined=True, drop_at=60, given_rate=False, noise_shape=None, keeps_below=False):
    first, second = (tf.Variable(keras.initializers.GlorotUniform()(shape)) for shape in ([9, 5], [9, 3]))
    state = {"step": 0}

    def loss_of(points, labels):
        hidden = tf.nn.relu(tf.matmul(points, first, transpose_b=True))
        if keeps_below:
            hidden = tf.where(tf.random.uniform(hidden.shape) < 0.75, hidden / 0.75, 0)
        else:
            hidden = tf.nn.dropout(hidden, 0.25, noise_shape)
        return tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, hidden @ second))

    def train(batches, rate):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean([loss_of(*batch) for batch in batches])
        for variable, gradient in zip((first, second), tape.gradient(loss, (first, second)), strict=True):
            variable.assign_sub(rate * gradient)
        state["step"] += 1
        return loss

    def own_rate():
        return 0.1 if state["step"] < drop_at else 0.01

    def on_one(points, labels):
        return train([(points, labels)], own_rate())

    def on_two(points, labels, more_points, more_labels):
        return train([(points, labels), (more_points, more_labels)], own_rate())

    def with_rate(points, labels, rate):
        return train([(points, labels)], rate)

    return with_rate if given_rate else on_one if joined else on_two, {"net/w1": first, "net/w2": second}
