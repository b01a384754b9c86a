"""`contrib.seq2seq`'s attention mechanisms, and the cell that applies them."""

from __future__ import annotations

import collections
from typing import Any

import tensorflow.compat.v1 as tf
from tf_keras.src.layers.rnn.legacy_cells import RNNCell
from tf_keras.src.legacy_tf_layers.core import Dense


class AttentionMechanism:
    """Called with a query and its last state, it returns weights over the memory, and its next state."""


class _ScoredAttention(AttentionMechanism):
    def __init__(self, units: int, memory: Any, lengths: Any, probability_fn: Any, mask_value: Any, dtype: Any) -> None:
        self._units, self._dtype = units, dtype or tf.float32
        self._probabilities, self._mask_value = probability_fn or tf.nn.softmax, mask_value
        self._mask = None if lengths is None else tf.sequence_mask(lengths, tf.shape(memory)[1])
        self.values = tf.convert_to_tensor(memory)
        if self._mask is not None:
            self.values *= tf.cast(self._mask, self.values.dtype)[..., None]
        self.memory_layer = Dense(units, use_bias=False, name="memory_layer", dtype=self._dtype)
        self.keys = self.memory_layer(self.values)
        self.batch_size = tf.dimension_value(self.keys.shape[0]) or tf.shape(self.keys)[0]
        self.alignments_size = self.state_size = tf.dimension_value(self.keys.shape[1]) or tf.shape(self.keys)[1]

    def initial_alignments(self, batch_size: Any, dtype: Any) -> tf.Tensor:
        return tf.zeros([batch_size, self.alignments_size], dtype)

    initial_state = initial_alignments

    def _align(self, scores: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        if self._mask is not None:
            scores = tf.where_v2(self._mask, scores, float("-inf") if self._mask_value is None else self._mask_value)
        alignments = self._probabilities(scores)
        return alignments, alignments


class LuongAttention(_ScoredAttention):
    def __init__(
        self,
        num_units: int,
        memory: Any,
        memory_sequence_length: Any = None,
        scale: bool = False,
        probability_fn: Any = None,
        score_mask_value: Any = None,
        dtype: Any = None,
        name: str = "LuongAttention",
    ) -> None:
        with tf.name_scope(name):
            super().__init__(num_units, memory, memory_sequence_length, probability_fn, score_mask_value, dtype)
        self._scale = scale

    def __call__(self, query: Any, state: Any) -> tuple[tf.Tensor, tf.Tensor]:
        with tf.variable_scope(None, "luong_attention", [query]):
            scores = tf.linalg.matvec(self.keys, query)
            if self._scale:
                scores *= tf.get_variable("attention_g", (), self._dtype, tf.ones_initializer())
        return self._align(scores)


class BahdanauAttention(_ScoredAttention):
    def __init__(
        self,
        num_units: int,
        memory: Any,
        memory_sequence_length: Any = None,
        normalize: bool = False,
        probability_fn: Any = None,
        score_mask_value: Any = None,
        dtype: Any = None,
        name: str = "BahdanauAttention",
    ) -> None:
        with tf.name_scope(name):
            super().__init__(num_units, memory, memory_sequence_length, probability_fn, score_mask_value, dtype)
        self.query_layer = Dense(num_units, use_bias=False, name="query_layer", dtype=self._dtype)
        self._normalize = normalize

    def __call__(self, query: Any, state: Any) -> tuple[tf.Tensor, tf.Tensor]:
        with tf.variable_scope(None, "bahdanau_attention", [query]):
            energies = self.keys + self.query_layer(query)[:, None]
            weights = tf.get_variable("attention_v", [self._units], self._dtype)
            if self._normalize:
                length = tf.get_variable("attention_g", (), self._dtype, tf.constant_initializer(self._units**-0.5))
                energies += tf.get_variable("attention_b", [self._units], self._dtype, tf.zeros_initializer())
                weights = length * weights / tf.norm(weights)
            scores = tf.reduce_sum(weights * tf.tanh(energies), 2)
        return self._align(scores)


class AttentionWrapperState(
    collections.namedtuple(
        "AttentionWrapperState", "cell_state attention time alignments alignment_history attention_state"
    )
):
    def clone(self, **changes: Any) -> AttentionWrapperState:
        return self._replace(**changes)


class AttentionWrapper(RNNCell):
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
    ) -> None:
        super().__init__(name=name)
        self._is_multi = isinstance(attention_mechanism, list | tuple)
        self._cell, self._mechanisms = cell, tf.nest.flatten(attention_mechanism)
        self._keeps_history, self._outputs_attention = alignment_history, output_attention
        self._cell_input = cell_input_fn or (lambda inputs, attention: tf.concat([inputs, attention], -1))
        self._initial_cell_state = initial_cell_state
        if attention_layer_size is not None:
            sizes = tf.nest.flatten(attention_layer_size)
            attention_layer = [Dense(size, use_bias=False, name="attention_layer") for size in sizes]
        self._mixers = [] if attention_layer is None else tf.nest.flatten(attention_layer)
        depths = [int(mechanism.values.shape[-1]) for mechanism in self._mechanisms]
        if self._mixers:
            shapes = zip(self._mixers, depths, strict=True)
            depths = [int(mixer.compute_output_shape([None, cell.output_size + depth])[-1]) for mixer, depth in shapes]
        self._attention_size = sum(depths)

    def _each(self, values: Any) -> Any:
        return tuple(values) if self._is_multi else next(iter(values))

    @property
    def output_size(self) -> int:
        return self._attention_size if self._outputs_attention else self._cell.output_size

    @property
    def state_size(self) -> AttentionWrapperState:
        sizes = self._each(mechanism.alignments_size for mechanism in self._mechanisms)
        history = sizes if self._keeps_history else self._each(() for _ in self._mechanisms)
        return AttentionWrapperState(
            self._cell.state_size, self._attention_size, tf.TensorShape([]), sizes, history, sizes
        )

    def zero_state(self, batch_size: Any, dtype: Any) -> AttentionWrapperState:
        start = self._initial_cell_state
        alignments = [mechanism.initial_alignments(batch_size, dtype) for mechanism in self._mechanisms]
        history = [
            tf.TensorArray(dtype, 0, dynamic_size=True, element_shape=first.shape) if self._keeps_history else ()
            for first in alignments
        ]
        return AttentionWrapperState(
            self._cell.zero_state(batch_size, dtype) if start is None else start,
            tf.zeros([batch_size, self._attention_size], dtype),
            tf.constant(0),
            self._each(alignments),
            self._each(history),
            self._each(mechanism.initial_state(batch_size, dtype) for mechanism in self._mechanisms),
        )

    def call(self, inputs: Any, state: AttentionWrapperState) -> Any:
        output, cell_state = self._cell(self._cell_input(inputs, state.attention), state.cell_state)
        earlier = state.attention_state, state.alignment_history
        rows, attentions = [], []
        for index, mechanism in enumerate(self._mechanisms):
            previous, history = (part[index] if self._is_multi else part for part in earlier)
            alignments, following = mechanism(output, previous)
            context = tf.linalg.matvec(mechanism.values, alignments, transpose_a=True)
            attentions.append(self._mixers[index](tf.concat([output, context], 1)) if self._mixers else context)
            rows.append((alignments, history.write(state.time, alignments) if self._keeps_history else (), following))
        attention = tf.concat(attentions, 1)
        state = AttentionWrapperState(cell_state, attention, state.time + 1, *map(self._each, zip(*rows, strict=True)))
        return attention if self._outputs_attention else output, state
