"""Functions whose arguments TensorFlow 1.0 changed. Each takes both forms, told apart by what is passed."""

from __future__ import annotations

import numbers
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow.python.framework import ops


def renamed(options: dict[str, Any], **old_to_new: str) -> dict[str, Any]:
    return {old_to_new.get(keyword, keyword): value for keyword, value in options.items()}


def _is_axis(value: Any) -> bool:
    if tf.is_tensor(value):
        return bool(value.dtype.is_integer and value.shape.rank == 0)
    return isinstance(value, numbers.Integral)


def concat(*args: Any, **options: Any) -> tf.Tensor:
    """Was `concat(concat_dim, values)`."""
    if args and _is_axis(args[0]) and ("values" in options or (len(args) > 1 and not _is_axis(args[1]))):
        options.update(zip(("axis", "values", "name"), args, strict=False))
        args = ()
    return tf.concat(*args, **renamed(options, concat_dim="axis"))


def split(*args: Any, **options: Any) -> list[tf.Tensor]:
    """Was `split(split_dim, num_split, value)`."""
    if args and _is_axis(args[0]):
        options.update(zip(("axis", "num_split", "value", "name"), args, strict=False))
        args = ()
    return tf.split(*args, **renamed(options, split_dim="axis", num_split="num_or_size_splits"))


def split_v(value: Any, size_splits: Any, split_dim: Any = 0, num: Any = None, name: str = "split_v") -> Any:
    return tf.split(value, size_splits, split_dim, num, name)


def sparse_split(*args: Any, **options: Any) -> list[tf.SparseTensor]:
    """Took `(split_dim, num_split, sp_input)` by position."""
    options.update(zip(("axis", "num_split", "sp_input", "name"), args, strict=False))
    return tf.sparse_split(**renamed(options, split_dim="axis"))


def reverse(tensor: Any, axis: Any = None, name: str | None = None, dims: Any = None) -> tf.Tensor:
    """Took one boolean for each dimension."""
    axis = dims if axis is None else axis
    if isinstance(axis, list | tuple | np.ndarray) and not any(map(tf.is_tensor, axis)):
        axis = np.flatnonzero(axis).astype(np.int32) if np.asarray(axis).dtype == bool else axis
    elif (axis := tf.convert_to_tensor(axis)).dtype == tf.bool:
        shape = tf.convert_to_tensor(tensor).shape
        return tf.ensure_shape(tf.reverse(tensor, tf.where(axis)[:, 0], name), shape)
    return tf.reverse(tensor, axis, name)


def select(condition: Any, t: Any, e: Any, name: str | None = None) -> tf.Tensor:
    return tf.where(condition, t, e, name)


def batch_matmul(x: Any, y: Any, adj_x: Any = False, adj_y: Any = False, name: str | None = None) -> tf.Tensor:
    return tf.matmul(x, y, adjoint_a=bool(adj_x), adjoint_b=bool(adj_y), name=name)


def resize_images(images: Any, *args: Any, **options: Any) -> tf.Tensor:
    """Up to 0.10 the height and the width were separate arguments."""
    if "new_width" in options:
        height = args[0] if args else options.pop("new_height")
        args = ([height, options.pop("new_width")],)
    elif len(args) > 1 and (_is_axis(args[0]) or isinstance(args[0], tf.Dimension)):
        args = (list(args[:2]), *args[2:])
    return tf.image.resize_images(images, *args, **options)


class _AlsoAFunction:
    """Up to 0.12 these initializers were functions, which made a tensor when given a shape."""

    def __new__(cls, *args: Any, **options: Any) -> Any:
        if "shape" in options or (
            args and (isinstance(args[0], list | tuple | tf.TensorShape) or tf.is_tensor(args[0]))
        ):
            return cls()(*args, **options)
        return super().__new__(cls)


# Keras saves an initializer by the name of its class.
zeros_initializer = type("Zeros", (_AlsoAFunction, tf.zeros_initializer), {"__module__": __name__})
ones_initializer = type("Ones", (_AlsoAFunction, tf.ones_initializer), {"__module__": __name__})
Zeros, Ones = zeros_initializer, ones_initializer


class SyncReplicasOptimizer(tf.train.SyncReplicasOptimizer):
    """Took a `replica_id`, which its successor has no need of."""

    def __init__(self, *args: Any, replica_id: Any = None, **options: Any) -> None:
        super().__init__(*args, **options)

    def get_clean_up_op(self) -> tf.Operation:
        """Release the workers that are waiting for a token."""
        return self._sync_token_queue.close(cancel_pending_enqueues=True)


class RegisterGradient(tf.RegisterGradient):
    """Scripts supplied gradients that TensorFlow lacked. Where it has since gained one, theirs still applies."""

    def __call__(self, function: Any) -> Any:
        ops._gradient_registry._registry.pop(self._op_type, None)
        return super().__call__(function)
