"""`contrib.seq2seq`'s beam search. Its tensors are [batch, beam, ...], and the cell sees [batch * beam, ...]."""

from __future__ import annotations

import collections
from typing import Any

import tensorflow.compat.v1 as tf

from tf1compat.legacy.contrib.aliases import Nest, TensorLike
from tf1compat.legacy.contrib.seq2seq.attention_wrapper import AttentionWrapperState
from tf1compat.legacy.contrib.seq2seq.decoding import Decoder
from tf1compat.legacy.contrib.seq2seq.helpers import embedder

BeamSearchDecoderOutput = collections.namedtuple("BeamSearchDecoderOutput", "scores predicted_ids parent_ids")
BeamSearchDecoderState = collections.namedtuple(
    "BeamSearchDecoderState", "cell_state log_probs finished lengths accumulated_attention_probs"
)
FinalBeamSearchDecoderOutput = collections.namedtuple(
    "FinalBeamSearchDecoderOutput", "predicted_ids beam_search_decoder_output"
)


def tile_batch(t: Nest, multiplier: int, name: str | None = None) -> Nest:
    def tile(tensor: TensorLike) -> tf.Tensor:
        tensor = tf.convert_to_tensor(tensor)
        rows = tf.dimension_value(tensor.shape[0]) or tf.shape(tensor)[0]
        return tf.gather(tensor, tf.range(rows * multiplier) // multiplier, name=name)

    return tf.nest.map_structure(tile, t)


def _ancestors(parent_ids: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
    """Return [time, batch, beam]: the place that each final beam had at each step."""
    in_place = tf.broadcast_to(tf.range(tf.shape(parent_ids)[2]), tf.shape(parent_ids)[1:])
    is_live = (tf.range(tf.shape(parent_ids)[0])[:, None] < lengths)[..., None]
    parents = tf.where_v2(is_live, parent_ids, in_place)
    following = tf.concat([parents[1:], in_place[None]], 0)
    return tf.scan(lambda places, step: tf.gather(step, places, batch_dims=1), following, in_place, reverse=True)


def gather_tree(
    step_ids: TensorLike,
    parent_ids: TensorLike,
    max_sequence_lengths: TensorLike,
    end_token: TensorLike,
    name: str | None = None,
) -> tf.Tensor:
    """Follow each beam back to its start. Everything after its first `end_token` is `end_token`."""
    with tf.name_scope(name, "GatherTree") as scope:
        step_ids, lengths = tf.convert_to_tensor(step_ids), tf.cast(max_sequence_lengths, tf.int32)
        ids = tf.gather(step_ids, _ancestors(tf.cast(parent_ids, tf.int32), lengths), batch_dims=2)
        has_ended = tf.cumsum(tf.cast(tf.equal(ids, end_token), tf.int32)) > 0
        is_past = (tf.range(tf.shape(ids)[0])[:, None] >= lengths)[..., None]
        beams = tf.where_v2(has_ended | is_past, end_token, ids, name=scope)
        beams.set_shape(step_ids.shape)
        return beams


def _is_per_example(part: Any) -> bool:
    return not isinstance(part, tf.TensorArray) and part.shape.rank != 0


def _reshape_leading(tensor: tf.Tensor, count: int, sizes: list[TensorLike]) -> tf.Tensor:
    """Give the first `count` axes new sizes."""
    result = tf.reshape(tensor, tf.concat([sizes, tf.shape(tensor)[count:]], 0))
    result.set_shape(tf.TensorShape([tf.get_static_value(size) for size in sizes]).concatenate(tensor.shape[count:]))
    return result


def _alignments(state: Nest) -> tf.Tensor:
    """The mean of all the attention distributions in a cell's state."""
    states = [state] if isinstance(state, AttentionWrapperState) else state if isinstance(state, tuple) else []
    attending = [each for each in states if isinstance(each, AttentionWrapperState)]
    found = [tf.reduce_mean(tf.nest.flatten(each.alignments), 0) for each in attending]
    if not found:
        raise ValueError("coverage_penalty_weight must be 0 for a cell that has no attention.")
    return tf.reduce_mean(found, 0)


class BeamSearchDecoder(Decoder):
    """Keeps the `beam_width` best sequences. `initial_state` must be tiled with `tile_batch`."""

    tracks_own_finished = True

    def __init__(
        self,
        cell: Any,
        embedding: Any,
        start_tokens: TensorLike,
        end_token: TensorLike,
        initial_state: Nest,
        beam_width: int,
        output_layer: Any = None,
        length_penalty_weight: TensorLike = 0.0,
        coverage_penalty_weight: float = 0.0,
        reorder_tensor_arrays: bool = True,
    ) -> None:
        self._cell, self._embedding_fn, self._output_layer = cell, embedder(embedding), output_layer
        self._beam_width, self._reorder_tensor_arrays = beam_width, reorder_tensor_arrays
        self._length_penalty_weight, self._coverage_penalty_weight = length_penalty_weight, coverage_penalty_weight
        self._end_token = tf.convert_to_tensor(end_token, tf.int32)
        start_tokens = tf.convert_to_tensor(start_tokens, tf.int32)
        if start_tokens.shape.rank != 1 or self._end_token.shape.rank != 0:
            raise ValueError("start_tokens must be a vector, and end_token a scalar.")
        self._batch_size = tf.size(start_tokens)
        self._start_tokens = tf.tile(start_tokens[:, None], [1, beam_width])
        self._initial_cell_state = self._split(initial_state)
        self._dtype = tf.nest.flatten(initial_state)[0].dtype

    @property
    def batch_size(self) -> tf.Tensor:
        return self._batch_size

    @property
    def output_size(self) -> BeamSearchDecoderOutput:
        return BeamSearchDecoderOutput(*[tf.TensorShape([self._beam_width])] * 3)

    @property
    def output_dtype(self) -> BeamSearchDecoderOutput:
        return BeamSearchDecoderOutput(self._dtype, tf.int32, tf.int32)

    def _reshape(self, parts: Nest, count: int, sizes: list[TensorLike]) -> Nest:
        return tf.nest.map_structure(
            lambda part: _reshape_leading(part, count, sizes) if _is_per_example(part) else part, parts
        )

    def _split(self, parts: Nest) -> Nest:
        return self._reshape(parts, 1, [self._batch_size, self._beam_width])

    def _merge(self, parts: Nest) -> Nest:
        size = tf.get_static_value(self._batch_size)
        return self._reshape(parts, 2, [(self._batch_size if size is None else int(size)) * self._beam_width])

    def initialize(self, name: str | None = None) -> tuple[tf.Tensor, Nest, BeamSearchDecoderState]:
        # The beams start out alike, so only the first may be extended.
        finished = tf.cumsum(tf.ones_like(self._start_tokens), 1) > 1
        log_probs = tf.where_v2(finished, tf.constant(float("-inf"), self._dtype), 0.0)
        coverage = _alignments(self._initial_cell_state) if self._coverage_penalty_weight else ()
        lengths = tf.zeros_like(finished, tf.int64)
        state = BeamSearchDecoderState(self._initial_cell_state, log_probs, finished, lengths, coverage)
        return finished, self._embedding_fn(self._start_tokens), state

    def _scores(self, log_probs: tf.Tensor, lengths: tf.Tensor, finished: tf.Tensor, coverage: Any) -> tf.Tensor:
        """The penalties are those of Wu and others, 2016. Only a finished beam pays for its coverage."""
        scores = log_probs / ((5 + tf.cast(lengths, log_probs.dtype)) / 6) ** self._length_penalty_weight
        if self._coverage_penalty_weight:
            attended = tf.where_v2(tf.equal(coverage, 0), 1.0, tf.minimum(coverage, 1))
            penalty = tf.reduce_sum(tf.log(attended), 2) * tf.cast(finished, scores.dtype)
            scores += self._coverage_penalty_weight * penalty[..., None]
        return scores

    def step(self, time: tf.Tensor, inputs: Nest, state: BeamSearchDecoderState, name: str | None = None) -> Any:
        logits, cell_state = self._split(self._cell(self._merge(inputs), self._merge(state.cell_state)))
        if self._output_layer is not None:
            logits = self._output_layer(logits)
        vocabulary = tf.shape(logits)[2]
        is_end = tf.equal(tf.range(vocabulary), self._end_token)
        was_finished = state.finished[..., None]
        only_end = tf.where_v2(is_end, tf.zeros([], logits.dtype), logits.dtype.min)
        log_probs = state.log_probs[..., None] + tf.where_v2(was_finished, only_end, tf.nn.log_softmax(logits))
        lengths = state.lengths[..., None] + tf.cast(~is_end & ~was_finished, tf.int64)
        coverage = state.accumulated_attention_probs
        if self._coverage_penalty_weight:
            coverage += _alignments(cell_state) * tf.cast(~was_finished, coverage.dtype)

        def by_example(candidates: tf.Tensor) -> tf.Tensor:
            return tf.reshape(candidates, [self._batch_size, -1])

        def of_parents(part: Any) -> Any:
            return tf.gather(part, parents, batch_dims=1) if _is_per_example(part) else part

        scores = self._scores(log_probs, lengths, state.finished, coverage)
        scores, chosen = tf.nn.top_k(by_example(scores), self._beam_width)
        ids, parents = chosen % vocabulary, chosen // vocabulary
        cell_state, ended, lengths, coverage = tf.nest.map_structure(
            of_parents, (cell_state, state.finished, state.lengths, coverage)
        )
        finished = ended | tf.equal(ids, self._end_token)
        log_probs = tf.gather(by_example(log_probs), chosen, batch_dims=1)
        state = BeamSearchDecoderState(cell_state, log_probs, finished, lengths + tf.cast(~ended, tf.int64), coverage)
        return BeamSearchDecoderOutput(scores, ids, parents), state, self._embedding_fn(ids), finished

    def finalize(self, outputs: Any, final_state: BeamSearchDecoderState, sequence_lengths: tf.Tensor) -> Any:
        longest = tf.cast(tf.reduce_max(final_state.lengths, 1), tf.int32)
        ids = gather_tree(outputs.predicted_ids, outputs.parent_ids, longest, self._end_token)

        def reorder(part: Any) -> Any:
            """Give a history, such as the alignments', the order of the final beams."""
            if not isinstance(part, tf.TensorArray):
                return part
            history = part.stack()
            # TensorFlow declined to reorder where all the sizes were known beforehand.
            if tf.get_static_value(self._batch_size) is not None and history.shape[1:3].is_fully_defined():
                return part
            places = _ancestors(outputs.parent_ids, longest)
            by_beam = _reshape_leading(history, 2, tf.unstack(tf.shape(places)))
            is_live = tf.range(tf.shape(places)[0], dtype=tf.int64)[:, None, None] < final_state.lengths
            places = tf.where_v2(is_live, places, tf.range(self._beam_width))
            return tf.reshape(tf.gather(by_beam, places, batch_dims=2), tf.shape(history))

        if self._reorder_tensor_arrays:
            final_state = final_state._replace(cell_state=tf.nest.map_structure(reorder, final_state.cell_state))
        return FinalBeamSearchDecoderOutput(ids, outputs), final_state
