"""RNNs for a program written for TensorFlow 0.x, with 0.12's arguments and variable names.

A cell held no weights then. Each call asked the variable scope for them, so one cell served any number of layers.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import tensorflow.compat.v1 as tf
from tf_keras.src.layers.rnn.legacy_cells import LSTMStateTuple, RNNCell

Activation = Callable[[tf.Tensor], tf.Tensor]
Scope: TypeAlias = str | tf.VariableScope | None
State: TypeAlias = tf.Tensor | tuple[Any, ...]


def linear(args: Any, output_size: int, bias: bool, bias_start: float = 0.0, scope: Scope = None) -> tf.Tensor:
    """One affine map of all of `args` side by side."""
    inputs = tf.concat(tf.nest.flatten(args), 1)
    with tf.variable_scope(scope or "Linear"):
        outputs = inputs @ tf.get_variable("Matrix", [inputs.shape[1], output_size], inputs.dtype.base_dtype)
        if bias:
            outputs += tf.get_variable("Bias", [output_size], outputs.dtype, tf.constant_initializer(bias_start))
    return outputs


class _Cell(RNNCell):
    """Calls `_step` in a scope named after the class."""

    _num_units: int
    _initializer: Any = None

    def __call__(self, inputs: tf.Tensor, state: State, scope: Scope = None) -> tuple[tf.Tensor, State]:
        with tf.variable_scope(scope or type(self).__name__, initializer=self._initializer):
            return self._step(inputs, state)

    def _step(self, inputs: tf.Tensor, state: Any) -> tuple[tf.Tensor, State]:
        raise NotImplementedError

    @property
    def state_size(self) -> Any:
        return self._num_units

    @property
    def output_size(self) -> int:
        return self._num_units


class BasicRNNCell(_Cell):
    """A dense layer over the input and the state."""

    def __init__(self, num_units: int, input_size: int | None = None, activation: Activation = tf.tanh) -> None:
        super().__init__()
        self._num_units, self._activation = num_units, activation

    def _step(self, inputs: tf.Tensor, state: tf.Tensor) -> tuple[tf.Tensor, State]:
        output = self._activation(linear([inputs, state], self._num_units, True))
        return output, output


class GRUCell(BasicRNNCell):
    """A gated recurrent unit."""

    def _step(self, inputs: tf.Tensor, state: tf.Tensor) -> tuple[tf.Tensor, State]:
        with tf.variable_scope("Gates"):
            reset, keep = tf.split(tf.sigmoid(linear([inputs, state], 2 * self._num_units, True, 1.0)), 2, 1)
        with tf.variable_scope("Candidate"):
            candidate = self._activation(linear([inputs, reset * state], self._num_units, True))
        output = keep * state + (1 - keep) * candidate
        return output, output


class LSTMCell(_Cell):
    """An LSTM, with peepholes, clipping and a projection if asked."""

    def __init__(
        self,
        num_units: int,
        input_size: int | None = None,
        use_peepholes: bool = False,
        cell_clip: float | None = None,
        initializer: Any = None,
        num_proj: int | None = None,
        proj_clip: float | None = None,
        num_unit_shards: int = 1,
        num_proj_shards: int = 1,
        forget_bias: float = 1.0,
        state_is_tuple: bool = True,
        activation: Activation = tf.tanh,
    ) -> None:
        super().__init__()
        self._num_units, self._num_proj, self._use_peepholes = num_units, num_proj, use_peepholes
        self._cell_clip, self._proj_clip, self._initializer = cell_clip, proj_clip, initializer
        self._num_unit_shards, self._num_proj_shards = num_unit_shards, num_proj_shards
        self._forget_bias, self._state_is_tuple, self._activation = forget_bias, state_is_tuple, activation

    @property
    def state_size(self) -> Any:
        sizes = LSTMStateTuple(self._num_units, self.output_size)
        return sizes if self._state_is_tuple else sum(sizes)

    @property
    def output_size(self) -> int:
        return self._num_proj or self._num_units

    def _gates(self, inputs: tf.Tensor) -> tf.Tensor:
        outputs = _times_shards(inputs, "W", 4 * self._num_units, self._num_unit_shards)
        return outputs + tf.get_variable("B", [4 * self._num_units], outputs.dtype, tf.zeros_initializer())

    def _step(self, inputs: tf.Tensor, state: Any) -> tuple[tf.Tensor, State]:
        memory, output = state if self._state_is_tuple else tf.split(state, [self._num_units, self.output_size], 1)
        admit, candidate, keep, reveal = tf.split(self._gates(tf.concat([inputs, output], 1)), 4, 1)
        keep, admit = self._peeping(keep, "W_F_diag", memory), self._peeping(admit, "W_I_diag", memory)
        memory = tf.sigmoid(keep + self._forget_bias) * memory + tf.sigmoid(admit) * self._activation(candidate)
        memory = _clipped(memory, self._cell_clip)
        output = tf.sigmoid(self._peeping(reveal, "W_O_diag", memory)) * self._activation(memory)
        if self._num_proj:
            output = _clipped(_times_shards(output, "W_P", self._num_proj, self._num_proj_shards), self._proj_clip)
        return output, LSTMStateTuple(memory, output) if self._state_is_tuple else tf.concat([memory, output], 1)

    def _peeping(self, gate: tf.Tensor, name: str, memory: tf.Tensor) -> tf.Tensor:
        return gate + tf.get_variable(name, [self._num_units], gate.dtype) * memory if self._use_peepholes else gate


def _clipped(values: tf.Tensor, limit: float | None) -> tf.Tensor:
    return values if limit is None else tf.clip_by_value(values, -limit, limit)


def _times_shards(inputs: tf.Tensor, name: str, width: int, shards: int) -> tf.Tensor:
    """Multiply by a matrix whose rows are spread over `shards` variables."""
    rows, extra = divmod(int(inputs.shape[1]), shards)
    parts = [tf.get_variable(f"{name}_{n}", [rows + (n < extra), width], inputs.dtype) for n in range(shards)]
    return inputs @ tf.concat(parts, 0)


class BasicLSTMCell(LSTMCell):
    """An LSTM with none of the options, and other names for its variables."""

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        input_size: int | None = None,
        state_is_tuple: bool = True,
        activation: Activation = tf.tanh,
    ) -> None:
        super().__init__(num_units, forget_bias=forget_bias, state_is_tuple=state_is_tuple, activation=activation)

    def _gates(self, inputs: tf.Tensor) -> tf.Tensor:
        return linear(inputs, 4 * self._num_units, True)


class MultiRNNCell(_Cell):
    """A stack of cells, each in a scope of its own."""

    def __init__(self, cells: Sequence[RNNCell], state_is_tuple: bool = True) -> None:
        super().__init__()
        self._cells, self._state_is_tuple = cells, state_is_tuple

    @property
    def state_size(self) -> Any:
        sizes = tuple(cell.state_size for cell in self._cells)
        return sizes if self._state_is_tuple else sum(sizes)

    @property
    def output_size(self) -> int:
        return self._cells[-1].output_size

    def _step(self, inputs: tf.Tensor, state: Any) -> tuple[tf.Tensor, State]:
        states = list(state) if self._state_is_tuple else tf.split(state, [cell.state_size for cell in self._cells], 1)
        for depth, cell in enumerate(self._cells):
            with tf.variable_scope(f"Cell{depth}"):
                inputs, states[depth] = cell(inputs, states[depth])
        return inputs, tuple(states) if self._state_is_tuple else tf.concat(states, 1)


def _in_scope(function: Callable[..., Any], default: str) -> Callable[..., Any]:
    @functools.wraps(function)
    def wrapper(*args: Any, **options: Any) -> Any:
        given = inspect.signature(function).bind(*args, **options).arguments
        return function(**{**given, "scope": given.get("scope") or default})

    return wrapper


rnn, dynamic_rnn, raw_rnn, state_saving_rnn = (
    _in_scope(function, "RNN")
    for function in (tf.nn.static_rnn, tf.nn.dynamic_rnn, tf.nn.raw_rnn, tf.nn.static_state_saving_rnn)
)


class _Directed(_Cell):
    """Stands for a cell inside today's bidirectional functions, and calls it under 0.12's name for the direction."""

    def __init__(self, cell: RNNCell, outer: tf.VariableScope, name: str) -> None:
        super().__init__()
        self._cell, self._outer, self._direction = cell, outer, name

    def __call__(self, inputs: tf.Tensor, state: State, scope: Scope = None) -> tuple[tf.Tensor, State]:
        with tf.variable_scope(self._outer, reuse=tf.get_variable_scope().reuse), tf.variable_scope(self._direction):
            return self._cell(inputs, state)

    @property
    def state_size(self) -> Any:
        return self._cell.state_size

    @property
    def output_size(self) -> int:
        return self._cell.output_size


def _in_both_directions(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def wrapper(*args: Any, **options: Any) -> Any:
        given = inspect.signature(function).bind(*args, **options).arguments
        with tf.variable_scope(given.get("scope") or "BiRNN") as scope:
            directed = {f"cell_{way}": _Directed(given[f"cell_{way}"], scope, way.upper()) for way in ("fw", "bw")}
            return function(**{**given, **directed, "scope": scope})

    return wrapper


bidirectional_rnn = _in_both_directions(tf.nn.static_bidirectional_rnn)
bidirectional_dynamic_rnn = _in_both_directions(tf.nn.bidirectional_dynamic_rnn)
