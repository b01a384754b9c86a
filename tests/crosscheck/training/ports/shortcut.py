import keras
from common import compiled
from keras import layers


def port(weight=1.0):
    def layer(net, width):
        return layers.BatchNormalization()(layers.Dense(width, use_bias=False)(net))

    inputs = keras.Input([5])
    branch = layer(keras.ops.tanh(layer(inputs, 7)), 4)
    return compiled(keras.Model(inputs, branch + weight * layer(inputs, 4)), keras.optimizers.SGD(0.1))
