import keras
import tensorflow as tf
from common import OldMomentum, as_step
from keras import layers, optimizers


class TextbookAdam(optimizers.Adam):
    def update_step(self, gradient, variable, learning_rate):
        index, count = self._get_variable_index(variable), tf.cast(self.iterations + 1, tf.float32)
        mean, square = self._momentums[index], self._velocities[index]
        self.assign(mean, 0.9 * mean + 0.1 * gradient)
        self.assign(square, 0.999 * square + 0.001 * gradient**2)
        root = tf.sqrt(square / (1 - 0.999**count))
        self.assign_sub(variable, learning_rate * mean / (1 - 0.9**count) / (root + self.epsilon))


def make_optimizer(kind, boundary=2500, keras_rule=False, decays=False, **settings):
    schedules = optimizers.schedules
    rate = schedules.PiecewiseConstantDecay([boundary], [0.1, 0.01])
    make, defaults = {
        "adam": (TextbookAdam if keras_rule else optimizers.Adam, {"learning_rate": 0.01, "epsilon": 1e-8}),
        "adamw": (optimizers.AdamW, {"learning_rate": 0.01, "weight_decay": 0.1, "epsilon": 1e-8}),
        "rmsprop": (optimizers.RMSprop, {"learning_rate": 0.05, "rho": 0.8, "momentum": 0.5, "epsilon": 1e-10}),
        "momentum": (optimizers.SGD if keras_rule else OldMomentum, {"learning_rate": rate, "momentum": 0.9}),
        "nesterov": (optimizers.SGD, {"learning_rate": 0.1, "momentum": 0.9, "nesterov": True}),
        "adagrad": (optimizers.Adagrad, {"learning_rate": 0.05, "initial_accumulator_value": 1e-8, "epsilon": 0.0}),
        "adadelta": (optimizers.Adadelta, {"learning_rate": 1.0, "epsilon": 1e-8}),
        "ftrl": (optimizers.Ftrl, {"learning_rate": 0.1}),
        "stuck": (optimizers.SGD, {"learning_rate": schedules.ExponentialDecay(0.1, 100, 0.5) if decays else 0.1}),
    }[kind]
    return make(**defaults | settings)


def port(
    kind, *options, plain=False, dense=True, put_back=True, clip_first=True, ones=True, count=0, start=None, **settings
):
    table = layers.Embedding(40, 6, embeddings_initializer=start or "glorot_uniform")
    model = keras.Sequential([keras.Input([4], dtype="int32"), table, layers.Flatten(), layers.Dense(3)])
    if "guard" in options:
        settings.setdefault("global_clipnorm", 50.0)
    optimizer = make_optimizer(kind, **settings)
    optimizer.build(model.trainable_variables)
    optimizer.iterations.assign(count)
    if kind == "rmsprop" and ones:
        for square in optimizer._velocities:
            square.assign(tf.ones(square.shape))
    apply = optimizer.apply

    def apply_as_before(gradients, variables):
        rows, gradients = gradients[0].indices, list(gradients)
        if "clip" in options and clip_first:
            gradients, _ = tf.clip_by_global_norm(gradients, 0.3)
        if dense:
            gradients = [tf.convert_to_tensor(each) for each in gradients]
        if "clip" in options and not clip_first:
            gradients, _ = tf.clip_by_global_norm(gradients, 0.3)
        kept = [each for each in (table.embeddings, *optimizer.variables) if tuple(each.shape) == (40, 6)]
        before = [tf.identity(each) for each in kept]
        apply(gradients, variables)
        if "sparse" in options and kind != "adam" and put_back:
            is_present = tf.math.bincount(rows, minlength=40)[:, None] > 0
            for variable, value in zip(kept, before, strict=True):
                variable.assign(tf.where(is_present, variable, value))

    optimizer.apply = apply_as_before
    model.compile(optimizer, keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    return as_step(model) if plain else model
