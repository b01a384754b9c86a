"""Tells a batch's inputs from its labels and sample weights, as `model.fit` needs them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

import tensorflow as tf

from tf1compat.graph import ops
from tf1compat.migrate import completeness
from tf1compat.pipeline.description import Description

_LABEL = re.compile(r"(?i)(^|_)(labels?|lbls?|targets?|ys?|class(es)?|truths?|gt|answers?|annotations?)(\d|_|$)")
_WEIGHT = re.compile(r"(?i)(^|_)weights?(_|$)")
_LENGTH = re.compile(r"(?i)(^|_)(len|lens|lengths?)(_|$)")


class Roles(NamedTuple):
    """Positions among a pipeline's outputs."""

    inputs: list[int]
    labels: list[int]
    weights: list[int]


def roles(description: Description, names: Sequence[str]) -> Roles | None:
    """Which outputs are inputs, labels and weights, judged by their names and by the model. None if that is unclear."""
    numeric = [index for index, value in enumerate(description.outputs) if value.dtype != tf.string]
    labels = [index for index in numeric if _LABEL.search(names[index]) and not _LENGTH.search(names[index])]
    weights = [index for index in numeric if _WEIGHT.search(names[index])]
    labels = [index for index in labels if index not in weights]
    others = [index for index in numeric if index not in labels + weights]
    weighted = completeness.depending_on_weights(description.graph)
    reach = [_reach(value) for value in description.outputs]
    if not any(weighted & reached for reached in reach):
        # With no model to go by, a column that is merely called "weight" may well be a feature.
        is_clear = others and len(labels) == 1 and (not weights or (len(others) == 1 and weights[0] > labels[0]))
        return Roles(others, labels, weights) if is_clear else None
    layers = weighted.difference(*reach)
    inputs = [index for index in others + weights if _enters_a_layer(reach[index], weighted, layers)]
    weights = [index for index in weights if index not in inputs and weighted & reach[index]]
    unexplained = [index for index in others if index not in inputs and weighted & reach[index]]
    if not labels and len(unexplained) == 1:
        labels, unexplained = unexplained, []
    is_clear = inputs and labels and not unexplained and len(weights) <= 1
    return Roles(sorted(inputs), labels, weights) if is_clear else None


def _reach(value: ops.Value) -> set[ops.Op]:
    """The ops of the forward pass that depend on a value."""
    users = (user for tensor in ops.tensors_of([value]) for user in tensor.consumers())
    return ops.reachable(
        filter(completeness.is_forward, users), lambda op: filter(completeness.is_forward, ops.consumers(op))
    )


def _enters_a_layer(reached: set[ops.Op], weighted: set[ops.Op], layers: set[ops.Op]) -> bool:
    """Whether a value meets a weight before anything that the model has computed. A label meets only predictions."""
    for op in reached & weighted:
        sources = {tensor.op for tensor in op.inputs}
        if sources & layers and not sources & weighted & reached:
            return True
    return False
