import keras
from common import FusedBatchNorm, compiled
from keras import layers


def port(plain=False, fused=(True, True, False), momentum=0.9, trainable=True, use_bias=False, **adam):
    norms = [FusedBatchNorm if each else layers.BatchNormalization for each in fused]
    net = images = keras.Input([8, 8, 1])
    for filters, norm in zip((4, 8), norms, strict=False):
        net = layers.Conv2D(filters, 3, padding="same", use_bias=use_bias)(net)
        net = layers.MaxPooling2D()(layers.ReLU()(norm(momentum=momentum, trainable=trainable)(net)))
    net = layers.ReLU()(norms[2]()(layers.Dense(16, use_bias=False)(layers.Flatten()(net))))
    model = keras.Model(images, layers.Dense(4, name="logits")(net))
    return compiled(model, keras.optimizers.Adam(0.01, **{"epsilon": 1e-8} | adam), plain)
