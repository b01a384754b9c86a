"""Members and keywords that TensorFlow's own classes had in 0.x. Only what is missing is added."""

from __future__ import annotations

import functools
from typing import Any

import tensorflow as tf

logger = tf.get_logger()


def restore() -> None:
    v1 = tf.compat.v1
    v1.TensorArray.pack, v1.TensorArray.unpack = v1.TensorArray.stack, v1.TensorArray.unstack
    v1.SparseTensorValue.shape = v1.SparseTensorValue.dense_shape
    construct = v1.SparseTensor.__init__

    @functools.wraps(construct)
    def construct_with_shape(self: Any, *args: Any, **options: Any) -> None:
        if "shape" in options:
            options["dense_shape"] = options.pop("shape")
        construct(self, *args, **options)

    v1.SparseTensor.__init__ = construct_with_shape
