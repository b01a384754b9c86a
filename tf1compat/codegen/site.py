"""What a rule is given to write one op or call: its inputs, as source."""

from __future__ import annotations

import re
from typing import Any, Protocol

import numpy as np
import tensorflow as tf

from tf1compat.codegen import literals
from tf1compat.codegen.module import Module
from tf1compat.codegen.recorder import Body, Call
from tf1compat.graph.ops import Value


class NotOnBatches(Exception):
    """The decoder has no readable form that works on whole batches."""


class Writer(Protocol):
    """What the rules may ask of the function that is being written. `Decoder` is one."""

    module: Module

    def tensor(self, tensor: tf.Tensor) -> str:
        """Source for a tensor, to which a subscript can be added."""

    def argument(self, tensor: tf.Tensor, typed: bool = True) -> str:
        """Source for a function's argument, which is a bare literal where that converts to the same tensor."""

    def value(self, value: Value) -> str:
        """Source for a dense or a sparse tensor."""

    def constant(self, tensor: tf.Tensor) -> np.ndarray | None:
        """The tensor's value, if it is the same for every record."""

    def entries(self, vector: tf.Tensor) -> list[str] | None:
        """Each entry of an integer vector, if it was made from them."""

    def rows(self, tensor: tf.Tensor, value: np.ndarray) -> list[str]:
        """Source for each row of `value`, which is what the tensor always holds."""

    def callback(self, body: Body, call: Call, preferred_name: str) -> str:
        """A nested function, for `tf.cond` and its kin."""

    def table(self, handle: tf.Tensor, default: np.ndarray | None) -> str:
        """The variable that holds a lookup table."""

    def with_shape(self, text: str, tensor: tf.Tensor, shape: tf.TensorShape, batched: bool) -> str:
        """An expression, checked against one record's shape."""

    def is_batched(self, tensor: tf.Tensor) -> bool:
        """Whether the tensor has gained a batch dimension in front."""

    def length_of(self, marker: str) -> int | None:
        """The length of the Python list of tensors that a variable holds, if it holds one."""

    def count(self) -> str:
        """The number of rows in the batch."""


class Site:
    """One op, with its inputs as source."""

    def __init__(self, decoder: Writer, op: tf.Operation) -> None:
        self.decoder, self.op = decoder, op
        #: Whether the op's results have a batch dimension in front.
        self.batched = decoder.is_batched(op.outputs[0]) if op.outputs else False

    def __getitem__(self, index: int) -> str:
        return self.decoder.argument(self.op.inputs[index])

    def loose(self, index: int) -> str:
        """An input whose dtype the function works out, so that a bare literal will do."""
        return self.decoder.argument(self.op.inputs[index], typed=False)

    def tensor(self, index: int) -> str:
        """An input that has a tensor's operators."""
        return self.decoder.tensor(self.op.inputs[index])

    def attr(self, name: str) -> Any:
        return self.op.get_attr(name)

    def value(self, index: int) -> np.ndarray | None:
        return self.decoder.constant(self.op.inputs[index])

    def flag(self, name: str) -> bool | None:
        return self.attr(name) or None

    def dtype(self, name: str, default: tf.DType | None = None) -> str | None:
        return None if self.attr(name) == default else literals.dtype(self.attr(name))

    def shifted(self, axis: Any) -> Any:
        return axis + (axis >= 0) if self.batched else axis

    def axis(self, index: int) -> str:
        return literals.array(np.asarray(self.shifted(self.known(index)))) if self.batched else self.loose(index)

    def led_by(self, first: object, index: int) -> str:
        """A vector with an entry for each dimension."""
        if not self.batched:
            return self.loose(index)
        rows = self.decoder.rows(self.op.inputs[index], np.atleast_1d(self.known(index)))
        return f"[{', '.join([str(first), *rows])}]"

    def known(self, index: int) -> np.ndarray:
        value = tf.get_static_value(self.op.inputs[index])
        if value is None:
            raise NotOnBatches
        return np.asarray(value)

    def aligned(self, index: int, text: str) -> str:
        """Give a batched operand the result's rank, so that broadcasting keeps the rows apart."""
        operand = self.op.inputs[index]
        missing = self.op.outputs[0].shape.rank - operand.shape.rank if self.decoder.is_batched(operand) else 0
        return f"{text}[:{', None' * missing}]" if missing else text

    def items(self, indices: range) -> str:
        """Some inputs as a list, with a run such as `columns[0], columns[1]` as a slice."""
        if self.batched and not all(self.decoder.is_batched(self.op.inputs[index]) for index in indices):
            raise NotOnBatches
        texts = [self[index] for index in indices]
        run = re.fullmatch(r"(\0\d+\0)\[(\d+)\]", texts[0])
        if run and len(texts) > 2 and (length := self.decoder.length_of(run[1])):
            start = int(run[2])
            if texts == [f"{run[1]}[{start + step}]" for step in range(len(texts))]:
                return run[1] if len(texts) == length else f"{run[1]}[{start or ''}:{start + len(texts)}]"
        return f"[{', '.join(texts)}]"
