"""Ports of old.py's optimizers. `right_CASE` trains as that case does, and each other port makes one mistake."""

import keras
import tensorflow as tf
from common import VECTORS, WORDS, by_hand, classifier, compiled, loss_and_gradients
from keras import optimizers


def linear(optimizer):
    return compiled(classifier(VECTORS), optimizer)


def falling_rate(staircase=True):
    return optimizers.schedules.ExponentialDecay(0.1, 4, 0.5, staircase)


# Adam


def right_adam():
    return linear(optimizers.Adam(0.01, epsilon=1e-8))


def right_adam_kept():
    """The old optimizer itself still runs, for as long as you keep `compat.v1`."""
    model, optimizer = classifier(VECTORS), tf.compat.v1.train.AdamOptimizer(0.01)
    variables = [variable.value for variable in model.trainable_variables]

    def step(inputs, labels):
        loss, gradients = loss_and_gradients(model, variables, inputs, labels)
        optimizer.apply_gradients(zip(gradients, variables))
        return loss

    return step, model.weights


def adam_default_epsilon():
    return linear(optimizers.Adam(0.01))


class PaperAdam(optimizers.Adam):
    """Adds epsilon after the bias correction, as the Adam paper does."""

    def update_step(self, gradient, variable, learning_rate):
        index, count = self._get_variable_index(variable), tf.cast(self.iterations + 1, tf.float32)
        mean, square = self._momentums[index], self._velocities[index]
        mean.assign_add((gradient - mean) * (1 - self.beta_1))
        square.assign_add((gradient**2 - square) * (1 - self.beta_2))
        size = tf.sqrt(square / (1 - self.beta_2**count)) + self.epsilon
        variable.assign_sub(learning_rate * mean / (1 - self.beta_1**count) / size)


def adam_from_the_paper():
    return linear(PaperAdam(0.01, epsilon=1e-8))


def right_adamw():
    return linear(optimizers.AdamW(0.01, weight_decay=0.001 / 0.01, epsilon=1e-8))


def adamw_same_decay():
    return linear(optimizers.AdamW(0.01, weight_decay=0.001, epsilon=1e-8))


# The other update rules


class OldRMSprop(optimizers.RMSprop):
    def build(self, variables):
        super().build(variables)
        for mean_square in self._velocities:
            mean_square.assign(tf.ones_like(mean_square))


def right_rmsprop():
    return linear(OldRMSprop(0.01, rho=0.8, epsilon=1e-10))


def rmsprop_starts_at_zero():
    return linear(optimizers.RMSprop(0.01, rho=0.8, epsilon=1e-10))


def rmsprop_given_decay():
    return linear(OldRMSprop(0.01, decay=0.8, epsilon=1e-10))


class OldMomentum(optimizers.SGD):
    """Sums plain gradients, and multiplies by the rate last."""

    def update_step(self, gradient, variable, learning_rate):
        total = self.momentums[self._get_variable_index(variable)]
        total.assign(self.momentum * total + gradient)
        variable.assign_sub(learning_rate * (self.momentum * total + gradient if self.nesterov else total))


def right_momentum():
    return linear(OldMomentum(falling_rate(), 0.9))


def momentum_of_keras():
    return linear(optimizers.SGD(falling_rate(), 0.9))


def right_nesterov():
    return linear(OldMomentum(falling_rate(), 0.9, nesterov=True))


def nesterov_of_keras():
    return linear(optimizers.SGD(falling_rate(), 0.9, nesterov=True))


def right_adagrad():
    return linear(optimizers.Adagrad(0.01, initial_accumulator_value=1e-8, epsilon=0))


def adagrad_default_epsilon():
    return linear(optimizers.Adagrad(0.01, initial_accumulator_value=1e-8))


def right_adadelta():
    return linear(optimizers.Adadelta(1.0, epsilon=1e-8))


def adadelta_default_epsilon():
    return linear(optimizers.Adadelta(1.0))


def right_ftrl():
    return linear(optimizers.Ftrl(0.1, l2_regularization_strength=0.5))


def ftrl_with_shrinkage():
    return linear(optimizers.Ftrl(0.1, l2_shrinkage_regularization_strength=0.5))


# Rates and steps


