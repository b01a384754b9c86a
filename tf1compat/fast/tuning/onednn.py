"""Gives convolutions oneDNN's kernels, on a processor for which TensorFlow ships them but leaves them off."""

from __future__ import annotations

import tensorflow as tf

from tf1compat.fast.tuning.step import Step
from tf1compat.graph import ops
from tf1compat.graph.internals import has_unused_onednn, reroute
from tf1compat.graph.ops import Op

_CONVOLUTIONS = {"Conv2D", "Conv2DBackpropInput", "Conv2DBackpropFilter"}


def rewrite(step: Step) -> bool:
    """Returns whether anything changed."""
    if not has_unused_onednn():
        return False
    ordered = step.ops()
    guarded = ops.guarded(ordered)
    replaced = {}
    for op in (op for op in ordered if op.type in _CONVOLUTIONS and op not in guarded and _suits(op)):
        attrs = {**op.node_def.attr, "_kernel": tf.compat.v1.AttrValue(s=b"MklNameChangeOp")}
        with step.building(), tf.control_dependencies(op.control_inputs):
            new = step.graph.create_op(
                f"_MklNative{op.type}", list(op.inputs), [tf.float32], name=f"{op.name}/oneDNN", attrs=attrs
            )
        new.outputs[0].set_shape(op.outputs[0].shape)
        reroute(op.outputs[0], new.outputs[0])
        replaced[op] = new
    step.wait_instead(replaced)
    return bool(replaced)


def _suits(op: Op) -> bool:
    """Only plain convolutions of known sizes, since these kernels check their inputs less than the others do."""
    if op.get_attr("T") != tf.float32 or op.get_attr("data_format") != b"NHWC" or op.get_attr("padding") == b"EXPLICIT":
        return False
    if not all(tensor.shape.num_elements() for tensor in (*op.inputs, *op.outputs)):
        return False
    # The usual kernel is the faster one for the gradient of a strided convolution's input.
    return op.type != "Conv2DBackpropInput" or max(op.get_attr("strides")) == 1
