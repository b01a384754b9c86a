"""The ordinary cells that read a cuDNN model's checkpoint."""

from __future__ import annotations

import tensorflow.compat.v1 as tf

from tf1compat.legacy.contrib.aliases import Function
from tf1compat.legacy.contrib.rnn.cells import Cell, biased, product
from tf1compat.legacy.contrib.rnn.lstm_cells import LSTMBlockCell


class CudnnCompatibleLSTMCell(LSTMBlockCell):
    def __init__(self, num_units: int, reuse: bool | None = None) -> None:
        super().__init__(num_units, forget_bias=0.0, reuse=reuse, name="cudnn_compatible_lstm_cell")


class CudnnCompatibleGRUCell(Cell):
    """cuDNN applies the reset gate after the recurrent product, where `GRUCell` applies it before."""

    def __init__(self, num_units: int, reuse: bool | None = None, kernel_initializer: Function | None = None) -> None:
        super().__init__(num_units, reuse)
        self._initializer = kernel_initializer

    def _affine(self, inputs: tf.Tensor, scope: str, width: int, bias: Function | None = None) -> tf.Tensor:
        return biased(product(inputs, f"{scope}/kernel", width, self._initializer), f"{scope}/bias", bias)

    def call(self, inputs: tf.Tensor, state: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        gates = self._affine(tf.concat([inputs, state], 1), "gates", 2 * self._num_units, tf.ones_initializer())
        reset, keep = tf.split(tf.sigmoid(gates), 2, 1)
        candidate = self._affine(inputs, "candidate/input_projection", self._num_units)
        candidate += reset * self._affine(state, "candidate/hidden_projection", self._num_units)
        output = keep * state + (1 - keep) * tf.tanh(candidate)
        return output, output