def right_schedule():
    return linear(optimizers.SGD(falling_rate()))


def schedule_without_stairs():
    return linear(optimizers.SGD(falling_rate(staircase=False)))


def right_forgotten_step():
    return linear(optimizers.SGD(0.1))


def forgotten_step_decays():
    return linear(optimizers.SGD(falling_rate()))


def in_turn(model, first, second, before_each=lambda optimizer: None):
    """The first optimizer trains the kernel, and then the second the bias."""

    def step(inputs, labels):
        losses = []
        for optimizer, variable in zip([first, second], model.trainable_variables):
            loss, gradients = loss_and_gradients(model, [variable], inputs, labels)
            before_each(optimizer)
            optimizer.apply(gradients, [variable])
            losses.append(loss)
        return losses

    return step, model.weights


def right_shared_step():
    global_step, rate = tf.Variable(0, dtype=tf.int64), falling_rate()

    def set_rate(optimizer):
        optimizer.learning_rate.assign(rate(global_step))
        global_step.assign_add(1)

    return in_turn(classifier(VECTORS), optimizers.Adam(epsilon=1e-8), optimizers.Adam(epsilon=1e-8), set_rate)


def shared_step_counted_apart():
    first, second = (optimizers.Adam(falling_rate(), epsilon=1e-8) for _ in range(2))
    return in_turn(classifier(VECTORS), first, second)


def right_shared_adam():
    model, optimizer = classifier(VECTORS), optimizers.Adam(0.01, epsilon=1e-8)
    optimizer.build(model.trainable_variables)
    return in_turn(model, optimizer, optimizer)


def shared_adam_made_twice():
    first, second = (optimizers.Adam(0.01, epsilon=1e-8) for _ in range(2))
    return in_turn(classifier(VECTORS), first, second)


def averaged(decay_at):
    model, optimizer = classifier(VECTORS), optimizers.SGD(0.1)
    train, variables = by_hand(model, optimizer)
    averages = [tf.Variable(variable.value, trainable=False) for variable in variables]

    def step(inputs, labels):
        loss = train(inputs, labels)
        decay = decay_at(tf.cast(optimizer.iterations, tf.float32))
        for average, variable in zip(averages, variables):
            average.assign_sub((average - variable) * (1 - decay))
        return loss

    return step, variables + averages


def right_averages():
    return averaged(lambda step: tf.minimum(0.99, (1 + step) / (10 + step)))


def averages_without_the_ramp():
    return averaged(lambda step: 0.99)


# Sparse gradients


def embedder():
    return classifier(WORDS, keras.layers.Embedding(40, 3, "glorot_uniform"), dtype="int64")


def dense(gradients):
    return [tf.convert_to_tensor(gradient) for gradient in gradients]


def right_sparse_adam():
    return by_hand(embedder(), optimizers.Adam(0.01, epsilon=1e-8), edit=dense)


def sparse_adam_left_sparse():
    return by_hand(embedder(), optimizers.Adam(0.01, epsilon=1e-8))


def right_sparse_momentum():
    model, optimizer = embedder(), optimizers.SGD(0.1, 0.9)
    optimizer.build(model.trainable_variables)
    train, variables = by_hand(model, optimizer, edit=dense)
    table_and_slot = variables[0], optimizer.momentums[0]

    def step(words, labels):
        before = [tf.identity(variable) for variable in table_and_slot]
        loss = train(words, labels)
        is_used = tf.reduce_any(tf.range(40, dtype=words.dtype)[:, None] == tf.reshape(words, [-1]), 1, keepdims=True)
        for variable, old in zip(table_and_slot, before):
            variable.assign(tf.where(is_used, variable, old))
        return loss

    return step, variables


def sparse_momentum_moves_every_row():
    return by_hand(embedder(), optimizers.SGD(0.1, 0.9), edit=dense)


def clipped(gradients):
    return tf.clip_by_global_norm(gradients, 0.1)[0]


def right_clipping():
    return by_hand(embedder(), optimizers.SGD(1.0), edit=lambda gradients: dense(clipped(gradients)))


def clipping_after_summing():
    return by_hand(embedder(), optimizers.SGD(1.0), edit=lambda gradients: clipped(dense(gradients)))
