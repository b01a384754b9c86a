"""What TensorFlow's own classes allowed in 0.x. Each change turns an error into the old result, and nothing else."""

from __future__ import annotations

import functools
from typing import Any

import tensorflow as tf
from tensorflow.python.training import slot_creator

logger = tf.get_logger()


def restore() -> None:
    v1 = tf.compat.v1
    v1.TensorArray.pack, v1.TensorArray.unpack = v1.TensorArray.stack, v1.TensorArray.unstack
    v1.SparseTensorValue.shape = v1.SparseTensorValue.dense_shape
    _allow_slots_while_reusing()
    construct = v1.SparseTensor.__init__

    @functools.wraps(construct)
    def construct_with_shape(self: Any, *args: Any, **options: Any) -> None:
        if "shape" in options:
            options["dense_shape"] = options.pop("shape")
        construct(self, *args, **options)

    v1.SparseTensor.__init__ = construct_with_shape


def _allow_slots_while_reusing() -> None:
    """Up to 0.11 an optimizer or a moving average could make its variables after `reuse_variables()`."""
    create = slot_creator._create_slot_var

    @functools.wraps(create)
    def create_if_missing(*args: Any, **options: Any) -> Any:
        scope = tf.compat.v1.get_variable_scope()
        reuse, scope._reuse = scope._reuse, scope._reuse and tf.compat.v1.AUTO_REUSE
        try:
            return create(*args, **options)
        finally:
            scope._reuse = reuse

    slot_creator._create_slot_var = create_if_missing
