"""Halves the multiplications of a wide 3x3 convolution and its gradients, by Winograd's method along the rows.

Four rows of a result need six rows of the input and twelve products with a row of the filter. Mixing the input's rows,
and the filter's, brings that down to six. Each product is a plain convolution one row high, on TensorFlow's own kernel.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tf1compat.fast.tuning import xla
from tf1compat.fast.tuning.onednn import is_plain_convolution
from tf1compat.fast.tuning.step import Step
from tf1compat.graph.ops import Op

Tensors = Sequence[tf.Tensor]
_ROWS = 4
#: With fewer channels on either side, the mixing costs as much as it saves.
_LEAST_CHANNELS = 64
#: The method evaluates two polynomials at these points and at infinity, multiplies, and interpolates.
_POINTS = (0, 1, -1, 2, -2)


def _evaluation(terms: int) -> np.ndarray:
    return np.vstack([np.vander(_POINTS, terms, increasing=True), np.eye(terms)[-1]])


_OF_FILTER, _OF_RESULT = _evaluation(3), _evaluation(_ROWS).T
_OF_INPUT = np.linalg.inv(_evaluation(_ROWS + 2)).T.round(12)


def rewrite(step: Step) -> bool:
    """Returns whether anything changed."""
    return step.replace_each(_suits, _Builder().build)


def _suits(op: Op) -> bool:
    if not is_plain_convolution(op) or op.get_attr("padding") != b"SAME":
        return False
    if max(op.get_attr("strides")) > 1 or max(op.get_attr("dilations")) > 1:
        return False
    kernel = op.outputs[0] if op.type == "Conv2DBackpropFilter" else op.inputs[1]
    pictures = op.outputs[0] if op.type == "Conv2DBackpropInput" else op.inputs[0]
    (tall, wide, channels, depth), (_, height, _, given) = kernel.shape.as_list(), pictures.shape.as_list()
    # The last group of rows is filled up, which for a low picture wastes what is gained.
    fits = height >= 0.85 * _ROWS * math.ceil(height / _ROWS)
    return (tall, wide) == (3, 3) and channels == given and min(channels, depth) >= _LEAST_CHANNELS and fits


class _Builder:
    """Layers of one shape share their compiled functions, and each tensor is mixed once for both its uses."""

    def __init__(self) -> None:
        self._functions: dict[object, Callable[..., Any]] = {}
        self._results: dict[object, Tensors] = {}

    def build(self, op: Op) -> tf.Tensor:
        """What stands in for a convolution, or for one of its gradients."""
        first, second, last = (tf.convert_to_tensor(op.inputs[index]) for index in (0, 1, -1))
        shape = op.outputs[0].shape.as_list()
        if op.type == "Conv2D":
            pairs = zip(self._mixed(_mixed_input, first), self._mixed(_mixed_filter, second), strict=True)
            return self._compiled(_result)([tf.nn.conv2d(x, kernel, 1, "SAME") for x, kernel in pairs], shape[1])
        gradients = self._mixed(_mixed_gradient, last)
        if op.type == "Conv2DBackpropInput":
            pairs = zip(gradients, self._mixed(_mixed_filter, second), strict=True)
            size = [*gradients[0].shape.as_list()[:3], shape[3]]
            products = [tf.nn.conv2d_transpose(y, kernel, size, 1, "SAME") for y, kernel in pairs]
            return self._compiled(_input_gradient)(products, shape[1])
        pairs = zip(self._mixed(_mixed_input, first), gradients, strict=True)
        products = [tf.compat.v1.nn.conv2d_backprop_filter(x, [1, *shape[1:]], y, [1] * 4, "SAME") for x, y in pairs]
        return self._compiled(_filter_gradient)(products)

    def _compiled(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return self._functions.setdefault(function, xla.compiled(lambda *arguments: function(*arguments)))

    def _mixed(self, function: Callable[[tf.Tensor], Tensors], tensor: tf.Tensor) -> Tensors:
        key = function, tensor.name
        if key not in self._results:
            self._results[key] = self._compiled(function)(tensor)
        return self._results[key]


def _mix(matrix: np.ndarray, parts: Tensors) -> list[tf.Tensor]:
    terms = ([part * float(share) for share, part in zip(row, parts, strict=True) if share] for row in matrix)
    return [functools.reduce(tf.add, each) for each in terms]


def _rows(pictures: tf.Tensor) -> list[tf.Tensor]:
    """The first row of every group, the second, and so on. Each is flat, which XLA handles best."""
    count, height, width, channels = pictures.shape.as_list()
    filled = tf.pad(pictures, [[0, 0], [0, -height % _ROWS], [0, 0], [0, 0]])
    return tf.unstack(tf.reshape(filled, [count, -1, _ROWS, width * channels]), axis=2)


def _shaped_like(pictures: tf.Tensor, parts: Tensors) -> list[tf.Tensor]:
    count, _, width, channels = pictures.shape.as_list()
    return [tf.reshape(part, [count, -1, width, channels]) for part in parts]


def _of_group_above(rows: tf.Tensor) -> tf.Tensor:
    return tf.pad(rows[:, :-1], [[0, 0], [1, 0], [0, 0]])


def _of_group_below(rows: tf.Tensor) -> tf.Tensor:
    return tf.pad(rows[:, 1:], [[0, 0], [0, 1], [0, 0]])


def _mixed_input(pictures: tf.Tensor) -> Tensors:
    rows = _rows(pictures)
    return _shaped_like(pictures, _mix(_OF_INPUT, [_of_group_above(rows[-1]), *rows, _of_group_below(rows[0])]))


def _mixed_gradient(gradient: tf.Tensor) -> Tensors:
    return _shaped_like(gradient, _mix(_OF_RESULT.T, _rows(gradient)))


def _mixed_filter(kernel: tf.Tensor) -> Tensors:
    return _mix(_OF_FILTER, tf.split(kernel, 3))


def _unmixed(matrix: np.ndarray, products: Tensors) -> list[tf.Tensor]:
    return _mix(matrix, [tf.reshape(product, [*product.shape.as_list()[:2], -1]) for product in products])


def _joined(rows: Tensors, product: tf.Tensor, height: int) -> tf.Tensor:
    """Pictures from their `_rows`, as wide and deep as `product`."""
    count, _, width, depth = product.shape.as_list()
    return tf.reshape(tf.stack(rows, 2), [count, -1, width, depth])[:, :height]


def _result(products: Tensors, height: int) -> tf.Tensor:
    return _joined(_unmixed(_OF_RESULT, products), products[0], height)


def _input_gradient(products: Tensors, height: int) -> tf.Tensor:
    above, *rows, below = _unmixed(_OF_INPUT.T, products)
    rows[0] += _of_group_above(below)
    rows[-1] += _of_group_below(above)
    return _joined(rows, products[0], height)


def _filter_gradient(products: Tensors) -> tf.Tensor:
    return tf.concat(_mix(_OF_FILTER.T, products), 0)
