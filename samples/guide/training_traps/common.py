"""What the ports share: the last layer, the loss, and two ways to hand a port to `compare --training`."""

import keras
import tensorflow as tf

VECTORS, PICTURES, WORDS = [6], [3, 3, 2], [5]


def classifier(shape, *layers, dtype="float32", **options):
    """The given layers, then the dense one that ends every network of old.py."""
    last = keras.layers.Dense(4, **options)
    return keras.Sequential([keras.Input(shape, dtype=dtype), *layers, keras.layers.Flatten(), last])


def cross_entropy(labels, logits):
    return tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))


def compiled(model, optimizer=None, from_logits=True):
    """A port may be a compiled model..."""
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=from_logits)
    model.compile(optimizer or keras.optimizers.SGD(0.1), loss)
    return model


def loss_and_gradients(model, variables, inputs, labels, loss_function=cross_entropy):
    with tf.GradientTape() as tape:
        loss = loss_function(labels, model(inputs, training=True))
    return loss, tape.gradient(loss, variables)


def by_hand(model, optimizer=None, loss_function=cross_entropy, edit=list, variables=None):
    """...or a step and its variables. `edit` changes the gradients before they are applied."""
    optimizer, variables = optimizer or keras.optimizers.SGD(0.1), variables or model.trainable_variables

    def step(inputs, labels):
        loss, gradients = loss_and_gradients(model, variables, inputs, labels, loss_function)
        optimizer.apply(edit(gradients), variables)
        return loss

    return step, model.weights
