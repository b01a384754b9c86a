"""Shape constructors that TensorFlow 2.2 removed."""

from __future__ import annotations

from typing import Any

import tensorflow as tf


def scalar() -> tf.TensorShape:
    return tf.TensorShape([])


def vector(length: Any) -> tf.TensorShape:
    return tf.TensorShape([length])


def matrix(rows: Any, cols: Any) -> tf.TensorShape:
    return tf.TensorShape([rows, cols])
