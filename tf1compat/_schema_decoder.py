"""Decodes records with TensorFlow ops, as their schema file says."""

from __future__ import annotations

from collections.abc import Sequence

import tensorflow as tf

from tf1compat._messages import BadInput
from tf1compat.graph.ops import Value
from tf1compat.records.schema import SUFFIX, Field, Schema, load_for

_LIST_TYPES = {"int64": tf.int64, "float": tf.float32}


def common_schema(names: Sequence[str]) -> Schema:
    """The schema that all of these record files share. Raises BadInput if one has none, or another."""
    schemas = []
    for name in names:
        if not tf.io.gfile.exists(name):
            raise BadInput(f"the data file {name!r} does not exist")
        if (schema := load_for(name)) is None:
            raise BadInput(
                f"{name} has no {SUFFIX} file beside it that describes it",
                "Use Pipeline.tfrecords with a decoder; `tf1compat inspect` prints the feature dict.",
            )
        schemas.append(schema)
        if (schema.features, schema.compression) != (schemas[0].features, schemas[0].compression):
            raise BadInput(f"{name} does not store the same features, in the same way, as {names[0]}")
    return schemas[0]


def decode(schema: Schema, record: tf.Tensor) -> dict[str, Value]:
    """Parse one record into a dict of tensors.

    A feature that some records lack comes back as a SparseTensor, which is empty where it is missing.
    """
    spec = {}
    for field in schema.features:
        dtype = _LIST_TYPES.get(field.storage, tf.string)
        count = field.shape if field.storage == "bytes" else ()
        varies = field.optional or None in count
        spec[field.key] = tf.io.VarLenFeature(dtype) if varies else tf.io.FixedLenFeature(count, dtype)
        if field.shape_key and not field.optional:
            spec[field.shape_key] = tf.io.FixedLenFeature([len(field.shape)], tf.int64)
    parsed = tf.io.parse_single_example(record, spec)
    return {field.key: _value(field, parsed) for field in schema.features}


def _value(field: Field, parsed: dict[str, Value]) -> Value:
    """Decode one parsed feature to the dtype and shape that were written."""
    value = parsed[field.key]
    if field.optional:
        if field.storage in ("bytes", "image"):
            return value
        stored = value.values
        if field.storage == "raw":
            stored = tf.io.decode_raw(tf.strings.reduce_join(stored), field.stored_dtype)
        count = tf.shape(stored, tf.int64)
        return tf.SparseTensor(tf.range(count[0])[:, None], tf.cast(stored, field.dtype), count)
    if field.storage == "image":
        value = tf.io.decode_image(value, channels=field.shape[2], expand_animations=False)
    elif field.storage == "raw":
        value = tf.io.decode_raw(value, field.stored_dtype)
    elif isinstance(value, tf.SparseTensor):
        value = value.values
    if field.storage != "image":
        value = tf.reshape(value, parsed[field.shape_key] if field.shape_key else field.shape)
    return tf.ensure_shape(value if field.storage == "bytes" else tf.cast(value, field.dtype), field.shape)
