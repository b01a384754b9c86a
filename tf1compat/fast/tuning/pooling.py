"""Max pooling over windows that don't overlap, in a form that XLA fuses. Its own kernel for the gradient is slow."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import tensorflow as tf

from tf1compat.graph.ops import Op

_LARGEST_WINDOW = 9


def can_spell_out(op: Op) -> bool:
    """Whether `op` is such a pooling or its gradient, with windows that fill the picture exactly."""
    if op.type not in ("MaxPool", "MaxPoolGrad") or not op.inputs[0].shape.is_fully_defined():
        return False
    window = op.get_attr("ksize")
    if op.get_attr("data_format") != b"NHWC" or op.get_attr("padding") == b"EXPLICIT":
        return False
    if window != op.get_attr("strides") or window[0] != 1 or window[3] != 1 or window[1] * window[2] > _LARGEST_WINDOW:
        return False
    return not any(size % side for size, side in zip(op.inputs[0].shape.as_list(), window, strict=True))


def spelled_out(op: Op, inputs: Sequence[tf.Tensor]) -> tf.Tensor:
    """The result of `op` on `inputs`."""
    count, height, width, channels = op.inputs[0].shape.as_list()
    _, down, across, _ = op.get_attr("ksize")
    each = places(op, inputs[0])
    largest = functools.reduce(tf.maximum, each)
    if op.type == "MaxPool":
        return tf.reshape(largest, [count, height // down, width // across, channels])
    gradient = spread(op, first_places(each, largest), tf.reshape(inputs[2], largest.shape))
    return tf.reshape(gradient, [count, height, width, channels])


def windows(op: Op, pictures: tf.Tensor) -> tf.Tensor:
    """Pictures with five axes: the row of windows, the row within it, the column of windows, the one within, depth."""
    count, height, width, channels = op.inputs[0].shape.as_list()
    _, down, across, _ = op.get_attr("ksize")
    return tf.reshape(pictures, [count * height // down, down, width // across, across, channels])


def places(op: Op, pictures: tf.Tensor) -> list[tf.Tensor]:
    """For each place in a window, the value there in every window."""
    cut, (_, down, across, _) = windows(op, pictures), op.get_attr("ksize")
    return [cut[:, y : y + 1, :, x : x + 1] for y in range(down) for x in range(across)]


def first_places(each: Sequence[tf.Tensor], winners: tf.Tensor) -> tf.Tensor:
    """Where in its window each winner is. The first of equal values counts, as in TensorFlow's kernel."""
    first = tf.zeros_like(winners)
    for number in reversed(range(len(each))):
        first = tf.where(tf.equal(each[number], winners), float(number), first)
    return first


def spread(op: Op, first: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
    """Windows with one of `values` at the place that `first` names, and zeros at the others."""
    _, down, across, _ = op.get_attr("ksize")
    numbers = tf.reshape(tf.range(down * across, dtype=tf.float32), [1, down, 1, across, 1])
    return tf.where(tf.equal(numbers, first), values, 0.0)
