"""What TensorFlow 1 computed, where Keras's own class computes something else."""

import keras
import tensorflow as tf
from keras import layers


class BatchNorm(layers.BatchNormalization):
    """Averages the unbiased variance, as the fused kernel did, unless told otherwise.

    With `update=False`, it uses the batch's statistics and leaves the moving ones
    alone, as a run without UPDATE_OPS did.
    """

    def __init__(self, unbiased=True, **kwargs):
        super().__init__(**kwargs)
        self.unbiased = unbiased

    def call(self, inputs, training=False, update=True):
        if tf.is_tensor(training):
            return tf.cond(
                training,
                lambda: self.call(inputs, True, update),
                lambda: self.call(inputs, False),
            )
        depth = inputs.shape[-1]
        rows = tf.reshape(inputs, [-1, 1, 1, depth])
        outputs, mean, variance, *_ = tf.raw_ops.FusedBatchNormV3(
            x=inputs if inputs.shape.rank == 4 else rows,
            scale=self.gamma if self.scale else tf.ones([depth]),
            offset=self.beta if self.center else tf.zeros([depth]),
            mean=self.moving_mean,
            variance=self.moving_variance,
            epsilon=max(self.epsilon, 1.001e-5) if self.unbiased else self.epsilon,
            is_training=bool(training),
        )
        if training and update:
            if not self.unbiased:
                variance *= 1 - 1 / tf.cast(tf.shape(rows)[0], tf.float32)
            share = 1 - self.momentum
            self.moving_mean.assign_sub((self.moving_mean - mean) * share)
            self.moving_variance.assign_sub((self.moving_variance - variance) * share)
        return tf.ensure_shape(tf.reshape(outputs, tf.shape(inputs)), inputs.shape)


class Recurrent(layers.RNN):
    """dynamic_rnn. Gives every output, with zeros where masked, and then the state.

    With `return_sequences=False` it gives only each sequence's last output, and is quicker.
    """

    def __init__(self, cell, return_sequences=True, **kwargs):
        kwargs |= {"return_sequences": return_sequences, "return_state": True}
        super().__init__(cell, zero_output_for_mask=True, **kwargs)
        self.supports_masking = True

    def compute_mask(self, inputs, mask):
        return None  # Later layers saw the padding.

    def inner_loop(self, sequences, initial_state, mask, training=False):
        """As Keras's own, but the inputs meet the kernel once, before the loop."""
        shares, kernels = self.cell.project(tf.transpose(sequences, [1, 0, 2]))
        goes_on = None if mask is None else tf.cast(tf.transpose(mask), tf.bool)[..., None]
        count = tf.shape(shares)[0]
        steps = tf.TensorArray(shares.dtype, count).unstack(shares)

        def advance(time, states, outputs):
            new = self.cell.advance(steps.read(time), states, kernels)
            if mask is not None:
                new = [tf.where(goes_on[time], *pair) for pair in zip(new, states, strict=True)]
            if self.return_sequences:
                outputs = outputs.write(time, new[-1])
            return time + 1, new, outputs

        shape = [sequences.shape[0], self.cell.units]
        states = [tf.ensure_shape(state, shape) for state in initial_state]
        start = 0, states, tf.TensorArray(shares.dtype, count, element_shape=shape)
        _, states, outputs = tf.while_loop(
            lambda time, *_: time < count,
            advance,
            start,
            maximum_iterations=count,
        )
        if not self.return_sequences:
            return states[-1], states[-1], states
        outputs = outputs.stack() if mask is None else tf.where(goes_on, outputs.stack(), 0)
        outputs = tf.transpose(outputs, [1, 0, 2])
        outputs.set_shape([*sequences.shape[:2], self.cell.units])
        return states[-1], outputs, states


class Cell(layers.Layer):
    """A cell with one kernel for its input and its state together, in that order."""

    def __init__(
        self,
        units,
        kernel_initializer="glorot_uniform",
        bias_initializer="zeros",
        **kwargs,
    ):
        super().__init__(**kwargs)
        self.units = self.state_size = self.output_size = units
        self.kernel_initializer = kernel_initializer
        self.bias_initializer = bias_initializer

    def add_gates(self, input_shape, count, bias_initializer):
        shape = (input_shape[-1] + self.units, count * self.units)
        kernel = self.add_weight(shape=shape, initializer=self.kernel_initializer)
        return kernel, self.add_weight(shape=shape[1:], initializer=bias_initializer)

    def split(self, inputs, kernel, bias):
        """The inputs' share of the gates, and the rows of the kernel that take the state."""
        share = tf.tensordot(inputs, kernel[: -self.units], 1) + bias
        return share, kernel[-self.units :]

    def project(self, inputs):
        return self.split(inputs, self.kernel, self.bias)

    def call(self, inputs, states):
        share, kernels = self.project(inputs)
        states = self.advance(share, states, kernels)
        return states[-1], states


class SimpleCell(Cell):
    """BasicRNNCell."""

    def build(self, input_shape):
        self.kernel, self.bias = self.add_gates(input_shape, 1, self.bias_initializer)

    def advance(self, share, states, kernel):
        return [tf.tanh(share + states[0] @ kernel)]


