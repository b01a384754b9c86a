"""`contrib.seq2seq`'s helpers, which choose a decoder's next input. Subclasses read the private attributes."""

from __future__ import annotations

from typing import Any

import tensorflow.compat.v1 as tf

from tf1compat.legacy.contrib.aliases import Function, Nest, TensorLike
from tf1compat.legacy.contrib.seq2seq.decoding import swap_leading_axes


def embedder(embedding: Any) -> Any:
    return embedding if callable(embedding) else lambda ids: tf.nn.embedding_lookup(embedding, ids)


def _by_step(inputs: tf.Tensor, time_major: bool) -> tf.TensorArray:
    """The step after the last is fed zeros."""
    steps = inputs if time_major else swap_leading_axes(inputs)
    steps = tf.concat([steps, tf.zeros_like(steps[:1])], 0)
    array = tf.TensorArray(steps.dtype, tf.shape(steps)[0], element_shape=steps.shape[1:], clear_after_read=False)
    return array.unstack(steps)


class Helper:
    """Has `batch_size`, `initialize()`, `sample(time, outputs, state)` and `next_inputs(..., sample_ids)`."""

    sample_ids_shape = tf.TensorShape([])
    sample_ids_dtype = tf.int32


class _Greedy(Helper):
    def sample(self, time: Any, outputs: Any, state: Any = None, name: str | None = None) -> tf.Tensor:
        return tf.argmax(outputs, -1, output_type=tf.int32)


class TrainingHelper(_Greedy):
    def __init__(self, inputs: Any, sequence_length: Any, time_major: bool = False, name: str | None = None) -> None:
        self.inputs = self._inputs = tf.nest.map_structure(tf.convert_to_tensor, inputs)
        self.sequence_length = self._sequence_length = tf.cast(sequence_length, tf.int32)
        self._batch_size = tf.size(self.sequence_length)
        self._steps = tf.nest.map_structure(lambda part: _by_step(part, time_major), self.inputs)

    def _read(self, time: Any) -> Any:
        return tf.nest.map_structure(lambda steps: steps.read(time), self._steps)

    @property
    def batch_size(self) -> tf.Tensor:
        return self._batch_size

    def initialize(self, name: str | None = None) -> Any:
        return self.sequence_length <= 0, self._read(0)

    def next_inputs(self, time: Any, outputs: Any, state: Any, sample_ids: Any = None, name: Any = None) -> Any:
        return self.sequence_length <= time + 1, self._read(time + 1), state


