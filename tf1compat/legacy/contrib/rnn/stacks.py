"""`contrib.rnn`'s stacks of bidirectional layers, where each layer reads both directions of the one below."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tensorflow.compat.v1 as tf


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
