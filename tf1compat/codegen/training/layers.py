"""Finds the Keras layers in a graph: where the script made a layer, and where it spelled one out in ops."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import tensorflow as tf

from tf1compat.codegen.training import settings
from tf1compat.codegen.training.scope import Scope, variable_behind
from tf1compat.codegen.training.tracing import LibraryCall, position
from tf1compat.graph import ops, steps
from tf1compat.graph.ops import Op

#: Written out while calls are being merged, so that two layers differ only in values, and dropped afterwards.
DEFAULTS = {
    "strides": "1",
    "padding": "'valid'",
    "dilation_rate": "1",
    "depth_multiplier": "1",
    "activation": "None",
    "use_bias": "True",
    "kernel_initializer": "'glorot_uniform'",
    "depthwise_initializer": "'glorot_uniform'",
    "pointwise_initializer": "'glorot_uniform'",
    "bias_initializer": "'zeros'",
    "beta_initializer": "'zeros'",
    "gamma_initializer": "'ones'",
    "moving_mean_initializer": "'zeros'",
    "moving_variance_initializer": "'ones'",
    "momentum": "0.99",
    "epsilon": "0.001",
    "center": "True",
    "scale": "True",
    "forget_bias": "1.0",
    "trainable": "True",
}
_ACTIVATIONS = {"Relu": "relu", "Relu6": "relu6", "Tanh": "tanh", "Sigmoid": "sigmoid", "Elu": "elu"}
_CONVOLUTIONS = ("SeparableConv2D", "Conv2DTranspose", "Conv3DTranspose", "Conv1D", "Conv2D", "Conv3D")
_NORM_WEIGHTS = ("gamma", "beta", "moving_mean", "moving_variance")


@dataclass(eq=False)
class Layer:
    """A layer as it is declared."""

    #: What to call its attribute where the script's own name will not do.
    kind: str
    constructor: str
    arguments: list[str]
    options: dict[str, str]
    #: The script's variable behind each weight, by the weight's attribute.
    weights: dict[str, Op]
    #: Whether it is a cell that `layers.RNN` runs over a sequence.
    is_recurrent: bool = False

    @property
    def signature(self) -> tuple[object, ...]:
        """Equal for two calls of one layer."""
        return self.constructor, self.arguments, self.options, self.weights, self.is_recurrent


@dataclass(eq=False)
class LayerUse:
    """One call of a layer, or of a stack of recurrent ones."""

    layers: list[Layer]
    input: Any
    outputs: list[tf.Tensor]
    ops: list[Op]
    #: For batch norm, a bool or a tensor.
    training: Any = None
    #: For a cell or a recurrent network, the script's call.
    call: LibraryCall | None = None
    writes: list[Op] = field(default_factory=list)

    @property
    def last_op(self) -> Op:
        return max((tensor.op for tensor in self.outputs), key=position)


def class_names(value: object) -> list[str]:
    """The names of an object's class and its bases. Keras 2 exists twice, so `isinstance` would miss one."""
    return [cls.__name__ for cls in type(value).__mro__]


def find(scope: Scope, recurrent: list[LayerUse]) -> list[LayerUse]:
    """Every use of a layer, in the order that the script made them. `recurrent` has those of cells."""
    uses = list(recurrent)
    covered = {op for use in uses for op in use.ops}
    for call in scope.calls:
        if covered.isdisjoint(call.ops) and (use := _from_call(call, scope)):
            uses.append(use)
    covered.update(op for use in uses for op in use.ops)
    uses += filter(None, (_from_op(op, scope) for op in ops.in_order(scope.forward - covered - scope.penalties)))
    uses = sorted(_consistent(uses, scope), key=lambda use: position(use.last_op))
    for same in _by_layer(uses).values():
        _fold_activation(same, scope)
        if same[0].training is not None:
            _choose_norm(same, scope)
    return uses


def _by_layer(uses: list[LayerUse]) -> dict[Layer, list[LayerUse]]:
    found = defaultdict(list)
    for use in uses:
        found[use.layers[0]].append(use)
    return found


def _consistent(uses: list[LayerUse], scope: Scope) -> Iterator[LayerUse]:
    """Give all calls of one layer the same Layer. Drop those whose variables no single layer can hold."""
    holders: dict[Op, Layer] = {}
    first_call: dict[Op, int] = {}
    unfit = set()
    for use in sorted(uses, key=lambda use: position(use.last_op)):
        for index, layer in enumerate(use.layers):
            for variable in layer.weights.values():
                first_call.setdefault(variable, position(use.last_op))
                holder = holders.setdefault(variable, layer)
                if holder.signature != layer.signature or variable not in scope.variables:
                    unfit.add(variable)
            use.layers[index] = holders[next(iter(layer.weights.values()))]
    # A layer has no weights until its first call.
    covered = {op for use in uses for op in use.ops}
    unfit.update(v for op, v in scope.reads() if op not in covered and position(op) < first_call.get(v, -1))
    return (use for use in uses if all(unfit.isdisjoint(layer.weights.values()) for layer in use.layers))


