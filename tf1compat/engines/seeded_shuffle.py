"""RandomShuffleQueue's own order, for the cases in which a seed fixes it.

The queue takes element `r % size`, for the next 32-bit `r` of a Philox stream, and moves its last element into
the hole. Timing decides `size`, unless the queue must be full to give anything or must first hold all the input.
"""

from __future__ import annotations

import numpy as np
import tensorflow as tf

from tf1compat.engines.streams import UNEVEN, Stream, is_stackable
from tf1compat.graph.ops import Value

_Chunk = tuple[tf.Tensor, ...]


def queue_draws(seeds: tuple[int, int], start: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
    """Numbers `start` to `start + count` of those that a queue with these seeds draws.

    The first seed is Philox's key. The second is the high half of its counter, which moves on every four numbers.
    """
    key, high = (tf.constant([seed % 2**64], tf.uint64) for seed in seeds)
    counter = tf.concat([tf.cast([start // 4], tf.uint64), high], 0)
    numbers = tf.raw_ops.StatelessRandomUniformFullIntV2(
        shape=[start % 4 + count], key=key, counter=counter, alg=tf.random.Algorithm.PHILOX.value, dtype=tf.uint32
    )
    return numbers[start % 4 :]


def shuffled(stream: Stream, seeds: tuple[int, int], capacity: int) -> Stream:
    """The rows in the order in which a full RandomShuffleQueue with these seeds would give them."""
    if not stream.stackable:
        rows = stream.rows()
        specs = rows.element_spec
        packed = shuffled(Stream(rows.map(lambda *row: tuple(map(_pack, row, specs)))), seeds, capacity)
        return Stream(packed.rows().map(lambda *row: tuple(map(_unpack, row, specs))))

    def plan(held: int, arriving: int, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which positions leave, in order, and which stay."""
        pool, leaving = list(range(held)), []
        waiting = iter(range(held, held + arriving))
        for number in numbers.tolist():
            while len(pool) < capacity and (position := next(waiting, None)) is not None:
                pool.append(position)
            pick = number % len(pool)
            leaving.append(pool[pick])
            pool[pick] = pool[-1]
            pool.pop()
        return np.array(leaving, np.int64), np.array([*pool, *waiting], np.int64)

    def step(state: tuple[_Chunk, tf.Tensor], chunk: _Chunk) -> tuple[tuple[_Chunk, tf.Tensor], _Chunk]:
        pool, drawn = state
        held, arriving = (tf.shape(part[0], tf.int64)[0] for part in (pool, chunk))
        # Nothing arriving means that the input has ended.
        count = tf.where(arriving > 0, tf.maximum(held + arriving - capacity + 1, 0), held)
        planned = tf.numpy_function(plan, [held, arriving, queue_draws(seeds, drawn, count)], [tf.int64] * 2)
        leaving, staying = (tf.reshape(positions, [-1]) for positions in planned)
        both = [tf.concat(pair, 0) for pair in zip(pool, chunk, strict=True)]
        kept, given = (tuple(tf.gather(column, picks) for column in both) for picks in (staying, leaving))
        return (kept, drawn + count), given

    chunks = stream.chunks(max(capacity // 2, 64))
    nothing = tuple(tf.zeros([0, *spec.shape.as_list()[1:]], spec.dtype) for spec in chunks.element_spec)
    steps = chunks.concatenate(tf.data.Dataset.from_tensors(nothing)).scan((nothing, tf.constant(0, tf.int64)), step)
    return Stream(steps.filter(lambda *chunk: tf.shape(chunk[0])[0] > 0), UNEVEN)


def _pack(value: Value, spec: tf.TypeSpec) -> tf.Tensor:
    """Serialize a sparse or variably shaped value, so that rows can be stacked."""
    if isinstance(spec, tf.SparseTensorSpec):
        return tf.io.serialize_sparse(value)
    return value if is_stackable(spec) else tf.io.serialize_tensor(value)


def _unpack(value: tf.Tensor, spec: tf.TypeSpec) -> Value:
    """Undo `_pack`."""
    if isinstance(spec, tf.SparseTensorSpec):
        indices, values, shape = map(tf.io.parse_tensor, tf.unstack(value, 3), (tf.int64, spec.dtype, tf.int64))
        rank = spec.shape.rank
        return tf.SparseTensor(
            tf.ensure_shape(indices, [None, rank]), tf.ensure_shape(values, [None]), tf.ensure_shape(shape, [rank])
        )
    return value if is_stackable(spec) else tf.ensure_shape(tf.io.parse_tensor(value, spec.dtype), spec.shape)
