"""Batches of segments of long sequences, each with the RNN state that the segment before it saved.

Segments wait in a barrier, which lets one out when it has all its parts. The last part to come is the state.
"""

from __future__ import annotations

from typing import Any

import tensorflow.compat.v1 as tf
from tensorflow.python.ops.data_flow_ops import Barrier

from tf1compat.legacy.contrib.aliases import TensorLike

Tensors = dict[str, tf.Tensor]


def _tensors(values: dict[str, TensorLike] | None) -> Tensors:
    if any(isinstance(value, tf.SparseTensor) for value in (values or {}).values()):
        raise NotImplementedError("Sparse sequences and context are not restored. Use tf.sparse.to_dense first.")
    return {name: tf.convert_to_tensor(value) for name, value in sorted((values or {}).items())}


class _Admissions(tf.FIFOQueue):
    """Holds a token for each unfinished sequence. A queue runner that closes it closes the barrier too."""

    def __init__(self, capacity: int, barrier: Barrier) -> None:
        super().__init__(capacity, [tf.int32], [[]], name="admissions")
        self._barrier = barrier

    def close(self, cancel_pending_enqueues: bool = False, name: str | None = None) -> tf.Operation:
        closings = self._barrier.close(cancel_pending_enqueues), super().close(cancel_pending_enqueues)
        return tf.group(*closings, name=name)


class SequenceQueueingStateSaver:
    """`prefetch_op` adds one sequence, whose length must be a multiple of `num_unroll`."""

    def __init__(
        self,
        batch_size: TensorLike,
        num_unroll: int,
        input_length: TensorLike,
        input_key: TensorLike,
        input_sequences: dict[str, TensorLike],
        input_context: dict[str, TensorLike] | None,
        initial_states: dict[str, TensorLike],
        capacity: int | None = None,
        allow_small_batch: bool = False,
        name: str | None = None,
    ) -> None:
        if capacity is not None and not tf.is_tensor(batch_size) and capacity < batch_size:
            raise ValueError(f"capacity {capacity} is less than batch_size {batch_size}.")
        self.batch_size, self.num_unroll, self._allow_small_batch = batch_size, num_unroll, allow_small_batch
        with tf.name_scope(name, "SQSS"):
            states = {name: state[None] for name, state in _tensors(initial_states).items()}
            keys, parts = self._segments(input_key, input_length, _tensors(input_sequences), _tensors(input_context))
            #: What the barrier holds, in `tf.nest`'s order, which puts the states last.
            self._layout = parts, states
            flat = tf.nest.flatten(self._layout)
            self.barrier = Barrier([part.dtype for part in flat], [part.shape[1:] for part in flat])
            self._state_places = {name: len(flat) - len(states) + index for index, name in enumerate(states)}
            self._admissions = _Admissions(capacity or 2**31 - 1, self.barrier)
            with tf.control_dependencies([self._admissions.enqueue(0)]):
                segments = self._insert(keys, tf.nest.flatten(parts), 0)
            with tf.control_dependencies(segments):
                self.prefetch_op = tf.group(self._insert(keys[:1], list(states.values()), len(flat) - len(states)))
            self.name = self.barrier.name
            self.next_batch = NextQueuedSequenceBatch(self)

    def _insert(self, keys: tf.Tensor, parts: list[tf.Tensor], start: int) -> list[tf.Operation]:
        return [self.barrier.insert_many(place, keys, part) for place, part in enumerate(parts, start)]

    def _segments(self, key: TensorLike, length: TensorLike, sequences: Tensors, context: Tensors) -> Any:
        """Return each segment's key, and all its parts but the state."""
        unroll, steps = self.num_unroll, tf.shape(next(iter(sequences.values())))[0]
        problem = "A sequence's length must be a multiple of num_unroll. Pad it, or pass pad=True."
        with tf.control_dependencies([tf.assert_equal(steps % unroll, 0, message=problem)]):
            count = steps // unroll
        index, length = tf.range(count), tf.cast(length, tf.int32)
        numbers = [tf.as_string(number, width=5, fill="0") for number in (index, count)]
        keys = tf.strings.join([numbers[0], "_of_", numbers[1], ":", key])
        return keys, {
            "length": tf.clip_by_value(length - index * unroll, 0, unroll),
            "total_length": tf.fill([count], length),
            "sequence": index,
            "sequence_count": tf.fill([count], count),
            "next_key": tf.concat([keys[1:], [tf.strings.join(["STOP:", key])]], 0),
            "context": {name: tf.gather(value[None], index * 0) for name, value in context.items()},
            "sequences": {
                name: tf.reshape(value, [-1, unroll, *value.shape.as_list()[1:]]) for name, value in sequences.items()
            },
        }

    def close(self, cancel_pending_enqueues: bool = False, name: str | None = None) -> tf.Operation:
        return self._admissions.close(cancel_pending_enqueues, name)