class ScheduledEmbeddingTrainingHelper(TrainingHelper):
    """Feeds a sample of its own output in place of the truth, with some probability. Elsewhere its id is -1."""

    def __init__(
        self,
        inputs: Any,
        sequence_length: Any,
        embedding: Any,
        sampling_probability: Any,
        time_major: bool = False,
        seed: int | None = None,
        scheduling_seed: int | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(inputs, sequence_length, time_major)
        self._embedding_fn, self._probability = embedder(embedding), sampling_probability
        self._seed, self._scheduling_seed = seed, scheduling_seed

    def sample(self, time: Any, outputs: Any, state: Any = None, name: str | None = None) -> tf.Tensor:
        drawn = tf.random.categorical(outputs, 1, tf.int32, self._seed)[:, 0]
        return tf.where_v2(
            tf.random.uniform(tf.shape(drawn), seed=self._scheduling_seed) < self._probability, drawn, -1
        )

    def next_inputs(self, time: Any, outputs: Any, state: Any, sample_ids: Any = None, name: Any = None) -> Any:
        finished, truth, state = super().next_inputs(time, outputs, state)
        return finished, tf.where(sample_ids >= 0, self._embedding_fn(tf.maximum(sample_ids, 0)), truth), state


class GreedyEmbeddingHelper(_Greedy):
    def __init__(self, embedding: Any, start_tokens: Any, end_token: Any) -> None:
        self._embedding_fn, self._end_token = embedder(embedding), end_token
        self._start_tokens = tf.convert_to_tensor(start_tokens, tf.int32)
        self._batch_size = tf.size(self._start_tokens)
        self._start_inputs = self._embedding_fn(self._start_tokens)

    @property
    def batch_size(self) -> tf.Tensor:
        return self._batch_size

    def initialize(self, name: str | None = None) -> Any:
        return tf.zeros_like(self._start_tokens, tf.bool), self._start_inputs

    def next_inputs(self, time: Any, outputs: Any, state: Any, sample_ids: Any, name: str | None = None) -> Any:
        return tf.equal(sample_ids, self._end_token), self._embedding_fn(sample_ids), state


class SampleEmbeddingHelper(GreedyEmbeddingHelper):
    def __init__(
        self, embedding: Any, start_tokens: Any, end_token: Any, softmax_temperature: Any = None, seed: Any = None
    ) -> None:
        super().__init__(embedding, start_tokens, end_token)
        self._temperature, self._seed = 1.0 if softmax_temperature is None else softmax_temperature, seed

    def sample(self, time: Any, outputs: Any, state: Any = None, name: str | None = None) -> tf.Tensor:
        return tf.random.categorical(outputs / self._temperature, 1, tf.int32, self._seed)[:, 0]


class ScheduledOutputTrainingHelper(TrainingHelper):
    """Feeds its own output in place of the truth, with some probability. Its id is 1 where it did so."""

    def __init__(
        self,
        inputs: TensorLike,
        sequence_length: TensorLike,
        sampling_probability: TensorLike,
        time_major: bool = False,
        seed: int | None = None,
        next_inputs_fn: Function | None = None,
        auxiliary_inputs: TensorLike = None,
        name: str | None = None,
    ) -> None:
        self._auxiliary = None
        if auxiliary_inputs is not None:
            self._auxiliary = _by_step(tf.convert_to_tensor(auxiliary_inputs), time_major)
            inputs = tf.concat([inputs, auxiliary_inputs], -1)
        super().__init__(inputs, sequence_length, time_major)
        self._probability, self._seed, self._to_inputs = sampling_probability, seed, next_inputs_fn or tf.identity

    def sample(self, time: Any, outputs: Any, state: Any = None, name: str | None = None) -> tf.Tensor:
        return tf.cast(tf.random.uniform([self.batch_size], seed=self._seed) < self._probability, tf.int32)

    def next_inputs(self, time: Any, outputs: Any, state: Any, sample_ids: Any = None, name: Any = None) -> Any:
        finished, truth, state = super().next_inputs(time, outputs, state)
        own = self._to_inputs(outputs)
        if self._auxiliary is not None:
            own = tf.concat([own, self._auxiliary.read(time + 1)], -1)
        return finished, tf.where(tf.cast(sample_ids, tf.bool), own, truth), state


class CustomHelper(Helper):
    """A helper made of three functions."""

    def __init__(
        self,
        initialize_fn: Function,
        sample_fn: Function,
        next_inputs_fn: Function,
        sample_ids_shape: list[int] | None = None,
        sample_ids_dtype: tf.DType | None = None,
    ) -> None:
        self._initialize_fn, self._sample_fn, self._next_inputs_fn = initialize_fn, sample_fn, next_inputs_fn
        self.sample_ids_shape = tf.TensorShape(sample_ids_shape or [])
        self.sample_ids_dtype = sample_ids_dtype or tf.int32
        self._batch_size = None

    @property
    def batch_size(self) -> tf.Tensor:
        if self._batch_size is None:
            raise ValueError("A CustomHelper has no batch_size until initialize() is called.")
        return self._batch_size

    def initialize(self, name: str | None = None) -> tuple[tf.Tensor, Nest]:
        finished, inputs = self._initialize_fn()
        self._batch_size = tf.size(finished)
        return finished, inputs

    def sample(self, time: Any, outputs: Any, state: Any, name: str | None = None) -> tf.Tensor:
        return self._sample_fn(time=time, outputs=outputs, state=state)

    def next_inputs(self, time: Any, outputs: Any, state: Any, sample_ids: Any, name: str | None = None) -> Any:
        return self._next_inputs_fn(time=time, outputs=outputs, state=state, sample_ids=sample_ids)


class InferenceHelper(CustomHelper):
    """Feeds back a sample of each output, until `end_fn` says that the sample is the last."""

    def __init__(
        self,
        sample_fn: Function,
        sample_shape: list[int],
        sample_dtype: tf.DType,
        start_inputs: TensorLike,
        end_fn: Function,
        next_inputs_fn: Function | None = None,
    ) -> None:
        start, to_inputs = tf.convert_to_tensor(start_inputs), next_inputs_fn or tf.identity
        super().__init__(
            lambda: (tf.zeros(tf.shape(start)[:1], tf.bool), start),
            lambda time, outputs, state: sample_fn(outputs),
            lambda time, outputs, state, sample_ids: (end_fn(sample_ids), to_inputs(sample_ids), state),
            sample_shape,
            sample_dtype,
        )
        self._batch_size = tf.shape(start)[0]
