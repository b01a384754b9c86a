"""Notes the layer, loss and optimizer calls that a script makes, and the ops that came from each."""

from __future__ import annotations

import functools
import inspect
import itertools
import operator
import sys
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

import tensorflow as tf

from tf1compat.codegen import recorder
from tf1compat.codegen.training import settings
from tf1compat.graph.internals import creation_order, notes_on
from tf1compat.graph.ops import Op
from tf1compat.hooks import when_imported

#: Functions of `tf.compat.v1` whose calls are noted, each under its last name.
_FUNCTIONS = """
    gradients clip_by_global_norm global_norm clip_by_norm clip_by_value zeros ones zeros_like ones_like
    nn.dropout nn.embedding_lookup nn.batch_normalization nn.dynamic_rnn nn.static_rnn nn.zero_fraction
    nn.softmax_cross_entropy_with_logits nn.softmax_cross_entropy_with_logits_v2 nn.conv1d
    nn.sparse_softmax_cross_entropy_with_logits nn.sigmoid_cross_entropy_with_logits nn.atrous_conv2d
    nn.weighted_cross_entropy_with_logits nn.nce_loss nn.sampled_softmax_loss
    losses.compute_weighted_loss
    train.exponential_decay train.piecewise_constant train.polynomial_decay train.inverse_time_decay
    train.cosine_decay
"""
#: Keras 2 has two copies, TensorFlow's own, which slim uses, and tf-keras. Each has a base class for either mode.
_KERAS_COPIES = ("tensorflow.python.keras", "tf_keras.src")
_LAYER_BASES = ("engine.base_layer", "engine.base_layer_v1")


@dataclass(eq=False)
class LibraryCall:
    """A call into TensorFlow that means more than the ops that it made."""

    #: The function's name, or "layer", "apply_gradients" or "moving_average", whose object is `arguments["self"]`.
    name: str
    arguments: dict[str, Any]
    result: Any
    ops: list[Op]
    #: For a layer with an activation, what went into the activation.
    before_activation: tf.Tensor | None = None


@dataclass(eq=False)
class Trace:
    """How one graph was built."""

    ops: list[Op] = field(default_factory=list)
    calls: list[LibraryCall] = field(default_factory=list)

    @functools.cached_property
    def _calls_by_op(self) -> dict[Op, list[LibraryCall]]:
        found = defaultdict(list)
        for call in reversed(self.calls):
            for op in call.ops:
                found[op].append(call)
        return found

    def calls_behind(self, op: Op) -> list[LibraryCall]:
        """The calls during which `op` was made, outermost first."""
        return self._calls_by_op.get(op, [])


_is_on = False


def trace_of(graph: tf.Graph) -> Trace:
    return notes_on(graph, "training_trace").setdefault("trace", Trace())


def position(op: Op) -> int:
    """Where `op` comes among its graph's ops, in the order that they were made."""
    # Every graph gives 0 and 1 to its hidden source and sink.
    return creation_order(op) - 2


def start() -> None:
    """Call once TensorFlow is imported, and before the script builds anything. It starts the call recorder too."""
    global _is_on
    _is_on = True
    recorder.start()
    functions = {name: operator.attrgetter(name)(tf.compat.v1) for name in _FUNCTIONS.split()}
    noted = {id(old): _noting(name.rpartition(".")[2], old) for name, old in functions.items()}
    # Libraries call the TensorFlow 2 function, which takes a rate and has no `keep_prob`.
    noted[id(tf.nn.dropout)] = _noting("dropout", tf.nn.dropout)
    recorder.redirect(noted)
    train = tf.compat.v1.train
    recorder.replace(
        train.ExponentialMovingAverage, "apply", _noting("moving_average", train.ExponentialMovingAverage.apply)
    )
    recorder.replace(train.Optimizer, "apply_gradients", _noting_update(train.Optimizer.apply_gradients))
    for package, base in itertools.product(_KERAS_COPIES, _LAYER_BASES):
        when_imported(f"{package}.{base}", _note_layers)
    when_imported("tf_slim", _note_slim)
    create_op = tf.Graph._create_op_internal

    def note_op(graph: tf.Graph, *args: Any, **kwargs: Any) -> Op:
        op = create_op(graph, *args, **kwargs)
        if not graph.building_function:
            trace_of(graph).ops.append(op)
            settings.note(op, sys._getframe(1))
        return op

    recorder.replace(tf.Graph, "_create_op_internal", note_op)


def stop() -> None:
    """Put TensorFlow back as it was. The traces stay."""
    global _is_on
    _is_on = False
    recorder.stop()


def _building() -> tf.Graph | None:
    """The graph of the script's that is being built, if any."""
    graph = None if tf.executing_eagerly() or not _is_on else tf.compat.v1.get_default_graph()
    return None if graph is None or graph.building_function else graph


def _noting(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    signature = inspect.signature(function)

    @functools.wraps(function)
    def noted(*args: Any, **kwargs: Any) -> Any:
        if not (graph := _building()):
            return function(*args, **kwargs)
        trace = trace_of(graph)
        first = len(trace.ops)
        result = function(*args, **kwargs)
        try:
            bound = signature.bind(*args, **kwargs)
        except TypeError:
            return result
        bound.apply_defaults()
        arguments = {key: list(value) if type(value) is list else value for key, value in bound.arguments.items()}
        trace.calls.append(
            LibraryCall(name, arguments, list(result) if type(result) is list else result, trace.ops[first:])
        )
        return result

    return noted


def _noting_update(apply_gradients: Callable[..., Op]) -> Callable[..., Op]:
    noted = _noting("apply_gradients", apply_gradients)

    @functools.wraps(apply_gradients)
    def with_list(optimizer: Any, grads_and_vars: Any, *args: Any, **kwargs: Any) -> Op:
        # The pairs often come as a `zip`, which can be read only once.
        return noted(optimizer, list(grads_and_vars), *args, **kwargs)

    return with_list


def _note_layers(module: ModuleType) -> None:
    if _is_on:
        recorder.replace(module.Layer, "__call__", _noting_layer(module.Layer.__call__))


def _noting_layer(call: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(call)
    def noted(layer: Any, *args: Any, **kwargs: Any) -> Any:
        if not args or not (graph := _building()):
            return call(layer, *args, **kwargs)
        trace, activation, seen = trace_of(graph), vars(layer).get("activation"), []
        first = len(trace.ops)

        @tf.autograph.experimental.do_not_convert
        def watched(value: tf.Tensor) -> tf.Tensor:
            seen.append(value)
            return activation(value)

        if callable(activation):
            vars(layer)["activation"] = watched
        try:
            result = call(layer, *args, **kwargs)
        finally:
            if callable(activation):
                vars(layer)["activation"] = activation
        arguments = {"self": layer, "inputs": args[0], "more": args[1:], **kwargs}
        trace.calls.append(LibraryCall("layer", arguments, result, trace.ops[first:], seen[0] if seen else None))
        return result

    return noted


def _note_slim(_: ModuleType) -> None:
    """slim's batch norm makes no layer object for vectors, or where it updates its statistics in place."""
    layers = sys.modules["tf_slim.layers.layers"]
    noted = _noting("slim_batch_norm", layers._fused_batch_norm)

    def batch_norm(*args: Any, activation_fn: Callable[..., Any] | None = None, **kwargs: Any) -> Any:
        result = noted(*args, **kwargs)
        return activation_fn(result) if activation_fn else result

    if _is_on:
        recorder.replace(layers, "_fused_batch_norm", batch_norm)
