"""cuDNN's four kinds of RNN: how each takes a step, and what a checkpoint calls its weights."""

from __future__ import annotations

from typing import NamedTuple

import tensorflow.compat.v1 as tf


class Weights(NamedTuple):
    """One direction of one layer. Each field has its gates one after another, and a kernel is [outputs, inputs]."""

    kernel: tf.Tensor
    recurrent_kernel: tf.Tensor
    bias: tf.Tensor
    recurrent_bias: tf.Tensor


class Tanh:
    """The plain RNN, on which the other kinds are variations."""

    mode, cell_name, gates, states = "rnn_tanh", "basic_rnn_cell", 1, 1
    saved_names: tuple[str, ...] = ("kernel", "bias")

    def step(self, new: tf.Tensor, recurrent: tf.Tensor, state: list[tf.Tensor]) -> list[tf.Tensor]:
        """Return the next state, output first, given the input's and the last output's terms."""
        return [tf.tanh(new + recurrent)]

    def to_saved(self, weights: Weights) -> list[tf.Tensor]:
        kernel = tf.concat([weights.kernel, weights.recurrent_kernel], 1)
        return [tf.transpose(kernel), weights.bias + weights.recurrent_bias]

    def from_saved(self, saved: list[tf.Tensor], units: int) -> Weights:
        kernel, bias = tf.transpose(saved[0]), saved[1]
        return Weights(kernel[:, :-units], kernel[:, -units:], bias / 2, bias / 2)


class Relu(Tanh):
    mode = "rnn_relu"

    def step(self, new: tf.Tensor, recurrent: tf.Tensor, state: list[tf.Tensor]) -> list[tf.Tensor]:
        return [tf.nn.relu(new + recurrent)]


def _swap_middle_gates(weights: Weights) -> Weights:
    """cuDNN has the forget gate before the candidate, and TensorFlow's cells have it after."""
    split = (tf.split(part, 4) for part in weights)
    return Weights(*(tf.concat([first, third, second, last], 0) for first, second, third, last in split))


class LSTM(Tanh):
    mode, cell_name, gates, states = "lstm", "cudnn_compatible_lstm_cell", 4, 2

    def step(self, new: tf.Tensor, recurrent: tf.Tensor, state: list[tf.Tensor]) -> list[tf.Tensor]:
        admit, keep, candidate, reveal = tf.split(new + recurrent, 4, 1)
        memory = tf.sigmoid(keep) * state[1] + tf.sigmoid(admit) * tf.tanh(candidate)
        return [tf.sigmoid(reveal) * tf.tanh(memory), memory]

    def to_saved(self, weights: Weights) -> list[tf.Tensor]:
        return super().to_saved(_swap_middle_gates(weights))

    def from_saved(self, saved: list[tf.Tensor], units: int) -> Weights:
        return _swap_middle_gates(super().from_saved(saved, units))


class GRU(Tanh):
    mode, cell_name, gates = "gru", "cudnn_compatible_gru_cell", 3
    saved_names = (
        "gates/kernel",
        "gates/bias",
        "candidate/input_projection/kernel",
        "candidate/hidden_projection/kernel",
        "candidate/input_projection/bias",
        "candidate/hidden_projection/bias",
    )

    def step(self, new: tf.Tensor, recurrent: tf.Tensor, state: list[tf.Tensor]) -> list[tf.Tensor]:
        x, h = tf.split(new, 3, 1), tf.split(recurrent, 3, 1)
        reset, keep = tf.sigmoid(x[0] + h[0]), tf.sigmoid(x[1] + h[1])
        return [keep * state[0] + (1 - keep) * tf.tanh(x[2] + reset * h[2])]

    def to_saved(self, weights: Weights) -> list[tf.Tensor]:
        units = int(weights.recurrent_kernel.shape[1])
        gates = super().to_saved(Weights(*(part[:-units] for part in weights)))
        return [*gates, *(tf.transpose(part[-units:]) for part in weights)]

    def from_saved(self, saved: list[tf.Tensor], units: int) -> Weights:
        pairs = zip(super().from_saved(saved[:2], units), saved[2:], strict=True)
        return Weights(*(tf.concat([gates, tf.transpose(candidate)], 0) for gates, candidate in pairs))
