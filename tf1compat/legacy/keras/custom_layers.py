"""A script's own layers, under Keras as a package of its own: shapes were tuples, and a layer declared its output's."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable
from typing import Any

import tensorflow as tf
from tf_keras.src.engine import base_layer, base_layer_v1
from tf_keras.src.layers import Lambda

from tf1compat.hooks import wrap
from tf1compat.legacy.ownership import is_old_namespace


class Shape(tuple[Any, ...]):
    """Integers and None. It answers as a TensorShape too, for a layer of `tf.keras` in the same program."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(tf.TensorShape(self), name)


def restore() -> None:
    """Adapt each layer that old code defines from here on."""
    base_layer.Layer.__init_subclass__ = classmethod(_adapt)
    wrap(base_layer_v1.Layer, "_handle_activity_regularization")(_declare_shapes)


def _adapt(kind: Any, **options: Any) -> None:
    super(base_layer.Layer, kind).__init_subclass__(**options)
    module = sys.modules.get(kind.__module__)
    # Those of tf.layers, and RNN cells, are TensorFlow's own kind.
    if not module or not is_old_namespace(vars(module)) or hasattr(kind, "scope_name"):
        return
    if "get_output_shape_for" in vars(kind) and "compute_output_shape" not in vars(kind):
        kind.compute_output_shape = kind.get_output_shape_for
    if "build" in vars(kind):
        wrap(kind, "build")(_with_tuples)
    if "compute_output_shape" in vars(kind):
        wrap(kind, "compute_output_shape")(_with_tuples)
        kind._declares_its_shape = True


def _with_tuples(method: Callable[..., Any], *args: Any, **options: Any) -> Any:
    return method(*map(_as_tuples, args), **options)


def _as_tuples(value: Any) -> Any:
    if isinstance(value, tf.TensorShape):
        return value if value.rank is None else Shape(value.as_list())
    return list(map(_as_tuples, value)) if type(value) is list else value


def _declare_shapes(proceed: Callable[..., None], layer: base_layer.Layer, inputs: Any, outputs: Any) -> None:
    """Runs after each call. Where TensorFlow cannot infer a size, the next layer took the one that was declared."""
    declares = layer._output_shape is not None if type(layer) is Lambda else hasattr(layer, "_declares_its_shape")
    tensors = tf.nest.flatten(outputs)
    if declares and not all(tensor.shape[1:].is_fully_defined() for tensor in tensors if tf.is_tensor(tensor)):
        # A declaration that TensorFlow can tell is wrong did no harm to the graph.
        with contextlib.suppress(TypeError, ValueError, NotImplementedError):
            declared = layer.compute_output_shape(tf.nest.map_structure(lambda tensor: tensor.shape, inputs))
            for tensor, shape in zip(tensors, declared if len(tensors) > 1 else [declared], strict=True):
                tensor.set_shape([None, *shape[1:]])
    proceed(layer, inputs, outputs)
