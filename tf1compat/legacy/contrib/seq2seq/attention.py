"""`contrib.seq2seq`'s attention mechanisms. Subclasses read the private attributes."""

from __future__ import annotations

import functools

import tensorflow.compat.v1 as tf
from tf_keras.src.legacy_tf_layers.core import Dense

from tf1compat.legacy.contrib.aliases import Function, TensorLike
from tf1compat.legacy.contrib.seq2seq.monotonic import monotonic_probabilities


def hardmax(logits: TensorLike, name: str | None = None) -> tf.Tensor:
    logits = tf.convert_to_tensor(logits)
    depth = tf.dimension_value(logits.shape[-1]) or tf.shape(logits)[-1]
    return tf.one_hot(tf.argmax(logits, -1), depth, dtype=logits.dtype, name=name)


def luong_score(query: tf.Tensor, keys: tf.Tensor, scale: tf.Variable | bool | None) -> tf.Tensor:
    """Up to 1.13 `scale` said whether to make the variable, and later it was the variable."""
    if scale is True:
        scale = tf.get_variable("attention_g", (), query.dtype, tf.ones_initializer())
    scores = tf.linalg.matvec(keys, query)
    return scores if scale is None or scale is False else scale * scores


def bahdanau_score(
    processed_query: tf.Tensor,
    keys: tf.Tensor,
    attention_v: tf.Variable | bool,
    attention_g: tf.Variable | None = None,
    attention_b: tf.Variable | None = None,
) -> tf.Tensor:
    """Up to 1.13 the third argument was `normalize`, and the function made the variables."""
    if isinstance(attention_v, bool):
        normalize, units, dtype = attention_v, int(keys.shape[2]), keys.dtype
        attention_v = tf.get_variable("attention_v", [units], dtype)
        if normalize:
            attention_g = tf.get_variable("attention_g", (), dtype, tf.constant_initializer(units**-0.5))
            attention_b = tf.get_variable("attention_b", [units], dtype, tf.zeros_initializer())
    energies, weights = keys + processed_query[:, None], attention_v
    if attention_g is not None and attention_b is not None:
        energies, weights = energies + attention_b, attention_g * weights / tf.norm(weights)
    return tf.reduce_sum(weights * tf.tanh(energies), 2)


class AttentionMechanism:
    """Called with a query and its last state, it returns weights over the memory, and its next state."""


class BaseAttentionMechanism(AttentionMechanism):
    """Holds the memory and its keys, and turns scores into probabilities that ignore the padding."""

    def __init__(
        self,
        query_layer: Dense | None,
        memory: TensorLike,
        probability_fn: Function,
        memory_sequence_length: TensorLike = None,
        memory_layer: Dense | None = None,
        check_inner_dims_defined: bool = True,
        score_mask_value: TensorLike = None,
        custom_key_value_fn: Function | None = None,
        name: str | None = None,
    ) -> None:
        self._query_layer, self._memory_layer, self._name = query_layer, memory_layer, name
        with tf.name_scope(name, "BaseAttentionMechanismInit"):
            values, mask = tf.convert_to_tensor(memory), None
            if check_inner_dims_defined and not values.shape[2:].is_fully_defined():
                raise ValueError(f"The memory's inner dimensions must be known, and its shape is {values.shape}.")
            if memory_sequence_length is not None:
                mask = tf.sequence_mask(memory_sequence_length, tf.shape(values)[1])
                values *= tf.cast(mask, values.dtype)[..., None]
            keys = values if memory_layer is None else memory_layer(values)
            self._keys, self._values = custom_key_value_fn(keys, values) if custom_key_value_fn else (keys, values)
            self._batch_size = tf.dimension_value(self._keys.shape[0]) or tf.shape(self._keys)[0]
            self._alignments_size = tf.dimension_value(self._keys.shape[1]) or tf.shape(self._keys)[1]
        self.dtype = values.dtype
        ignored = float("-inf") if score_mask_value is None else score_mask_value
        self._probability_fn = lambda scores, previous: probability_fn(
            scores if mask is None else tf.where_v2(mask, scores, tf.cast(ignored, scores.dtype)), previous
        )

    query_layer = property(lambda self: self._query_layer)
    memory_layer = property(lambda self: self._memory_layer)
    keys = property(lambda self: self._keys)
    values = property(lambda self: self._values)
    batch_size = property(lambda self: self._batch_size)
    alignments_size = state_size = property(lambda self: self._alignments_size)

    def initial_alignments(self, batch_size: TensorLike, dtype: tf.DType) -> tf.Tensor:
        return tf.zeros([batch_size, self._alignments_size], dtype)

    def initial_state(self, batch_size: TensorLike, dtype: tf.DType) -> tf.Tensor:
        return self.initial_alignments(batch_size, dtype)


def _projection(units: int, name: str, dtype: tf.DType | None) -> Dense:
    return Dense(units, use_bias=False, name=name, dtype=dtype or tf.float32)


