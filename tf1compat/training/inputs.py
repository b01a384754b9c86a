"""Where the batches end and a run's own work begins."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

import tensorflow as tf

from tf1compat.graph import ops, steps
from tf1compat.graph.internals import creation_order
from tf1compat.graph.ops import Op
from tf1compat.hooks import queue_notes
from tf1compat.pipeline import boundary, survey
from tf1compat.training import notes
from tf1compat.training.description import Input

_SOURCES = {*ops.DEQUEUES_AND_READS, "IteratorGetNext", "IteratorGetNextSync", "Unstage"}


def tensors_in(nest: Any) -> list[tf.Tensor]:
    """The dense tensors of a nest, three for each sparse one, with dicts in the order of their keys."""
    return [leaf for leaf in tf.nest.flatten(nest, expand_composites=True) if isinstance(leaf, tf.Tensor)]


def batches_of(fetches: Sequence[Op | tf.Tensor], fed: Collection[str]) -> list[tuple[Op, Any]]:
    """Each batch that a run takes, as the op that delivers it and the nest of tensors that the script got."""
    needed = steps.needed_ops(fetches, fed, stop_at=_SOURCES)
    after_variables = ops.descendants((op for op in needed if ops.kind(op) in ops.VARIABLES), needed)
    sources = sorted((op for op in needed if _is_source(op, after_variables)), key=creation_order)
    if not sources:
        return []
    if merges := _choices(sources, needed - after_variables):
        rest = steps.needed_ops(fetches, {*fed, *(op.outputs[0].name for op in merges)}, stop_at=_SOURCES)
        chosen = [(merges[0], tuple(op.outputs[0] for op in merges))]
        return chosen + [(op, _batch_from(op, needed)) for op in sources if op in rest]
    return [(op, _batch_from(op, needed)) for op in sources]


def _is_source(op: Op, after_variables: Collection[Op]) -> bool:
    if ops.kind(op) in ops.PYTHON:
        # A py_func with nothing to go on makes data; one that is given tensors is part of the step.
        return bool(op.outputs) and op not in after_variables and all(t.op.type == "Const" for t in op.inputs)
    if ops.kind(op) in ops.DEQUEUES_AND_READS:
        return survey.dequeues_data(op)
    return ops.kind(op) in _SOURCES


def _choices(sources: Sequence[Op], without_variables: set[Op]) -> list[Op]:
    """The ends of a `tf.cond` that picks between batches, such as the training and the validation one."""
    if len(sources) < 2:
        return []
    after = [ops.descendants([source], without_variables) for source in sources]
    merges = [op for op in without_variables if op.type == "Merge" and sum(op in each for each in after) > 1]
    inside = ops.guarded(ops.in_order(ops.ancestors(merges)))
    later = ops.descendants(
        (each for op in merges if op not in inside for each in ops.consumers(op)), without_variables
    )
    return sorted((op for op in merges if op not in inside and op not in later), key=creation_order)


def _batch_from(source: Op, needed: Collection[Op]) -> Any:
    for nest in reversed(notes.of(source.graph).batches):
        tensors = tensors_in(nest)
        if tensors and source in ops.ancestors((tensor.op for tensor in tensors), stop_at=_SOURCES):
            return nest
    if ops.kind(source) not in ops.DEQUEUES_AND_READS:
        return tuple(source.outputs)
    is_encoded = any(t.dtype == tf.string and set(t.consumers()) & set(needed) for t in source.outputs)
    values = boundary.outputs_of(source, (), batched=not is_encoded)
    keys = queue_notes.keys_of(values[0])
    return dict(zip(keys, values, strict=True)) if keys and len(keys) == len(values) else values


def inputs_of(
    batches: Sequence[tuple[Op, Any]], feeds: Sequence[tuple[tf.Tensor, int]], read: Collection[str]
) -> tuple[Input, ...]:
    """`feeds` has each fed tensor with the rank of its value, and `read` names the tensors that the run uses."""
    found: dict[str, Input] = {}
    fed = {tensor.name for tensor, _ in feeds}
    for source, nest in batches:
        keys = dict(_keys_in(nest))
        for tensor in tensors_in(nest):
            if tensor.name not in fed:
                name = keys.get(tensor.name, tensor.name)
                found.setdefault(tensor.name, Input(name, tensor, source, tensor.name in read))
    for tensor, rank in sorted(feeds, key=lambda pair: (creation_order(pair[0].op), pair[0].value_index)):
        found[tensor.name] = Input(tensor.name.removesuffix(":0"), tensor, None, tensor.name in read, rank == 0)
    return tuple(found.values())


def _keys_in(nest: Any) -> list[tuple[str, str]]:
    """The name and the key of each tensor that is a dict's value."""
    if isinstance(nest, dict):
        return [(value.name, str(key)) for key, value in nest.items() if isinstance(value, tf.Tensor)]
    return [pair for part in nest for pair in _keys_in(part)] if isinstance(nest, tuple | list) else []
