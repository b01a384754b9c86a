import keras
from common import as_step
from keras import layers


def port(plain=False, divisor=255):
    features = {"size": keras.Input([2], name="size"), "colour": keras.Input([3], name="colour")}
    net = layers.concatenate([features["size"], features["colour"] / divisor])
    model = keras.Model(features, layers.Dense(1)(layers.Dense(6, "relu")(net)))
    model.compile(keras.optimizers.Adagrad(0.1), "mse")
    return as_step(model) if plain else model
