"""`contrib.layers`' feature columns, as their successors in `tf.feature_column`."""

from __future__ import annotations

from typing import Any

import tensorflow.compat.v1 as tf

_columns = tf.feature_column


def _summed(combiner: str | None) -> None:
    if combiner not in (None, "sum"):
        raise ValueError(f"combiner={combiner!r} is not restored here. Give it to the linear model as sparse_combiner.")


def real_valued_column(
    column_name: str, dimension: int = 1, default_value: Any = None, dtype: Any = tf.float32, normalizer: Any = None
) -> Any:
    return _columns.numeric_column(column_name, (dimension,), default_value, dtype, normalizer)


def sparse_column_with_hash_bucket(
    column_name: str, hash_bucket_size: int, combiner: str = "sum", dtype: Any = tf.string
) -> Any:
    _summed(combiner)
    return _columns.categorical_column_with_hash_bucket(column_name, hash_bucket_size, dtype)


def sparse_column_with_keys(
    column_name: str, keys: Any, default_value: int = -1, combiner: str = "sum", dtype: Any = tf.string
) -> Any:
    _summed(combiner)
    return _columns.categorical_column_with_vocabulary_list(column_name, keys, dtype, default_value)


def sparse_column_with_integerized_feature(
    column_name: str, bucket_size: int, combiner: str = "sum", dtype: Any = tf.int64
) -> Any:
    _summed(combiner)
    return _columns.categorical_column_with_identity(column_name, bucket_size)


def embedding_column(sparse_id_column: Any, *args: Any, **options: Any) -> Any:
    return _columns.embedding_column(sparse_id_column, *args, **options)


def crossed_column(columns: Any, hash_bucket_size: int, combiner: str = "sum", *, hash_key: Any = None) -> Any:
    _summed(combiner)
    # Hashed columns are now crossed by the name of their feature.
    keys = [
        column.key if hasattr(column, "hash_bucket_size") and hasattr(column, "key") else column for column in columns
    ]
    return _columns.crossed_column(keys, hash_bucket_size, hash_key)


def input_from_feature_columns(
    columns_to_tensors: Any,
    feature_columns: Any,
    weight_collections: Any = None,
    trainable: bool = True,
    scope: Any = None,
) -> tf.Tensor:
    # contrib ordered the columns by kind and then by name; its successor goes by name alone.
    ordered = sorted(set(feature_columns), key=lambda column: (type(column).__name__, column.name))
    with tf.variable_scope(scope, "input_from_feature_columns"):
        parts = [
            _columns.input_layer(columns_to_tensors, [column], weight_collections, trainable) for column in ordered
        ]
        return tf.concat(parts, 1)
