"""`contrib.layers.sparse_feature_cross`."""

from __future__ import annotations

import numpy as np
import tensorflow.compat.v1 as tf

from tf1compat.legacy.contrib.aliases import Function, TensorLike

DEFAULT_HASH_KEY = 0xDECAFCAFFE


def _cross(inputs: list[TensorLike], hashed: bool = False, buckets: int = 0, key: int = 0) -> tf.SparseTensor:
    if not hashed:
        inputs = [part if part.dtype == tf.string else _with_values(part, tf.as_string) for part in inputs]
    sparse = [part for part in inputs if isinstance(part, tf.SparseTensor)]
    indices, values, shape = tf.raw_ops.SparseCross(
        indices=[part.indices for part in sparse],
        values=[part.values for part in sparse],
        shapes=[part.dense_shape for part in sparse],
        dense_inputs=[part for part in inputs if not isinstance(part, tf.SparseTensor)],
        hashed_output=hashed,
        num_buckets=buckets,
        hash_key=key,
        out_type=tf.int64 if hashed else tf.string,
        internal_type=tf.int64 if hashed else tf.string,
    )
    return tf.SparseTensor(indices, values, shape)


def _as_numbers(values: tf.Tensor) -> tf.Tensor:
    """Strings enter a hash by their fingerprints, and integers as they are."""
    if values.dtype != tf.string:
        return values
    fingerprints = tf.bitcast(tf.fingerprint(tf.reshape(values, [-1])), tf.int64)
    return tf.reshape(fingerprints, tf.shape(values))


def _with_values(part: TensorLike, change: Function) -> TensorLike:
    return part.with_values(change(part.values)) if isinstance(part, tf.SparseTensor) else change(part)


def _first_hash(inputs: list[TensorLike], buckets: int) -> tf.SparseTensor:
    """The hash that was used when no key was given. No op has it now, so it is worked out from a cross of strings."""
    crossed = _cross([_with_values(part, _as_numbers) for part in inputs])
    words = tf.reshape(tf.strings.split(crossed.values, "_X_").values, [-1, len(inputs)])
    numbers = tf.bitcast(tf.string_to_number(words, tf.int64), tf.uint64)
    bits, constant = tf.bitwise, lambda number: tf.constant(np.uint64(number))
    mixed = tf.zeros_like(numbers[:, 0]) + constant(DEFAULT_HASH_KEY)
    for number in tf.unstack(numbers, axis=1):
        # The shift to the right was of a signed number, and so kept its sign.
        lowered = tf.bitcast(bits.right_shift(tf.bitcast(mixed, tf.int64), 4), tf.uint64)
        shifted = tf.math.add(bits.left_shift(mixed, constant(10)), lowered)
        mixed = bits.bitwise_xor(mixed, number + constant(0x9E3779B97F4A7800) + shifted)
    return crossed.with_values(tf.cast(mixed % constant(buckets or np.iinfo(np.int64).max), tf.int64))


def sparse_feature_cross(
    inputs: list[TensorLike],
    hashed_output: bool = False,
    num_buckets: int = 0,
    name: str | None = None,
    hash_key: int | None = None,
) -> tf.SparseTensor:
    """Every combination of one value from each input, for each example."""
    with tf.name_scope(name, "sparse_feature_cross"):
        inputs = [part if part.dtype == tf.string else tf.cast(part, tf.int64) for part in inputs]
        if hashed_output and not hash_key:
            return _first_hash(inputs, num_buckets)
        return _cross(inputs, hashed_output, num_buckets, hash_key or 0)
