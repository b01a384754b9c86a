"""From `contrib.layers`' feature columns to a network's input, a linear model, or a parser."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import tensorflow.compat.v1 as tf
from tensorflow.python.feature_column.feature_column_v2 import FeatureTransformationCache

from tf1compat.legacy.contrib.aliases import Scope, TensorLike
from tf1compat.legacy.contrib.layers import columns
from tf1compat.legacy.contrib.layers.columns import Categorical, Column, Dense, Inputs
from tf1compat.legacy.contrib.layers.embeddings import safe_embedding_lookup_sparse

Features = dict[Any, Any]


def check_feature_columns(feature_columns: Iterable[Column]) -> None:
    listed = list(feature_columns)
    if repeated := [column.name for column in listed if listed.count(column) > 1]:
        raise ValueError(f"The feature column {repeated[0]!r} is given twice.")


def _ordered(feature_columns: Iterable[Column]) -> list[Column]:
    listed = list(feature_columns)
    check_feature_columns(listed)
    return sorted(listed, key=lambda column: column.key)


def _inputs(features: Features) -> Inputs:
    """`features` may hold columns that are transformed already."""
    inputs = Inputs(features)
    inputs._feature_tensors.update({key: value for key, value in features.items() if isinstance(key, Column)})
    return inputs


def transform_features(features: Features, feature_columns: Iterable[Column]) -> Features:
    inputs = _inputs(features)
    transformed = {column: inputs.get(column) for column in _ordered(feature_columns)}
    for column, values in transformed.items():
        source = getattr(column, "source_column", column)
        # Numbers that came as a vector stay one. The cache has made them a matrix.
        if isinstance(source, columns.RealValued) and tf.convert_to_tensor(features[source.name]).shape.rank == 1:
            transformed[column] = values[:, 0]
    return transformed


def _concatenated(
    features: Features, feature_columns: Iterable[Column], collections: list[str] | None, trainable: bool, rank: int
) -> tf.Tensor:
    inputs, parts = _inputs(features), []
    for column in _ordered(feature_columns):
        if not isinstance(column, Dense):
            raise ValueError(
                f"{column.name!r} is sparse. For a network, wrap it in embedding_column or one_hot_column."
            )
        with tf.variable_scope(None, column.name):
            parts.append(column.dense(inputs, collections, trainable, rank))
    return tf.concat(parts, rank - 1)


def input_from_feature_columns(
    columns_to_tensors: Features,
    feature_columns: Iterable[Column],
    weight_collections: list[str] | None = None,
    trainable: bool = True,
    scope: Scope = None,
    cols_to_outs: None = None,
) -> tf.Tensor:
    if cols_to_outs is not None:
        raise NotImplementedError("cols_to_outs is not restored. Call input_from_feature_columns once for each column.")
    with tf.variable_scope(scope, "input_from_feature_columns"):
        return _concatenated(columns_to_tensors, feature_columns, weight_collections, trainable, 2)


def sequence_input_from_feature_columns(
    columns_to_tensors: Features,
    feature_columns: Iterable[Column],
    weight_collections: list[str] | None = None,
    trainable: bool = True,
    scope: Scope = None,
) -> tf.Tensor:
    with tf.variable_scope(scope, "sequence_input_from_feature_columns"):
        return _concatenated(columns_to_tensors, feature_columns, weight_collections, trainable, 3)


def weighted_sum_from_feature_columns(
    columns_to_tensors: Features,
    feature_columns: Iterable[Column],
    num_outputs: int,
    weight_collections: list[str] | None = None,
    trainable: bool = True,
    scope: Scope = None,
) -> tuple[tf.Tensor, dict[Column, list[tf.Variable]], tf.Variable]:
    """Return a linear model's output, each column's weights, and the bias."""
    inputs, terms, variables = _inputs(columns_to_tensors), [], {}
    settings = tf.zeros_initializer(), weight_collections, trainable
    with tf.variable_scope(scope, "weighted_sum_from_feature_columns"):
        for column in _ordered(feature_columns):
            with tf.variable_scope(None, column.name):
                if isinstance(column, Categorical):
                    weights = columns.weights("weights", [column._num_buckets, num_outputs], *settings, column)
                    ids, shares = columns.ids_and_weights(column, inputs, 2)
                    terms.append(safe_embedding_lookup_sparse(weights, ids, shares, column.combiner))
                elif isinstance(column, columns.RealValued):
                    values = column.dense(inputs, weight_collections, trainable, 2)
                    weights = columns.weights("weight", [values.shape[1], num_outputs], *settings)
                    terms.append(tf.matmul(values, weights))
                else:
                    raise ValueError(f"{column.name!r} is for a network. Give a linear model the column that it wraps.")
            variables[column] = columns.parts(weights)
        bias = columns.weights("bias_weight", [num_outputs], *settings)
        return tf.nn.bias_add(tf.add_n(terms), bias), variables, bias


def joint_weighted_sum_from_feature_columns(
    columns_to_tensors: Features,
    feature_columns: Iterable[Categorical],
    num_outputs: int,
    weight_collections: list[str] | None = None,
    trainable: bool = True,
    scope: Scope = None,
) -> tuple[tf.Tensor, list[tf.Variable], tf.Variable]:
    """The same model, with the weights of all the columns in one variable."""
    inputs, ids, size = _inputs(columns_to_tensors), [], 0
    settings = tf.zeros_initializer(), weight_collections, trainable
    with tf.variable_scope(scope, "joint_weighted_sum_from_feature_columns"):
        for column in _ordered(feature_columns):
            if not isinstance(column, Categorical) or isinstance(column, columns.Weighted) or column.combiner != "sum":
                raise ValueError(f"A joint sum takes only unweighted sparse columns that sum, unlike {column.name!r}.")
            own = column._get_sparse_tensors(inputs).id_tensor
            ids.append(own.with_values(own.values + size))
            size += column._num_buckets
        with tf.variable_scope(None, "linear_weights"):
            weights = columns.weights("weights", [size, num_outputs], *settings)
        total = safe_embedding_lookup_sparse(weights, tf.sparse_concat(1, ids), combiner="sum")
        bias = columns.weights("bias_weight", [num_outputs], *settings)
        return tf.nn.bias_add(total, bias), columns.parts(weights), bias


def make_place_holder_tensors_for_base_features(feature_columns: Iterable[Column]) -> Features:
    return {
        name: tf.sparse_placeholder(spec.dtype, name=f"Placeholder_{name}")
        if isinstance(spec, tf.VarLenFeature)
        else tf.placeholder(spec.dtype, [None, *spec.shape], f"Placeholder_{name}")
        for name, spec in columns.create_feature_spec_for_parsing(feature_columns).items()
    }


def parse_feature_columns_from_examples(
    serialized: TensorLike, feature_columns: Iterable[Column], name: str | None = None, example_names: TensorLike = None
) -> Features:
    listed = list(feature_columns)
    parsed = tf.parse_example(serialized, columns.create_feature_spec_for_parsing(listed), name, example_names)
    return {**parsed, **transform_features(parsed, listed)}


def parse_feature_columns_from_sequence_examples(
    serialized: TensorLike,
    context_feature_columns: Iterable[Column] | None,
    sequence_feature_columns: Iterable[Column] | None,
    name: str | None = None,
    example_name: TensorLike = None,
) -> tuple[Features, Features]:
    context = columns.create_feature_spec_for_parsing(context_feature_columns or ())
    by_step = {
        key: spec if isinstance(spec, tf.VarLenFeature) else tf.FixedLenSequenceFeature(spec.shape, spec.dtype)
        for key, spec in columns.create_feature_spec_for_parsing(sequence_feature_columns or ()).items()
    }
    return tf.parse_single_sequence_example(serialized, context, by_step, example_name, name)


def sequence_input_layer(
    features: Features,
    feature_columns: Iterable[Any],
    weight_collections: list[str] | None = None,
    trainable: bool = True,
) -> tuple[tf.Tensor, tf.Tensor]:
    """`contrib.feature_column`'s input layer, for the sequence columns of `tf.feature_column`. Also gives lengths."""
    inputs, pairs = Inputs(features), []
    with tf.variable_scope(None, "sequence_input_layer"):
        for column in sorted(feature_columns, key=lambda column: column.name):
            with tf.variable_scope(None, column.name):
                pairs.append(_steps_and_lengths(column, inputs, weight_collections, trainable))
        steps, lengths = zip(*pairs, strict=True)
        with tf.control_dependencies([tf.assert_equal(lengths[0], other) for other in lengths[1:]]):
            return tf.concat(steps, -1), lengths[0]


def _steps_and_lengths(column: Any, inputs: Inputs, collections: list[str] | None, trainable: bool) -> Any:
    if hasattr(column, "_get_sequence_dense_tensor"):
        steps, lengths = column._get_sequence_dense_tensor(inputs, collections, trainable)
    else:
        # Numeric columns have only the newer protocol.
        steps, lengths = column.get_sequence_dense_tensor(FeatureTransformationCache(inputs._features), None)
    shape = tf.shape(steps)
    return tf.reshape(steps, [shape[0], shape[1], column.variable_shape.num_elements()]), lengths
