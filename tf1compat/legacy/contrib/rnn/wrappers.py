"""The cells, wrappers and stacks of `contrib.rnn` that `tf.nn.rnn_cell` lacks."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tensorflow.compat.v1 as tf
from tf_keras.src.layers.rnn.legacy_cells import LSTMCell, LSTMStateTuple, RNNCell


def linear(
    args: Any,
    output_size: int,
    bias: bool,
    bias_initializer: Any = None,
    kernel_initializer: Any = None,
    *,
    bias_start: float | None = None,
    scope: Any = None,
) -> tf.Tensor:
    """One affine map of all of `args` side by side. Up to 1.1 the fourth argument was the bias's first value."""
    inputs = tf.concat(tf.nest.flatten(args), 1)
    start = bias_initializer if bias_start is None else bias_start
    with tf.variable_scope(scope or tf.get_variable_scope()):
        outputs = inputs @ tf.get_variable("kernel", [inputs.shape[1], output_size], inputs.dtype, kernel_initializer)
        if not bias:
            return outputs
        initializer = start if callable(start) else tf.constant_initializer(start or 0.0)
        return tf.nn.bias_add(outputs, tf.get_variable("bias", [output_size], inputs.dtype, initializer))


class _Wrapper(RNNCell):
    def __init__(self, cell: Any, reuse: bool | None) -> None:
        super().__init__(_reuse=reuse)
        self._cell = cell

    @property
    def state_size(self) -> Any:
        return self._cell.state_size

    @property
    def output_size(self) -> Any:
        return self._cell.output_size

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        return self._cell.zero_state(batch_size, dtype)


class OutputProjectionWrapper(_Wrapper):
    def __init__(self, cell: Any, output_size: int, activation: Any = None, reuse: bool | None = None) -> None:
        super().__init__(cell, reuse)
        self._output_size, self._activation = output_size, activation or tf.identity

    @property
    def output_size(self) -> int:
        return self._output_size

    def call(self, inputs: Any, state: Any) -> Any:
        output, state = self._cell(inputs, state)
        return self._activation(linear(output, self._output_size, True)), state


class InputProjectionWrapper(_Wrapper):
    def __init__(
        self, cell: Any, num_proj: int, activation: Any = None, input_size: Any = None, reuse: bool | None = None
    ) -> None:
        super().__init__(cell, reuse)
        self._width, self._activation = num_proj, activation or tf.identity

    def call(self, inputs: Any, state: Any) -> Any:
        return self._cell(self._activation(linear(inputs, self._width, True)), state)


class EmbeddingWrapper(_Wrapper):
    def __init__(
        self, cell: Any, embedding_classes: int, embedding_size: int, initializer: Any = None, reuse: bool | None = None
    ) -> None:
        super().__init__(cell, reuse)
        self._table_shape, self._initializer = (embedding_classes, embedding_size), initializer

    def call(self, inputs: Any, state: Any) -> Any:
        unit_variance = tf.random_uniform_initializer(-(3**0.5), 3**0.5)
        initializer = self._initializer or tf.get_variable_scope().initializer or unit_variance
        table = tf.get_variable("embedding", self._table_shape, tf.nest.flatten(state)[0].dtype, initializer)
        return self._cell(tf.nn.embedding_lookup(table, tf.reshape(inputs, [-1])), state)


class LSTMBlockCell(LSTMCell):
    """A fused kernel for the same arithmetic, with the same variables."""

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        cell_clip: float | None = None,
        use_peephole: bool = False,
        dtype: Any = None,
        reuse: bool | None = None,
        name: str = "lstm_cell",
    ) -> None:
        clip = cell_clip if cell_clip and cell_clip > 0 else None
        super().__init__(num_units, use_peephole, clip, forget_bias=forget_bias, reuse=reuse, name=name, dtype=dtype)


