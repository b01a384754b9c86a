import keras
import tensorflow as tf
from common import FusedBatchNorm, as_step
from keras import layers


def port(
    plain=False, fused=True, momentum=0.999, scale=False, frozen=False, use_bias=False, l2=0.005, alpha=0.1,
    crop=(1, 0), slope=0.2, half_pixel=False, activation="relu", drop=0.2, always_drop=False, from_logits=True,
    stride=2,
):  # fmt: skip
    def resize(net):
        return tf.raw_ops.ResizeBilinear(images=net, size=[4, 4], half_pixel_centers=half_pixel)

    images = keras.Input([6, 6, 2])
    net = layers.Conv2D(4, 3, padding="same", use_bias=use_bias, kernel_regularizer=keras.regularizers.L2(l2))(images)
    norm = FusedBatchNorm if fused else layers.BatchNormalization
    net = layers.ReLU()(norm(momentum=momentum, scale=scale, trainable=not frozen)(net))
    net = layers.MaxPooling2D(3, stride, "same")(net)
    net = layers.Lambda(lambda net: tf.nn.local_response_normalization(net, 2, alpha=alpha, beta=0.75))(net)
    net = layers.Cropping2D((crop, crop))(layers.Conv2DTranspose(3, 3, 2, "same", use_bias=False)(net))
    net = layers.Lambda(resize)(layers.LeakyReLU(slope)(net))
    net = layers.Dense(12, activation)(layers.Flatten()(net))
    net = layers.Lambda(lambda net: tf.nn.dropout(net, drop))(net) if always_drop else layers.Dropout(drop)(net)
    model = keras.Model(images, layers.Dense(4)(net))
    model.compile(keras.optimizers.SGD(0.05, 0.9), keras.losses.SparseCategoricalCrossentropy(from_logits))
    return as_step(model) if plain else model