class NextQueuedSequenceBatch:
    """One segment of each of several sequences. Every state must be saved, or their next segments never come."""

    def __init__(self, state_saver: SequenceQueueingStateSaver) -> None:
        self._saver, size = state_saver, state_saver.batch_size
        self.insertion_index, self.key, values = state_saver.barrier.take_many(size, state_saver._allow_small_batch)
        parts, self._states = tf.nest.pack_sequence_as(state_saver._layout, values)
        self.length, self.total_length, self.next_key = parts["length"], parts["total_length"], parts["next_key"]
        self.sequence, self.sequence_count = parts["sequence"], parts["sequence_count"]
        self.context, self.sequences = parts["context"], parts["sequences"]
        self.batch_size = tf.size(self.key) if state_saver._allow_small_batch else size
        self._goes_on = self.sequence + 1 < self.sequence_count
        self._release = state_saver._admissions.dequeue_many(tf.count_nonzero(~self._goes_on, dtype=tf.int32))

    def state(self, state_name: str) -> tf.Tensor:
        return self._states[state_name]

    def save_state(self, state_name: str, value: TensorLike, name: str | None = None) -> tf.Operation:
        place = self._saver._state_places[state_name]
        keys, values = (tf.boolean_mask(part, self._goes_on) for part in (self.next_key, value))
        return tf.group(self._saver.barrier.insert_many(place, keys, values), self._release, name=name)


def batch_sequences_with_states(
    input_key: TensorLike,
    input_sequences: dict[str, TensorLike],
    input_context: dict[str, TensorLike] | None,
    input_length: TensorLike,
    initial_states: dict[str, TensorLike],
    num_unroll: int,
    batch_size: TensorLike,
    num_threads: int = 3,
    capacity: int = 1000,
    allow_small_batch: bool = True,
    pad: bool = True,
    make_keys_unique: bool = False,
    make_keys_unique_seed: int | None = None,
    name: str | None = None,
) -> NextQueuedSequenceBatch:
    with tf.name_scope(name, "batch_sequences_with_states"):
        sequences = _tensors(input_sequences)
        steps = tf.shape(next(iter(sequences.values())))[0]
        if pad:
            for key, value in sequences.items():
                padding = [[0, -steps % num_unroll]] + [[0, 0]] * (value.shape.rank - 1)
                padded = tf.pad(value, padding, constant_values=tf.zeros([], value.dtype))
                sequences[key] = tf.ensure_shape(padded, [None, *value.shape.as_list()[1:]])
        if make_keys_unique:
            suffix = tf.random.uniform([], 0, 100_000_000, tf.int32, make_keys_unique_seed)
            input_key = tf.strings.join([input_key, tf.as_string(suffix)])
        length = steps if input_length is None else input_length
        parts = length, input_key, sequences, input_context, initial_states
        saver = SequenceQueueingStateSaver(batch_size, num_unroll, *parts, capacity, allow_small_batch)
        closed = tf.errors.OutOfRangeError, tf.errors.CancelledError
        enqueues = [saver.prefetch_op] * num_threads
        tf.train.add_queue_runner(
            tf.train.QueueRunner(saver._admissions, enqueues, queue_closed_exception_types=closed)
        )
        return saver.next_batch