class LayerNormBasicLSTMCell(RNNCell):
    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        input_size: Any = None,
        activation: Any = tf.tanh,
        layer_norm: bool = True,
        norm_gain: float = 1.0,
        norm_shift: float = 0.0,
        dropout_keep_prob: Any = 1.0,
        dropout_prob_seed: int | None = None,
        reuse: bool | None = None,
    ) -> None:
        super().__init__(_reuse=reuse)
        self._num_units, self._forget_bias, self._activation = num_units, forget_bias, activation
        self._layer_norm, self._gain, self._shift = layer_norm, norm_gain, norm_shift
        self._keep_prob, self._seed = dropout_keep_prob, dropout_prob_seed

    @property
    def state_size(self) -> Any:
        return LSTMStateTuple(self._num_units, self._num_units)

    @property
    def output_size(self) -> int:
        return self._num_units

    def _normalised(self, values: tf.Tensor, scope: str) -> tf.Tensor:
        if not self._layer_norm:
            return values
        with tf.variable_scope(scope):
            gain = tf.get_variable("gamma", [self._num_units], values.dtype, tf.constant_initializer(self._gain))
            shift = tf.get_variable("beta", [self._num_units], values.dtype, tf.constant_initializer(self._shift))
        mean, variance = tf.nn.moments(values, [1], keep_dims=True)
        return tf.nn.batch_normalization(values, mean, variance, shift, gain, 1e-12)

    def call(self, inputs: Any, state: Any) -> Any:
        memory, output = state
        gates = linear(
            [inputs, output],
            4 * self._num_units,
            not self._layer_norm,
            tf.get_variable_scope().initializer or tf.glorot_uniform_initializer(),
        )
        scopes = "input", "transform", "forget", "output"
        admit, candidate, keep, reveal = map(self._normalised, tf.split(gates, 4, 1), scopes)
        candidate = self._activation(candidate)
        if tf.is_tensor(self._keep_prob) or self._keep_prob < 1:
            candidate = tf.nn.dropout(candidate, self._keep_prob, seed=self._seed)
        memory = memory * tf.sigmoid(keep + self._forget_bias) + tf.sigmoid(admit) * candidate
        memory = self._normalised(memory, "state")
        output = self._activation(memory) * tf.sigmoid(reveal)
        return output, LSTMStateTuple(memory, output)


def _stack(layer: Callable[..., Any], cells_fw: Any, cells_bw: Any, inputs: Any, states_fw: Any, states_bw: Any) -> Any:
    if not cells_fw or len(cells_fw) != len(cells_bw):
        raise ValueError("Forward and backward cells must be two lists of the same length.")
    unset = [None] * len(cells_fw)
    ends = []
    for depth, parts in enumerate(zip(cells_fw, cells_bw, states_fw or unset, states_bw or unset, strict=True)):
        with tf.variable_scope(f"cell_{depth}"):
            inputs, *end = layer(inputs, *parts)
        ends.append(end)
    return inputs, *zip(*ends, strict=True)


def stack_bidirectional_rnn(
    cells_fw: Any,
    cells_bw: Any,
    inputs: Any,
    initial_states_fw: Any = None,
    initial_states_bw: Any = None,
    dtype: Any = None,
    sequence_length: Any = None,
    scope: Any = None,
) -> Any:
    def layer(steps: Any, forward: Any, backward: Any, *states: Any) -> Any:
        return tf.nn.static_bidirectional_rnn(
            forward, backward, steps, *states, dtype, sequence_length, tf.get_variable_scope()
        )

    with tf.variable_scope(scope or "stack_bidirectional_rnn"):
        return _stack(layer, cells_fw, cells_bw, inputs, initial_states_fw, initial_states_bw)


def stack_bidirectional_dynamic_rnn(
    cells_fw: Any,
    cells_bw: Any,
    inputs: Any,
    initial_states_fw: Any = None,
    initial_states_bw: Any = None,
    dtype: Any = None,
    sequence_length: Any = None,
    parallel_iterations: int | None = None,
    time_major: bool = False,
    scope: Any = None,
    swap_memory: bool = False,
) -> Any:
    def layer(steps: Any, forward: Any, backward: Any, *states: Any) -> Any:
        outputs, ends = tf.nn.bidirectional_dynamic_rnn(
            forward, backward, steps, sequence_length, *states, dtype, parallel_iterations, swap_memory, time_major
        )
        return tf.concat(outputs, 2), *ends

    with tf.variable_scope(scope or "stack_bidirectional_rnn"):
        return _stack(layer, cells_fw, cells_bw, inputs, initial_states_fw, initial_states_bw)
