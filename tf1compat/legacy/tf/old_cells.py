"""RNN cells that also take what they did up to TensorFlow 1.0. Their names decide their variables' names."""

from __future__ import annotations

import copy
import functools
import inspect
import numbers
from collections.abc import Callable
from typing import Any

import tensorflow.compat.v1 as tf
from tf_keras.src.layers.rnn import legacy_cells

from tf1compat._locations import current_user_line
from tf1compat._messages import say


def _taking_input_size(todays: Callable[..., None]) -> Callable[..., None]:
    """A cell's `__init__` that also accepts `input_size`, which went unused up to 1.1."""

    @functools.wraps(todays)
    def construct(cell: Any, *args: Any, input_size: Any = None, **options: Any) -> None:
        if len(args) > 1 and _is_input_size(cell, *args[1:]):
            args = (args[0], *args[2:])
        todays(cell, *args, **options)

    # Scripts read this to check their settings, or to learn which TensorFlow they have.
    vars(construct)["__signature__"] = inspect.signature(todays)
    return construct


def _is_input_size(cell: Any, second: Any, third: Any = None, *_: Any) -> bool:
    if isinstance(cell, BasicLSTMCell):
        return False
    # What is third today, a clip or `reuse`, is never a function, and a clip is never a boolean.
    is_old_third = isinstance(third, bool) if isinstance(cell, LSTMCell) else callable(third)
    return is_old_third or (type(second) is int and second > 1)


class BasicRNNCell(legacy_cells.BasicRNNCell):
    __init__ = _taking_input_size(legacy_cells.BasicRNNCell.__init__)


class BasicLSTMCell(legacy_cells.BasicLSTMCell):
    __init__ = _taking_input_size(legacy_cells.BasicLSTMCell.__init__)


class GRUCell(legacy_cells.GRUCell):
    __init__ = _taking_input_size(legacy_cells.GRUCell.__init__)


class LSTMCell(legacy_cells.LSTMCell):
    __init__ = _taking_input_size(legacy_cells.LSTMCell.__init__)


class MultiRNNCell(legacy_cells.MultiRNNCell):
    """`[cell] * n` made n layers up to 1.0. Later it made one layer used n times, or failed if the sizes differed."""

    _cells: list[Any]

    def call(self, inputs: Any, state: Any) -> Any:
        first, *others = self._cells
        if not vars(self).get("_inspected") and any(cell is first for cell in others):
            self._inspected = True
            if isinstance(first.output_size, numbers.Integral) and inputs.shape[-1] != first.output_size:
                self._cells = [first, *(copy_cell(cell) if cell is first else cell for cell in others)]
            else:
                say(
                    f"{current_user_line()}: the layers of this MultiRNNCell are one cell, and share their weights",
                    "That is what TensorFlow 1.2 to 1.15 did with [cell] * n; up to 1.0 each layer had its own.",
                    "For separate weights, make one cell for each layer.",
                )
        return super().call(inputs, state)


def bidirectional_rnn(cell_fw: Any, cell_bw: Any, *args: Any, **options: Any) -> Any:
    """Only 0.x had this name, and there one cell gave each direction its own weights."""
    backward = copy_cell(cell_bw) if cell_bw is cell_fw else cell_bw
    return tf.nn.static_bidirectional_rnn(cell_fw, backward, *args, **options)


class Linear:
    """1.4's affine map of several tensors side by side. It makes its variables once, and is then called."""

    def __init__(
        self,
        args: Any,
        output_size: int,
        build_bias: bool,
        bias_initializer: Any = None,
        kernel_initializer: Any = None,
    ) -> None:
        parts = tf.nest.flatten(args)
        width, dtype = sum(int(part.shape[1]) for part in parts), parts[0].dtype.base_dtype
        self._weights = tf.get_variable("kernel", [width, output_size], dtype, kernel_initializer)
        start = bias_initializer or tf.zeros_initializer()
        self._biases = tf.get_variable("bias", [output_size], dtype, start) if build_bias else None

    def __call__(self, args: Any) -> tf.Tensor:
        outputs = tf.concat(tf.nest.flatten(args), 1) @ self._weights
        return outputs if self._biases is None else tf.nn.bias_add(outputs, self._biases)


def is_like_a_cell(cell: Any) -> bool:
    return callable(cell) and all(hasattr(cell, name) for name in ("output_size", "state_size", "zero_state"))


def size_with_prefix(state_size: Any, prefix: list[Any] | None = None) -> list[Any]:
    return [*(prefix or []), *tf.TensorShape(state_size).as_list()]


def copy_cell(cell: Any) -> Any:
    """Copy a cell and those that it wraps, but not the tensors that they hold, such as a keep probability."""
    duplicate = copy.copy(cell)
    for name, value in vars(cell).items():
        if isinstance(value, legacy_cells.RNNCell):
            vars(duplicate)[name] = copy_cell(value)
        elif name == "_cells":
            vars(duplicate)[name] = [copy_cell(layer) for layer in value]
        elif type(value) in (list, dict, set):
            vars(duplicate)[name] = copy.copy(value)
    return duplicate
