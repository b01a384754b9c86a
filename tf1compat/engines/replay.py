"""Runs a copy of a fragment's ops on new tensors, inside a dataset's function."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

import numpy as np
import tensorflow as tf

from tf1compat.graph import ops
from tf1compat.pipeline.fragments import Fragment
from tf1compat.pipeline.state import State

#: A constant larger than this is passed to a function, since the optimiser copies a function's body many times.
_INLINE_BYTES = 1 << 16


class Replayer:
    """Holds the constants and tables of one dataset. It builds in the graph, or eagerly, as its caller does."""

    def __init__(self, state: State, feed_constants: bool = False, unseeded: Iterable[tf.Operation] = ()) -> None:
        """The copies of the random ops in `unseeded` lose their seeds."""
        self._state = state
        self._unseeded = {op.name for op in unseeded}
        self._shared: dict[tf.Operation, tf.Tensor | tf.lookup.StaticHashTable] = {}
        #: With `feed_constants`, large arrays stay out of the graph, and these must be fed to the iterator.
        self.feeds: dict[tf.Tensor, np.ndarray] = {}
        self._feed_constants = feed_constants

    def constant(self, array: np.ndarray, dtype: tf.DType) -> tf.Tensor:
        """A tensor for an array: a constant, or a placeholder in `feeds` if it is large."""
        if not self._feed_constants or array.nbytes <= _INLINE_BYTES:
            return tf.constant(array, dtype)
        placeholder = tf.compat.v1.placeholder(dtype, array.shape)
        self.feeds[placeholder] = array
        return placeholder

    def function(self, fragment: Fragment) -> Callable[[Sequence[tf.Tensor]], list[tf.Tensor]]:
        """A function from the fragment's flat inputs to its flat outputs. Make it outside the dataset's function."""
        shared = {op: value for op in fragment.ops if (value := self._outside(op)) is not None}
        definition = self._state.export(op for op in fragment.ops if op not in shared)
        for node in (node for node in definition.node if node.name in self._unseeded):
            node.attr["seed"].i = node.attr["seed2"].i = 0
        names = [tensor.name for tensor in fragment.input_tensors] + [op.outputs[0].name for op in shared]
        outputs = ops.tensors_of(fragment.outputs)
        computed = list(dict.fromkeys(tensor.name for tensor in outputs if tensor.name not in names))
        effects = [op.name for op in fragment.effects]
        read = {name if ":" in name else f"{name}:0" for node in definition.node for name in node.input}

        def body(*arguments: tf.Tensor) -> list[tf.Tensor]:
            known = dict(zip(names, arguments, strict=True))
            input_map = {name: tensor for name, tensor in known.items() if name in read}
            found = tf.graph_util.import_graph_def(definition, input_map, [*computed, *effects], name="decode") or []
            known.update(zip(computed, found, strict=False))
            with tf.control_dependencies(found[len(computed) :]):
                return [tf.identity(known[tensor.name]) for tensor in outputs]

        def call(inputs: Sequence[tf.Tensor]) -> list[tf.Tensor]:
            arguments = [*inputs, *shared.values()]
            # Unlike tf.function, this adds no control edges, which would tie the two sides of a TF1 cond together.
            wrapped = tf.compat.v1.wrap_function(body, [tf.TensorSpec(t.shape, t.dtype) for t in arguments])
            results = wrapped(*arguments)
            for result, original in zip(results, outputs, strict=True):
                result.set_shape(original.shape)
            return list(results)

        return call

    def _outside(self, op: tf.Operation) -> tf.Tensor | None:
        """The shared tensor that stands for a table or large constant; None for an op that is copied inline."""
        if op not in self._shared:
            if ops.kind(op) == "HashTable":
                self._shared[op] = self._table(op)
            elif (array := self._large_value(op)) is not None:
                self._shared[op] = self.constant(array, op.get_attr("dtype"))
        value = self._shared.get(op)
        return getattr(value, "resource_handle", value)

    def _large_value(self, op: tf.Operation) -> np.ndarray | None:
        """The value of a constant or frozen variable, if it is too large to inline."""
        if op.type == "Const" and not op.control_inputs and (op.outputs[0].shape.num_elements() or 0) > 1 << 14:
            return self._state.evaluate(op.outputs)[0]
        array = self._state.variables.get(op)
        return array if array is not None and array.nbytes > _INLINE_BYTES else None

    def _table(self, op: tf.Operation) -> tf.lookup.StaticHashTable:
        """A new lookup table with the same contents as the script's."""
        keys, values = self._state.table(op)
        key_type, value_type = op.get_attr("key_dtype"), op.get_attr("value_dtype")
        contents = tf.lookup.KeyValueTensorInitializer(tf.constant(keys, key_type), tf.constant(values, value_type))
        # Each lookup brings its own default.
        unused_default = tf.zeros([], value_type)
        return tf.lookup.StaticHashTable(contents, unused_default, experimental_is_anonymous=tf.executing_eagerly())
