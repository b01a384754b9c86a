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
    """The result of `op` on `inputs`. The gradient goes to the first of equal values, as in TensorFlow's kernel."""
    count, height, width, channels = op.inputs[0].shape.as_list()
    _, down, across, _ = op.get_attr("ksize")
    rows, columns = count * height // down, width // across
    windows = tf.reshape(inputs[0], [rows, down, columns, across, channels])
    places = [windows[:, y : y + 1, :, x : x + 1] for y in range(down) for x in range(across)]
    largest = functools.reduce(tf.maximum, places)
    if op.type == "MaxPool":
        return tf.reshape(largest, [count, height // down, columns, channels])
    first = tf.zeros_like(largest)
    for number in reversed(range(len(places))):
        first = tf.where(tf.equal(places[number], largest), float(number), first)
    numbers = tf.reshape(tf.range(len(places), dtype=tf.float32), [1, down, 1, across, 1])
    gradient = tf.where(tf.equal(numbers, first), tf.reshape(inputs[2], largest.shape), 0.0)
    return tf.reshape(gradient, [count, height, width, channels])
