"""A float that is too large or too small for an 8- or 16-bit integer wraps round, as it did up to 1.15 on x86-64.

Today it is clipped or wrapped, depending on its place in the tensor. By way of int32, it always wraps.
"""

from __future__ import annotations

from typing import Any

import tensorflow.compat.v1 as tf

_NARROW = (tf.uint8, tf.int8, tf.uint16, tf.int16)


def _may_overflow(value: Any, dtype: Any) -> bool:
    if tf.as_dtype(dtype).base_dtype not in _NARROW:
        return False
    return any(map(_is_float, tf.nest.flatten(value)))


def _is_float(value: Any) -> bool:
    return bool(tf.as_dtype(value.dtype).is_floating) if hasattr(value, "dtype") else isinstance(value, float)


def cast(x: Any, dtype: Any, name: str | None = None) -> Any:
    """`tf.cast`. Its result has the name that it had."""
    if _may_overflow(x, dtype):
        x = tf.cast(x, tf.int32, "to_wrap")
    return tf.cast(x, dtype, name)


def convert_image_dtype(image: Any, dtype: Any, saturate: bool = False, name: str | None = None) -> tf.Tensor:
    """`tf.image.convert_image_dtype`, whose pixels may have left the range from 0 to 1."""
    image = tf.convert_to_tensor(image, name="image")
    if saturate or not _may_overflow(image, dtype):
        return tf.image.convert_image_dtype(image, dtype, saturate, name)
    with tf.name_scope(name, "convert_image") as scope:
        return cast(tf.multiply(image, tf.as_dtype(dtype).max + 0.5), dtype, scope)
