"""Keras 1's arguments, put into Keras 2's terms. Keras 2.0 to 2.3 did this too, with a warning."""

from __future__ import annotations

import inspect
import itertools
import math
from collections.abc import Callable
from typing import Any

from tf_keras.src import layers
from tf_keras.src.layers.normalization.batch_normalization import BatchNormalizationBase

from tf1compat._messages import Unsupported
from tf1compat.legacy.tables import keras as tables

_LAYOUTS = {"tf": "channels_last", "th": "channels_first", "default": None}
_IMPLEMENTATIONS = {"cpu": 1, "mem": 1, "gpu": 2}
Options = dict[str, Any]


def make_layer(construct: Callable[..., None], layer: layers.Layer, *args: Any, **options: Any) -> None:
    """Stands around a layer's `__init__`."""
    parameters = inspect.signature(construct).parameters
    if "kernel_size" in parameters:
        args, options = _with_one_kernel_size(_rank_of(construct), args, options)
    for old in options.keys() - parameters.keys():
        if new := next((name for name in tables.LAYER_KEYWORDS.get(old, "").split() if name in parameters), None):
            value = options.pop(old)
            options[new] = _LAYOUTS.get(value, value) if old == "dim_ordering" else value
    construct(layer, *args, **_without_retired(layer, options))


def _rank_of(construct: Callable[..., None]) -> int:
    return next((rank for rank in (2, 3) if f"{rank}D" in construct.__qualname__), 1)


def _with_one_kernel_size(rank: int, args: tuple[Any, ...], options: Options) -> tuple[tuple[Any, ...], Options]:
    """`Convolution2D(32, 3, 3)` gave the kernel's rows and columns. Today the second 3 would be a stride."""
    named = [options.pop(name) for name in tables.KERNEL_KEYWORDS if name in options]
    sizes = [*args[1:], *named]
    is_keras_2 = options.keys() & {"strides", "padding", "data_format", "kernel_size"}
    if named or (rank > 1 and len(sizes) == rank and all(type(size) is int for size in sizes) and not is_keras_2):
        return args[:1], {**options, "kernel_size": tuple(sizes)}
    return args, options


def _without_retired(layer: layers.Layer, options: Options) -> Options:
    if "consume_less" in options:
        options["implementation"] = _IMPLEMENTATIONS[options.pop("consume_less")]
    if "forget_bias_init" in options:
        options["unit_forget_bias"] = options.pop("forget_bias_init") == "one"
    if isinstance(layer, layers.Conv2DTranspose):
        options.pop("output_shape", None)
    if isinstance(layer, layers.Conv1D) and "input_dim" in options:
        options["input_shape"] = (options.pop("input_length", None), options.pop("input_dim"))
    if isinstance(layer, layers.Embedding) and options.pop("dropout", 0):
        raise Unsupported("Embedding(dropout=...) of Keras 1 is not restored", "Follow it with SpatialDropout1D.")
    if isinstance(layer, BatchNormalizationBase) and options.pop("mode", 0):
        raise Unsupported("BatchNormalization(mode=1 or 2) of Keras 1 is not restored", "Call it with training=True.")
    return options


def with_model_keywords(method: Callable[..., Any], *args: Any, **options: Any) -> Any:
    """Stands around the methods that make, fit, evaluate and predict with a model."""
    options.pop("show_accuracy", None)
    return method(*args, **{tables.MODEL_KEYWORDS.get(name, name): value for name, value in options.items()})


def with_generator_keywords(method: Callable[..., Any], model: Any, *args: Any, **options: Any) -> Any:
    """Stands around `fit_generator` and its kin. Keras 1 counted samples where Keras 2 counts batches."""
    if args:
        options["generator"], args = args[0], args[1:]
    for samples, steps, source in tables.SAMPLE_COUNTS:
        if samples in options and not isinstance(options.get(source), tuple | list):
            options[source], size = _with_batch_size(options[source])
            options[steps] = math.ceil(options[samples] / size)
        options.pop(samples, None)
    return with_model_keywords(method, model, options.pop("generator"), *args, **options)


def _with_batch_size(generator: Any) -> tuple[Any, int]:
    if hasattr(generator, "batch_size"):
        return generator, generator.batch_size
    first = inputs = next(generator)
    while isinstance(inputs, tuple | list | dict):
        inputs = next(iter(inputs.values() if isinstance(inputs, dict) else inputs))
    return (batch for batch in itertools.chain([first], generator)), len(inputs)
