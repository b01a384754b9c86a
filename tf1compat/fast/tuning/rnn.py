"""Replaces each `dynamic_rnn` loop and its gradient with two compiled loops for each layer.

TensorFlow schedules some eighty small ops for every time step. Here the whole sequence is one call each way, and a
kernel's gradient is one product over all time steps.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import NamedTuple

import tensorflow as tf

from tf1compat.fast.tuning import xla
from tf1compat.fast.tuning.cells import Cell, Tensors
from tf1compat.fast.tuning.rnn_loops import End, Layer, Loop, loops_among
from tf1compat.fast.tuning.step import Step
from tf1compat.graph import ops
from tf1compat.graph.internals import reroute
from tf1compat.graph.ops import Op

#: Sequences are padded to one of these lengths, since each length is compiled once. The padding is not computed.
_PADDED_LENGTHS = [factor << power for power in range(3, 29) for factor in (2, 3)]


def rewrite(step: Step) -> bool:
    """Returns whether anything changed."""
    guarded = ops.guarded(step.outline.copied)
    has_changed = False
    for loop in loops_among(set(step.outline.copied)):
        fusion = _Fusion(step, loop)
        if guarded.isdisjoint(_parents(loop.forward_ops | loop.backward_ops)) and fusion.has_fixed_sizes():
            fusion.apply()
            has_changed = True
    return has_changed


def _parents(members: Collection[Op]) -> set[Op]:
    return {parent for op in members for parent in ops.parents(op) if parent not in members}


class _Timing(NamedTuple):
    """The time steps of one batch."""

    total: tf.Tensor
    padded: tf.Tensor
    #: The longest sequence's.
    used: tf.Tensor
    lengths: tf.Tensor

    def pad(self, sequences: tf.Tensor) -> tf.Tensor:
        padded = tf.pad(sequences, [[0, self.padded - self.total], [0, 0], [0, 0]])
        padded.set_shape([None, *sequences.shape[1:]])
        return padded


class _Fusion:
    """Replaces one loop in one copy."""

    def __init__(self, step: Step, loop: Loop) -> None:
        self._step, self._loop = step, loop
        self._results: dict[str, tf.Tensor] = {}
        assert loop.inputs.value is not None
        self._sequences = loop.inputs.value
        # The script's loop was built for the shape that the script knew, and the copy also knows those of its feeds.
        self._shape = self._input_of(self._sequences).shape.merge_with(self._sequences.shape)

    def _input_of(self, tensor: tf.Tensor) -> tf.Tensor:
        """What the loop's copy now takes in place of `tensor`, which may come from a loop that was replaced before."""
        members = self._loop.forward_ops | self._loop.backward_ops
        user = next(op for op in tensor.consumers() if op in members)
        index = next(index for index, each in enumerate(user.inputs) if each is tensor)
        return self._copy(user).inputs[index]

    def _copy(self, op: Op) -> Op:
        return self._step.graph.get_operation_by_name(op.name)

    def has_fixed_sizes(self) -> bool:
        """Whether only the number of time steps varies."""
        return self._shape.rank == 3 and self._shape[1:].is_fully_defined()

    def apply(self) -> None:
        loop = self._loop
        forward, backward = set(map(self._copy, loop.forward_ops)), set(map(self._copy, loop.backward_ops))
        # Whatever the old loops came after, the new ones come after too.
        with self._step.building(), tf.control_dependencies(ops.in_order(_parents(forward) - backward)):
            sequences = self._shaped(self._sequences, self._shape)
            timing = self._timing(sequences)
            sequences, saved = timing.pad(sequences), []
            for layer in loop.layers:
                sequences, more = self._forward(layer, sequences, timing)
                saved.append(more)
            self._give(loop.outputs.value, sequences[: timing.total])
        replaced = dict.fromkeys(forward, sequences.op)
        if backward:
            with self._step.building(), tf.control_dependencies(ops.in_order(_parents(backward) - forward)):
                given = loop.outputs.gradient
                gradients = None if given is None else timing.pad(self._shaped(given, sequences.shape))
                for layer, more in zip(reversed(loop.layers), reversed(saved), strict=True):
                    gradients = self._backward(layer, gradients, more, timing)
                assert gradients is not None
                self._give(loop.inputs.gradient, gradients[: timing.total])
            replaced |= dict.fromkeys(backward, gradients.op)
        # An optimizer passes gradients on through Identity ops, which count as the loop's.
        for op in ops.in_order(op for op in loop.backward_ops if op.type == "Identity"):
            if op.inputs[0].name in self._results:
                self._results[op.outputs[0].name] = self._results[op.inputs[0].name]
        outside = set(self._step.graph.get_operations()) - replaced.keys()
        for name, new in self._results.items():
            old = self._step.graph.get_tensor_by_name(name)
            new.set_shape(old.shape)
            reroute(old, new, among=outside)
        self._step.wait_instead(replaced)
        if not replaced.keys().isdisjoint(self._step.ops()):
            raise RuntimeError(f"something else uses the inside of {self._sequences.name}'s loop")

    def _shaped(self, tensor: tf.Tensor, shape: tf.TensorShape) -> tf.Tensor:
        return tf.ensure_shape(self._input_of(tensor), shape)

    def _give(self, old: tf.Tensor | None, new: tf.Tensor) -> None:
        """Layers that share a kernel each add to its gradient."""
        if old is not None:
            self._results[old.name] = self._results[old.name] + new if old.name in self._results else new

    def _timing(self, sequences: tf.Tensor) -> _Timing:
        total, fixed = tf.shape(sequences)[0], sequences.shape.as_list()[0]
        padded = fixed or tf.reduce_min(tf.where(total <= _PADDED_LENGTHS, _PADDED_LENGTHS, tf.int32.max))
        if self._loop.lengths is None:
            return _Timing(total, padded, total, tf.fill(sequences.shape[1:2], total))
        lengths = self._shaped(self._loop.lengths, sequences.shape[1:2])
        return _Timing(total, padded, tf.clip_by_value(tf.reduce_max(lengths), 0, total), lengths)

    def _values(self, ends: list[End]) -> list[tf.Tensor]:
        return [self._input_of(end.value) for end in ends]

    def _state_shape(self, layer: Layer) -> tf.TensorShape:
        return self._shape[1:2].concatenate(layer.cell.new_states[0].shape[1:])

    def _forward(self, layer: Layer, sequences: tf.Tensor, timing: _Timing) -> tuple[tf.Tensor, Tensors]:
        states = [self._shaped(end.value, self._state_shape(layer)) for end in layer.first_states]
        run = xla.compiled(lambda *arguments: _run_forward(layer.cell, *arguments))
        last, (outputs, *saved) = run(sequences, states, self._values(layer.weights), timing.lengths, timing.used)
        for end, state in zip(layer.last_states, last, strict=True):
            self._give(end.value, state)
        return outputs, saved

    def _backward(self, layer: Layer, d_outputs: tf.Tensor | None, saved: Tensors, timing: _Timing) -> tf.Tensor:
        shape = self._state_shape(layer)
        d_last = [tf.zeros(shape) if e.gradient is None else self._shaped(e.gradient, shape) for e in layer.last_states]
        kernels = self._values(layer.weights[::2])
        run = xla.compiled(lambda *arguments: _run_backward(layer.cell, *arguments))
        d_first, (d_inputs, *d_linear) = run(d_outputs, d_last, saved, kernels, timing.lengths, timing.used)
        for end, gradient in zip(layer.first_states, d_first, strict=True):
            self._give(end.gradient, gradient)
        for number, pair in enumerate(zip(saved, d_linear, strict=False)):
            taken, d_result = (tf.reshape(each[: timing.used], [-1, each.shape.as_list()[-1]]) for each in pair)
            self._give(layer.weights[2 * number].gradient, tf.matmul(taken, d_result, transpose_a=True))
            self._give(layer.weights[2 * number + 1].gradient, tf.raw_ops.BiasAddGrad(out_backprop=d_result))
        return d_inputs


