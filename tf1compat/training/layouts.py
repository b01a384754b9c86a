"""How the values of old variables are rearranged into a new one. NumPy alone."""

from __future__ import annotations

import enum
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

Shape = tuple[int, ...]


class Layout(enum.Enum):
    SAME = ""
    RESHAPED = "reshaped"
    #: The last two axes change places.
    TRANSPOSED = "transposed"
    #: An old cell has one kernel, with the input's rows first.
    INPUT_ROWS = "input rows"
    RECURRENT_ROWS = "recurrent rows"
    CELL_BIAS = "cell's bias"


@dataclass(frozen=True)
class Link:
    """Where one new variable's value comes from."""

    #: One name; or, for a GRU, the gates' variable and then the candidate's.
    old: tuple[str, ...]
    #: The new variable's position in the list that was matched.
    new: int
    shape: Shape
    #: "given", "name", "layer" (as its layer's other variables were), "shape" (no other has it) or "order".
    how: str
    layout: Layout = Layout.SAME
    #: 4 for an LSTM, 3 for a GRU, otherwise 1.
    gates: int = 1
    #: What the old LSTM added to its forget gate at every step.
    forget_bias: float = 0.0

    def rearranged(self, values: Mapping[str, np.ndarray]) -> np.ndarray:
        """The new layout of gradients, slots or differences, given by the names of the old variables."""
        value = np.asarray(values[self.old[0]])
        if self.gates == 4:
            entry, candidate, forget, output = np.split(value, 4, axis=-1)
            value = np.concatenate([entry, forget, candidate, output], axis=-1)
        elif self.gates == 3:
            reset, update = np.split(value, 2, axis=-1)
            value = np.concatenate([update, reset, values[self.old[1]]], axis=-1)
        if self.layout is Layout.TRANSPOSED:
            return np.swapaxes(value, -1, -2)
        if self.layout is Layout.INPUT_ROWS:
            return value[: self.shape[0]]
        if self.layout is Layout.RECURRENT_ROWS:
            return value[-self.shape[0] :]
        return value.reshape(self.shape)

    def converted(self, values: Mapping[str, np.ndarray]) -> np.ndarray:
        """The value that makes the new variable compute what the old ones did."""
        value = self.rearranged(values)
        if self.forget_bias:
            np.split(value, 4)[1][:] += self.forget_bias
        return value

    @property
    def change(self) -> str:
        """What is done to the value, in words; empty if nothing is."""
        words = [self.layout.value] if self.layout not in (Layout.SAME, Layout.CELL_BIAS) else []
        if self.gates > 1:
            words.append("gates reordered")
        if self.forget_bias:
            words.append(f"forget_bias {self.forget_bias:g} added")
        return ", ".join(words)


def layout_between(old: Shape, new: Shape) -> Layout | None:
    """How a value of one shape becomes the other, if in any known way."""
    if old == new:
        return Layout.SAME
    if [size for size in old if size != 1] == [size for size in new if size != 1]:
        return Layout.RESHAPED
    if len(old) >= 2 and (*old[:-2], old[-1], old[-2]) == new:
        return Layout.TRANSPOSED
    return None
