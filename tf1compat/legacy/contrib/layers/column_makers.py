"""The functions that make `contrib.layers`' feature columns."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

import numpy as np
import tensorflow.compat.v1 as tf

from tf1compat.legacy.contrib.aliases import Function, Nest
from tf1compat.legacy.contrib.layers import columns as kinds
from tf1compat.legacy.contrib.layers.columns import Categorical


def real_valued_column(
    column_name: str,
    dimension: int = 1,
    default_value: float | list[float] | None = None,
    dtype: tf.DType = tf.float32,
    normalizer: Function | None = None,
) -> kinds.RealValued:
    if not isinstance(dimension, int) or dimension < 1:
        raise ValueError(f"The dimension of column {column_name!r} must be a positive integer, not {dimension!r}.")
    default = None if default_value is None else tuple(np.broadcast_to(default_value, dimension).tolist())
    return kinds.RealValued(column_name, dimension, default, tf.as_dtype(dtype), normalizer)


def infer_real_valued_columns(features: Nest) -> list[kinds.RealValued]:
    named = features if isinstance(features, dict) else {"": features}
    return [
        real_valued_column(name, math.prod(tensor.shape.as_list()[1:]), dtype=tensor.dtype)
        for name, tensor in named.items()
    ]


def bucketized_column(source_column: kinds.RealValued, boundaries: Sequence[float]) -> kinds.Bucketized:
    if not len(boundaries) or sorted(boundaries) != list(boundaries):
        raise ValueError(f"boundaries must be a sorted list that is not empty: {boundaries}")
    return kinds.Bucketized(source_column, tuple(sorted(set(boundaries))))


def sparse_column_with_hash_bucket(
    column_name: str,
    hash_bucket_size: int,
    combiner: str | None = "sum",
    dtype: tf.DType = tf.string,
    hash_keys: None = None,
) -> kinds.Hashed:
    if hash_keys is not None:
        raise NotImplementedError("hash_keys is not restored. Hash with tf.string_to_hash_bucket_strong beforehand.")
    return kinds.Hashed(column_name, int(hash_bucket_size), combiner or "sum", dtype)


def sparse_column_with_integerized_feature(
    column_name: str, bucket_size: int, combiner: str | None = "sum", dtype: tf.DType = tf.int64
) -> kinds.Integerized:
    return kinds.Integerized(column_name, int(bucket_size), combiner or "sum", dtype)


def sparse_column_with_keys(
    column_name: str,
    keys: Sequence[str | int],
    default_value: int = -1,
    combiner: str | None = "sum",
    dtype: tf.DType = tf.string,
) -> kinds.Keys:
    return kinds.Keys(column_name, len(keys), combiner or "sum", dtype, tuple(keys), default_value)


def sparse_column_with_vocabulary_file(
    column_name: str,
    vocabulary_file: str,
    num_oov_buckets: int = 0,
    vocab_size: int | None = None,
    default_value: int = -1,
    combiner: str = "sum",
    dtype: tf.DType = tf.string,
) -> kinds.Vocabulary:
    if vocab_size is None:
        raise ValueError(f"Column {column_name!r} needs a vocab_size.")
    length = vocab_size + num_oov_buckets
    return kinds.Vocabulary(column_name, length, combiner, dtype, vocabulary_file, num_oov_buckets, default_value)


def weighted_sparse_column(
    sparse_id_column: Categorical, weight_column_name: str, dtype: tf.DType = tf.float32
) -> kinds.Weighted:
    return kinds.Weighted(sparse_id_column, weight_column_name, dtype)


def crossed_column(
    columns: Iterable[Categorical],
    hash_bucket_size: int,
    combiner: str | None = "sum",
    ckpt_to_load_from: str | None = None,
    tensor_name_in_ckpt: str | None = None,
    hash_key: int | None = None,
) -> kinds.Crossed:
    ordered = tuple(sorted(columns, key=lambda column: column.name))
    if not all(isinstance(column, kinds.Sparse | kinds.Bucketized | kinds.Crossed) for column in ordered):
        raise TypeError("Only sparse, bucketized and crossed columns of tf.contrib.layers can be crossed.")
    size = int(hash_bucket_size)
    return kinds.Crossed(ordered, size, combiner or "sum", ckpt_to_load_from, tensor_name_in_ckpt, hash_key)


def one_hot_column(sparse_id_column: Categorical) -> kinds.OneHot:
    return kinds.OneHot(sparse_id_column)


def embedding_column(
    sparse_id_column: Categorical,
    dimension: int,
    combiner: str | None = "mean",
    initializer: Function | None = None,
    ckpt_to_load_from: str | None = None,
    tensor_name_in_ckpt: str | None = None,
    max_norm: float | None = None,
    trainable: bool = True,
) -> kinds.Embedding:
    settings = initializer, ckpt_to_load_from, tensor_name_in_ckpt, max_norm, trainable
    return kinds.Embedding(sparse_id_column, dimension, combiner or "mean", *settings)


def shared_embedding_columns(
    sparse_id_columns: Sequence[Categorical],
    dimension: int,
    combiner: str | None = "mean",
    shared_embedding_name: str | None = None,
    initializer: Function | None = None,
    ckpt_to_load_from: str | None = None,
    tensor_name_in_ckpt: str | None = None,
    max_norm: float | None = None,
    trainable: bool = True,
) -> tuple[kinds.Embedding, ...]:
    if len({column.length for column in sparse_id_columns}) != 1:
        raise ValueError("Columns that share an embedding must have the same number of ids.")
    names = sorted(column.name for column in sparse_id_columns)
    stem = "_".join(names) if len(names) <= 3 else f"{'_'.join(names[:3])}_plus_{len(names) - 3}_others"
    name = shared_embedding_name or (f"{stem}_shared_embedding" if len(names) > 1 else None)
    settings = initializer, ckpt_to_load_from, tensor_name_in_ckpt, max_norm, trainable, name
    return tuple(kinds.Embedding(column, dimension, combiner or "mean", *settings) for column in sparse_id_columns)
