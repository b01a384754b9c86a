"""The cells of `contrib.rnn` whose state is a memory and an output. A class's name decides its variables' names."""

from __future__ import annotations

import math
from typing import Any

import tensorflow.compat.v1 as tf
from tf_keras.src.layers.rnn.legacy_cells import LSTMCell, LSTMStateTuple

from tf1compat.legacy.contrib.aliases import Function, Nest, TensorLike
from tf1compat.legacy.contrib.rnn.cells import Cell, biased, independent, product
from tf1compat.legacy.contrib.rnn.wrappers import linear

Step = tuple[tf.Tensor, LSTMStateTuple]


class _MemoryCell(Cell):
    _num_proj: int | None = None

    @property
    def state_size(self) -> Nest:
        return LSTMStateTuple(self._num_units, self.output_size)

    @property
    def output_size(self) -> Nest:
        return self._num_proj or self._num_units


def _lstm_step(gates: list[tf.Tensor], memory: tf.Tensor, forget_bias: float, activation: Function = tf.tanh) -> Step:
    admit, candidate, keep, reveal = gates
    memory = memory * tf.sigmoid(keep + forget_bias) + tf.sigmoid(admit) * activation(candidate)
    output = activation(memory) * tf.sigmoid(reveal)
    return output, LSTMStateTuple(memory, output)


def _layer_norm(values: tf.Tensor, scope: str, gain: float, shift: float) -> tf.Tensor:
    with tf.variable_scope(scope):
        gamma = tf.get_variable("gamma", values.shape[-1:], values.dtype, tf.constant_initializer(gain))
        beta = tf.get_variable("beta", values.shape[-1:], values.dtype, tf.constant_initializer(shift))
    mean, variance = tf.nn.moments(values, [1], keep_dims=True)
    return tf.nn.batch_normalization(values, mean, variance, beta, gamma, 1e-12)


class LSTMBlockCell(LSTMCell):
    """A fused kernel for `LSTMCell`'s arithmetic, with the same variables."""

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        cell_clip: float | None = None,
        use_peephole: bool = False,
        dtype: tf.DType | None = None,
        reuse: bool | None = None,
        name: str = "lstm_cell",
    ) -> None:
        clip = cell_clip if cell_clip and cell_clip > 0 else None
        super().__init__(num_units, use_peephole, clip, forget_bias=forget_bias, reuse=reuse, name=name, dtype=dtype)


class LayerNormBasicLSTMCell(_MemoryCell):
    """An LSTM with layer normalization, and dropout on what it adds to its memory."""

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        input_size: int | None = None,
        activation: Function = tf.tanh,
        layer_norm: bool = True,
        norm_gain: float = 1.0,
        norm_shift: float = 0.0,
        dropout_keep_prob: TensorLike = 1.0,
        dropout_prob_seed: int | None = None,
        reuse: bool | None = None,
    ) -> None:
        super().__init__(num_units, reuse)
        self._forget_bias, self._activation = forget_bias, activation
        self._layer_norm, self._gain, self._shift = layer_norm, norm_gain, norm_shift
        self._keep_prob, self._seed = dropout_keep_prob, dropout_prob_seed

    def _normalised(self, values: tf.Tensor, scope: str) -> tf.Tensor:
        return _layer_norm(values, scope, self._gain, self._shift) if self._layer_norm else values

    def call(self, inputs: tf.Tensor, state: LSTMStateTuple) -> Step:
        memory, output = state
        gates = product(tf.concat([inputs, output], 1), "kernel", 4 * self._num_units)
        if not self._layer_norm:
            gates += tf.get_variable("bias", [4 * self._num_units], gates.dtype)
        scopes = "input", "transform", "forget", "output"
        admit, candidate, keep, reveal = map(self._normalised, tf.split(gates, 4, 1), scopes)
        candidate = self._activation(candidate)
        if tf.is_tensor(self._keep_prob) or self._keep_prob < 1:
            candidate = tf.nn.dropout(candidate, self._keep_prob, seed=self._seed)
        memory = memory * tf.sigmoid(keep + self._forget_bias) + tf.sigmoid(admit) * candidate
        memory = self._normalised(memory, "state")
        output = self._activation(memory) * tf.sigmoid(reveal)
        return output, LSTMStateTuple(memory, output)