class LSTMCell(Cell):
    """Keras orders its gates and states otherwise, and has no running `forget_bias`."""

    def __init__(self, units, forget_bias=1.0, **kwargs):
        super().__init__(units, **kwargs)
        self.forget_bias = forget_bias
        self.state_size = [units, units]

    def build(self, input_shape):
        self.kernel, self.bias = self.add_gates(input_shape, 4, self.bias_initializer)

    def advance(self, share, states, kernel):
        memory, output = states
        write, candidate, forget, read = tf.split(share + output @ kernel, 4, axis=1)
        memory *= tf.sigmoid(forget + self.forget_bias)
        memory += tf.sigmoid(write) * tf.tanh(candidate)
        return [memory, tf.sigmoid(read) * tf.tanh(memory)]


class GRUCell(Cell):
    """Keras orders its gates otherwise, and starts their bias at 0."""

    def build(self, input_shape):
        gate_start = "ones" if self.bias_initializer == "zeros" else self.bias_initializer
        self.gate_kernel, self.gate_bias = self.add_gates(input_shape, 2, gate_start)
        self.candidate_kernel, self.candidate_bias = self.add_gates(input_shape, 1, self.bias_initializer)

    def project(self, inputs):
        gates, for_gates = self.split(inputs, self.gate_kernel, self.gate_bias)
        candidate, for_candidate = self.split(inputs, self.candidate_kernel, self.candidate_bias)
        return tf.concat([gates, candidate], -1), (for_gates, for_candidate)

    def advance(self, share, states, kernels):
        (state,) = states
        gates, candidate = tf.split(share, [2 * self.units, self.units], axis=1)
        reset, keep = tf.split(tf.sigmoid(gates + state @ kernels[0]), 2, axis=1)
        candidate = tf.tanh(candidate + (reset * state) @ kernels[1])
        return [keep * state + (1 - keep) * candidate]


def assign_rows(gradient, *changes):
    """Assign each (variable, value). A sparse gradient changes only its own rows."""
    for variable, value in changes:
        if isinstance(gradient, tf.IndexedSlices):
            rows = tf.unique(gradient.indices).y[:, tf.newaxis]
            value = tf.tensor_scatter_nd_update(variable, rows, tf.gather_nd(value, rows))
        variable.assign(value)


class Momentum(keras.optimizers.Optimizer):
    """Keras's SGD puts the rate into its momentum, and so differs once the rate changes."""

    def __init__(self, learning_rate, momentum, nesterov=False, **kwargs):
        super().__init__(learning_rate, **kwargs)
        self.momentum, self.nesterov = momentum, nesterov

    def build(self, variables):
        super().build(variables)
        self.sums = [self.add_variable_from_reference(v, "momentum") for v in variables]

    def update_step(self, gradient, variable, learning_rate):
        slot = self.sums[self._get_variable_index(variable)]
        dense = tf.convert_to_tensor(gradient)
        total = dense + self.momentum * slot
        step = dense + self.momentum * total if self.nesterov else total
        assign_rows(gradient, (slot, total), (variable, variable - learning_rate * step))


class RMSProp(keras.optimizers.Optimizer):
    """Its mean square starts at 1. Keras's starts at 0, and takes huge first steps."""

    def __init__(self, learning_rate, rho=0.9, momentum=0.0, epsilon=1e-10, centered=False, **kwargs):
        super().__init__(learning_rate, **kwargs)
        self.rho, self.momentum, self.epsilon = rho, momentum, epsilon
        self.centered = centered

    def build(self, variables):
        super().build(variables)
        add = self.add_variable_from_reference
        self.squares = [add(v, "mean_square", "ones") for v in variables]
        self.steps = [add(v, "momentum") for v in variables]
        self.means = [add(v, "mean_gradient") for v in variables if self.centered]

    def update_step(self, gradient, variable, learning_rate):
        index, dense = self._get_variable_index(variable), tf.convert_to_tensor(gradient)
        square = spread = self.rho * self.squares[index] + (1 - self.rho) * tf.square(dense)
        if self.centered:
            mean = self.rho * self.means[index] + (1 - self.rho) * dense
            spread = square - tf.square(mean)
            assign_rows(gradient, (self.means[index], mean))
        step = learning_rate * dense * tf.math.rsqrt(spread + self.epsilon)
        step += self.momentum * self.steps[index]
        assign_rows(gradient, (self.squares[index], square), (self.steps[index], step))
        assign_rows(gradient, (variable, variable - step))


class MovingAverages:
    """ExponentialMovingAverage. Keras's `use_ema` starts a step later, and has no ramp."""

    def __init__(self, sources, decay):
        self.sources, self.decay = sources, decay
        self.variables = [keras.Variable(tf.identity(source), trainable=False, name="average") for source in sources]

    def update(self, step=None):
        decay = self.decay
        if step is not None:
            step = tf.cast(step, tf.float32)
            decay = tf.minimum(decay, (1 + step) / (10 + step))
        for average, source in zip(self.variables, self.sources, strict=True):
            average.assign_sub((1 - decay) * tf.subtract(average, source))