def _only_user(tensor: tf.Tensor, scope: Scope) -> Op | None:
    users = scope.users(tensor)
    return users[0] if len(users) == 1 and tensor.name not in scope.fetched | scope.given else None


def _fold_activation(uses: list[LayerUse], scope: Scope) -> None:
    """Where every call of a layer goes straight into the same activation, that is the layer's own."""
    layer, places = uses[0].layers[0], scope.places
    if layer.options.get("activation") != "None":
        return
    followers = [_only_user(use.outputs[0], scope) for use in uses]
    if not all(
        op and op in places and places[op].invocation is places[use.last_op].invocation
        for op, use in zip(followers, uses, strict=True)
    ):
        return
    if len(kinds := {op.type for op in followers if op}) == 1 and (name := _ACTIVATIONS.get(kinds.pop())):
        layer.options["activation"] = repr(name)
        for use, op in zip(uses, filter(None, followers), strict=True):
            use.ops, use.outputs = [*use.ops, op], [op.outputs[0]]


def _choose_norm(uses: list[LayerUse], scope: Scope) -> None:
    """Keras's own batch norm will do if the old one was not fused, and always updated its statistics in training."""
    layer = uses[0].layers[0]
    is_fused = any(op.type.startswith("FusedBatchNorm") for use in uses for op in use.ops)
    trained = [use for use in uses if use.training is not False]
    always_updates = all(
        not method.needed.isdisjoint(use.writes)
        for use in trained
        for method in scope.methods
        if use.last_op in method.needed
    )
    is_python = all(isinstance(use.training, bool) or use.training.name in scope.given for use in uses)
    if (is_fused and trained) or not always_updates or not is_python:
        layer.constructor = "BatchNorm"
        if not is_fused:
            layer.options["unbiased"] = "False"


def _from_call(call: LibraryCall, scope: Scope) -> LayerUse | None:
    given = call.arguments
    if call.name == "embedding_lookup":
        table = variable_behind(given["params"])
        if table in scope.variables and len(shape := scope.shape(table)) == 2 and given["max_norm"] is None:
            layer = Layer("embedding", "layers.Embedding", _sizes(table, shape), {}, {"embeddings": table})
            return LayerUse([layer], given["ids"], [call.result], call.ops) if tf.is_tensor(given["ids"]) else None
    if call.name == "slim_batch_norm" and not given["zero_debias_moving_mean"]:
        read = {variable_behind(tensor) for op in call.ops for tensor in op.inputs}
        weights = {name: v for name in _NORM_WEIGHTS for v in read if v and v.name.endswith(f"/{name}")}
        if given["data_format"] == "NHWC":
            return _norm(call, weights, given["decay"], given["epsilon"], given["is_training"], scope)
    if call.name != "layer" or not isinstance(given["inputs"], tf.Tensor) or not _has_known_depth(given["inputs"]):
        return None
    old = given["self"]
    names = class_names(old)
    if "BatchNormalization" in names:
        is_plain = not (old.renorm or old.virtual_batch_size or old.adjustment)
        weights = {name: getattr(old, name).op for name in _NORM_WEIGHTS if getattr(old, name) is not None}
        if is_plain and list(old.axis) == [given["inputs"].shape.rank - 1]:
            training = given.get("training", next(iter(given["more"]), False))
            return _norm(call, weights, old.momentum, old.epsilon, training, scope)
        return None
    return _from_layer_object(call, old, names)


def _has_known_depth(tensor: tf.Tensor) -> bool:
    return bool(tensor.shape.rank) and tensor.shape.as_list()[-1] is not None and tensor.dtype.base_dtype == tf.float32


def _norm(
    call: LibraryCall, weights: dict[str, Op], momentum: Any, epsilon: Any, training: Any, scope: Scope
) -> LayerUse | None:
    if tf.is_tensor(momentum) or "moving_mean" not in weights:
        return None
    if not tf.is_tensor(training):
        training = bool(training)
    elif (known := scope.static(training)) is not None:
        training = bool(known)
    options = {
        "momentum": settings.source_of(momentum),
        "epsilon": settings.source_of(epsilon),
        "center": repr("beta" in weights),
        "scale": repr("gamma" in weights),
    }
    layer = Layer("norm", "layers.BatchNormalization", [], options, weights)
    writes = [op for op in call.ops if steps.writes_variable(op) and op in scope.needed]
    return LayerUse([layer], call.arguments["inputs"], [call.result], call.ops, training, writes=writes)