class CoupledInputForgetGateLSTMCell(_MemoryCell):
    """An LSTM that admits as much as it forgets."""

    def __init__(
        self,
        num_units: int,
        use_peepholes: bool = False,
        initializer: Function | None = None,
        num_proj: int | None = None,
        proj_clip: float | None = None,
        num_unit_shards: int = 1,
        num_proj_shards: int = 1,
        forget_bias: float = 1.0,
        state_is_tuple: bool = True,
        activation: Function = tf.tanh,
        reuse: bool | None = None,
        layer_norm: bool = False,
        norm_gain: float = 1.0,
        norm_shift: float = 0.0,
    ) -> None:
        super().__init__(num_units, reuse)
        self._use_peepholes, self._num_proj, self._proj_clip = use_peepholes, num_proj, proj_clip
        self._unit_shards, self._proj_shards = num_unit_shards, num_proj_shards
        self._forget_bias, self._state_is_tuple, self._activation = forget_bias, state_is_tuple, activation
        self._layer_norm, self._gain, self._shift = layer_norm, norm_gain, norm_shift

    @property
    def state_size(self) -> Nest:
        sizes = super().state_size
        return sizes if self._state_is_tuple else sum(sizes)

    def _normalised(self, values: tf.Tensor, scope: str) -> tf.Tensor:
        return _layer_norm(values, scope, self._gain, self._shift) if self._layer_norm else values

    def _sharded_product(self, inputs: tf.Tensor, name: str, width: int, shards: int) -> tf.Tensor:
        rows, spare = divmod(int(inputs.shape[1]), shards)
        parts = [tf.get_variable(f"{name}_{n}", [rows + (n < spare), width], inputs.dtype) for n in range(shards)]
        return tf.matmul(inputs, tf.concat(parts, 0))

    def _peep(self, gate: tf.Tensor, memory: tf.Tensor, name: str) -> tf.Tensor:
        return gate + memory * tf.get_variable(name, [self._num_units], gate.dtype) if self._use_peepholes else gate

    def call(self, inputs: tf.Tensor, state: Nest) -> Step:
        memory, output = state if self._state_is_tuple else tf.split(state, [self._num_units, self.output_size], 1)
        gates = self._sharded_product(tf.concat([inputs, output], 1), "W", 3 * self._num_units, self._unit_shards)
        # With layer normalization the bias exists, and is not used.
        with_bias = biased(gates, "B")
        gates = tf.split(gates if self._layer_norm else with_bias, 3, 1)
        candidate, keep, reveal = map(self._normalised, gates, ("transform", "forget", "output"))
        keep = tf.sigmoid(self._peep(keep, memory, "W_F_diag") + self._forget_bias)
        memory = self._normalised(keep * memory + (1 - keep) * self._activation(candidate), "state")
        output = tf.sigmoid(self._peep(reveal, memory, "W_O_diag")) * self._activation(memory)
        if self._num_proj:
            output = self._sharded_product(output, "W_P", self._num_proj, self._proj_shards)
            if self._proj_clip is not None:
                output = tf.clip_by_value(output, -self._proj_clip, self._proj_clip)
        return output, LSTMStateTuple(memory, output) if self._state_is_tuple else tf.concat([memory, output], 1)


class GLSTMCell(_MemoryCell):
    """An LSTM whose input and state are cut into groups, each with a kernel of its own."""

    def __init__(
        self,
        num_units: int,
        initializer: Function | None = None,
        num_proj: int | None = None,
        number_of_groups: int = 1,
        forget_bias: float = 1.0,
        activation: Function = tf.tanh,
        reuse: bool | None = None,
    ) -> None:
        super().__init__(num_units, reuse)
        if num_units % number_of_groups or (num_proj or 0) % number_of_groups:
            raise ValueError("num_units and num_proj must be divisible by number_of_groups")
        self._initializer, self._num_proj, self._groups = initializer, num_proj, number_of_groups
        self._forget_bias, self._activation = forget_bias, activation

    def call(self, inputs: tf.Tensor, state: LSTMStateTuple) -> Step:
        memory, output = state
        width = 4 * self._num_units // self._groups
        groups = zip(tf.split(inputs, self._groups, 1), tf.split(output, self._groups, 1), strict=True)
        by_group = [
            tf.split(product(tf.concat(group, 1), f"group{index}/kernel", width, self._initializer), 4, 1)
            for index, group in enumerate(groups)
        ]
        gates = [biased(tf.concat(parts, 1), f"bias_{gate}") for gate, *parts in zip("ijfo", *by_group, strict=True)]
        output, (memory, _) = _lstm_step(gates, memory, self._forget_bias, self._activation)
        if self._num_proj:
            output = product(output, "projection/kernel", self._num_proj, self._initializer)
        return output, LSTMStateTuple(memory, output)


