import keras
import tensorflow as tf
from keras import layers


class Gan(keras.Model):
    def __init__(self, one_adam, shared_count, spread):
        super().__init__()
        self.maker = keras.Sequential([keras.Input([3]), layers.Dense(2, name="maker")])
        self.critic = keras.Sequential([keras.Input([2]), layers.Dense(8, "tanh"), layers.Dense(1)])
        self.adams = [keras.optimizers.Adam(0.01, 0.5, epsilon=1e-8) for _ in range(2)]
        if one_adam:
            self.adams[1] = self.adams[0]
            self.adams[0].build(self.trainable_variables)
        self.count, self.shared_count, self.spread = tf.Variable(0.0, trainable=False), shared_count, spread
        self.built = True

    def train_step(self, data):
        real, losses = tf.nest.flatten(data)[0], {}
        for adam, part in zip(self.adams, (self.critic, self.maker), strict=True):
            with tf.GradientTape() as tape:
                score = self.critic(self.maker(tf.random.normal([16, 3], stddev=self.spread)))
                if part is self.critic:
                    loss = tf.reduce_mean(tf.nn.softplus(-self.critic(real)) + tf.nn.softplus(score))
                else:
                    loss = tf.reduce_mean(tf.nn.softplus(-score))
            count = self.count if self.shared_count else tf.cast(adam.iterations, tf.float32)
            adam.learning_rate = 0.01 * 0.5 ** (count / 50)
            adam.apply(tape.gradient(loss, part.trainable_variables), part.trainable_variables)
            self.count.assign_add(1)
            losses[f"{part.name}_loss"] = loss
        return losses


def port(*options, plain=False, one_adam=None, shared_count=True, spread=1.0):
    model = Gan("one" in options if one_adam is None else one_adam, shared_count, spread)
    model.compile()
    return (tf.function(model.train_step), model.weights) if plain else model
