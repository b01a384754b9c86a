"""`contrib.seq2seq`'s step-by-step decoder."""

from __future__ import annotations

import collections
import contextlib
from typing import Any

import tensorflow.compat.v1 as tf

BasicDecoderOutput = collections.namedtuple("BasicDecoderOutput", "rnn_output sample_id")


def swap_leading_axes(tensor: tf.Tensor) -> tf.Tensor:
    tensor = tf.convert_to_tensor(tensor)
    if tensor.shape.rank is None:
        return tf.transpose(tensor, tf.concat([[1, 0], tf.range(2, tf.rank(tensor))], 0))
    return tf.transpose(tensor, [1, 0, *range(2, tensor.shape.rank)])


def size_after(layer: Any, size: Any) -> tf.TensorShape:
    """The size of one example's output from `layer`."""
    return layer.compute_output_shape(tf.TensorShape([None]).concatenate(size))[1:]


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
            size = size_after(self._output_layer, size)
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
        if maximum_iterations is not None:
            maximum_iterations = tf.convert_to_tensor(maximum_iterations, tf.int32)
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
        outputs = each(lambda array: array.stack(), arrays)
        with contextlib.suppress(NotImplementedError):
            outputs, state = decoder.finalize(outputs, state, lengths)
        return outputs if output_time_major else each(swap_leading_axes, outputs), state, lengths
