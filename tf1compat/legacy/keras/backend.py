"""Functions of `keras.backend` that tf-keras's lacks, or has changed."""

from __future__ import annotations

from typing import Any

import tensorflow as tf
from tf_keras.src import backend

_FORMATS = {"tf": "channels_last", "th": "channels_first"}


def image_dim_ordering() -> str:
    return "th" if backend.image_data_format() == _FORMATS["th"] else "tf"


def set_image_dim_ordering(dim_ordering: str) -> None:
    backend.set_image_data_format(_FORMATS.get(dim_ordering, dim_ordering))


def batch_dot(x: tf.Tensor, y: tf.Tensor, axes: Any = None) -> tf.Tensor:
    """Up to Keras 2.2.4 every leading axis was a batch axis, as capsule and attention layers expect. Today one is."""
    ranks = backend.ndim(x), backend.ndim(y)
    rank = max(ranks)
    if rank <= 3:
        return backend.batch_dot(x, y, axes)
    axes = (axes, axes) if isinstance(axes, int) else axes or (ranks[0] - 1, ranks[1] - 2)
    x, y = (operand[(..., *[None] * (rank - own))] for operand, own in zip((x, y), ranks, strict=True))
    product = tf.matmul(x, y, adjoint_a=axes[0] != rank - 1, adjoint_b=axes[1] == rank - 1)
    if ranks[0] == ranks[1]:
        return product
    first = sum(ranks) - 3 if ranks[0] > ranks[1] else ranks[0] - 1
    return tf.squeeze(product, list(range(first, first + abs(ranks[0] - ranks[1]))))


NAME, VERSION = "tensorflow", "2.2.4"
