"""`contrib.crf`: linear-chain conditional random fields. Scores are [batch, time, tag]."""

from __future__ import annotations

from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from tf_keras.src.layers.rnn.legacy_cells import RNNCell


def _masked_sum(scores: tf.Tensor, lengths: Any) -> tf.Tensor:
    return tf.reduce_sum(tf.where(tf.sequence_mask(lengths, tf.shape(scores)[1]), scores, tf.zeros_like(scores)), 1)


def crf_unary_score(tag_indices: Any, sequence_lengths: Any, inputs: Any) -> tf.Tensor:
    return _masked_sum(tf.gather(inputs, tag_indices, batch_dims=2), sequence_lengths)


def crf_binary_score(tag_indices: Any, sequence_lengths: Any, transition_params: Any) -> tf.Tensor:
    steps = tf.stack([tag_indices[:, :-1], tag_indices[:, 1:]], axis=2)
    return _masked_sum(tf.gather_nd(transition_params, steps), tf.convert_to_tensor(sequence_lengths) - 1)


def crf_sequence_score(inputs: Any, tag_indices: Any, sequence_lengths: Any, transition_params: Any) -> tf.Tensor:
    unary = crf_unary_score(tag_indices, sequence_lengths, inputs)
    return unary + crf_binary_score(tag_indices, sequence_lengths, transition_params)


def _forward(inputs: Any, lengths: Any, transitions: Any, combine: Any) -> tf.Tensor:
    """Return [time, batch, tag]: the score of the paths that end in each tag. It stands still past a sequence's end."""
    by_time = tf.transpose(inputs, [1, 0, 2])
    lengths = tf.cast(lengths, tf.int32)

    def step(before: tf.Tensor, now: tuple[tf.Tensor, tf.Tensor]) -> tf.Tensor:
        time, scores = now
        after = scores + combine(before[:, :, None] + transitions, axis=1)
        return tf.where(tf.logical_and(time > 0, time < lengths), after, before)

    return tf.scan(step, (tf.range(tf.shape(by_time)[0]), by_time), by_time[0])


def crf_log_norm(inputs: Any, sequence_lengths: Any, transition_params: Any) -> tf.Tensor:
    total = tf.reduce_logsumexp(_forward(inputs, sequence_lengths, transition_params, tf.reduce_logsumexp)[-1], axis=1)
    return tf.where(tf.greater(sequence_lengths, 0), total, tf.zeros_like(total))


def crf_multitag_sequence_score(inputs: Any, tag_bitmap: Any, sequence_lengths: Any, transition_params: Any) -> Any:
    """The score of all the paths that keep to the tags marked in `tag_bitmap`."""
    allowed = tf.where_v2(tf.cast(tag_bitmap, tf.bool), inputs, float("-inf"))
    return crf_log_norm(allowed, sequence_lengths, transition_params)


def crf_log_likelihood(inputs: Any, tag_indices: Any, sequence_lengths: Any, transition_params: Any = None) -> Any:
    inputs = tf.convert_to_tensor(inputs)
    if transition_params is None:
        transition_params = tf.get_variable("transitions", [inputs.shape[2]] * 2)
    score = crf_sequence_score(inputs, tag_indices, sequence_lengths, transition_params)
    return score - crf_log_norm(inputs, sequence_lengths, transition_params), transition_params


def crf_decode(potentials: Any, transition_params: Any, sequence_length: Any) -> tuple[tf.Tensor, tf.Tensor]:
    """Return the best tags, zero past each sequence's end, and their score."""
    lengths = tf.cast(sequence_length, tf.int32)
    best = _forward(potentials, lengths, transition_params, tf.reduce_max)
    steps = tf.shape(best)[0]

    def step_back(following: tf.Tensor, now: tuple[tf.Tensor, tf.Tensor]) -> tf.Tensor:
        time, scores = now
        onward = scores + tf.gather(tf.transpose(transition_params), following)
        return tf.argmax(tf.where(time < lengths - 1, onward, scores), axis=1, output_type=tf.int32)

    tags = tf.scan(step_back, (tf.range(steps), best), tf.zeros_like(lengths), back_prop=False, reverse=True)
    return tf.transpose(tags) * tf.sequence_mask(lengths, steps, tf.int32), tf.reduce_max(best[-1], axis=1)


def viterbi_decode(score: np.ndarray, transition_params: np.ndarray) -> tuple[list[int], Any]:
    """The same for one sequence, in NumPy."""
    best, sources = score[0], []
    for scores in score[1:]:
        paths = best[:, np.newaxis] + transition_params
        sources.append(paths.argmax(axis=0))
        best = scores + paths.max(axis=0)
    tags = [best.argmax()]
    for source in reversed(sources):
        tags.append(source[tags[-1]])
    return tags[::-1], best.max()


class CrfForwardRnnCell(RNNCell):
    """One step of the forward algorithm."""

    def __init__(self, transition_params: tf.Tensor) -> None:
        super().__init__()
        self._transitions = tf.convert_to_tensor(transition_params)

    @property
    def state_size(self) -> int:
        return int(self._transitions.shape[0])

    output_size = state_size

    def __call__(self, inputs: tf.Tensor, state: tf.Tensor, scope: str | None = None) -> tuple[tf.Tensor, tf.Tensor]:
        scores = inputs + tf.reduce_logsumexp(state[:, :, None] + self._transitions, 1)
        return scores, scores


class CrfDecodeForwardRnnCell(CrfForwardRnnCell):
    """One step of Viterbi's algorithm. It outputs the best previous tag for each tag."""

    def __call__(self, inputs: tf.Tensor, state: tf.Tensor, scope: str | None = None) -> tuple[tf.Tensor, tf.Tensor]:
        paths = state[:, :, None] + self._transitions
        return tf.argmax(paths, 1, output_type=tf.int32), inputs + tf.reduce_max(paths, 1)


class CrfDecodeBackwardRnnCell(RNNCell):
    """One step back along the best previous tags."""

    state_size = output_size = 1

    def __init__(self, num_tags: int) -> None:
        super().__init__()

    def __call__(self, inputs: tf.Tensor, state: tf.Tensor, scope: str | None = None) -> tuple[tf.Tensor, tf.Tensor]:
        tags = tf.gather(inputs, state, batch_dims=1)
        return tags, tags
