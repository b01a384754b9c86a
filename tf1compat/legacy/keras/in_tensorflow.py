"""What 1.15's `tf.keras` did, and tf-keras does not. Keras as a package of its own did the same."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
from tf_keras.src.engine import base_layer, base_layer_v1, sequential, training_utils_v1
from tf_keras.src.layers.core import lambda_layer
from tf_keras.src.layers.rnn import base_rnn
from tf_keras.src.optimizers.legacy import adagrad

from tf1compat.hooks import wrap
from tf1compat.legacy.keras import pictures
from tf1compat.legacy.keras.utilities import HDF5Matrix


def restore() -> None:
    """Change tf-keras's own classes, so that a model which is loaded from a file behaves alike."""
    sequential.Sequential.predict_classes = _predict_classes
    sequential.Sequential.predict_proba = _predict_proba
    wrap(base_rnn.RNN, "build")(_build_rnn)
    wrap(adagrad.Adagrad, "from_config")(_adagrad_from_config)
    adagrad.Adagrad.from_config = staticmethod(adagrad.Adagrad.from_config)
    wrap(training_utils_v1, "validate_input_types")(_allow_hdf5)
    for base in (base_layer.Layer, base_layer_v1.Layer):
        base.apply = lambda layer, *args, **options: layer(*args, **options)
        wrap(base, "add_update")(_add_update)
    wrap(lambda_layer.Lambda, "_check_variables")(_keep_variables)
    pictures.restore()


def _add_update(add: Callable[..., None], layer: base_layer.Layer, updates: Any, inputs: Any = None) -> None:
    """`inputs` said what the updates depend on, which Keras now reads from the graph."""
    add(layer, updates)


def _keep_variables(check: Callable[..., None], layer: lambda_layer.Lambda, made: list[Any], read: Any) -> None:
    """Variables that a Lambda made were its weights. One that makes more at a second call is still refused."""
    if not layer.weights:
        for variable in made:
            (layer._trainable_weights if variable.trainable else layer._non_trainable_weights).append(variable)
    check(layer, made, read)


def _predict_proba(model: sequential.Sequential, x: Any, batch_size: int = 32, verbose: int = 0) -> np.ndarray:
    return model.predict(x, batch_size, verbose)


def _predict_classes(model: sequential.Sequential, x: Any, batch_size: int = 32, verbose: int = 0) -> np.ndarray:
    scores = model.predict(x, batch_size, verbose)
    return scores.argmax(-1) if scores.shape[-1] > 1 else (scores > 0.5).astype("int32")


def _build_rnn(build: Callable[..., None], layer: base_rnn.RNN, input_shape: Any) -> None:
    """The cell had no name scope of its own: its weights were `lstm/kernel`, and not `lstm/lstm_cell/kernel`."""
    cells = getattr(layer.cell, "cells", [])
    names = {cell: cell.name for cell in (layer.cell, *cells) if isinstance(cell, base_layer.Layer)}
    scope = tf.compat.v1.get_default_graph().get_name_scope()
    for cell in names:
        # A scope that ends in a slash is entered again, and is not nested.
        cell._name = f"{scope}/" if scope else ""
    try:
        build(layer, input_shape)
    finally:
        for cell, name in names.items():
            cell._name = name


def _adagrad_from_config(from_config: Callable[..., Any], config: dict[str, Any], custom_objects: Any = None) -> Any:
    """Chosen by name, Adagrad's accumulators started at zero."""
    return from_config({"initial_accumulator_value": 0.0, **config}, custom_objects)


def _allow_hdf5(validate: Callable[..., None], given: Any, *args: Any, **options: Any) -> None:
    if not any(isinstance(part, HDF5Matrix) for part in (given if isinstance(given, list | tuple) else [given])):
        validate(given, *args, **options)
