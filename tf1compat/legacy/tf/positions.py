"""Functions in which TensorFlow 2 moved an argument, or put a new one before it. Each takes 1.15's order."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import tensorflow.compat.v1 as tf


def in_old_order(function: Callable[..., Any], names: str) -> Callable[..., Any]:
    """`function`, with its positional arguments taken as `names`."""
    order = names.split()

    @functools.wraps(function)
    def wrapper(*args: Any, **options: Any) -> Any:
        if len(args) > len(order):
            raise TypeError(f"at most {len(order)} arguments can be given by position: {', '.join(order)}")
        return function(**dict(zip(order, args, strict=False)), **options)

    return wrapper


def restore() -> None:
    """Today a variable's third argument is `validate_shape`, so a list of collections there would be ignored."""
    tf.Variable._variable_call = classmethod(
        in_old_order(
            tf.Variable._variable_call.__func__,
            """cls initial_value trainable collections validate_shape caching_device name variable_def dtype
            expected_shape import_scope constraint use_resource synchronization aggregation shape""",
        )
    )


numpy_function = in_old_order(tf.numpy_function, "func inp Tout name")
top_k = in_old_order(tf.nn.top_k, "input k sorted name")
adjust_jpeg_quality = in_old_order(tf.image.adjust_jpeg_quality, "image jpeg_quality name")
scatter_nd = in_old_order(tf.scatter_nd, "indices updates shape name")
tensor_scatter_nd_add = in_old_order(tf.tensor_scatter_nd_add, "tensor indices updates name")
tensor_scatter_nd_sub = in_old_order(tf.tensor_scatter_nd_sub, "tensor indices updates name")
