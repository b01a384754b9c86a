"""`contrib.memory_stats`: tensors that say how much of the first GPU's memory is in use. A CPU keeps no count."""

from __future__ import annotations

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow.python.client import device_lib


def _measure(kind: str) -> np.int64:
    if not tf.config.list_physical_devices("GPU"):
        return np.int64(0)
    if kind == "limit":
        return np.int64(
            next(each.memory_limit for each in device_lib.list_local_devices() if each.device_type == "GPU")
        )
    return np.int64(tf.config.experimental.get_memory_info("GPU:0")[kind])


def _tensor(kind: str) -> tf.Tensor:
    with tf.device("/cpu:0"):
        return tf.ensure_shape(tf.py_func(lambda: _measure(kind), [], tf.int64), [])


def BytesInUse() -> tf.Tensor:
    return _tensor("current")


def MaxBytesInUse() -> tf.Tensor:
    return _tensor("peak")


def BytesLimit() -> tf.Tensor:
    return _tensor("limit")
