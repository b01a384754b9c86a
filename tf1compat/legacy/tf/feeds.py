"""Feeding a tensor cuts off the ops behind it, as it did up to 1.15.

Today, where Grappler finds that an op does not need a fed input, it leaves a control edge in its place. That runs what
the feed was to replace: a placeholder then fails, and a queue loses a batch or waits for ever. The gradient of a
convolution is enough to cause it. Grappler keeps whatever a run feeds or asks for, so such a run gets more of both.
"""

from __future__ import annotations

import functools
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.client.session import BaseSession

_MOST_KINDS_OF_RUN = 1024
_CHANGING = {"Placeholder", "PlaceholderV2", "PyFuncStateless", "Switch", "RefSwitch"}


def restore() -> None:
    run = BaseSession._do_run

    @functools.wraps(run)
    def run_cut_off(session: Any, handle: Any, targets: Any, fetched: Any, feeds: Any, *rest: Any) -> Any:
        if not feeds or handle is not None:
            return run(session, handle, targets, fetched, feeds, *rest)
        known = vars(session).setdefault("_tf1compat_cuts", {})
        key = (*map(id, fetched), *map(id, targets), None, *map(hash, feeds))
        if (extras := known.get(key)) is None:
            if len(known) > _MOST_KINDS_OF_RUN:
                known.clear()
            fed = {reference.deref().name: reference.deref() for reference in feeds}
            readers = _readers(fed, [*(tensor.op for tensor in fetched if tensor.name not in fed), *targets])
            conditions = _constant_conditions(readers, fed)
            values = run(session, None, [], conditions, {}, None, None) if conditions else []
            extras = known[key] = readers, {c.ref(): np.asarray(v) for c, v in zip(conditions, values, strict=True)}
        return run(session, handle, [*targets, *extras[0]], fetched, extras[1] | feeds, *rest)

    BaseSession._do_run = run_cut_off


def _readers(fed: dict[str, tf.Tensor], roots: list[tf.Operation]) -> list[tf.Operation]:
    """The ops of a run that read a fed tensor, if there is anything behind it to set off."""
    risky = {name for name, tensor in fed.items() if tensor.op.inputs and not _is_constant(tensor.op, ())}
    return [op for op in _needed(roots, fed) if any(tensor.name in risky for tensor in op.inputs)] if risky else []


def _constant_conditions(readers: list[tf.Operation], fed: Collection[str]) -> list[tf.Tensor]:
    """A `tf.where` on a constant is reduced to one side even if the run asks for it."""
    conditions = {op.inputs[0].name: op.inputs[0] for op in readers if op.type in ("Select", "SelectV2")}
    return [tensor for name, tensor in conditions.items() if name not in fed and _is_constant(tensor.op, fed)]


def _is_constant(root: tf.Operation, fed: Collection[str]) -> bool:
    return not any(
        op._is_stateful or op.type in _CHANGING or any(tensor.name in fed for tensor in op.inputs)
        for op in _needed([root], ())
    )


def _needed(roots: Iterable[tf.Operation], fed: Collection[str]) -> Iterator[tf.Operation]:
    pending, seen = list(roots), set()
    while pending:
        if (op := pending.pop()) not in seen:
            seen.add(op)
            yield op
            pending += [tensor.op for tensor in op.inputs if tensor.name not in fed] + op.control_inputs
