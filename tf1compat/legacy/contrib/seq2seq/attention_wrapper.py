"""`contrib.seq2seq`'s cell that applies attention. Subclasses read the private attributes."""

from __future__ import annotations

import collections
from typing import Any

import tensorflow.compat.v1 as tf
from tf_keras.src.layers.rnn.legacy_cells import RNNCell
from tf_keras.src.legacy_tf_layers.core import Dense

from tf1compat.legacy.contrib.aliases import Function


def compute_attention(
    attention_mechanism: Any, cell_output: tf.Tensor, attention_state: tf.Tensor, attention_layer: Function | None
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Return the attention, the alignments, and the mechanism's next state."""
    alignments, state = attention_mechanism(cell_output, state=attention_state)
    context = tf.matmul(alignments[:, None], attention_mechanism.values)[:, 0]
    attention = context if attention_layer is None else attention_layer(tf.concat([cell_output, context], 1))
    return attention, alignments, state


class AttentionWrapperState(
    collections.namedtuple(
        "AttentionWrapperState", "cell_state attention time alignments alignment_history attention_state"
    )
):
    def clone(self, **changes: Any) -> AttentionWrapperState:
        """Replace some fields, keeping what is known of their shapes: a loop's state may not lose that."""

        def with_shape(old: Any, new: Any) -> Any:
            if isinstance(old, tf.Tensor) and isinstance(new, tf.Tensor):
                new.set_shape(old.shape)
            return new

        return tf.nest.map_structure(with_shape, self, self._replace(**changes))


class AttentionWrapper(RNNCell):
    """Gives a cell the last step's attention beside its input, and attends with its output."""

    def __init__(
        self,
        cell: Any,
        attention_mechanism: Any,
        attention_layer_size: Any = None,
        alignment_history: bool = False,
        cell_input_fn: Any = None,
        output_attention: bool = True,
        initial_cell_state: Any = None,
        name: str | None = None,
        attention_layer: Any = None,
        attention_fn: Function | None = None,
        dtype: tf.DType | None = None,
    ) -> None:
        super().__init__(name=name, dtype=dtype)
        self._attention_fn = attention_fn or compute_attention
        self._is_multi = isinstance(attention_mechanism, list | tuple)
        self._cell, self._attention_mechanisms = cell, tf.nest.flatten(attention_mechanism)
        self._alignment_history, self._output_attention = alignment_history, output_attention
        self._cell_input_fn = cell_input_fn or (lambda inputs, attention: tf.concat([inputs, attention], -1))
        self._initial_cell_state = initial_cell_state
        if attention_layer_size is not None:
            sizes = tf.nest.flatten(attention_layer_size)
            dtype = self._attention_mechanisms[0].values.dtype
            attention_layer = [Dense(size, use_bias=False, name="attention_layer", dtype=dtype) for size in sizes]
        self._attention_layers = [] if attention_layer is None else tf.nest.flatten(attention_layer)
        depths = [int(mechanism.values.shape[-1]) for mechanism in self._attention_mechanisms]
        if self._attention_layers:
            shapes = zip(self._attention_layers, depths, strict=True)
            depths = [int(mixer.compute_output_shape([None, cell.output_size + depth])[-1]) for mixer, depth in shapes]
        self._attention_layer_size = sum(depths)

    def _each(self, values: Any) -> Any:
        return tuple(values) if self._is_multi else next(iter(values))

    @property
    def output_size(self) -> int:
        return self._attention_layer_size if self._output_attention else self._cell.output_size

    @property
    def state_size(self) -> AttentionWrapperState:
        sizes = self._each(mechanism.alignments_size for mechanism in self._attention_mechanisms)
        history = sizes if self._alignment_history else self._each(() for _ in self._attention_mechanisms)
        states = self._each(mechanism.state_size for mechanism in self._attention_mechanisms)
        return AttentionWrapperState(
            self._cell.state_size, self._attention_layer_size, tf.TensorShape([]), sizes, history, states
        )

    def zero_state(self, batch_size: Any, dtype: Any) -> AttentionWrapperState:
        start = self._initial_cell_state
        alignments = [mechanism.initial_alignments(batch_size, dtype) for mechanism in self._attention_mechanisms]
        history = [
            tf.TensorArray(dtype, 0, dynamic_size=True, element_shape=first.shape) if self._alignment_history else ()
            for first in alignments
        ]
        return AttentionWrapperState(
            self._cell.zero_state(batch_size, dtype) if start is None else start,
            tf.zeros([batch_size, self._attention_layer_size], dtype),
            tf.constant(0),
            self._each(alignments),
            self._each(history),
            self._each(mechanism.initial_state(batch_size, dtype) for mechanism in self._attention_mechanisms),
        )

    def call(self, inputs: Any, state: AttentionWrapperState) -> Any:
        output, cell_state = self._cell(self._cell_input_fn(inputs, state.attention), state.cell_state)
        earlier = state.attention_state, state.alignment_history
        rows, attentions = [], []
        for index, mechanism in enumerate(self._attention_mechanisms):
            previous, history = (part[index] if self._is_multi else part for part in earlier)
            layer = self._attention_layers[index] if self._attention_layers else None
            attention, alignments, following = self._attention_fn(mechanism, output, previous, layer)
            attentions.append(attention)
            history = history.write(state.time, alignments) if self._alignment_history else ()
            rows.append((alignments, history, following))
        attention = tf.concat(attentions, 1)
        state = AttentionWrapperState(cell_state, attention, state.time + 1, *map(self._each, zip(*rows, strict=True)))
        return attention if self._output_attention else output, state