def _run_forward(
    cell: Cell, sequences: tf.Tensor, first: Tensors, weights: Tensors, lengths: tf.Tensor, used: tf.Tensor
) -> tuple[Tensors, Tensors]:
    def advance(time: tf.Tensor, states: Tensors) -> tuple[Tensors, Tensors]:
        new, saved = cell.forward(tf.gather(sequences, time), states, weights)
        goes_on = (time < lengths)[:, None]
        following = [tf.where(goes_on, after, before) for after, before in zip(new, states, strict=True)]
        return following, [tf.where(goes_on, new[-1], 0.0), *saved]

    return _scan(advance, first, used, tf.shape(sequences)[0])


def _run_backward(
    cell: Cell,
    d_outputs: tf.Tensor | None,
    d_last: Tensors,
    saved: Tensors,
    kernels: Tensors,
    lengths: tf.Tensor,
    used: tf.Tensor,
) -> tuple[Tensors, Tensors]:
    transposed = [tf.transpose(kernel) for kernel in kernels]

    def retreat(time: tf.Tensor, d_states: Tensors) -> tuple[Tensors, Tensors]:
        goes_on = (time < lengths)[:, None]
        d_output = d_states[-1] if d_outputs is None else d_states[-1] + tf.gather(d_outputs, time)
        d_new = [tf.where(goes_on, gradient, 0.0) for gradient in (*d_states[:-1], d_output)]
        d_input, d_old, d_linear = cell.backward(d_new, [tf.gather(each, time) for each in saved], transposed)
        earlier = [tf.where(goes_on, before, after) for before, after in zip(d_old, d_states, strict=True)]
        return earlier, [d_input, *d_linear]

    return _scan(retreat, d_last, used, tf.shape(saved[0])[0], backwards=True)


def _scan(
    function: Callable[[tf.Tensor, Tensors], tuple[Tensors, Tensors]],
    first: Tensors,
    count: tf.Tensor,
    size: tf.Tensor,
    backwards: bool = False,
) -> tuple[Tensors, Tensors]:
    """Carry states through `count` time steps. The other results are stacked, with zeros up to `size`."""
    # This first call only shows the shapes. Nothing uses its results, so it never runs.
    shapes = [result.shape for result in function(count, first)[1]]

    def body(number: tf.Tensor, states: Tensors, arrays: list[tf.TensorArray]) -> tuple[object, ...]:
        time = count - 1 - number if backwards else number
        states, results = function(time, states)
        return number + 1, states, [array.write(time, result) for array, result in zip(arrays, results, strict=True)]

    empty = [tf.TensorArray(tf.float32, size, element_shape=shape) for shape in shapes]
    _, last, arrays = tf.while_loop(lambda number, *_: number < count, body, (0, list(first), empty))
    return last, [array.stack() for array in arrays]
