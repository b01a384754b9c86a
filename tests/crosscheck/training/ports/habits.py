import keras
import tensorflow as tf
from keras import layers


def port(
    kind, *options, divisor=None, l2=0.0, momentum=1.0, epsilon=1.001e-5, trainable=True, stop=True, average="after",
    decay=0.99, from_zero=False, **adam,
):  # fmt: skip
    frozen = layers.BatchNormalization(momentum=1.0, epsilon=epsilon, trainable=trainable)
    first = layers.Dense(6, kernel_regularizer=keras.regularizers.L2(l2))
    parts = [first, layers.BatchNormalization(momentum=momentum), layers.Lambda(lambda net: tf.tanh(net) * 3e-3)]
    model = keras.Sequential([keras.Input([5]), *parts, frozen, layers.Dense(3)])
    trained = [each for each in model.trainable_variables if all(each is not other for other in frozen.weights)]
    optimizer = keras.optimizers.Adam(0.01, epsilon=1e-8, **adam)
    averages = [tf.Variable(each * (0.0 if from_zero else 1.0)) for each in trained] if average else []
    count = 0

    def update_averages(number):
        for kept, variable in zip(averages, trained, strict=False):
            kept.assign_sub((kept - variable) * (1 - min(decay, (1 + number) / (10 + number))))

    def step(inputs, targets, weights):
        nonlocal count
        with tf.GradientTape() as tape:
            outputs = model(inputs, training=True)
            if kind == "soft":
                soft = tf.nn.softmax(targets + outputs * weights)
                soft = tf.stop_gradient(soft) if stop else soft
                loss = tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(soft, outputs))
            else:
                nonzero = 3 * tf.math.count_nonzero(weights, dtype=tf.float32) if kind == "weighted" else 1
                loss = tf.reduce_sum((outputs - targets) ** 2 * weights) / (divisor or nonzero)
            loss += sum(model.losses)
        gradients = tape.gradient(loss, trained)
        if average == "before":
            update_averages(count)
        optimizer.apply(gradients, trained)
        count += 1
        if average in ("after", "lagging"):
            update_averages(count - (average == "lagging"))
        return loss

    return step, model.weights
