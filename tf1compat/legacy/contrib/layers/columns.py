"""`contrib.layers`' feature columns. They also speak the protocol of `tf.feature_column`, as they did in 1.15.

Their successors can't stand in for them: those hash crosses differently, refuse ids out of range, start embeddings
larger, and order and name their variables otherwise.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable
from typing import Any, TypeAlias

import tensorflow.compat.v1 as tf
from tensorflow.python.feature_column import feature_column as core
from tensorflow.python.ops import lookup_ops

from tf1compat.legacy.contrib.aliases import Function
from tf1compat.legacy.contrib.layers.crosses import sparse_feature_cross
from tf1compat.legacy.contrib.layers.embeddings import safe_embedding_lookup_sparse

#: Transforms each column once, and remembers the result.
Inputs: TypeAlias = core._LazyBuilder
_column = dataclasses.dataclass(frozen=True)


class Column(core._FeatureColumn):
    """`kind` and then the source's name decide where a column stands in a model's input."""

    kind: str
    config: dict[str, Any]

    @property
    def key(self) -> str:
        first = getattr(self, dataclasses.fields(self)[0].name)
        sources = (source.key if isinstance(source, Column) else source for source in tf.nest.flatten(first))
        return f"{self.kind}({' '.join(sources)} {self!r})"

    @property
    def _parse_example_spec(self) -> dict[str, Any]:
        return self.config


class Categorical(Column, core._CategoricalColumn):
    """Turns a feature into ids below `length`."""

    length: int
    combiner: str

    @property
    def _num_buckets(self) -> int:
        return self.length

    def _get_sparse_tensors(self, inputs: Inputs, weight_collections: Any = None, trainable: Any = None) -> Any:
        return self.IdWeightPair(inputs.get(self), None)


class Dense(Column, core._DenseColumn):
    """Turns a feature into `width` numbers for each example, or with `rank` 3 for each step of each example."""

    width: int

    def dense(self, inputs: Inputs, collections: list[str] | None, trainable: bool, rank: int) -> tf.Tensor:
        raise NotImplementedError

    @property
    def _variable_shape(self) -> tf.TensorShape:
        return tf.TensorShape([self.width])

    def _get_dense_tensor(self, inputs: Inputs, weight_collections: Any = None, trainable: Any = None) -> tf.Tensor:
        return self.dense(inputs, weight_collections, trainable is not False, 2)


def _with_rank(tensor: tf.Tensor, rank: int, width: int) -> tf.Tensor:
    """Flatten the inner axes, so that `rank` remain."""
    result = tf.reshape(tensor, tf.concat([tf.shape(tensor)[: rank - 1], [width]], 0))
    result.set_shape(tensor.shape[: rank - 1].concatenate([width]))
    return result


def ids_and_weights(column: core._CategoricalColumn, inputs: Inputs, rank: int) -> list[tf.SparseTensor | None]:
    def reshape(sparse: tf.SparseTensor | None) -> tf.SparseTensor | None:
        if sparse is None or sparse.shape.rank == rank:
            return sparse
        return tf.sparse_reshape(sparse, tf.concat([sparse.dense_shape[: rank - 1], [-1]], 0))

    return [reshape(part) for part in column._get_sparse_tensors(inputs)]


@_column
class RealValued(Dense):
    column_name: str
    dimension: int
    default_value: tuple[float, ...] | None
    dtype: tf.DType
    normalizer: Function | None

    kind = "RealValued"
    name = property(lambda self: self.column_name)
    width = property(lambda self: self.dimension)

    @property
    def config(self) -> dict[str, Any]:  # type: ignore[override]
        default = None if self.default_value is None else list(self.default_value)
        return {self.name: tf.FixedLenFeature([self.dimension], self.dtype, default)}

    def _transform_feature(self, inputs: Inputs) -> tf.Tensor:
        values = inputs.get(self.name)
        return tf.cast(self.normalizer(values) if self.normalizer else values, tf.float32)

    def dense(self, inputs: Inputs, collections: list[str] | None, trainable: bool, rank: int) -> tf.Tensor:
        values = inputs.get(self)
        if values.shape.rank == rank:
            return values
        inner = values.shape[rank - 1 :].num_elements()
        return _with_rank(values, rank, inner or self.dimension)


@_column
class Bucketized(Categorical, Dense):
    source_column: RealValued
    boundaries: tuple[float, ...]

    kind, combiner = "Bucketized", "sum"
    name = property(lambda self: f"{self.source_column.name}_bucketized")
    config = property(lambda self: self.source_column.config)
    length = property(lambda self: len(self.boundaries) + 1)
    width = _num_buckets = property(lambda self: self.length * self.source_column.dimension)

    def _transform_feature(self, inputs: Inputs) -> tf.Tensor:
        return tf.raw_ops.Bucketize(input=inputs.get(self.source_column), boundaries=list(self.boundaries))

    def dense(self, inputs: Inputs, collections: list[str] | None, trainable: bool, rank: int) -> tf.Tensor:
        return _with_rank(tf.one_hot(inputs.get(self), self.length), rank, self.width)

    def _get_sparse_tensors(self, inputs: Inputs, weight_collections: Any = None, trainable: Any = None) -> Any:
        dimension = self.source_column.dimension
        ids = tf.reshape(inputs.get(self), [-1, dimension]) + self.length * tf.range(dimension)
        return self.IdWeightPair(core._to_sparse_input_and_drop_ignore_values(tf.cast(ids, tf.int64)), None)


@_column
class Sparse(Categorical):
    """A feature of strings or integers. In a dense tensor, '' and -1 mean that a value is absent."""

    column_name: str
    length: int
    combiner: str
    dtype: tf.DType

    name = property(lambda self: self.column_name)
    bucket_size = property(lambda self: self.length)
    config = property(lambda self: {self.name: tf.VarLenFeature(self.dtype)})

    def ids(self, values: tf.Tensor) -> tf.Tensor:
        raise NotImplementedError

    def _transform_feature(self, inputs: Inputs) -> tf.SparseTensor:
        sparse = core._to_sparse_input_and_drop_ignore_values(inputs.get(self.name))
        return sparse.with_values(self.ids(sparse.values))


class Hashed(Sparse):
    kind = "SparseHashed"

    def ids(self, values: tf.Tensor) -> tf.Tensor:
        return tf.string_to_hash_bucket_fast(tf.as_string(values) if values.dtype.is_integer else values, self.length)


class Integerized(Sparse):
    kind = "SparseIntegerized"

    def ids(self, values: tf.Tensor) -> tf.Tensor:
        return tf.cast(values, tf.int64) % self.length


@_column
class Keys(Sparse):
    keys: tuple[str | int, ...]
    default_value: int

    kind = "SparseKeys"

    def ids(self, values: tf.Tensor) -> tf.Tensor:
        return lookup_ops.index_table_from_tensor(self.keys, 0, self.default_value, dtype=self.dtype).lookup(values)


@_column
class Vocabulary(Sparse):
    vocabulary_file: str
    num_oov_buckets: int
    default_value: int

    kind = "SparseVocabulary"

    def ids(self, values: tf.Tensor) -> tf.Tensor:
        size = self.length - self.num_oov_buckets
        table = lookup_ops.index_table_from_file(self.vocabulary_file, self.num_oov_buckets, size, self.default_value)
        return table.lookup(tf.as_string(values) if values.dtype.is_integer else values)


@_column
class Weighted(Categorical):
    sparse_id_column: Categorical
    weight_column_name: str
    dtype: tf.DType

    kind = "WeightedSparse"
    name = property(lambda self: f"{self.sparse_id_column.name}_weighted_by_{self.weight_column_name}")
    length = property(lambda self: self.sparse_id_column.length)
    combiner = property(lambda self: self.sparse_id_column.combiner)

    @property
    def config(self) -> dict[str, Any]:  # type: ignore[override]
        return {**self.sparse_id_column.config, self.weight_column_name: tf.VarLenFeature(self.dtype)}

    def _transform_feature(self, inputs: Inputs) -> tuple[tf.SparseTensor, tf.SparseTensor]:
        weights = core._to_sparse_input_and_drop_ignore_values(inputs.get(self.weight_column_name))
        return inputs.get(self.sparse_id_column), tf.cast(weights, tf.float32)

    def _get_sparse_tensors(self, inputs: Inputs, weight_collections: Any = None, trainable: Any = None) -> Any:
        return self.IdWeightPair(*inputs.get(self))


@_column
class Crossed(Categorical):
    columns: tuple[Categorical, ...]
    hash_bucket_size: int
    combiner: str
    ckpt_to_load_from: str | None
    tensor_name_in_ckpt: str | None
    hash_key: int | None

    kind = "Crossed"
    name = property(lambda self: "_X_".join(column.name for column in self.columns))
    length = property(lambda self: self.hash_bucket_size)
    config = property(lambda self: create_feature_spec_for_parsing(self.columns))

    def _leaves(self) -> list[Categorical]:
        return [leaf for each in self.columns for leaf in (each._leaves() if isinstance(each, Crossed) else [each])]

    def _transform_feature(self, inputs: Inputs) -> tf.SparseTensor:
        # A column of strings or integers is crossed by its values, and buckets by their ids.
        parts = [
            inputs.get(leaf.name) if isinstance(leaf, Sparse) else leaf._get_sparse_tensors(inputs).id_tensor
            for leaf in self._leaves()
        ]
        return sparse_feature_cross(parts, True, self.hash_bucket_size, hash_key=self.hash_key)


@_column
class OneHot(Dense):
    sparse_id_column: Categorical

    kind = "OneHot"
    name = property(lambda self: f"{self.sparse_id_column.name}_one_hot")
    config = property(lambda self: self.sparse_id_column.config)
    width = length = property(lambda self: self.sparse_id_column.length)

    def _transform_feature(self, inputs: Inputs) -> Any:
        return inputs.get(self.sparse_id_column)

    def dense(self, inputs: Inputs, collections: list[str] | None, trainable: bool, rank: int) -> tf.Tensor:
        ids, weights = ids_and_weights(self.sparse_id_column, inputs, rank)
        hot = tf.one_hot(tf.sparse.to_dense(ids, -1), self.length)
        if weights is not None:
            hot *= tf.sparse.to_dense(weights)[..., None]
        return tf.reduce_sum(hot, rank - 1)


@_column
class Embedding(Dense):
    sparse_id_column: Categorical
    dimension: int
    combiner: str
    initializer: Function | None
    ckpt_to_load_from: str | None
    tensor_name_in_ckpt: str | None
    max_norm: float | None
    trainable: bool
    shared_embedding_name: str | None = None

    kind = "Embedding"
    config = property(lambda self: self.sparse_id_column.config)
    length = property(lambda self: self.sparse_id_column.length)
    width = property(lambda self: self.dimension)

    @property
    def name(self) -> str:
        return self.sparse_id_column.name + ("_shared_embedding" if self.shared_embedding_name else "_embedding")

    def _transform_feature(self, inputs: Inputs) -> Any:
        return inputs.get(self.sparse_id_column)

    def _table(self, collections: list[str] | None, trainable: bool) -> tf.Variable:
        sharing = f"SHARED_EMBEDDING_COLLECTION_{(self.shared_embedding_name or '').upper()}"
        if self.shared_embedding_name and tf.get_collection(sharing):
            return tf.get_collection(sharing)[0]
        initializer = self.initializer or tf.truncated_normal_initializer(stddev=self.length**-0.5)
        shape = [self.length, self.dimension]
        table = weights(self.shared_embedding_name or "weights", shape, initializer, collections, trainable, self)
        if self.shared_embedding_name:
            tf.add_to_collection(sharing, table)
        return table

    def dense(self, inputs: Inputs, collections: list[str] | None, trainable: bool, rank: int) -> tf.Tensor:
        ids, shares = ids_and_weights(self.sparse_id_column, inputs, rank)
        table = self._table(collections, trainable and self.trainable)
        return safe_embedding_lookup_sparse(table, ids, shares, self.combiner, max_norm=self.max_norm)


def weights(
    name: str,
    shape: list[int],
    initializer: Function,
    collections: list[str] | None,
    trainable: bool,
    column: Column | None = None,
) -> tf.Variable:
    """Make a model variable, which starts from a checkpoint if `column` names one."""
    keys = {*(collections or ()), tf.GraphKeys.GLOBAL_VARIABLES, tf.GraphKeys.MODEL_VARIABLES}
    variable = tf.get_variable(name, shape, tf.float32, initializer, trainable=trainable, collections=list(keys))
    if checkpoint := getattr(column, "ckpt_to_load_from", None):
        tf.train.init_from_checkpoint(checkpoint, {column.tensor_name_in_ckpt: parts(variable)})  # type: ignore[union-attr]
    return variable


def parts(variable: tf.Variable) -> list[tf.Variable]:
    """The shards of a partitioned variable, or else the variable alone."""
    return [variable] if isinstance(variable, tf.Variable) else list(variable)


def create_feature_spec_for_parsing(feature_columns: Iterable[Column] | dict[str, Column]) -> dict[str, Any]:
    columns = feature_columns.values() if isinstance(feature_columns, dict) else feature_columns
    return {name: spec for column in columns for name, spec in column._parse_example_spec.items()}
