"""Batching, padding and bucketing, with sparse tensors allowed everywhere as the queues allowed them."""

from __future__ import annotations

from collections.abc import Sequence

import tensorflow as tf

from tf1compat.graph.ops import Value
from tf1compat.pipeline.stages import Bucket, Shape


def padded(
    rows: tf.data.Dataset, size: int | tf.Tensor, shapes: Sequence[Shape | None], keep_remainder: bool
) -> tf.data.Dataset:
    """Batch as `dynamic_pad=True` does, padding each open dimension of `shapes` to the batch's largest."""
    specs = rows.element_spec
    sparse = [isinstance(spec, tf.SparseTensorSpec) for spec in specs]
    if any(sparse):
        # padded_batch refuses sparse tensors, so they cross it as three strings each.
        rows = rows.map(
            lambda *row: tuple(tf.io.serialize_sparse(v) if s else v for v, s in zip(row, sparse, strict=True))
        )
    targets = tuple(
        spec.shape if shape is None else tf.TensorShape(shape)
        for spec, shape in zip(rows.element_spec, shapes, strict=True)
    )
    batches = rows.padded_batch(size, targets, drop_remainder=not keep_remainder)
    if not any(sparse):
        return batches

    def restore(value: tf.Tensor, spec: tf.TypeSpec) -> Value:
        if not isinstance(spec, tf.SparseTensorSpec):
            return value
        return tf.io.deserialize_many_sparse(
            value, spec.dtype, None if spec.shape.rank is None else spec.shape.rank + 1
        )

    return batches.map(lambda *batch: tuple(map(restore, batch, specs)))


def bucketed(rows: tf.data.Dataset, stage: Bucket) -> tf.data.Dataset:
    """Batch the rows by their last component, the bucket's number, which then comes first in each batch."""

    def size_of(bucket: tf.Tensor) -> tf.Tensor:
        return tf.constant(stage.sizes, tf.int64)[bucket]

    def batch(bucket: tf.Tensor, window: tf.data.Dataset) -> tf.data.Dataset:
        batches = padded(window.map(lambda *row: row[:-1]), size_of(bucket), stage.shapes, stage.keep_remainder)
        return batches.map(lambda *values: (tf.cast(bucket, tf.int32), *values))

    # An element whose number names no bucket was enqueued nowhere.
    rows = rows.filter(lambda *row: tf.logical_and(row[-1] >= 0, row[-1] < len(stage.sizes)))
    return rows.group_by_window(lambda *row: tf.cast(row[-1], tf.int64), batch, window_size_func=size_of)
