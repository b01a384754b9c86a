"""The cells of `contrib.rnn` whose state is one vector. A class's name decides its variables' names."""

from __future__ import annotations

from typing import Any

import tensorflow.compat.v1 as tf
from tf_keras.src.layers.rnn.legacy_cells import GRUCell, RNNCell

from tf1compat.legacy.contrib.aliases import Function, Nest
from tf1compat.legacy.contrib.rnn.wrappers import linear


class Cell(RNNCell):
    """Makes its variables with `tf.get_variable` as it is first called, and so heeds the scope's initializer."""

    def __init__(self, num_units: int, reuse: bool | None, name: str | None = None, **options: Any) -> None:
        super().__init__(_reuse=reuse, name=name, **options)
        self._num_units = num_units

    @property
    def state_size(self) -> Nest:
        return self._num_units

    @property
    def output_size(self) -> Nest:
        return self._num_units


def product(inputs: tf.Tensor, name: str, width: int, initializer: Function | None = None) -> tf.Tensor:
    """Multiply by the matrix `name`."""
    return tf.matmul(inputs, tf.get_variable(name, [inputs.shape[1], width], inputs.dtype, initializer))


def biased(values: tf.Tensor, name: str, initializer: Function | None = None) -> tf.Tensor:
    """Add the vector `name`, which starts at zero."""
    return values + tf.get_variable(name, values.shape[-1:], values.dtype, initializer or tf.zeros_initializer())


def independent(state: tf.Tensor, name: str, gates: int = 1) -> tf.Tensor:
    """The recurrent term of cells in which each unit sees only its own last value."""
    tiled = tf.tile(state, [1, gates])
    return tiled * tf.get_variable(name, [1, tiled.shape[1]], state.dtype, tf.random_uniform_initializer(-1.0, 1.0))


class GRUBlockCellV2(GRUCell):
    """A fused kernel for `GRUCell`'s arithmetic, with the same variables."""

    def __init__(
        self,
        num_units: int | None = None,
        cell_size: int | None = None,
        reuse: bool | None = None,
        name: str = "gru_cell",
    ) -> None:
        super().__init__(num_units or cell_size, reuse=reuse, name=name)


class GRUBlockCell(GRUBlockCellV2):
    """The same, with other names for the variables."""

    def build(self, inputs_shape: tf.TensorShape) -> None:
        units, rows = self._num_units, int(inputs_shape[1]) + self._num_units
        self._gate_kernel = self.add_weight("w_ru", [rows, 2 * units])
        self._gate_bias = self.add_weight("b_ru", [2 * units], initializer=tf.ones_initializer())
        self._candidate_kernel = self.add_weight("w_c", [rows, units])
        self._candidate_bias = self.add_weight("b_c", [units], initializer=tf.zeros_initializer())
        self.built = True


class IndRNNCell(Cell):
    """The independently recurrent cell of Li and others, 2018."""

    def __init__(
        self,
        num_units: int,
        activation: Function | None = None,
        reuse: bool | None = None,
        name: str | None = None,
        dtype: tf.DType | None = None,
    ) -> None:
        super().__init__(num_units, reuse, name, dtype=dtype)
        self._activation = activation or tf.tanh

    def call(self, inputs: tf.Tensor, state: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        total = product(inputs, "kernel_w", self._num_units) + independent(state, "kernel_u")
        output = self._activation(biased(total, "bias"))
        return output, output


class IndyGRUCell(Cell):
    """A GRU that is independently recurrent."""

    def __init__(
        self,
        num_units: int,
        activation: Function | None = None,
        reuse: bool | None = None,
        kernel_initializer: Function | None = None,
        bias_initializer: Function | None = None,
        name: str | None = None,
        dtype: tf.DType | None = None,
    ) -> None:
        super().__init__(num_units, reuse, name, dtype=dtype)
        self._activation = activation or tf.tanh
        self._kernel_initializer, self._bias_initializer = kernel_initializer, bias_initializer

    def call(self, inputs: tf.Tensor, state: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        gates = product(inputs, "gates/kernel_w", 2 * self._num_units, self._kernel_initializer)
        gates += independent(state, "gates/kernel_u", 2)
        gates = tf.sigmoid(biased(gates, "gates/bias", self._bias_initializer or tf.ones_initializer()))
        reset, keep = tf.split(gates, 2, 1)
        candidate = product(inputs, "candidate/kernel", self._num_units, self._kernel_initializer)
        candidate += independent(reset * state, "candidate/kernel_u")
        candidate = self._activation(biased(candidate, "candidate/bias", self._bias_initializer))
        output = keep * state + (1 - keep) * candidate
        return output, output


class SRUCell(Cell):
    """The simple recurrent unit of Lei and others, 2017."""

    def __init__(
        self,
        num_units: int,
        activation: Function | None = None,
        reuse: bool | None = None,
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(num_units, reuse, name, **kwargs)
        self._activation = activation or tf.tanh

    def call(self, inputs: tf.Tensor, state: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        units = self._num_units
        candidate, gates, bypass = tf.split(product(inputs, "kernel", 4 * units), [units, 2 * units, units], 1)
        keep, reveal = tf.split(tf.sigmoid(biased(gates, "bias")), 2, 1)
        state = keep * state + (1 - keep) * candidate
        return reveal * self._activation(state) + (1 - reveal) * bypass, state


class UGRNNCell(Cell):
    """The update-gate cell of Collins and others, 2017."""

    def __init__(
        self,
        num_units: int,
        initializer: Function | None = None,
        forget_bias: float = 1.0,
        activation: Function = tf.tanh,
        reuse: bool | None = None,
    ) -> None:
        super().__init__(num_units, reuse)
        self._initializer, self._forget_bias, self._activation = initializer, forget_bias, activation

    def call(self, inputs: tf.Tensor, state: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        gates = linear([inputs, state], 2 * self._num_units, True, kernel_initializer=self._initializer)
        keep, candidate = tf.split(gates, 2, 1)
        keep = tf.sigmoid(keep + self._forget_bias)
        state = keep * state + (1 - keep) * self._activation(candidate)
        return state, state


class IntersectionRNNCell(Cell):
    """The +RNN of Collins and others, 2017, which is gated in depth as well as in time."""

    def __init__(
        self,
        num_units: int,
        num_in_proj: int | None = None,
        initializer: Function | None = None,
        forget_bias: float = 1.0,
        y_activation: Function = tf.nn.relu,
        reuse: bool | None = None,
    ) -> None:
        super().__init__(num_units, reuse)
        self._projects, self._initializer = bool(num_in_proj), initializer
        self._forget_bias, self._activation = forget_bias, y_activation

    def call(self, inputs: tf.Tensor, state: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        if inputs.shape[1] != self._num_units:
            if not self._projects:
                raise ValueError("An IntersectionRNNCell's input must be as wide as its state, or set num_in_proj.")
            inputs = linear(inputs, self._num_units, True, None, self._initializer, scope="in_projection")
        gates = linear([inputs, state], 4 * self._num_units, True, None, self._initializer)
        keep, candidate, carry, output = tf.split(gates, 4, 1)
        keep, carry = tf.sigmoid(keep + self._forget_bias), tf.sigmoid(carry + self._forget_bias)
        state = keep * state + (1 - keep) * tf.tanh(candidate)
        return carry * inputs + (1 - carry) * self._activation(output), state
