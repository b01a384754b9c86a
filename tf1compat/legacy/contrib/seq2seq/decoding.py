"""`contrib.seq2seq`'s step-by-step decoder, and the helpers that choose each step's input."""

from __future__ import annotations

import collections
from typing import Any

import tensorflow.compat.v1 as tf

BasicDecoderOutput = collections.namedtuple("BasicDecoderOutput", "rnn_output sample_id")


def _swap_leading_axes(tensor: tf.Tensor) -> tf.Tensor:
    return tf.transpose(tensor, [1, 0, *range(2, tensor.shape.rank)])


def _embedder(embedding: Any) -> Any:
    return embedding if callable(embedding) else lambda ids: tf.nn.embedding_lookup(embedding, ids)


def tile_batch(t: Any, multiplier: int, name: str | None = None) -> Any:
    return tf.nest.map_structure(lambda tensor: tf.repeat(tensor, multiplier, axis=0, name=name), t)


class Helper:
    """Has `batch_size`, `initialize()`, `sample(time, outputs, state)` and `next_inputs(..., sample_ids)`."""

    sample_ids_shape = tf.TensorShape([])
    sample_ids_dtype = tf.int32


class _Greedy(Helper):
    def sample(self, time: Any, outputs: Any, state: Any = None, name: str | None = None) -> tf.Tensor:
        return tf.argmax(outputs, -1, output_type=tf.int32)


class TrainingHelper(_Greedy):
    def __init__(self, inputs: Any, sequence_length: Any, time_major: bool = False, name: str | None = None) -> None:
        self.inputs = tf.convert_to_tensor(inputs)
        self.sequence_length = tf.cast(sequence_length, tf.int32)
        steps = self.inputs if time_major else _swap_leading_axes(self.inputs)
        # The step after the last is fed zeros.
        steps = tf.concat([steps, tf.zeros_like(steps[:1])], 0)
        self._steps = tf.TensorArray(steps.dtype, tf.shape(steps)[0], element_shape=steps.shape[1:]).unstack(steps)

    @property
    def batch_size(self) -> tf.Tensor:
        return tf.size(self.sequence_length)

    def initialize(self, name: str | None = None) -> Any:
        return self.sequence_length <= 0, self._steps.read(0)

    def next_inputs(self, time: Any, outputs: Any, state: Any, sample_ids: Any = None, name: Any = None) -> Any:
        return self.sequence_length <= time + 1, self._steps.read(time + 1), state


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
        self._embed, self._probability = _embedder(embedding), sampling_probability
        self._seed, self._scheduling_seed = seed, scheduling_seed

    def sample(self, time: Any, outputs: Any, state: Any = None, name: str | None = None) -> tf.Tensor:
        drawn = tf.random.categorical(outputs, 1, tf.int32, self._seed)[:, 0]
        return tf.where_v2(
            tf.random.uniform(tf.shape(drawn), seed=self._scheduling_seed) < self._probability, drawn, -1
        )

    def next_inputs(self, time: Any, outputs: Any, state: Any, sample_ids: Any = None, name: Any = None) -> Any:
        finished, truth, state = super().next_inputs(time, outputs, state)
        return finished, tf.where(sample_ids >= 0, self._embed(tf.maximum(sample_ids, 0)), truth), state


class GreedyEmbeddingHelper(_Greedy):
    def __init__(self, embedding: Any, start_tokens: Any, end_token: Any) -> None:
        self._embed, self._end_token = _embedder(embedding), end_token
        self._start_tokens = tf.convert_to_tensor(start_tokens, tf.int32)

    @property
    def batch_size(self) -> tf.Tensor:
        return tf.size(self._start_tokens)

    def initialize(self, name: str | None = None) -> Any:
        return tf.zeros_like(self._start_tokens, tf.bool), self._embed(self._start_tokens)

    def next_inputs(self, time: Any, outputs: Any, state: Any, sample_ids: Any, name: str | None = None) -> Any:
        return tf.equal(sample_ids, self._end_token), self._embed(sample_ids), state


class SampleEmbeddingHelper(GreedyEmbeddingHelper):
    def __init__(
        self, embedding: Any, start_tokens: Any, end_token: Any, softmax_temperature: Any = None, seed: Any = None
    ) -> None:
        super().__init__(embedding, start_tokens, end_token)
        self._temperature, self._seed = 1.0 if softmax_temperature is None else softmax_temperature, seed

    def sample(self, time: Any, outputs: Any, state: Any = None, name: str | None = None) -> tf.Tensor:
        return tf.random.categorical(outputs / self._temperature, 1, tf.int32, self._seed)[:, 0]


