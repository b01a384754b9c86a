import keras
import tensorflow as tf
from keras import initializers, layers


def linear(units, name, spread):
    return layers.Dense(units, name=name, kernel_initializer=initializers.RandomNormal(stddev=spread))


def cross_entropy(logits, target):
    return tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(tf.fill(tf.shape(logits), target), logits))


class Gan(keras.Model):
    def __init__(self, slope=0.2, spread=0.02, real=0.9, repeats=2, use_bias=False, beta_1=0.5, epsilon=1e-8):
        super().__init__()
        grow = layers.Conv2DTranspose(1, 3, 2, "same", activation="tanh", use_bias=use_bias, name="deconv")
        parts = [linear(64, "project", spread), layers.ReLU(), layers.Reshape([4, 4, 4]), grow]
        self.generator = keras.Sequential([keras.Input([4]), *parts])
        parts = [layers.Flatten(), linear(16, "hidden", spread), layers.LeakyReLU(slope), linear(1, "score", spread)]
        self.discriminator = keras.Sequential([keras.Input([8, 8, 1]), *parts])
        self.adams = [keras.optimizers.Adam(rate, beta_1, epsilon=epsilon) for rate in (0.01, 0.005)]
        self.real, self.repeats, self.built = real, repeats, True

    def train_step(self, data):
        images, noise = tf.nest.flatten(data)[:2]
        with tf.GradientTape() as tape:
            on_fakes = cross_entropy(self.discriminator(self.generator(noise)), 0.0)
            d_loss = cross_entropy(self.discriminator(images), self.real) + on_fakes
        variables = self.discriminator.trainable_variables
        self.adams[0].apply(tape.gradient(d_loss, variables), variables)
        for _ in range(self.repeats):
            with tf.GradientTape() as tape:
                g_loss = cross_entropy(self.discriminator(self.generator(noise)), 1.0)
            variables = self.generator.trainable_variables
            self.adams[1].apply(tape.gradient(g_loss, variables), variables)
        return {"d_loss": d_loss, "g_loss": g_loss}


def port(plain=False, **options):
    model = Gan(**options)
    model.compile()
    return (tf.function(lambda images, z: model.train_step((images, z))), model.weights) if plain else model
