"""Finds the first layer of the script whose output the port never computes, and the traps that lie at such a layer."""

from __future__ import annotations

import re

import numpy as np

from tf1compat.crosscheck.training.inspection import CallSeen
from tf1compat.crosscheck.training.protocol import Outcome
from tf1compat.graph import ops
from tf1compat.graph.ops import Op

#: A trap, by a pattern for the op's type and name. The first that fits counts.
_TRAP_AT = (
    (r"^LRN ", "lrn"),
    (r"^Resize", "resize"),
    (r"^Conv[23]DBackpropInput", "conv-transpose"),
    (r"(?i)dropout", "dropout"),
    (r"(?i)batch_?norm", "batch-norm-mode"),
    (r"CrossEntropy|logistic_loss", "from-logits"),
    (r"^(Relu|LeakyRelu|Maximum|MaxPool|AvgPool|Conv[23]D)", "layer-defaults"),
)


def first_unmatched(call: CallSeen, outcome: Outcome) -> Op | None:
    """The first op whose output the port lacks, and that leads to no output which the port has."""
    assert outcome.fingerprints is not None
    prints = outcome.fingerprints
    after_weights = ops.descendants((op for op in call.run.needed if ops.kind(op) in ops.VARIABLES), call.run.needed)
    matched = {op for op, own in call.forward.items() if (abs(prints - own) <= 2e-5 * np.abs(own)).all(axis=1).any()}
    # Zeros agree by chance, and a mask or a one-hot label does whatever came before.
    telling = [op for op in matched if call.forward[op][0] and _depends_on_weights(op, after_weights)]
    settled = matched | ops.reachable(telling, lambda op: [tensor.op for tensor in op.inputs])
    unsettled = [op for op in call.forward if op not in settled and call.forward[op][0]]
    # A port may prepare its batch in its own way, so a layer is blamed first, with weights or without.
    layers = (op for op in unsettled if _depends_on_weights(op, after_weights) or _trap_by_name(op))
    return next(layers, next(iter(unsettled), None))


def _depends_on_weights(op: Op, after_weights: set[Op]) -> bool:
    if op not in after_weights:
        return False
    values = ops.reachable([op], lambda each: [t.op for t in each.inputs if not each.type.startswith("Shape")])
    return any(ops.kind(each) in ops.VARIABLES for each in values)


def trap_at(op: Op, call: CallSeen) -> str | None:
    """The trap that most often makes this op's output differ."""
    if op.type == "Mul" and any(each.type == "Maximum" for each in ops.consumers(op)):
        # A leaky ReLU, written out.
        return "layer-defaults"
    inside = ops.reachable(
        [op], lambda each: [t.op for t in each.inputs if t.op not in call.forward or t.op.type == "Exit"]
    )
    names = " ".join(each.name for each in inside if ops.kind(each) in ops.VARIABLES).lower()
    if "lstm" in names or "gru" in names:
        return "lstm" if "lstm" in names else "gru"
    return _trap_by_name(op)


def _trap_by_name(op: Op) -> str | None:
    return next((trap for pattern, trap in _TRAP_AT if re.search(pattern, f"{op.type} {op.name}")), None)


def is_last_rnn_state_right(op: Op, call: CallSeen, outcome: Outcome) -> bool:
    """Whether the port has a final state of the loop whose outputs `op` gathers, and so only their padding differs."""
    assert outcome.fingerprints is not None
    scope = op.name.rpartition("TensorArrayStack")[0]
    exits = [each for each in call.forward if each.type == "Exit" and scope and each.name.startswith(scope)]
    return any(
        np.isclose(outcome.fingerprints, call.forward[each], rtol=2e-5, atol=0).all(axis=1).any() for each in exits
    )
