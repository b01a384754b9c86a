"""Feeding a tensor cuts off the ops behind it, as it did up to 1.15.

Today, where Grappler finds that an op does not need a fed input, it leaves a control edge in its place. That runs what
the feed was to replace: a placeholder then fails, and a queue loses a batch or waits for ever. The gradient of a
convolution is enough to cause it. Grappler keeps whatever a run feeds or asks for, so such a run gets more of both.
"""

from __future__ import annotations

from collections.abc import Callable, Collection

import numpy as np
import tensorflow as tf

from tf1compat.graph import steps
from tf1compat.graph.internals import is_stateful
from tf1compat.graph.ops import Op
from tf1compat.hooks import Layer, runners, sessions
from tf1compat.hooks.sessions import Feeds, Run

_CHANGING = {"Placeholder", "PlaceholderV2", "PyFuncStateless", "Switch", "RefSwitch"}


def restore() -> None:
    """Make it so for every session of the script."""
    runners.patch_threads()
    sessions.on_run.add(Layer.LEGACY, _cut_off)


def _cut_off(proceed: Callable[[Run], list[np.ndarray]], run: Run) -> list[np.ndarray]:
    if not run.feeds or run.is_fixed:
        return proceed(run)
    more_targets, more_feeds = run.once(_what_to_add)
    if not more_targets:
        return proceed(run)
    return proceed(run.changed(run.fetched, [*run.targets, *more_targets], {**more_feeds, **run.feeds}))


def _what_to_add(run: Run) -> tuple[list[Op], Feeds]:
    """The ops that read a fed tensor with something behind it to set off, and the constant conditions among them."""
    fed = [reference.deref() for reference in run.feeds]
    risky = {tensor.name for tensor in fed if tensor.op.inputs and not _is_constant(tensor, ())}
    if not risky:
        return [], {}
    readers = [op for op in run.needed_ops() if any(tensor.name in risky for tensor in op.inputs)]
    # A `tf.where` on a constant is reduced to one side even if the run asks for it.
    conditions = {op.inputs[0].name: op.inputs[0] for op in readers if op.type in ("Select", "SelectV2")}
    names = run.fed_names
    constants = [tensor for name, tensor in conditions.items() if name not in names and _is_constant(tensor, names)]
    values = run.session.run(constants)
    return readers, {tensor.ref(): np.asarray(value) for tensor, value in zip(constants, values, strict=True)}


def _is_constant(tensor: tf.Tensor, fed: Collection[str]) -> bool:
    """Whether Grappler can fold a tensor: no state, feed or branch is behind it."""
    return not any(
        is_stateful(op) or op.type in _CHANGING or any(behind.name in fed for behind in op.inputs)
        for op in steps.needed_ops([tensor])
    )
