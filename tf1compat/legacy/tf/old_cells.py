"""RNN cells that also take what they did up to TensorFlow 1.0. Their names decide their variables' names."""

from __future__ import annotations

import copy
import numbers
from typing import Any

from tf_keras.src.layers.rnn import legacy_cells

from tf1compat._locations import current_user_line
from tf1compat._messages import say


class _TakesInputSize:
    """`input_size` was accepted, and unused, up to 1.1."""

    def __init__(self, *args: Any, input_size: Any = None, **options: Any) -> None:
        if len(args) > 1 and type(args[1]) is int and args[1] > 1 and not isinstance(self, BasicLSTMCell):
            args = (args[0], *args[2:])
        super().__init__(*args, **options)


class BasicRNNCell(_TakesInputSize, legacy_cells.BasicRNNCell):
    pass


class BasicLSTMCell(_TakesInputSize, legacy_cells.BasicLSTMCell):
    # Scripts look for `reuse` in this signature to learn which TensorFlow they have.
    def __init__(self, num_units: int, *args: Any, reuse: Any = None, **options: Any) -> None:
        super().__init__(num_units, *args, **options, **({} if reuse is None else {"reuse": reuse}))


class GRUCell(_TakesInputSize, legacy_cells.GRUCell):
    pass


class LSTMCell(_TakesInputSize, legacy_cells.LSTMCell):
    pass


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


def copy_cell(cell: Any) -> Any:
    """Copy a cell and those that it wraps, but not the tensors that they hold, such as a keep probability."""
    duplicate = copy.copy(cell)
    for name, value in vars(cell).items():
        if isinstance(value, legacy_cells.RNNCell):
            vars(duplicate)[name] = copy_cell(value)
        elif type(value) in (list, dict, set):
            vars(duplicate)[name] = copy.copy(value)
    return duplicate
