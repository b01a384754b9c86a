"""Static shapes as TensorFlow 1 took and inferred them, and the constructors that 2.2 removed."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable
from typing import Any

import tensorflow as tf
from tensorflow.python.ops import image_ops_impl

from tf1compat.hooks import wrap


def restore() -> None:
    """Accept sizes such as 4.0, and take a picture of unknown rank for a single one."""
    construct = tf.compat.v1.Dimension.__init__

    # Not `wrap`, whose second call would slow the building of every op.
    def construct_from_any_number(dimension: Any, value: Any) -> None:
        construct(dimension, value if value is None or type(value) is int else _as_size(value))

    tf.compat.v1.Dimension.__init__ = construct_from_any_number
    for name in ("_flip", "_random_flip"):
        wrap(image_ops_impl, name)(_on_a_picture)


def _as_size(value: Any) -> Any:
    """`channels / 2` was a valid size on Python 3 too, if it was whole. So were the digits read from a file."""
    if isinstance(value, str | bytes) and value.strip().isdigit():
        return int(value)
    return math.floor(value) if isinstance(value, numbers.Real) and value % 1 == 0 else value


def _on_a_picture(function: Callable[..., tf.Tensor], image: Any, *args: Any, **options: Any) -> tf.Tensor:
    """Scripts flip what `decode_image` gave and then resize it, which needs a rank."""
    if tf.is_tensor(image) and image.shape.rank is None:
        image = tf.identity(image)
        image.set_shape([None] * 3)
    return function(image, *args, **options)


def rot90(image: Any, k: Any = 1, name: str | None = None) -> tf.Tensor:
    return _on_a_picture(tf.image.rot90, image, k, name)


def transpose(image: Any, name: str | None = None) -> tf.Tensor:
    return _on_a_picture(tf.image.transpose, image, name)


def scalar() -> tf.TensorShape:
    return tf.TensorShape([])


def vector(length: Any) -> tf.TensorShape:
    return tf.TensorShape([length])


def matrix(rows: Any, cols: Any) -> tf.TensorShape:
    return tf.TensorShape([rows, cols])