def _from_layer_object(call: LibraryCall, old: Any, names: list[str]) -> LayerUse | None:
    name = next((name for name in ("Dense", *_CONVOLUTIONS) if name in names), None)
    if not name or getattr(old, "data_format", "channels_last") != "channels_last" or getattr(old, "groups", 1) != 1:
        return None
    attributes = ("depthwise_kernel", "pointwise_kernel", "bias") if name == "SeparableConv2D" else ("kernel", "bias")
    found = {attribute: getattr(old, attribute) for attribute in attributes if getattr(old, attribute) is not None}
    if not all(isinstance(weight, tf.Variable) for weight in found.values()):
        return None
    arguments, options = _sizes(found[attributes[-2]].op, [old.units if name == "Dense" else old.filters]), {}
    if name != "Dense":
        arguments.append(_window(old.kernel_size))
        options = {"strides": _window(old.strides), "padding": repr(old.padding)}
        options["dilation_rate"] = _window(old.dilation_rate)
    if name == "SeparableConv2D":
        options["depth_multiplier"] = repr(old.depth_multiplier)
    options |= {"activation": "None", "use_bias": repr("bias" in found)}
    kind = "dense" if name == "Dense" else "deconv" if "Transpose" in name else "conv"
    layer = Layer(kind, f"layers.{name}", arguments, options, {key: weight.op for key, weight in found.items()})
    output = call.result if call.before_activation is None else call.before_activation
    members = [op for op in call.ops if position(op) <= position(output.op)]
    return LayerUse([layer], call.arguments["inputs"], [output], members)


def _window(sizes: Any) -> str:
    sizes = [int(size) for size in sizes]
    return repr(sizes[0] if len(set(sizes)) == 1 else tuple(sizes))


def _sizes(variable: Op, sizes: list[int]) -> list[str]:
    return [settings.size_of(variable, size) for size in sizes]


def _from_op(op: Op, scope: Scope) -> LayerUse | None:
    """A `matmul` or a convolution by a variable, with the bias that follows it."""
    if op.type not in ("MatMul", "Conv2D", "DepthwiseConv2dNative", "Conv2DBackpropInput"):
        return None
    kernel, source = variable_behind(op.inputs[1]), op.inputs[2 if op.type == "Conv2DBackpropInput" else 0]
    if kernel not in scope.variables or variable_behind(source) or not _has_known_depth(source):
        return None
    shape = scope.shape(kernel)
    if op.type == "MatMul":
        is_plain = not (op.get_attr("transpose_a") or op.get_attr("transpose_b"))
        layer = Layer("dense", "layers.Dense", _sizes(kernel, shape[1:]), {}, {"kernel": kernel}) if is_plain else None
    else:
        layer = _convolution(op, kernel, shape, source)
    if not layer:
        return None
    members = [op]
    adder = _only_user(op.outputs[0], scope)
    if adder and adder.type in ("BiasAdd", "Add", "AddV2"):
        bias = next(filter(None, map(variable_behind, adder.inputs)), None)
        is_last_axis = adder.type != "BiasAdd" or adder.get_attr("data_format") == b"NHWC"
        if bias in scope.variables and is_last_axis and scope.shape(bias) == op.outputs[0].shape.as_list()[-1:]:
            layer.weights["bias"] = bias
            members.append(adder)
    layer.options |= {"activation": "None", "use_bias": repr("bias" in layer.weights)}
    return LayerUse([layer], source, [members[-1].outputs[0]], members)


def _convolution(op: Op, kernel: Op, shape: list[int], source: tf.Tensor) -> Layer | None:
    padding, strides = op.get_attr("padding").decode().lower(), op.get_attr("strides")[1:3]
    if op.get_attr("data_format") != b"NHWC" or padding == "explicit" or set(op.get_attr("dilations")) != {1}:
        return None
    window, options = _window(shape[:2]), {"strides": _window(strides), "padding": repr(padding)}
    if op.type == "DepthwiseConv2dNative":
        options["depth_multiplier"] = repr(shape[3])
        return Layer("depthwise", "layers.DepthwiseConv2D", [window], options, {"kernel": kernel})
    if op.type == "Conv2D":
        fits = source.shape.as_list()[-1] == shape[2]
        arguments = [*_sizes(kernel, shape[3:]), window]
        return Layer("conv", "layers.Conv2D", arguments, options, {"kernel": kernel}) if fits else None
    # `output_shape` may ask for a size that Keras's layer does not give.
    sizes, wanted = source.shape.as_list()[1:3], op.outputs[0].shape.as_list()[1:3]
    if None in sizes:
        return None
    extra = [0 if padding == "same" else max(side - stride, 0) for side, stride in zip(shape, strides, strict=False)]
    if wanted != [size * stride + more for size, stride, more in zip(sizes, strides, extra, strict=True)]:
        return None
    return Layer("deconv", "layers.Conv2DTranspose", [*_sizes(kernel, shape[2:3]), window], options, {"kernel": kernel})
