"""What TensorFlow's own classes were and allowed, where today's differ."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import ops
from tensorflow.python.ops import ref_variable, resource_variable_ops, variable_scope
from tensorflow.python.training import slot_creator

from tf1compat.hooks import wrap
from tf1compat.legacy.ownership import is_old_namespace
from tf1compat.legacy.settings import settings
from tf1compat.legacy.type_tests import OLD_TYPES

logger = tf.get_logger()


def restore() -> None:
    v1 = tf.compat.v1
    v1.TensorArray.pack, v1.TensorArray.unpack = v1.TensorArray.stack, v1.TensorArray.unstack
    v1.SparseTensorValue.shape = v1.SparseTensorValue.dense_shape
    _allow_slots_while_reusing()
    _restore_type_tests()
    ops.SymbolicTensor.__array__ = property(_array_method)
    wrap(v1.summary.FileWriter, "_add_event")(_add_event)
    wrap(variable_scope._VariableStore, "_get_default_initializer")(_default_initializer)
    wrap(variable_scope._VariableStore, "_get_single_variable")(_regularize_once)
    construct = v1.SparseTensor.__init__

    @functools.wraps(construct)
    def construct_with_shape(self: Any, *args: Any, **options: Any) -> None:
        if "shape" in options:
            options["dense_shape"] = options.pop("shape")
        construct(self, *args, **options)

    v1.SparseTensor.__init__ = construct_with_shape


def realdiv(x: Any, y: Any, name: str | None = None) -> tf.Tensor:
    """This and `truncatediv` were one kernel, which divided floats exactly and rounded integers toward zero."""
    x = tf.convert_to_tensor(x, dtype_hint=getattr(y, "dtype", None))
    return (tf.truncatediv if x.dtype.is_integer else tf.realdiv)(x, y, name)


def in_graph_mode() -> bool:
    return not tf.executing_eagerly()


def _array_method(tensor: tf.Tensor) -> Any:
    """To NumPy a tensor was an object like any other, so `np.sum(losses)` added them. Today it refuses to be one."""
    frame = sys._getframe(1)
    if frame.f_code.co_name == "__getattr__":
        # The tensor's own, which asks again after the first refusal.
        raise AttributeError("__array__")
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(("numpy", "tf1compat.legacy.libraries")):
        frame = frame.f_back
    if is_old_namespace(frame.f_globals):
        raise AttributeError("__array__")
    return lambda *_, **__: tf.Tensor.__array__(tensor)


def _add_event(add: Callable[..., None], writer: Any, event: Any, step: Any) -> None:
    """The step could be an array of one number."""
    add(writer, event, step.item() if isinstance(step, np.ndarray) else step)


def _restore_type_tests() -> None:
    """A graph's tensor was a plain `tf.Tensor`, and a resource variable, as in Keras, was a `tf.Variable`."""
    OLD_TYPES[ops.SymbolicTensor] = tf.Tensor
    tf.compat.v1.Variable.register(resource_variable_ops.BaseResourceVariable)
    # Up to 1.10 that was also the exact type of an ordinary variable, and only code so old has reason to test for it.
    OLD_TYPES[ref_variable.RefVariable] = tf.compat.v1.Variable


def _default_initializer(
    todays: Callable[..., tuple[Any, bool]], store: Any, name: str, shape: Any = None, dtype: tf.DType = tf.float32
) -> tuple[Any, bool]:
    """0.x drew within sqrt(3 / inputs). Glorot's rule came with 1.0."""
    if settings.program.tensorflow.is_0 and dtype.is_floating:
        return tf.compat.v1.uniform_unit_scaling_initializer(dtype=dtype), False
    return todays(store, name, shape, dtype)


def _regularize_once(get: Callable[..., Any], store: Any, name: str, *args: Any, **options: Any) -> Any:
    """A regularizer was called once, and its loss was a tensor. Today it is called again at each use of a stand-in."""
    if name in store._vars or not options.get("regularizer") or tf.executing_eagerly():
        return get(store, name, *args, **options)
    regularizer = options.pop("regularizer")
    variable = get(store, name, *args, **options)
    with ops.colocate_with(variable), ops.name_scope(f"{name}/Regularizer/"):
        loss = regularizer(variable)
    if loss is not None:
        ops.add_to_collection(ops.GraphKeys.REGULARIZATION_LOSSES, loss)
    return variable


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
