import keras
from common import FusedBatchNorm, compiled
from keras import layers


def port(rate=0.001):
    def settings():
        return {"kernel_initializer": "he_normal", "kernel_regularizer": keras.regularizers.L2(5e-5)}

    def convolve(net, filters, size=1, stride=1):
        net = layers.ZeroPadding2D(size // 2)(net) if size > 1 else net
        net = layers.Conv2D(filters, size, stride, use_bias=False, **settings())(net)
        return FusedBatchNorm(momentum=0.997, epsilon=1.001e-5)(net)

    images, relu = keras.Input([64, 64, 3]), keras.ops.relu
    net = layers.MaxPooling2D(3, 2, "same")(relu(convolve(images, 64, 7, 2)))
    for width, units in ((64, 3), (128, 4), (256, 6), (512, 3)):
        for unit in range(units):
            stride = 2 if unit == units - 1 and width < 512 else 1
            shortcut = net[:, ::stride, ::stride] if unit else convolve(net, 4 * width)
            net = relu(shortcut + convolve(relu(convolve(relu(convolve(net, width)), width, 3, stride)), 4 * width))
    model = keras.Model(images, layers.Dense(10, **settings())(layers.GlobalAveragePooling2D()(net)))
    return compiled(model, keras.optimizers.SGD(rate, 0.9))
