"""Keras 1's ways to merge, and the layers that Keras 2 dropped."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

import tensorflow as tf
from tf_keras.api._v1.keras import activations, layers, utils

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
        return layers.Add.__base__ if name == "_Merge" else getattr(layers, name)


merge = _MergeModule("keras.layers.merge")


class _OfKeras1(layers.Layer):
    """Holds the options that Keras 1's dense layers had in common."""

    def __init__(self, init: Any = "glorot_uniform", bias: bool = True, input_dim: Any = None, **options: Any) -> None:
        self.init, self.bias = init, bias
        self._penalties = {
            role: {kind: options.pop(f"{role}_{kind}", None) for kind in ("regularizer", "constraint")} for role in "Wb"
        }
        super().__init__(**options, **({"input_shape": (input_dim,)} if input_dim else {}))

    def _kernel(self, shape: Sequence[Any]) -> tf.Variable:
        return self.add_weight(name="W", shape=shape, initializer=self.init, **self._penalties["W"])

    def _bias(self, shape: Sequence[Any]) -> Any:
        return self.add_weight(name="b", shape=shape, initializer="zeros", **self._penalties["b"]) if self.bias else 0.0

    def get_config(self) -> dict[str, Any]:
        penalties = {f"{role}_{kind}": value for role in "Wb" for kind, value in self._penalties[role].items()}
        return {**super().get_config(), "init": self.init, "bias": self.bias, **penalties}


class MaxoutDense(_OfKeras1):
    """The largest of `nb_feature` affine maps."""

    def __init__(self, output_dim: int, nb_feature: int = 4, init: Any = "glorot_uniform", **options: Any) -> None:
        super().__init__(init, **options)
        self.output_dim, self.nb_feature = output_dim, nb_feature

    def build(self, input_shape: tf.TensorShape) -> None:
        self.W = self._kernel((self.nb_feature, int(input_shape[1]), self.output_dim))
        self.b = self._bias((self.nb_feature, self.output_dim))

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        return tf.reduce_max(tf.einsum("ni,fio->nfo", inputs, self.W) + self.b, 1)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "output_dim": self.output_dim, "nb_feature": self.nb_feature}


class Highway(_OfKeras1):
    """A dense layer, mixed with its own input by a learnt gate."""

    def __init__(self, init: Any = "glorot_uniform", activation: Any = None, **options: Any) -> None:
        # Keras had stopped using this by 1.2.
        options.pop("transform_bias", None)
        super().__init__(init, **options)
        self.activation = activations.get(activation)

    def build(self, input_shape: tf.TensorShape) -> None:
        width = int(input_shape[1])
        self.W = self._kernel((width, width))
        self.W_carry = self.add_weight(name="W_carry", shape=(width, width), initializer=self.init)
        self.b = self._bias((width,))
        self.b_carry = self.add_weight(name="b_carry", shape=(width,), initializer="ones") if self.bias else 0.0

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        gate = tf.sigmoid(inputs @ self.W_carry + self.b_carry)
        return gate * self.activation(inputs @ self.W + self.b) + (1 - gate) * inputs

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "activation": activations.serialize(self.activation)}


utils.get_custom_objects().update(MaxoutDense=MaxoutDense, Highway=Highway)


def _atrous(convolution: type) -> Callable[..., layers.Layer]:
    def make(*args: Any, atrous_rate: Any = 1, **options: Any) -> layers.Layer:
        return convolution(*args, **{"dilation_rate": atrous_rate, **options})

    return make


AtrousConvolution1D, AtrousConvolution2D = _atrous(layers.Conv1D), _atrous(layers.Conv2D)
