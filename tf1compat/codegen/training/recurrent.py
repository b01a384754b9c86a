"""RNN cells, and `dynamic_rnn` and `static_rnn` over them, as Keras layers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from tf1compat.codegen.training import settings
from tf1compat.codegen.training.layers import Layer, LayerUse, class_names
from tf1compat.codegen.training.scope import Scope, declined
from tf1compat.codegen.training.tracing import LibraryCall

_LSTMS = ("BasicLSTMCell", "LSTMCell", "LSTMBlockCell")
_WEIGHTS = {
    "LSTMCell": ("kernel", "bias"),
    "GRUCell": ("gate_kernel", "gate_bias", "candidate_kernel", "candidate_bias"),
    "SimpleCell": ("kernel", "bias"),
}


@dataclass
class Level:
    """One cell of a stack, with the keep probabilities of the dropout around it."""

    cell: Any
    before: list[Any]
    after: list[Any]


class _UnknownCell(Exception):
    pass


def find(scope: Scope) -> list[LayerUse]:
    """Each recurrent network, and each call of a cell outside of one."""
    uses = []
    for call in scope.calls:
        if call.name in ("dynamic_rnn", "static_rnn"):
            try:
                uses.append(_network(call))
            except _UnknownCell as error:
                # An unrolled network can still be written op by op.
                if call.name == "dynamic_rnn":
                    raise declined(call.ops[0], f"dynamic_rnn runs {error}, which has no Keras form here") from None
    covered = {op for use in uses for op in use.ops}
    for call in scope.calls:
        if call.name == "layer" and call.arguments["more"] and covered.isdisjoint(call.ops):
            try:
                layer = _cell(call.arguments["self"])
            except _UnknownCell:
                continue
            uses.append(LayerUse([layer], call.arguments["inputs"], tf.nest.flatten(call.result), call.ops, call=call))
    return uses


def _network(call: LibraryCall) -> LayerUse:
    layers = [_cell(level.cell) for level in levels(call.arguments["cell"])]
    for layer in layers:
        layer.is_recurrent, layer.kind = True, layer.constructor.removesuffix("Cell").lower().replace("simple", "rnn")
    return LayerUse(layers, call.arguments["inputs"], tf.nest.flatten(call.result), call.ops, call=call)


def reads_outputs(use: LayerUse, layer: Layer, scope: Scope) -> bool:
    """Whether anything takes that layer's output at each time step, and not only its last state."""
    if layer not in use.layers or not use.call:
        return False
    outputs = tf.nest.flatten(use.call.result[0])
    return layer in use.layers[:-1] or any(each.consumers() or each.name in scope.fetched for each in outputs)


def levels(cell: Any) -> list[Level]:
    """A stack of cells gives what each of them gives when run over the whole of the last one's output."""
    name = type(cell).__name__
    if name == "MultiRNNCell" and cell._state_is_tuple:
        return [level for inner in cell._cells for level in levels(inner)]
    if name == "DeviceWrapper":
        return levels(cell.cell)
    if name != "DropoutWrapper":
        return [Level(cell, [], [])]
    if cell._variational_recurrent or _drops(cell._state_keep_prob):
        raise _UnknownCell("a DropoutWrapper that is variational or drops its state")
    inner = levels(cell.cell)
    inner[0].before += filter(_drops, [cell._input_keep_prob])
    inner[-1].after += filter(_drops, [cell._output_keep_prob])
    return inner


def _drops(keep: Any) -> bool:
    return tf.is_tensor(keep) or bool(keep < 1)


def _cell(cell: Any) -> Layer:
    name = type(cell).__name__
    is_library = type(cell).__module__.startswith(("tf_keras.", "tensorflow.", "tf1compat."))
    constructor = "LSTMCell" if name in _LSTMS else {"GRUCell": "GRUCell", "BasicRNNCell": "SimpleCell"}.get(name)
    if not constructor or not is_library or "RNNCell" not in class_names(cell):
        raise _UnknownCell(f"a {name}")
    extras = [extra for extra in ("_use_peepholes", "_num_proj", "_cell_clip") if getattr(cell, extra, None)]
    activation = getattr(getattr(cell, "_activation", None), "__name__", "tanh")
    weights: dict[str, Any] = {weight: getattr(cell, f"_{weight}", None) for weight in _WEIGHTS[constructor]}
    if extras or activation != "tanh" or not getattr(cell, "_state_is_tuple", True):
        raise _UnknownCell(f"a {name} with {extras[0][1:] if extras else 'another activation or a joined state'}")
    if not all(isinstance(weight, tf.Variable) for weight in weights.values()):
        raise _UnknownCell(f"a {name} whose weights are partitioned or computed")
    options = {"forget_bias": repr(float(cell._forget_bias))} if constructor == "LSTMCell" else {}
    variables = {key: weight.op for key, weight in weights.items()}
    return Layer("cell", constructor, [settings.source_of(cell._num_units)], options, variables)
