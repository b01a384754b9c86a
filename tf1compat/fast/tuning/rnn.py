"""Replaces each `dynamic_rnn` loop and its gradient with two compiled loops for each layer.

TensorFlow schedules some eighty small ops for every time step. Here the whole sequence is one call each way, and a
kernel's gradient is one product over all time steps, as is the input's.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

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
_MOST_GROUPS, _LEAST_ROWS_IN_GROUP = 4, 8
#: Each group reads a layer's weights at every time step, so they must stay in a core's own cache.
_MOST_WEIGHTS_IN_GROUPS = 1 << 18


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


@dataclass
class _Group:
    """Some sequences of a batch, which have loops of their own."""

    #: Their places in the batch. None for the whole batch.
    rows: tf.Tensor | None
    total: tf.Tensor
    padded: tf.Tensor
    #: The longest sequence's.
    used: tf.Tensor
    lengths: tf.Tensor
    #: For each layer, what its gradient needs.
    saved: list[Tensors] = field(default_factory=list)
    #: Its part of each tensor of the script's, by name.
    results: dict[str, tf.Tensor] = field(default_factory=dict)

    def states(self, of_batch: tf.Tensor) -> tf.Tensor:
        return of_batch if self.rows is None else tf.gather(of_batch, self.rows)

    def sequences(self, of_batch: tf.Tensor) -> tf.Tensor:
        own = of_batch if self.rows is None else tf.gather(of_batch, self.rows, axis=1)
        padded = tf.pad(own, [[0, self.padded - self.total], [0, 0], [0, 0]])
        padded.set_shape([None, *own.shape[1:]])
        return padded

    def used_rows(self, sequences: tf.Tensor) -> tf.Tensor:
        """The time steps that were computed, as one matrix."""
        return tf.reshape(sequences[: self.used], [-1, sequences.shape.as_list()[-1]])

    def from_used_rows(self, rows: tf.Tensor, size: int) -> tf.Tensor:
        """Such a matrix as padded sequences again, `size` of them."""
        sequences = tf.reshape(rows, [self.used, size, rows.shape.as_list()[-1]])
        padded = tf.pad(sequences, [[0, self.padded - self.used], [0, 0], [0, 0]])
        padded.set_shape([None, *sequences.shape[1:]])
        return padded


class _Fusion:
    """Replaces one loop in one copy."""

    def __init__(self, step: Step, loop: Loop) -> None:
        self._step, self._loop = step, loop
        self._results: dict[str, tf.Tensor] = {}
        self._batch_axes: dict[str, int | None] = {}
        self._functions: dict[object, Callable[..., Any]] = {}
        self._transposed: dict[int, tuple[Tensors, Tensors]] = {}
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
            groups = self._groups(sequences)
            ends = [self._forward(group, sequences) for group in groups]
            replaced = dict.fromkeys(forward, tf.group(ends))
            self._join(groups)
        if backward:
            with self._step.building(), tf.control_dependencies(ops.in_order(_parents(backward) - forward)):
                given, shape = loop.outputs.gradient, self._shape[:2].concatenate(ends[0].shape[2:])
                gradients = None if given is None else self._shaped(given, shape)
                replaced |= dict.fromkeys(backward, tf.group([self._backward(group, gradients) for group in groups]))
                self._join(groups)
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

    def _give(self, group: _Group, old: tf.Tensor | None, new: tf.Tensor, batch_axis: int | None = None) -> None:
        """Layers that share a kernel each add to its gradient."""
        if old is not None:
            group.results[old.name] = group.results[old.name] + new if old.name in group.results else new
            self._batch_axes[old.name] = batch_axis

    def _join(self, groups: list[_Group]) -> None:
        """Put the groups' results together: their rows in the batch's order, and their weights' gradients summed."""
        for name in [name for name in groups[0].results if name not in self._results]:
            parts, axis = [group.results[name] for group in groups], self._batch_axes[name]
            if len(groups) == 1 or axis is None:
                self._results[name] = tf.add_n(parts)
            else:
                places = tf.math.invert_permutation(tf.concat([group.rows for group in groups], 0))
                self._results[name] = tf.gather(tf.concat(parts, axis), places, axis=axis)

    def _groups(self, sequences: tf.Tensor) -> list[_Group]:
        """Sequences of like length go together, so that the short ones' loop ends early."""
        total, (fixed, size, _) = tf.shape(sequences)[0], sequences.shape.as_list()
        padded = fixed or tf.reduce_min(tf.where(total <= _PADDED_LENGTHS, _PADDED_LENGTHS, tf.int32.max))
        given = self._loop.lengths
        lengths = tf.fill([size], total) if given is None else self._shaped(given, sequences.shape[1:2])
        count, groups = self._count_of_groups(size), []
        for rows in tf.split(tf.math.top_k(lengths, size).indices, count) if count > 1 else [None]:
            own = lengths if rows is None else tf.gather(lengths, rows)
            groups.append(_Group(rows, total, padded, tf.clip_by_value(tf.reduce_max(own), 0, total), own))
        return groups

    def _count_of_groups(self, size: int) -> int:
        """A time step of a small cell is too little work to share among cores, but each core can take a group."""
        layers = self._loop.layers
        numbers = max(sum(each.shape.num_elements() for each in self._values(layer.weights)) for layer in layers)
        most = min(_MOST_GROUPS, size // _LEAST_ROWS_IN_GROUP) if numbers <= _MOST_WEIGHTS_IN_GROUPS else 1
        return next((count for count in range(most, 1, -1) if size % count == 0), 1)

    def _values(self, ends: list[End]) -> list[tf.Tensor]:
        return [self._input_of(end.value) for end in ends]

    def _state_shape(self, layer: Layer) -> tf.TensorShape:
        return self._shape[1:2].concatenate(layer.cell.new_states[0].shape[1:])

    def _compiled(self, run: Callable[..., Any], number: int) -> Callable[..., Any]:
        """One function for all the groups, so that it is compiled once."""
        cell = self._loop.layers[number].cell
        return self._functions.setdefault((run, number), xla.compiled(lambda *arguments: run(cell, *arguments)))

    def _forward(self, group: _Group, of_batch: tf.Tensor) -> tf.Tensor:
        sequences = group.sequences(of_batch)
        for number, layer in enumerate(self._loop.layers):
            states = [group.states(self._shaped(end.value, self._state_shape(layer))) for end in layer.first_states]
            run, weights = self._compiled(_run_forward, number), self._values(layer.weights)
            last, (sequences, *saved) = run(sequences, states, weights, group.lengths, group.used)
            group.saved.append(saved)
            for end, state in zip(layer.last_states, last, strict=True):
                self._give(group, end.value, state, batch_axis=0)
        self._give(group, self._loop.outputs.value, sequences[: group.total], batch_axis=1)
        return sequences

    def _backward(self, group: _Group, of_batch: tf.Tensor | None) -> tf.Tensor:
        gradients = None if of_batch is None else group.sequences(of_batch)
        for number, layer in reversed(list(enumerate(self._loop.layers))):
            shape, saved = self._state_shape(layer), group.saved[number]
            d_last = [
                group.states(tf.zeros(shape) if end.gradient is None else self._shaped(end.gradient, shape))
                for end in layer.last_states
            ]
            run, (for_input, for_state) = self._compiled(_run_backward, number), self._transposed_kernels(number)
            d_first, d_linear = run(gradients, d_last, saved, for_state, group.lengths, group.used)
            for end, gradient in zip(layer.first_states, d_first, strict=True):
                self._give(group, end.gradient, gradient, batch_axis=0)
            d_results = list(map(group.used_rows, d_linear))
            d_input = tf.add_n(list(map(tf.matmul, d_results, for_input)))
            gradients = group.from_used_rows(d_input, d_linear[0].shape.as_list()[1])
            # That product reads the kernels, so their gradients, and with them their updates, come after it.
            readers = [d_input] if number or self._loop.inputs.gradient is not None else []
            for index, (kernel, bias) in enumerate(zip(layer.weights[::2], layer.weights[1::2], strict=True)):
                d_kernel = tf.matmul(group.used_rows(saved[index]), d_results[index], transpose_a=True)
                with tf.control_dependencies(readers):
                    self._give(group, kernel.gradient, tf.identity(d_kernel))
                self._give(group, bias.gradient, tf.raw_ops.BiasAddGrad(out_backprop=d_results[index]))
        assert gradients is not None
        self._give(group, self._loop.inputs.gradient, gradients[: group.total], batch_axis=1)
        return d_linear[0]

    def _transposed_kernels(self, number: int) -> tuple[Tensors, Tensors]:
        """The rows that take a layer's input, and those that take its state. All the groups share them."""
        if number not in self._transposed:
            layer = self._loop.layers[number]
            kernels, units = self._values(layer.weights[::2]), self._state_shape(layer).as_list()[1]
            for_input = [tf.transpose(kernel[:-units]) for kernel in kernels]
            self._transposed[number] = for_input, [tf.transpose(kernel[-units:]) for kernel in kernels]
        return self._transposed[number]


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
    transposed: Tensors,
    lengths: tf.Tensor,
    used: tf.Tensor,
) -> tuple[Tensors, Tensors]:
    def retreat(time: tf.Tensor, d_states: Tensors) -> tuple[Tensors, Tensors]:
        goes_on = (time < lengths)[:, None]
        d_output = d_states[-1] if d_outputs is None else d_states[-1] + tf.gather(d_outputs, time)
        d_new = [tf.where(goes_on, gradient, 0.0) for gradient in (*d_states[:-1], d_output)]
        d_old, d_linear = cell.backward(d_new, [tf.gather(each, time) for each in saved], transposed)
        earlier = [tf.where(goes_on, before, after) for before, after in zip(d_old, d_states, strict=True)]
        return earlier, d_linear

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
