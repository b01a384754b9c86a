"""Ops with the channels first, such as NCHW, on a machine with no GPU. Most have no CPU kernel for that layout.

Each is built with the channels last, between two transposes, which also takes care of its gradient.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

import tensorflow as tf
from tensorflow.python.framework import tensor_util
from tensorflow.python.ops import gen_array_ops, gen_nn_ops

from tf1compat.hooks import wrap
from tf1compat.legacy.tf.devices import tell_of_cpu

_CHANNELS_LAST = {"NCHW": "NHWC", "NCDHW": "NDHWC"}
_OPS = {
    gen_nn_ops: """conv2d conv2d_backprop_input conv3d conv3d_backprop_input_v2 depthwise_conv2d_native
        depthwise_conv2d_native_backprop_input avg_pool avg_pool3d max_pool max_pool_v2 max_pool3d""",
    gen_array_ops: "depth_to_space space_to_depth",
}
_PICTURES = {"input", "value", "out_backprop"}
_ONE_FOR_EACH_AXIS = {"strides", "ksize", "dilations", "input_sizes"}


def restore() -> None:
    """Wrap the generated functions, through which `tf.nn`, `tf.layers`, slim and Keras all make these ops."""
    for module, names in _OPS.items():
        for name in names.split():
            wrap(module, name)(_with_channels_last)


def _with_channels_last(make: Callable[..., tf.Tensor], *args: Any, **options: Any) -> tf.Tensor:
    signature = _signature(make)
    given = signature.bind(*args, **options).arguments
    layout = tf.compat.as_str_any(given.get("data_format"))
    if layout not in _CHANNELS_LAST or tf.config.get_visible_devices("GPU"):
        return make(*args, **options)
    tell_of_cpu(f"the layout {layout} is meant for a GPU, so this is transposed")
    rank = len(layout)
    order = [0, *range(2, rank), 1]
    sizes = given.get("input_sizes")
    for parameter, value in given.items():
        if parameter in _PICTURES:
            given[parameter] = tf.transpose(value, order)
        elif parameter in _ONE_FOR_EACH_AXIS and value is not None:
            given[parameter] = [value[axis] for axis in order]
        elif parameter == "explicit_paddings" and value:
            given[parameter] = [value[2 * axis + side] for axis in order for side in (0, 1)]
    # The name goes to the tensor that the script gets, since it may look that up.
    name = given.pop("name", None)
    result = make(**{**given, "data_format": _CHANNELS_LAST[layout]})
    result = tf.transpose(result, [0, rank - 1, *range(1, rank - 1)], name=name or "transpose")
    if sizes is not None:
        result.set_shape(tensor_util.constant_value_as_shape(tf.convert_to_tensor(sizes)))
    return result


_signature = functools.cache(inspect.signature)
