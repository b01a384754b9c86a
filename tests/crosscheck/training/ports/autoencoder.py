import keras
import tensorflow as tf
from keras import layers


class Autoencoder(keras.Model):
    """It has no `call`, builds its layers in its first step, and has its heads in another order than the script."""

    def __init__(self, take, draw):
        super().__init__()
        self.take, self.draw = take, getattr(tf.random, draw)
        self.hidden, self.decoder = layers.Dense(6, "tanh"), layers.Dense(10)
        self.spread, self.mean = layers.Dense(3, "exponential"), layers.Dense(3)

    def train_step(self, data):
        if self.take == "both":
            rows, noise = data
        else:
            rows, noise = data[0] if self.take == "padded" else data, self.draw([16, 3])
        with tf.GradientTape() as tape:
            hidden = self.hidden(rows)
            spread, mean = self.spread(hidden), self.mean(hidden)
            loss = tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(rows, self.decoder(mean + spread * noise)))
            loss += tf.reduce_mean(mean**2 + spread**2 - 2 * tf.math.log(spread))
        self.optimizer.apply(tape.gradient(loss, self.trainable_weights), self.trainable_weights)
        return {"loss": loss}


def port(take="both", draw="normal", every=5000):
    model = Autoencoder(take, draw)
    model.compile(keras.optimizers.SGD(keras.optimizers.schedules.ExponentialDecay(0.1, every, 0.5, staircase=True)))
    return model
