"""How the ops and library calls of a model are written, where the rules for input pipelines have nothing better."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
import tensorflow as tf

from tf1compat.codegen import literals
from tf1compat.codegen.literals import call
from tf1compat.codegen.site import Site
from tf1compat.codegen.training.layers import class_names
from tf1compat.codegen.training.scope import Scope
from tf1compat.codegen.training.tracing import LibraryCall
from tf1compat.graph import ops
from tf1compat.graph.internals import conditions_around


class Writer(Protocol):
    """What the rules for calls may ask of the body that is being written."""

    scope: Scope

    def given(self, value: Any, typed: bool = False) -> str:
        """Source for an argument of the script's: a tensor, a variable, a number or a list of those."""

    def mode(self, training: Any) -> str:
        """Source for a `training` argument."""

    def schedule(self, source: str) -> str:
        """The attribute that holds a learning rate schedule."""


class NoRule(Exception):
    """The call is to be written as the ops that it made."""


def _window(sizes: list[int]) -> str:
    return repr(sizes[1] if sizes[0] == sizes[3] == 1 and sizes[1] == sizes[2] else list(sizes))


def _spatial(function: str, *windows: str, inputs: int = 1) -> Callable[[Site], str | None]:
    def rule(site: Site) -> str | None:
        attributes = site.op.node_def.attr
        is_dilated = "dilations" in attributes and set(site.attr("dilations")) != {1}
        if site.attr("data_format") != b"NHWC" or site.attr("padding") == b"EXPLICIT" or is_dilated:
            return None
        sizes = [_window(site.attr(name)) for name in windows]
        return call(function, *(site[n] for n in range(inputs)), *sizes, literals.text(site.attr("padding")))

    return rule


def _float(site: Site, name: str) -> str:
    return literals.array(np.float32(site.attr(name)))


def _transposed_convolution(site: Site) -> str | None:
    if site.attr("data_format") != b"NHWC" or set(site.attr("dilations")) != {1}:
        return None
    layout = _window(site.attr("strides")), literals.text(site.attr("padding"))
    return call("tf.nn.conv2d_transpose", site[2], site[1], site.loose(0), *layout)


def _batch_matmul(site: Site) -> str:
    return call("tf.matmul", site[0], site[1], transpose_a=site.flag("adj_x"), transpose_b=site.flag("adj_y"))


def _in_top_k(site: Site) -> str:
    return call("tf.math.in_top_k", site[1], site[0], site.loose(2))


def _of_one(site: Site) -> str | None:
    """The sum or the mean over a single tower."""
    stack, axes = site.op.inputs[0].op, site.value(1)
    is_single = stack.type == "Pack" and len(stack.inputs) == 1 and not site.attr("keep_dims")
    if is_single and axes is not None and np.ravel(axes).tolist() == [stack.get_attr("axis")]:
        return site.decoder.tensor(stack.inputs[0])
    return None


#: Each returns None to leave the op to the rules for pipelines.
OP_RULES: dict[str, Callable[[Site], str | None]] = {
    "MaxPool": _spatial("tf.nn.max_pool2d", "ksize", "strides"),
    "AvgPool": _spatial("tf.nn.avg_pool2d", "ksize", "strides"),
    "Conv2D": _spatial("tf.nn.conv2d", "strides", inputs=2),
    "Conv2DBackpropInput": _transposed_convolution,
    "BiasAdd": lambda s: f"({s.tensor(0)}) + ({s.tensor(1)})" if s.attr("data_format") == b"NHWC" else None,
    "BatchMatMul": _batch_matmul,
    "BatchMatMulV2": _batch_matmul,
    "Sum": _of_one,
    "Mean": _of_one,
    "Split": lambda s: s.tensor(1) if s.attr("num_split") == 1 else None,
    "InTopKV2": _in_top_k,
    "ReverseSequence": lambda s: call(
        "tf.reverse_sequence", s[0], s[1], seq_axis=s.attr("seq_dim"), batch_axis=s.attr("batch_dim")
    ),
    "LeakyRelu": lambda s: call("tf.nn.leaky_relu", s[0], _float(s, "alpha")),
    "MatrixBandPart": lambda s: call("tf.linalg.band_part", s[0], s.loose(1), s.loose(2)),
    "Softplus": lambda s: call("tf.nn.softplus", s[0]),
    "Softmax": lambda s: call("tf.nn.softmax", s[0]),
    "LogSoftmax": lambda s: call("tf.nn.log_softmax", s[0]),
    "StopGradient": lambda s: call("tf.stop_gradient", s[0]),
    "LRN": lambda s: call(
        "tf.nn.local_response_normalization",
        s[0],
        depth_radius=s.attr("depth_radius"),
        **{name: _float(s, name) for name in ("bias", "alpha", "beta")},
    ),
}


