"""Turns a strided transposed convolution with few channels into a plain one, whose kernel is several times as fast.

The gradient of a strided convolution's input is the same op. Each place in a stride's square takes its own taps of the
filter, so all of them are one convolution at stride 1 with more channels, which are then spread over the square.
For the fewest channels, as in a generator's last layer, one matrix product does better still.
"""

from __future__ import annotations

import functools
import math

import tensorflow as tf

from tf1compat.fast.tuning import xla
from tf1compat.fast.tuning.onednn import is_plain_convolution
from tf1compat.fast.tuning.step import Step
from tf1compat.graph.ops import Op

#: With more channels in the plain convolution, TensorFlow's own kernel is the faster.
_MOST_CHANNELS = 64
#: With fewer, it leaves most of a vector register empty. One matrix product for all the taps then takes its place.
_LEAST_CHANNELS = 16


def rewrite(step: Step) -> bool:
    """Returns whether anything changed."""
    return step.replace_each(_suits, _as_plain_convolution)


def _suits(op: Op) -> bool:
    if op.type != "Conv2DBackpropInput" or not is_plain_convolution(op) or max(op.get_attr("dilations")) > 1:
        return False
    places, channels = math.prod(op.get_attr("strides")), op.outputs[0].shape.as_list()[3]
    return places > 1 and places * channels <= _MOST_CHANNELS and op.inputs[1].shape.as_list()[2] == channels


def _as_plain_convolution(op: Op) -> tf.Tensor:
    _, kernel, given = op.inputs
    (count, height, width, channels), (_, down, across, _) = op.outputs[0].shape.as_list(), op.get_attr("strides")
    (tall, wide, _, depth), (_, rows, columns, _) = kernel.shape.as_list(), given.shape.as_list()
    taps_down, taps_across = math.ceil(tall / down), math.ceil(wide / across)
    kernel = tf.pad(kernel, [[0, taps_down * down - tall], [0, taps_across * across - wide], [0, 0], [0, 0]])
    kernel = tf.reshape(kernel, [taps_down, down, taps_across, across, channels, depth])
    is_same = op.get_attr("padding") == b"SAME"
    top = max((rows - 1) * down + tall - height, 0) // 2 if is_same else 0
    left = max((columns - 1) * across + wide - width, 0) // 2 if is_same else 0
    # As many squares as it takes to cover the result, some of which no tap may reach.
    high = max(math.ceil((top + height) / down), rows + taps_down - 1)
    broad = max(math.ceil((left + width) / across), columns + taps_across - 1)

    def spread(squares: tf.Tensor) -> tf.Tensor:
        squares = tf.reshape(squares, [count, high, broad, down, across * channels])
        whole = tf.reshape(tf.transpose(squares, [0, 1, 3, 2, 4]), [count, high * down, broad * across, channels])
        return tf.slice(whole, [0, top, left, 0], [count, height, width, channels])

    if down * across * channels >= _LEAST_CHANNELS:
        kernel = tf.transpose(tf.reverse(kernel, [0, 2]), [0, 2, 5, 1, 3, 4])
        padding = [[0, 0], [taps_down - 1, high - rows], [taps_across - 1, broad - columns], [0, 0]]
        return spread(tf.nn.conv2d(given, tf.reshape(kernel, [taps_down, taps_across, depth, -1]), 1, padding))
    kernel = tf.reshape(tf.transpose(kernel, [0, 2, 1, 3, 4, 5]), [-1, depth])
    products = tf.matmul(tf.reshape(given, [-1, depth]), kernel, transpose_b=True)
    shape = [count, rows, columns, taps_down, taps_across, down, across * channels]
    return xla.compiled(lambda: spread(_overlaid(tf.reshape(products, shape), high, broad)))()


def _overlaid(products: tf.Tensor, high: int, broad: int) -> tf.Tensor:
    """The sum of each tap's products, moved by that tap's place in the filter."""
    _, rows, columns, taps_down, taps_across, _, _ = products.shape.as_list()
    moved = [
        tf.pad(products[:, :, :, y, x], [[0, 0], [y, high - rows - y], [x, broad - columns - x], [0, 0], [0, 0]])
        for y in range(taps_down)
        for x in range(taps_across)
    ]
    return functools.reduce(tf.add, moved)
