"""Keras 1's ways to merge, and layers that later became arguments of others."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

import tensorflow as tf
from tf_keras.api._v1.keras import layers

from tf1compat.legacy.keras import standalone

__all__: list[str] = []
standalone.restore()

_MODES = {"sum": layers.Add, "mul": layers.Multiply, "ave": layers.Average, "max": layers.Maximum}


def Merge(
    layers_: Sequence[Any] | None = None,
    mode: str | Callable[..., tf.Tensor] = "sum",
    concat_axis: int = -1,
    dot_axes: Any = -1,
    output_shape: Any = None,
    name: str | None = None,
    **options: Any,
) -> layers.Layer:
    """The layer for `mode`. Given models or layers, it is joined to their outputs, and can begin a Sequential."""
    branches = options.pop("layers", layers_)
    if callable(mode):
        layer = layers.Lambda(mode, output_shape, name=name, **options)
    elif mode == "concat":
        layer = layers.Concatenate(concat_axis, name=name, **options)
    elif mode in ("dot", "cos"):
        layer = layers.Dot(dot_axes, normalize=mode == "cos", name=name, **options)
    elif mode in _MODES:
        layer = _MODES[mode](name=name, **options)
    else:
        raise ValueError(f"Invalid merge mode: {mode}")
    if branches:
        layer([branch.output for branch in branches])
        standalone.joined_merges.add(layer)
    return layer


class _MergeModule(ModuleType):
    """`keras.layers.merge` was a function in Keras 1, and the module of the merging layers in Keras 2."""

    def __call__(self, inputs: Sequence[tf.Tensor], *args: Any, **options: Any) -> tf.Tensor:
        return Merge(None, *args, **options)(list(inputs))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(layers, name)


merge = _MergeModule("keras.layers.merge")


def _atrous(convolution: type) -> Callable[..., layers.Layer]:
    def make(*args: Any, atrous_rate: Any = 1, **options: Any) -> layers.Layer:
        return convolution(*args, **{"dilation_rate": atrous_rate, **options})

    return make


AtrousConvolution1D, AtrousConvolution2D = _atrous(layers.Conv1D), _atrous(layers.Conv2D)
