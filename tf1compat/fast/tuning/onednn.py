"""Gives convolutions oneDNN's kernels, on a processor for which TensorFlow ships them but leaves them off."""

from __future__ import annotations

import tensorflow as tf

from tf1compat.fast.tuning.step import Step
from tf1compat.graph.internals import has_unused_onednn
from tf1compat.graph.ops import Op

_CONVOLUTIONS = {"Conv2D", "Conv2DBackpropInput", "Conv2DBackpropFilter"}


def rewrite(step: Step) -> bool:
    """Returns whether anything changed."""
    return has_unused_onednn() and step.replace_each(_suits, _with_onednn)


def _with_onednn(op: Op) -> tf.Tensor:
    attrs = {**op.node_def.attr, "_kernel": tf.compat.v1.AttrValue(s=b"MklNameChangeOp")}
    name = f"{op.name}/oneDNN"
    return op.graph.create_op(f"_MklNative{op.type}", list(op.inputs), [tf.float32], name=name, attrs=attrs).outputs[0]


def is_plain_convolution(op: Op) -> bool:
    """Whether it is of float32, with channels last, SAME or VALID padding, and sizes that are known beforehand."""
    if op.type not in _CONVOLUTIONS or op.get_attr("T") != tf.float32 or op.get_attr("data_format") != b"NHWC":
        return False
    if op.get_attr("padding") == b"EXPLICIT":
        return False
    return all(tensor.shape.num_elements() for tensor in (*op.inputs, *op.outputs))


def _suits(op: Op) -> bool:
    if not is_plain_convolution(op):
        return False
    # The usual kernel is the faster one for the gradient of a strided convolution's input.
    return op.type != "Conv2DBackpropInput" or max(op.get_attr("strides")) == 1
