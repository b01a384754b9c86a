"""The functions of `contrib.framework` that neither TensorFlow nor tf-slim has."""

from __future__ import annotations

from typing import Any

import tensorflow.compat.v1 as tf
from tensorflow.python.ops import confusion_matrix
from tensorflow.python.util import nest

from tf1compat.legacy.contrib.aliases import Function, Nest, TensorLike


def reduce_sum_n(tensors: list[TensorLike], name: str | None = None) -> tf.Tensor:
    return tf.add_n([tf.reduce_sum(tensor) for tensor in tensors], name)


def assert_scalar_int(tensor: TensorLike, name: str | None = None) -> tf.Tensor:
    tensor = tf.convert_to_tensor(tensor)
    if not tensor.dtype.is_integer:
        raise ValueError(f"Expected an integer type for {tensor.name}, not {tensor.dtype.name}.")
    return tf.assert_scalar(tensor, name)


def with_shape(expected_shape: TensorLike, tensor: tf.Tensor) -> tf.Tensor:
    """Check the shape now if it is known, and otherwise when the tensor is computed."""
    if not tf.is_tensor(expected_shape):
        return tf.ensure_shape(tensor, expected_shape)
    with tf.control_dependencies([tf.assert_equal(tf.shape(tensor), expected_shape, message="Wrong shape.")]):
        return tf.identity(tensor)


def with_same_shape(expected_tensor: tf.Tensor, tensor: tf.Tensor) -> tf.Tensor:
    known = expected_tensor.shape.is_fully_defined()
    return with_shape(expected_tensor.shape if known else tf.shape(expected_tensor), tensor)


def get_placeholders(graph: tf.Graph) -> list[tf.Tensor]:
    return [operation.outputs[0] for operation in graph.get_operations() if operation.type == "Placeholder"]


def zero_initializer(ref: tf.Variable, use_locking: bool = True, name: str = "zero_initializer") -> tf.Tensor:
    return tf.assign(ref, tf.zeros(ref.shape, ref.dtype.base_dtype), use_locking=use_locking, name=name)


def remove_squeezable_dimensions(predictions: Any, labels: Any, name: str | None = None) -> tuple[tf.Tensor, tf.Tensor]:
    """Its successor takes, and gives back, the labels first."""
    return confusion_matrix.remove_squeezable_dimensions(labels, predictions, name=name)[::-1]


def py_func(
    func: Function,
    args: Nest = (),
    kwargs: dict[str, Any] | None = None,
    output_types: Nest = None,
    output_shapes: Nest = None,
    stateful: bool = True,
    name: str | None = None,
) -> Nest:
    """`tf.py_func` for nested arguments and results. Types and shapes may be functions of the arguments."""
    arguments = args, kwargs or {}
    types, shapes = (each(*args, **arguments[1]) if callable(each) else each for each in (output_types, output_shapes))

    def flat(*values: Any) -> list[Any]:
        positional, named = tf.nest.pack_sequence_as(arguments, values)
        return tf.nest.flatten(func(*positional, **named))

    results = tf.py_func(flat, tf.nest.flatten(arguments), tf.nest.flatten(types), stateful, name)
    if shapes is not None:
        for result, shape in zip(results, nest.flatten_up_to(types, shapes), strict=True):
            result.set_shape(shape)
    return tf.nest.pack_sequence_as(types, results)


# The successors of these four have another name for their first parameter.
def load_checkpoint(filepattern: str) -> Any:
    return tf.train.load_checkpoint(filepattern)


def load_variable(checkpoint_dir: str, name: str) -> Any:
    return tf.train.load_variable(checkpoint_dir, name)


def list_variables(checkpoint_dir: str) -> list[tuple[str, list[int]]]:
    return tf.train.list_variables(checkpoint_dir)


def init_from_checkpoint(checkpoint_dir: str, assignment_map: dict[str, Any]) -> None:
    tf.train.init_from_checkpoint(checkpoint_dir, assignment_map)