def write_call(writer: Writer, made: LibraryCall) -> str:
    """Source for a call that has one result. Raises NoRule, before it has asked `writer` for anything."""
    if made.name not in _CALL_RULES:
        raise NoRule
    return _CALL_RULES[made.name](writer, made.arguments)


def _same_function(function: str, *positional: str, **keywords: Any) -> Callable[[Writer, dict[str, Any]], str]:
    """A rule for a function that still exists. `keywords` has the defaults, which are left out."""

    def rule(writer: Writer, given: dict[str, Any]) -> str:
        if any(given.get(name) not in (None, "NHWC", "NWC") for name in ("data_format", "sampled_values", "dim")):
            raise NoRule
        named = {
            name: writer.given(given[name])
            for name, default in keywords.items()
            if tf.is_tensor(given[name]) or not np.array_equal(given[name], default)
        }
        texts = [writer.given(given[name], typed=index == 0) for index, name in enumerate(positional)]
        return call(function, *texts, **named)

    return rule


def _softmax_cross_entropy(writer: Writer, given: dict[str, Any]) -> str:
    """The older of the two functions sent no gradient to its labels."""
    labels = given["labels"]
    if given["axis"] not in (None, -1) or given["dim"] not in (None, -1):
        raise NoRule
    is_learnt = tf.is_tensor(labels) and writer.scope.is_learnt(labels)
    text = writer.given(labels, typed=True)
    text = call("tf.stop_gradient", text) if is_learnt and given["dim"] == -1 else text
    return call("tf.nn.softmax_cross_entropy_with_logits", text, writer.given(given["logits"]))


def _weighted_loss(writer: Writer, given: dict[str, Any]) -> str:
    weight, reduction = writer.scope.static(given["weights"]), given["reduction"]
    if weight is None or np.ndim(weight) or not weight or given["losses"].dtype != tf.float32:
        raise NoRule
    losses = writer.given(given["losses"])
    text = {"none": f"({losses})", "weighted_sum": f"tf.reduce_sum({losses})"}.get(
        reduction, f"tf.reduce_mean({losses})"
    )
    # The mean divides by the sum of the weights, which cancels a single one.
    is_unweighted = weight == 1 or reduction == "weighted_mean"
    return text if is_unweighted else f"{writer.given(given['weights'])} * {text}"


def dropout(writer: Writer, tensor: str, keep: Any) -> str:
    """`tf.nn.dropout` used to take the share that it keeps, and now takes the share that it drops."""
    return call("tf.nn.dropout", tensor, rate=_complement(writer.given(keep)))


def _complement(share: str) -> str:
    try:
        return repr(round(1 - float(share), 12))
    except ValueError:
        return f"1 - ({share})"


def _dropout(writer: Writer, given: dict[str, Any]) -> str:
    keep = given.get("keep_prob")
    rate = writer.given(given["rate"]) if keep is None else _complement(writer.given(keep))
    shape = None if given["noise_shape"] is None else writer.given(given["noise_shape"])
    return call("tf.nn.dropout", writer.given(given["x"], typed=True), rate=rate, noise_shape=shape)


def _mode_of(writer: Writer, given: dict[str, Any]) -> Any:
    """A layer's `training`, as a bool or a fed tensor. None if it is computed."""
    training = given.get("training", next(iter(given["more"]), False))
    if not tf.is_tensor(training):
        return bool(training)
    return training if training.name in writer.scope.given else writer.scope.static(training)


def is_under_a_switch(op: ops.Op) -> bool:
    """Whether it is in a `tf.cond` that a setting decides, such as `is_training`, and not the data or chance."""
    return any(
        all(
            not ops.is_random(each) and all(t.shape.rank == 0 for t in each.outputs)
            for each in ops.ancestors([pred.op])
        )
        for pred in conditions_around(op)
    )


def always_drops(writer: Writer, made: LibraryCall) -> bool:
    """Whether a call is a dropout that no argument of the written model turns off."""
    given = made.arguments
    if made.name == "layer" and "Dropout" in class_names(given["self"]):
        rate = writer.scope.static(given["self"].rate)
        return bool(rate) and writer.mode(_mode_of(writer, given)) == "True"
    if made.name != "dropout" or is_under_a_switch(made.result.op):
        return False
    if given.get("keep_prob") is None:
        return bool(writer.scope.static(given["rate"]))
    return writer.scope.static(given["keep_prob"]) not in (None, 1)


