"""A stack of RNN layers whose weights are one flat buffer, laid out as cuDNN lays it out."""

from __future__ import annotations

import dataclasses
import math

import tensorflow.compat.v1 as tf
from tf_keras.src.layers.rnn.legacy_cells import RNNCell

from tf1compat.legacy.contrib.aliases import TensorLike
from tf1compat.legacy.contrib.cudnn_rnn.kinds import Tanh, Weights
from tf1compat.legacy.contrib.rnn.fused import reverse_steps


class _Recurrence(RNNCell):
    """The part of a layer that has to go step by step. The input's term is computed for all steps at once."""

    def __init__(self, kind: Tanh, weights: Weights) -> None:
        super().__init__()
        self._kind, self._kernel, self._bias = kind, tf.transpose(weights.recurrent_kernel), weights.recurrent_bias

    @property
    def output_size(self) -> int:
        return int(self._kernel.shape[0])

    @property
    def state_size(self) -> list[int]:
        return [self.output_size] * self._kind.states

    def __call__(self, inputs: tf.Tensor, state: list[tf.Tensor]) -> tuple[tf.Tensor, list[tf.Tensor]]:
        state = self._kind.step(inputs, tf.nn.xw_plus_b(state[0], self._kernel, self._bias), state)
        return state[0], state


@dataclasses.dataclass
class Stack:
    """The buffer has every layer's kernels and then every layer's biases. Forward comes before backward."""

    kind: Tanh
    layers: int
    units: int
    input_size: int
    input_mode: str
    direction: str

    def __post_init__(self) -> None:
        if self.direction not in ("unidirectional", "bidirectional"):
            raise ValueError(f"direction must be 'unidirectional' or 'bidirectional', not {self.direction!r}")
        if self.input_mode != "linear_input" and (self.input_mode != "auto_select" or self.input_size == self.units):
            raise NotImplementedError(f"input_mode={self.input_mode!r} is not restored. Use 'linear_input'.")

    @property
    def directions(self) -> int:
        return 2 if self.direction == "bidirectional" else 1

    def shapes(self) -> tuple[list[list[int]], list[list[int]]]:
        """The shapes of the kernels and of the biases, one for each gate, in the buffer's order."""
        kernels = []
        for index in range(self.layers * self.directions):
            width = self.input_size if index < self.directions else self.units * self.directions
            for columns in (width, self.units):
                kernels += [[self.units, columns] for _ in range(self.kind.gates)]
        return kernels, [[self.units] for _ in kernels]

    def size(self) -> int:
        return sum(math.prod(shape) for shapes in self.shapes() for shape in shapes)

    def split(self, buffer: TensorLike) -> tuple[list[tf.Tensor], list[tf.Tensor]]:
        """Cut the buffer into tensors of `shapes()`."""
        kernels, biases = self.shapes()
        pieces = tf.split(tf.reshape(buffer, [self.size()]), [math.prod(shape) for shape in kernels + biases])
        parts = list(map(tf.reshape, pieces, kernels + biases))
        return parts[: len(kernels)], parts[len(kernels) :]

    def join(self, kernels: list[TensorLike], biases: list[TensorLike]) -> tf.Tensor:
        return tf.concat([tf.reshape(part, [-1]) for part in (*kernels, *biases)], 0)

    def weights(self, buffer: TensorLike) -> list[Weights]:
        gates = self.kind.gates
        kernels, biases = (
            [tf.concat(parts[start : start + gates], 0) for start in range(0, len(parts), gates)]
            for parts in self.split(buffer)
        )
        return [Weights(*kernels[n : n + 2], *biases[n : n + 2]) for n in range(0, len(kernels), 2)]

    def saved_names(self) -> list[str]:
        """The names that the same model has when it is built from the compatible cells."""
        scopes = [f"rnn/multi_rnn_cell/cell_{layer}" for layer in range(self.layers)]
        if self.directions == 2:
            layers = (f"stack_bidirectional_rnn/cell_{layer}/bidirectional_rnn" for layer in range(self.layers))
            scopes = [f"{layer}/{way}" for layer in layers for way in ("fw", "bw")]
        return [f"{scope}/{self.kind.cell_name}/{name}" for scope in scopes for name in self.kind.saved_names]

    def to_saved(self, buffer: TensorLike) -> list[tf.Tensor]:
        return [tensor for weights in self.weights(buffer) for tensor in self.kind.to_saved(weights)]

    def from_saved(self, saved: list[tf.Tensor]) -> tf.Tensor:
        count = len(self.kind.saved_names)
        layers = [self.kind.from_saved(saved[n : n + count], self.units) for n in range(0, len(saved), count)]
        return self.join([part for each in layers for part in each[:2]], [part for each in layers for part in each[2:]])

    def run(
        self,
        buffer: TensorLike,
        steps: tf.Tensor,
        states: list[tf.Tensor],
        lengths: TensorLike,
        dropout: float,
        seed: int | None,
    ) -> tuple[tf.Tensor, tuple[tf.Tensor, ...]]:
        """`steps` is [time, batch, features], and each of `states` is [layers * directions, batch, units]."""
        weights, ends = self.weights(buffer), []
        for layer in range(self.layers):
            if layer and dropout:
                steps = tf.nn.dropout(steps, rate=dropout, seed=seed)
            outputs = []
            for is_backward in range(self.directions):
                index = layer * self.directions + is_backward
                terms = tf.tensordot(steps, weights[index].kernel, [[2], [1]]) + weights[index].bias
                terms = reverse_steps(terms, lengths) if is_backward else terms
                start = [tf.ensure_shape(state[index], [None, self.units]) for state in states]
                cell = _Recurrence(self.kind, weights[index])
                output, end = tf.nn.dynamic_rnn(cell, terms, lengths, start, time_major=True)
                outputs.append(reverse_steps(output, lengths) if is_backward else output)
                ends.append(end)
            steps = tf.concat(outputs, 2)
        return steps, tuple(tf.stack(parts) for parts in zip(*ends, strict=True))