class IndyLSTMCell(_MemoryCell):
    """An LSTM that is independently recurrent."""

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        activation: Function | None = None,
        reuse: bool | None = None,
        kernel_initializer: Function | None = None,
        bias_initializer: Function | None = None,
        name: str | None = None,
        dtype: tf.DType | None = None,
    ) -> None:
        super().__init__(num_units, reuse, name, dtype=dtype)
        self._forget_bias, self._activation = forget_bias, activation or tf.tanh
        self._kernel_initializer, self._bias_initializer = kernel_initializer, bias_initializer

    def call(self, inputs: tf.Tensor, state: LSTMStateTuple) -> Step:
        memory, output = state
        gates = product(inputs, "kernel_w", 4 * self._num_units, self._kernel_initializer)
        gates = biased(gates + independent(output, "kernel_u", 4), "bias", self._bias_initializer)
        return _lstm_step(tf.split(gates, 4, 1), memory, self._forget_bias, self._activation)


class NASCell(_MemoryCell):
    """The cell that the architecture search of Zoph and Le, 2017, found."""

    def __init__(
        self,
        num_units: int,
        num_proj: int | None = None,
        use_bias: bool = False,
        reuse: bool | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(num_units, reuse, **kwargs)
        self._num_proj, self._use_bias = num_proj, use_bias

    def call(self, inputs: tf.Tensor, state: LSTMStateTuple) -> Step:
        memory, output = state
        recurrent = product(output, "recurrent_kernel", 8 * self._num_units)
        h = tf.split(biased(recurrent, "bias") if self._use_bias else recurrent, 8, 1)
        x = tf.split(product(inputs, "kernel", 8 * self._num_units), 8, 1)
        # The cell is a binary tree over eight leaves, and the memory joins the first pair.
        first = tf.tanh(tf.sigmoid(x[0] + h[0]) * tf.nn.relu(x[1] + h[1]))
        second = tf.tanh(tf.sigmoid(x[2] + h[2]) + tf.nn.relu(x[3] * h[3]))
        third = tf.tanh(tf.tanh(x[4] + h[4]) * tf.sigmoid(x[5] + h[5]))
        fourth = tf.sigmoid(tf.tanh(x[6] + h[6]) + tf.sigmoid(x[7] + h[7]))
        memory = tf.tanh(first + memory) * second
        output = tf.tanh(memory * tf.tanh(third + fourth))
        if self._num_proj:
            output = product(output, "projection_weights", self._num_proj)
        return output, LSTMStateTuple(memory, output)


class PhasedLSTMCell(_MemoryCell):
    """An LSTM whose units each open for part of a period (Neil and others, 2016). Its input is (time, features)."""

    def __init__(
        self,
        num_units: int,
        use_peepholes: bool = False,
        leak: float = 0.001,
        ratio_on: float = 0.1,
        trainable_ratio_on: bool = True,
        period_init_min: float = 1.0,
        period_init_max: float = 1000.0,
        reuse: bool | None = None,
    ) -> None:
        super().__init__(num_units, reuse, autocast=False)
        self._use_peepholes, self._leak, self._periods = use_peepholes, leak, (period_init_min, period_init_max)
        self._ratio_on, self._trains_ratio = ratio_on, trainable_ratio_on

    def _openness(self, time: tf.Tensor) -> tf.Tensor:
        shape = [self._num_units]
        exponents = tf.random_uniform_initializer(*map(math.log, self._periods))
        period = tf.get_variable("period", shape, initializer=lambda *args, **kw: tf.exp(exponents(*args, **kw)))
        phase = tf.get_variable("phase", shape, initializer=tf.random_uniform_initializer(0.0, period.initial_value))
        start = tf.constant_initializer(self._ratio_on)
        ratio = tf.get_variable("ratio_on", shape, initializer=start, trainable=self._trains_ratio)
        period, phase = tf.cast(period, time.dtype), tf.cast(phase, time.dtype)
        elapsed = time - phase
        # The remainder passes on the gradient of the elapsed time alone.
        place = tf.cast((elapsed + tf.stop_gradient(elapsed % period - elapsed)) / period, tf.float32)
        rising = 2 * place / ratio
        return tf.where(place < ratio / 2, rising, tf.where(place < ratio, 2 - rising, self._leak * place))

    def call(self, inputs: tuple[tf.Tensor, tf.Tensor], state: LSTMStateTuple) -> Step:
        (time, features), (memory, output), units = inputs, state, self._num_units

        def gate(scope: str, width: int, peeped: tf.Tensor) -> tf.Tensor:
            seen = [features, output, peeped] if self._use_peepholes else [features, output]
            return tf.sigmoid(linear(seen, width, True, scope=scope))

        admit, keep = tf.split(gate("mask_gates", 2 * units, memory), 2, 1)
        new_memory = keep * memory + admit * tf.tanh(linear([features, output], units, True, scope="new_input"))
        new_output = tf.tanh(new_memory) * gate("output_gate", units, new_memory)
        openness = self._openness(time)
        output = openness * new_output + (1 - openness) * output
        return output, LSTMStateTuple(openness * new_memory + (1 - openness) * memory, output)


class ConvLSTMCell(_MemoryCell):
    """An LSTM over images, with convolutions for products (Shi and others, 2015)."""

    def __init__(
        self,
        conv_ndims: int,
        input_shape: list[int],
        output_channels: int,
        kernel_shape: list[int],
        use_bias: bool = True,
        skip_connection: bool = False,
        forget_bias: float = 1.0,
        initializers: None = None,
        name: str = "conv_lstm_cell",
    ) -> None:
        super().__init__(output_channels, None, name)
        if conv_ndims != len(input_shape) - 1:
            raise ValueError(f"input_shape {input_shape} does not have {conv_ndims} dimensions and then channels.")
        *self._extent, self._input_channels = input_shape
        self._kernel_shape, self._use_bias = list(kernel_shape), use_bias
        self._skips, self._forget_bias = skip_connection, forget_bias

    @property
    def state_size(self) -> LSTMStateTuple:
        return LSTMStateTuple(*[tf.TensorShape([*self._extent, self._num_units])] * 2)

    @property
    def output_size(self) -> tf.TensorShape:
        return tf.TensorShape([*self._extent, self._num_units + (self._input_channels if self._skips else 0)])

    def call(self, inputs: tf.Tensor, state: LSTMStateTuple) -> Step:
        memory, output = state
        seen = tf.concat([inputs, output], -1)
        kernel = tf.get_variable("kernel", [*self._kernel_shape, seen.shape[-1], 4 * self._num_units], seen.dtype)
        gates = tf.nn.convolution(seen, kernel, "SAME")
        gates = tf.split(biased(gates, "biases") if self._use_bias else gates, 4, -1)
        output, (memory, _) = _lstm_step(gates, memory, self._forget_bias)
        if self._skips:
            output = tf.concat([output, inputs], -1)
        return output, LSTMStateTuple(memory, output)


class Conv1DLSTMCell(ConvLSTMCell):
    def __init__(self, name: str = "conv_1d_lstm_cell", **kwargs: Any) -> None:
        super().__init__(1, name=name, **kwargs)


class Conv2DLSTMCell(ConvLSTMCell):
    def __init__(self, name: str = "conv_2d_lstm_cell", **kwargs: Any) -> None:
        super().__init__(2, name=name, **kwargs)


class Conv3DLSTMCell(ConvLSTMCell):
    def __init__(self, name: str = "conv_3d_lstm_cell", **kwargs: Any) -> None:
        super().__init__(3, name=name, **kwargs)
