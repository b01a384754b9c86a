"""Finds each `dynamic_rnn` over plain LSTM and GRU cells in the script's graph, and where its gradient joins it."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import tensorflow as tf

from tf1compat.fast.tuning.cells import Cell, cell_behind
from tf1compat.graph import ops
from tf1compat.graph.internals import differentiated_loop, differentiated_op, loop_of
from tf1compat.graph.ops import Op

#: All that such a loop is made of. Any other op in it might have an effect, which would be lost.
_PLAIN = set(
    """Enter Merge Switch LoopCond NextIteration Exit Identity Const Less LogicalAnd GreaterEqual Select Add Sub Mul
    Concat Split MatMul BiasAdd Sigmoid Tanh TensorArrayRead TensorArrayWrite""".split()  # noqa: SIM905
)


class _NotPlain(Exception):
    """The loop has something of its own."""


@dataclass(frozen=True)
class End:
    """Where a value enters or leaves a loop. Each is None if the step has no need of it."""

    value: tf.Tensor | None
    gradient: tf.Tensor | None


@dataclass(frozen=True)
class Layer:
    """A cell, with the tensors outside the loop that it takes and gives."""

    cell: Cell
    weights: list[End]
    first_states: list[End]
    last_states: list[End]


@dataclass(frozen=True)
class Loop:
    """One call of `dynamic_rnn`. Sequences have time as their first axis."""

    inputs: End
    lengths: tf.Tensor | None
    layers: list[Layer]
    outputs: End
    #: The ops of the loop and of its gradient, with those that fill and empty their arrays.
    forward_ops: set[Op]
    backward_ops: set[Op]


def loops_among(needed: Collection[Op]) -> Iterator[Loop]:
    """The loops that can be replaced."""
    for op in ops.in_order(op for op in needed if op.type == "TensorArrayReadV3"):
        array = ops.origin(op.inputs[0]).op
        name = array.get_attr("tensor_array_name").decode() if array.type == "TensorArrayV3" else ""
        if name.rstrip("/_0123456789").endswith("/input") and "dynamic_rnn" in name and not loop_of(array):
            try:
                yield _Reader(op, needed).loop()
            except _NotPlain:
                continue


def _require(condition: object) -> None:
    if not condition:
        raise _NotPlain


class _Reader:
    """Reads one loop, starting from the op that takes each step's input."""

    def __init__(self, read: Op, needed: Collection[Op]) -> None:
        self._read, self._needed = read, needed
        context = loop_of(read)
        inside = {op for op in needed if context in (loop_of(op), op.type == "Exit" and loop_of(op.inputs[0].op))}
        self._body = {op for op in inside if not differentiated_op(op)}
        self._backward = inside - self._body
        for op in needed:
            if differentiated_loop(op.inputs[0].op if op.type == "Exit" else op) is context:
                self._backward.add(op)
        self._scatter = ops.origin(read.inputs[2]).op
        self._lengths: dict[str | None, tf.Tensor | None] = {}

    def loop(self) -> Loop:
        _require(set(map(ops.kind, self._body)) <= _PLAIN and self._scatter.type == "TensorArrayScatterV3")
        cells = self._cells()
        layers = [self._layer(cell) for cell in cells]
        gather = self._gather(cells[-1].new_states[-1])
        _require(len(self._lengths) == 1)
        forward = self._body | {self._scatter, self._scatter.inputs[0].op}
        if gather:
            arrays = [gather.inputs[0].op, gather, *ops.users(gather.inputs[0].op)]
            forward |= {op for op in arrays if op in self._needed and not differentiated_op(op)}
            forward |= {gather.inputs[1].op}
        backward = self._backward | {op for op in self._needed if differentiated_op(op) in forward}
        d_inputs = self._gradient_op(self._scatter, "TensorArrayGatherV3")
        d_outputs = gather and self._gradient_op(gather, "TensorArrayScatterV3")
        inputs = End(self._scatter.inputs[2], d_inputs and d_inputs.outputs[0])
        outputs = End(gather and gather.outputs[0], d_outputs and d_outputs.inputs[2])
        (lengths,) = self._lengths.values()
        return Loop(inputs, lengths, layers, outputs, forward, backward)

    def _cells(self) -> list[Cell]:
        """From the first layer to the last, each of which takes the output of the one before."""
        found = [cell for op in self._body if op.outputs and (cell := cell_behind(op.outputs[0]))]
        cells, tensor = [], self._read.outputs[0]
        while following := [cell for cell in found if cell.input is tensor]:
            cells += following
            tensor = following[0].new_states[-1]
        _require(cells and len(cells) == len(found) == len({cell.input.name for cell in cells}))
        return cells

    def _layer(self, cell: Cell) -> Layer:
        weights, first, last = [], [], []
        for weight in cell.weights:
            _require(weight.op.type == "Enter" and weight.op.get_attr("is_constant"))
            weights.append(self._entering(weight.op))
        for old, new in zip(cell.states, cell.new_states, strict=True):
            _require(old.op.type == "Identity" and old.op.inputs[0].op.type == "Switch")
            switch = old.op.inputs[0].op
            start, again = (tensor.op for tensor in switch.inputs[0].op.inputs)
            kept = self._unless_ended(again.inputs[0], new)
            _require(kept is None or kept is old)
            first.append(self._entering(start))
            exits = [op for op in switch.outputs[0].consumers() if op.type == "Exit"]
            gradient = self._gradient_op(exits[0], "Enter")
            last.append(End(exits[0].outputs[0] if exits[0] in self._needed else None, gradient and gradient.inputs[0]))
        return Layer(cell, weights, first, last)

    def _entering(self, enter: Op) -> End:
        gradient = self._gradient_op(enter, "Exit")
        return End(enter.inputs[0], gradient and gradient.outputs[0])

    def _unless_ended(self, tensor: tf.Tensor, new: tf.Tensor) -> tf.Tensor | None:
        """`tensor` must be `new` until a sequence ends. Returns what it is after that, if the loop has lengths."""
        if tensor is new:
            self._lengths[None] = None
            return None
        _require(tensor.op.type == "Select" and tensor.op.inputs[2] is new)
        has_ended = tensor.op.inputs[0].op
        _require(has_ended.type == "GreaterEqual" and has_ended.inputs[0] is self._read.inputs[1])
        _require(has_ended.inputs[1].op.type == "Enter")
        lengths = has_ended.inputs[1].op.inputs[0]
        self._lengths[lengths.name] = lengths
        return tensor.op.inputs[1]

    def _gather(self, output: tf.Tensor) -> Op | None:
        """The op that stacks the outputs, if they are needed."""
        writes = [op for op in self._body if op.type == "TensorArrayWriteV3"]
        if not writes:
            return None
        _require(len(writes) == 1)
        self._unless_ended(writes[0].inputs[2], output)
        users = ops.users(ops.origin(writes[0].inputs[0]).op)
        gathers = [op for op in users if op.type == "TensorArrayGatherV3" and op in self._needed]
        _require(len(gathers) == 1)
        return gathers[0]

    def _gradient_op(self, forward: Op, op_type: str) -> Op | None:
        found = [op for op in self._needed if op.type == op_type and differentiated_op(op) is forward]
        # Two would be from two calls of `tf.gradients`.
        _require(len(found) < 2)
        return found[0] if found else None