class Decoder:
    """Has `batch_size`, `output_size`, `output_dtype`, `initialize()` and `step(time, inputs, state)`."""

    tracks_own_finished = False

    def finalize(self, outputs: Any, final_state: Any, sequence_lengths: Any) -> Any:
        return outputs, final_state


class BasicDecoder(Decoder):
    def __init__(self, cell: Any, helper: Any, initial_state: Any, output_layer: Any = None) -> None:
        self._cell, self._helper, self._initial_state, self._output_layer = cell, helper, initial_state, output_layer

    @property
    def batch_size(self) -> Any:
        return self._helper.batch_size

    @property
    def output_size(self) -> BasicDecoderOutput:
        size = self._cell.output_size
        if self._output_layer is not None:
            size = self._output_layer.compute_output_shape(tf.TensorShape([None]).concatenate(size))[1:]
        return BasicDecoderOutput(size, self._helper.sample_ids_shape)

    @property
    def output_dtype(self) -> BasicDecoderOutput:
        dtype = tf.nest.flatten(self._initial_state)[0].dtype
        return BasicDecoderOutput(
            tf.nest.map_structure(lambda _: dtype, self.output_size[0]), self._helper.sample_ids_dtype
        )

    def initialize(self, name: str | None = None) -> Any:
        return *self._helper.initialize(), self._initial_state

    def step(self, time: Any, inputs: Any, state: Any, name: str | None = None) -> Any:
        outputs, state = self._cell(inputs, state)
        if self._output_layer is not None:
            outputs = self._output_layer(outputs)
        ids = self._helper.sample(time=time, outputs=outputs, state=state)
        finished, inputs, state = self._helper.next_inputs(time=time, outputs=outputs, state=state, sample_ids=ids)
        return BasicDecoderOutput(outputs, ids), state, inputs, finished


def dynamic_decode(
    decoder: Any,
    output_time_major: bool = False,
    impute_finished: bool = False,
    maximum_iterations: Any = None,
    parallel_iterations: int = 32,
    swap_memory: bool = False,
    scope: Any = None,
) -> tuple[Any, Any, tf.Tensor]:
    """Step until every sequence has finished. Return the outputs, the last state and the lengths."""
    each = tf.nest.map_structure

    def step(time: Any, written: Any, state: Any, inputs: Any, finished: Any, lengths: Any) -> Any:
        def unless_finished(old: Any, new: Any) -> Any:
            return new if isinstance(new, tf.TensorArray) or new.shape.rank == 0 else tf.where(finished, old, new)

        outputs, new_state, inputs, now_finished = decoder.step(time, inputs, state)
        if impute_finished:
            outputs = each(lambda output: unless_finished(tf.zeros_like(output), output), outputs)
            new_state = each(unless_finished, state, new_state)
        written = each(lambda array, output: array.write(time, output), written, outputs)
        if not decoder.tracks_own_finished:
            now_finished = tf.logical_or(finished, now_finished)
        return time + 1, written, new_state, inputs, now_finished, tf.where_v2(finished, lengths, time + 1)

    def array_of(size: Any, dtype: Any) -> tf.TensorArray:
        rows = tf.TensorShape([tf.get_static_value(decoder.batch_size)])
        return tf.TensorArray(dtype, 0, dynamic_size=True, element_shape=rows.concatenate(size))

    with tf.variable_scope(scope, "decoder"):
        finished, inputs, state = decoder.initialize()
        arrays = each(array_of, decoder.output_size, decoder.output_dtype)
        _, arrays, state, _, _, lengths = tf.while_loop(
            lambda *loop: tf.logical_not(tf.reduce_all(loop[4])),
            step,
            (tf.constant(0), arrays, state, inputs, finished, tf.zeros_like(finished, tf.int32)),
            parallel_iterations=parallel_iterations,
            swap_memory=swap_memory,
            maximum_iterations=maximum_iterations,
        )
        outputs, state = decoder.finalize(each(lambda array: array.stack(), arrays), state, lengths)
        return outputs if output_time_major else each(_swap_leading_axes, outputs), state, lengths