def _layer(writer: Writer, given: dict[str, Any]) -> str:
    """The layers that have no weights."""
    layer, inputs = given["self"], given["inputs"]
    names = class_names(layer)
    if "Flatten" in names and inputs.shape[1:].is_fully_defined() and layer.data_format == "channels_last":
        return call("tf.reshape", writer.given(inputs), f"[-1, {inputs.shape[1:].num_elements()}]")
    if "Dropout" not in names or layer.noise_shape is not None or (training := _mode_of(writer, given)) is None:
        raise NoRule
    tensor = writer.given(inputs, typed=True)
    rate = writer.given(round(layer.rate, 12) if type(layer.rate) is float else layer.rate)
    return f"tf.nn.dropout({tensor}, rate={rate}) if {writer.mode(training)} else {tensor}"


def _filled(function: str) -> Callable[[Writer, dict[str, Any]], str]:
    def rule(writer: Writer, given: dict[str, Any]) -> str:
        dtype = None if given["dtype"] in (None, tf.float32) and "shape" in given else given["dtype"]
        shape = writer.given(given["shape"] if "shape" in given else given["tensor"], typed="shape" not in given)
        return call(function, shape, dtype=dtype and literals.dtype(dtype))

    return rule


def _schedule(name: str, *positional: str, **keywords: Any) -> Callable[[Writer, dict[str, Any]], str]:
    def rule(writer: Writer, given: dict[str, Any]) -> str:
        leaves = tf.nest.flatten([given[parameter] for parameter in (*positional, *keywords)])
        if any(writer.scope.static(leaf) is None for leaf in leaves):
            raise NoRule
        named = {key: writer.given(given[key]) for key, default in keywords.items() if given[key] != default}
        source = call(f"keras.optimizers.schedules.{name}", *(writer.given(given[key]) for key in positional), **named)
        return call(writer.schedule(source), writer.given(given["x" if "x" in given else "global_step"], typed=True))

    return rule


_DECAY = ("learning_rate", "decay_steps")
_SAMPLED = ("weights", "biases", "labels", "inputs", "num_sampled", "num_classes")
_CALL_RULES: dict[str, Callable[[Writer, dict[str, Any]], str]] = {
    "layer": _layer,
    "dropout": _dropout,
    "compute_weighted_loss": _weighted_loss,
    "softmax_cross_entropy_with_logits": _softmax_cross_entropy,
    "softmax_cross_entropy_with_logits_v2": _softmax_cross_entropy,
    **{name: _filled(f"tf.{name}") for name in ("zeros", "ones", "zeros_like", "ones_like")},
    **{
        name: _same_function(f"tf.nn.{name}", "labels", "logits")
        for name in ("sparse_softmax_cross_entropy_with_logits", "sigmoid_cross_entropy_with_logits")
    },
    "weighted_cross_entropy_with_logits": _same_function(
        "tf.nn.weighted_cross_entropy_with_logits", "labels", "logits", "pos_weight"
    ),
    "batch_normalization": _same_function(
        "tf.nn.batch_normalization", "x", "mean", "variance", "offset", "scale", "variance_epsilon"
    ),
    "embedding_lookup": _same_function("tf.nn.embedding_lookup", "params", "ids", max_norm=None),
    "zero_fraction": _same_function("tf.math.zero_fraction", "value"),
    "conv1d": _same_function("tf.nn.conv1d", "value", "filters", "stride", "padding", dilations=None),
    "atrous_conv2d": _same_function("tf.nn.atrous_conv2d", "value", "filters", "rate", "padding"),
    "clip_by_norm": _same_function("tf.clip_by_norm", "t", "clip_norm", axes=None),
    "clip_by_value": _same_function("tf.clip_by_value", "t", "clip_value_min", "clip_value_max"),
    "nce_loss": _same_function("tf.nn.nce_loss", *_SAMPLED, num_true=1, remove_accidental_hits=False),
    "sampled_softmax_loss": _same_function(
        "tf.nn.sampled_softmax_loss", *_SAMPLED, num_true=1, remove_accidental_hits=True
    ),
    "exponential_decay": _schedule("ExponentialDecay", *_DECAY, "decay_rate", staircase=False),
    "inverse_time_decay": _schedule("InverseTimeDecay", *_DECAY, "decay_rate", staircase=False),
    "polynomial_decay": _schedule("PolynomialDecay", *_DECAY, "end_learning_rate", power=1.0, cycle=False),
    "piecewise_constant": _schedule("PiecewiseConstantDecay", "boundaries", "values"),
    "cosine_decay": _schedule("CosineDecay", *_DECAY, alpha=0.0),
}
