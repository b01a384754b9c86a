"""The LSTM and GRU cells: how to recognise one in a loop's body, and its step forwards and backwards."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from tf1compat.graph import ops

Tensors = Sequence[tf.Tensor]
#: A name binds any tensor. A tuple is (kind of op, input...), where "Split:2" means that op's third result.
_Pattern = str | tuple[Any, ...]
_EITHER_ORDER = ("Add", "Mul")
_PLAIN_ATTRIBUTES = {"transpose_a": False, "transpose_b": False, "data_format": b"NHWC"}


@dataclass(frozen=True)
class Cell:
    """One layer of a loop. Its tensors are those of the loop's body."""

    input: tf.Tensor
    #: The last state is also the cell's output.
    states: Tensors
    new_states: Tensors
    #: A kernel and its bias, for each linear map.
    weights: Tensors
    #: None for a GRU.
    forget_bias: float | None

    def forward(self, x: tf.Tensor, states: Tensors, weights: Tensors) -> tuple[Tensors, Tensors]:
        """The new states, and what `backward` needs. That starts with the input of each linear map."""
        joined = tf.concat([x, states[-1]], 1)
        linear = joined @ weights[0] + weights[1]
        if self.forget_bias is None:
            reset, keep = tf.split(tf.sigmoid(linear), 2, 1)
            joined_again = tf.concat([x, reset * states[0]], 1)
            candidate = tf.tanh(joined_again @ weights[2] + weights[3])
            return [keep * states[0] + (1 - keep) * candidate], [joined, joined_again, reset, keep, candidate]
        i, j, f, o = tf.split(linear, 4, 1)
        i, j, f, o = tf.sigmoid(i), tf.tanh(j), tf.sigmoid(f + self.forget_bias), tf.sigmoid(o)
        memory = f * states[0] + i * j
        squashed = tf.tanh(memory)
        return [memory, o * squashed], [joined, i, j, f, o, states[0], squashed]

    def backward(self, gradients: Tensors, saved: Tensors, transposed: Tensors) -> tuple[Tensors, Tensors]:
        """From the gradients of the new states: those of the old states, and of each linear map's result.

        `transposed` are the kernels' rows that take the state.
        """
        units = gradients[0].shape.as_list()[1]
        if self.forget_bias is None:
            (d_new,), (joined, _, reset, keep, candidate) = gradients, saved
            state = joined[:, -units:]
            d_candidate = d_new * (1 - keep) * (1 - candidate * candidate)
            d_again = d_candidate @ transposed[1]
            d_reset, d_keep = d_again * state, d_new * (state - candidate)
            d_gates = tf.concat([d_reset * reset * (1 - reset), d_keep * keep * (1 - keep)], 1)
            return [d_new * keep + d_again * reset + d_gates @ transposed[0]], [d_gates, d_candidate]
        (d_memory, d_output), (_, i, j, f, o, old_memory, squashed) = gradients, saved
        d_memory += d_output * o * (1 - squashed * squashed)
        d_i, d_j = d_memory * j * i * (1 - i), d_memory * i * (1 - j * j)
        d_f, d_o = d_memory * old_memory * f * (1 - f), d_output * squashed * o * (1 - o)
        d_gates = tf.concat([d_i, d_j, d_f, d_o], 1)
        return [d_memory * f, d_gates @ transposed[0]], [d_gates]


def _linear(state: _Pattern, number: int) -> _Pattern:
    return "BiasAdd", ("MatMul", ("Concat", "x", state, f"one{number}"), f"kernel{number}"), f"bias{number}"


_I, _J, _F, _O = ((f"Split:{index}", "one", _linear("h", 0)) for index in range(4))
_MEMORY = ("Add", ("Mul", ("Sigmoid", ("Add", _F, "forget")), "c"), ("Mul", ("Sigmoid", _I), ("Tanh", _J)))
_LSTM = ("Mul", ("Sigmoid", _O), ("Tanh", _MEMORY))
_RESET, _KEEP = ((f"Split:{index}", "one", ("Sigmoid", _linear("h", 0))) for index in range(2))
_GRU = ("Add", ("Mul", _KEEP, "h"), ("Mul", ("Sub", "one_", _KEEP), ("Tanh", _linear(("Mul", _RESET, "h"), 1))))


def cell_behind(output: tf.Tensor) -> Cell | None:
    """The cell that gives `output`, if it is an LSTM or a GRU with nothing added."""
    found = _match(_LSTM, output, {}) or _match(_GRU, output, {})
    if not found or output.dtype != tf.float32:
        return None
    if any(_scalar(tensor) != 1 for name, tensor in found.items() if name.startswith("one")):
        return None
    weights = [found[name] for name in ("kernel0", "bias0", "kernel1", "bias1") if name in found]
    if "c" not in found:
        return Cell(found["x"], [found["h"]], [output], weights, None)
    memory = next(tensor.op.inputs[0] for tensor in output.op.inputs if tensor.op.type == "Tanh")
    forget_bias = _scalar(found["forget"])
    if forget_bias is None:
        return None
    return Cell(found["x"], [found["c"], found["h"]], [memory, output], weights, forget_bias)


def _scalar(tensor: tf.Tensor) -> float | None:
    return float(tf.get_static_value(tensor)) if tensor.op.type == "Const" and tensor.shape.rank == 0 else None


def _match(pattern: _Pattern, tensor: tf.Tensor, found: dict[str, tf.Tensor]) -> dict[str, tf.Tensor] | None:
    """`found`, with the names of `pattern` added; None if the ops behind `tensor` are others."""
    if isinstance(pattern, str):
        return {**found, pattern: tensor} if found.get(pattern, tensor) is tensor else None
    op, (kind, _, index), parts = tensor.op, pattern[0].partition(":"), pattern[1:]
    if ops.kind(op) != kind or tensor.value_index != int(index or 0) or len(op.inputs) != len(parts):
        return None
    attributes = op.node_def.attr
    if "_gradient_op_type" in attributes:
        return None
    if any(name in attributes and op.get_attr(name) != plain for name, plain in _PLAIN_ATTRIBUTES.items()):
        return None
    for inputs in (op.inputs, op.inputs[::-1]) if kind in _EITHER_ORDER else (op.inputs,):
        so_far: dict[str, tf.Tensor] | None = found
        for part, each in zip(parts, inputs, strict=True):
            so_far = None if so_far is None else _match(part, each, so_far)
        if so_far is not None:
            return so_far
    return None
