"""Makes tf-keras behave as Keras 2.2 did. It takes effect once a script reaches for `keras`'s own layers or models.

A script that builds with `tf.keras`, and takes only a data set or a utility from `keras`, is left alone.
"""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
from tf_keras.api._v1.keras import layers
from tf_keras.src import optimizers as todays_optimizers
from tf_keras.src.engine import (
    base_layer,
    base_layer_v1,
    functional,
    sequential,
    training,
    training_arrays_v1,
    training_utils_v1,
    training_v1,
)
from tf_keras.src.utils import layer_utils

from tf1compat.hooks import wrap
from tf1compat.legacy.keras import arguments, custom_layers, optimizers
from tf1compat.legacy.settings import settings
from tf1compat.legacy.tables import keras as tables

#: The layers that `Merge` has joined to their branches.
joined_merges: weakref.WeakSet[layers.Layer] = weakref.WeakSet()


@functools.cache
def restore() -> None:
    for name in tables.LAYERS_OF_KERAS_1:
        wrap(getattr(layers, name), "__init__")(arguments.make_layer)
    for base in (base_layer.Layer, base_layer_v1.Layer):
        wrap(base, "_init_set_name")(_number_from_one)
        wrap(base, "add_weight")(_add_weight)
        base.trainable_weights = base.trainable_weights.setter(_set_trainable_weights)
        base.name = base.name.setter(lambda layer, name: setattr(layer, "_name", name))
    custom_layers.restore()
    functional.Functional.layers = property(_PoppableLayers)
    wrap(training_arrays_v1, "fit_loop")(_fit_arrays)
    wrap(training_v1.Model, "fit_generator")(_fit_generator)
    wrap(training.Model, "__new__")(arguments.with_model_keywords)
    training.Model.__new__ = staticmethod(training.Model.__new__)
    wrap(functional.Functional, "__init__")(arguments.with_model_keywords)
    for name in ("fit", "evaluate", "predict"):
        wrap(training_v1.Model, name)(arguments.with_model_keywords)
        wrap(training_v1.Model, f"{name}_generator")(arguments.with_generator_keywords)
    wrap(sequential.Sequential, "add")(_add)
    # What a Lambda made or read was no concern of Keras's, and was not trained.
    layers.Lambda._check_variables = lambda *_: None
    wrap(todays_optimizers, "deserialize")(optimizers.deserialize)
    wrap(training_utils_v1, "get_metric_name")(_metric_name)
    tf.Tensor._keras_shape = property(lambda tensor: tuple(tensor.shape.as_list()))


class _PoppableLayers(list[Any]):
    """`model.layers` was the model's own list, and scripts cut off a network's head with `model.layers.pop()`."""

    def __init__(self, model: Any) -> None:
        super().__init__(training.Model.layers.fget(model))
        self._own = None if isinstance(model, sequential.Sequential) else model._self_tracked_trackables

    def pop(self, index: Any = -1) -> Any:
        layer = super().pop(index)
        if self._own is not None:
            self._own.remove(layer)
        return layer

    def __reduce_ex__(self, protocol: Any) -> Any:
        return list, (list(self),)


def _fit_arrays(fit: Callable[..., Any], model: Any, **options: Any) -> Any:
    if options["val_inputs"] is not None:
        _share_validation_data(options["callbacks"], options["val_inputs"], options["val_targets"])
    return fit(model, **options)


def _fit_generator(fit: Callable[..., Any], *args: Any, **options: Any) -> Any:
    if isinstance(data := options.get("validation_data"), tuple | list):
        _share_validation_data(options.get("callbacks"), *data[:2])
    return fit(*args, **options)


def _share_validation_data(callbacks: Any, inputs: Any, targets: Any) -> None:
    """Callbacks computed their own scores from this: the inputs, the targets, and a weight for each example."""
    inputs, targets = tf.nest.flatten(inputs), tf.nest.flatten(targets)
    if all(isinstance(target, np.ndarray) for target in targets):
        for callback in callbacks or ():
            callback.validation_data = [*inputs, *targets, *(np.ones(len(target), np.float32) for target in targets)]


def _number_from_one(set_name: Callable[..., None], layer: layers.Layer, name: str | None, **_: Any) -> None:
    """The first Dense was `dense_1`. Today that is the second, so `get_layer` and `by_name` would find another."""
    set_name(layer, name, zero_based=False)


def _metric_name(name_of: Callable[..., str], metric: Any, *args: Any, **options: Any) -> str:
    """Keras 2.3 logged "accuracy" where 2.2 logged "acc". A callback that monitors the wrong one does nothing."""
    if metric == "accuracy" and settings.program.tensorflow.spells_out_accuracy:
        return metric
    return name_of(metric, *args, **options)


def _add_weight(add: Callable[..., tf.Variable], layer: layers.Layer, *args: Any, **options: Any) -> tf.Variable:
    """In Keras 1 the shape came first, and then the initializer."""
    if args and isinstance(args[0], tuple | list | tf.TensorShape):
        options.update(zip(("shape", "initializer", "name"), args, strict=False))
        args = ()
    return add(layer, *args, **options)


def _set_trainable_weights(layer: layers.Layer, weights: list[tf.Variable]) -> None:
    """A custom layer named its weights by assigning this list."""
    layer._trainable_weights[:] = weights


def _add(add: Callable[..., None], model: sequential.Sequential, layer: layers.Layer) -> None:
    """A Sequential that began with a Merge took the inputs of all its branches."""
    if layer in joined_merges and not model.layers:
        model._init_graph_network(layer_utils.get_source_inputs(layer.output), layer.output)
        model._has_explicit_input_shape = model._graph_initialized = True
    else:
        add(model, layer)