class LuongAttention(BaseAttentionMechanism):
    """Scores by the product of query and key."""

    def __init__(
        self,
        num_units: int,
        memory: TensorLike,
        memory_sequence_length: TensorLike = None,
        scale: bool = False,
        probability_fn: Function | None = None,
        score_mask_value: TensorLike = None,
        dtype: tf.DType | None = None,
        custom_key_value_fn: Function | None = None,
        name: str = "LuongAttention",
    ) -> None:
        super().__init__(
            None,
            memory,
            lambda scores, _: (probability_fn or tf.nn.softmax)(scores),
            memory_sequence_length,
            _projection(num_units, "memory_layer", dtype),
            score_mask_value=score_mask_value,
            custom_key_value_fn=custom_key_value_fn,
            name=name,
        )
        self._num_units, self._scale = num_units, bool(scale)

    def __call__(self, query: tf.Tensor, state: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        with tf.variable_scope(None, "luong_attention", [query]):
            alignments = self._probability_fn(luong_score(query, self._keys, self._scale), state)
        return alignments, alignments


class BahdanauAttention(BaseAttentionMechanism):
    """Scores by a small network over the sum of query and key."""

    def __init__(
        self,
        num_units: int,
        memory: TensorLike,
        memory_sequence_length: TensorLike = None,
        normalize: bool = False,
        probability_fn: Function | None = None,
        score_mask_value: TensorLike = None,
        dtype: tf.DType | None = None,
        custom_key_value_fn: Function | None = None,
        name: str = "BahdanauAttention",
    ) -> None:
        super().__init__(
            _projection(num_units, "query_layer", dtype),
            memory,
            lambda scores, _: (probability_fn or tf.nn.softmax)(scores),
            memory_sequence_length,
            _projection(num_units, "memory_layer", dtype),
            score_mask_value=score_mask_value,
            custom_key_value_fn=custom_key_value_fn,
            name=name,
        )
        self._num_units, self._normalize = num_units, bool(normalize)

    def __call__(self, query: tf.Tensor, state: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        with tf.variable_scope(None, "bahdanau_attention", [query]):
            scores = bahdanau_score(self.query_layer(query), self._keys, self._normalize)
        alignments = self._probability_fn(scores, state)
        return alignments, alignments


class _MonotonicAttention(BaseAttentionMechanism):
    """Starts at the first item of the memory, and can only move on."""

    _score_bias_init: float

    def initial_alignments(self, batch_size: TensorLike, dtype: tf.DType) -> tf.Tensor:
        return tf.one_hot(tf.zeros([batch_size], tf.int32), self._alignments_size, dtype=dtype)

    def _align(self, scores: tf.Tensor, state: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        bias = tf.get_variable("attention_score_bias", (), scores.dtype, tf.constant_initializer(self._score_bias_init))
        alignments = self._probability_fn(scores + bias, state)
        return alignments, alignments


class BahdanauMonotonicAttention(_MonotonicAttention):
    def __init__(
        self,
        num_units: int,
        memory: TensorLike,
        memory_sequence_length: TensorLike = None,
        normalize: bool = False,
        score_mask_value: TensorLike = None,
        sigmoid_noise: float = 0.0,
        sigmoid_noise_seed: int | None = None,
        score_bias_init: float = 0.0,
        mode: str = "parallel",
        dtype: tf.DType | None = None,
        name: str = "BahdanauMonotonicAttention",
    ) -> None:
        super().__init__(
            _projection(num_units, "query_layer", dtype),
            memory,
            functools.partial(monotonic_probabilities, noise=sigmoid_noise, mode=mode, seed=sigmoid_noise_seed),
            memory_sequence_length,
            _projection(num_units, "memory_layer", dtype),
            score_mask_value=score_mask_value,
            name=name,
        )
        self._num_units, self._normalize, self._score_bias_init = num_units, bool(normalize), score_bias_init

    def __call__(self, query: tf.Tensor, state: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        with tf.variable_scope(None, "bahdanau_monotonic_attention", [query]):
            return self._align(bahdanau_score(self.query_layer(query), self._keys, self._normalize), state)


class LuongMonotonicAttention(_MonotonicAttention):
    def __init__(
        self,
        num_units: int,
        memory: TensorLike,
        memory_sequence_length: TensorLike = None,
        scale: bool = False,
        score_mask_value: TensorLike = None,
        sigmoid_noise: float = 0.0,
        sigmoid_noise_seed: int | None = None,
        score_bias_init: float = 0.0,
        mode: str = "parallel",
        dtype: tf.DType | None = None,
        name: str = "LuongMonotonicAttention",
    ) -> None:
        super().__init__(
            None,
            memory,
            functools.partial(monotonic_probabilities, noise=sigmoid_noise, mode=mode, seed=sigmoid_noise_seed),
            memory_sequence_length,
            _projection(num_units, "memory_layer", dtype),
            score_mask_value=score_mask_value,
            name=name,
        )
        self._num_units, self._scale, self._score_bias_init = num_units, bool(scale), score_bias_init

    def __call__(self, query: tf.Tensor, state: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        with tf.variable_scope(None, "luong_monotonic_attention", [query]):
            return self._align(luong_score(query, self._keys, self._scale), state)
