"""Pins random draws, so that an augmentation becomes a plain function of its record.

A *pin* is a number. Under one pin, a random op gives the same values whichever record it is applied to.
"""

from __future__ import annotations

import dataclasses
import functools
import random
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tf1compat.graph import internals, ops
from tf1compat.graph.ops import Op
from tf1compat.pipeline import pinning, survey
from tf1compat.pipeline.description import Description
from tf1compat.pipeline.fragments import Fragment
from tf1compat.pipeline.stages import Map
from tf1compat.pipeline.variants import copy_graph

#: Steps of this size, around a circle of length 1, leave no wide gap however many are taken.
_GOLDEN_STEP = 0.6180339887
_python_generators = threading.RLock()


def kind_of_draw(op: Op) -> str | None:
    """The same for a random op and its stateless twin. None for an op that can't be pinned."""
    kind = ops.kind(op).removeprefix("Stateless").replace("RandomNormal", "RandomStandardNormal")
    kind = "RandomShuffle" if op.type == "StatelessShuffle" else kind
    return kind if kind in pinning.STATELESS else None


def alike(op: Op, pin: int) -> Sequence[tf.Tensor]:
    """The op's outputs with every op drawing alike, so that it doesn't matter in which order a port makes its draws."""
    kind = kind_of_draw(op)
    assert kind
    if kind != "RandomUniform":
        return pinning.STATELESS[kind](op, tf.constant([pin, 1], tf.int64))
    # Successive pins then try a threshold, such as a flip's, from all over its range.
    (values,) = pinning.STATELESS[kind](op, tf.constant([0, 1], tf.int64))
    return [(values + tf.constant(pin * _GOLDEN_STEP % 1, values.dtype)) % tf.constant(1, values.dtype)]


def with_python_seed(function: Callable[..., Any], on_draw: Callable[[int], None], seed: int, *arguments: Any) -> Any:
    """Call a py_func's function with NumPy's and Python's generators seeded, and leave them as they were.

    If it draws, `on_draw` gets a number that stands for what it would have drawn unpinned.
    """
    with _python_generators:
        before = np.random.get_state(), random.getstate()
        np.random.seed(seed)
        random.seed(int(seed))
        untouched = _python_state()
        try:
            return function(*arguments)
        finally:
            has_drawn = _python_state() != untouched
            np.random.set_state(before[0])
            random.setstate(before[1])
            if has_drawn:
                on_draw(np.random.randint(2**31) << 31 | random.getrandbits(31))


def _python_state() -> tuple[object, ...]:
    state: Any = np.random.get_state()
    return state[2], state[1][0], random.getstate()[1][::624]


def _seeded_py_func(op: Op, seed: tf.Tensor, on_draw: Callable[[int], None]) -> Sequence[tf.Tensor]:
    seeded = functools.partial(with_python_seed, internals.python_function(op), on_draw)
    return tf.compat.v1.py_func(seeded, [seed, *op.inputs], [tensor.dtype for tensor in op.outputs])


def _replace(op: Op, outputs: Sequence[tf.Tensor]) -> None:
    for old, new in zip(op.outputs, outputs, strict=True):
        new.set_shape(old.shape)
        internals.reroute(old, new)


def _py_funcs(fragment: Fragment) -> list[Op]:
    return [op for op in fragment.ops if op.type in ("PyFunc", "PyFuncStateless") and op.outputs]


def pinned_alike(description: Description, pin: int, drawing_functions: set[object]) -> Description:
    """A copy whose draws are pinned as by `alike`. As it runs, the py_funcs that draw join `drawing_functions`."""
    outputs, _ = copy_graph(description)
    graph = ops.tensors_of(outputs)[0].graph
    fragments = [branch for stage in description.stages(Map) for branch in stage.branches]
    with graph.as_default():
        for original in dict.fromkeys(op for f in fragments for op in (*f.random_ops, *_py_funcs(f))):
            op = graph.get_operation_by_name(original.name)
            # This puts the new constants into the op's own loop or branch.
            with tf.control_dependencies([_pivot(tensor) for tensor in op.inputs[:1]] + op.control_inputs):
                if kind_of_draw(op):
                    _replace(op, alike(op, pin))
                elif ops.kind(op) in ops.PYTHON:
                    note = functools.partial(_note, drawing_functions, original)
                    _replace(op, _seeded_py_func(op, tf.constant(pin), note))
    copy = survey.describe(outputs)
    return dataclasses.replace(copy, name=description.name, structure=description.structure, notes=description.notes)


def _pivot(tensor: tf.Tensor) -> Op:
    return tf.identity(tensor).op


def _note(noted: set[object], op: Op, draw: int) -> None:
    noted.add(op)


def pin_to_input(fragment: Fragment, pin: tf.Tensor, batch_size: int | None) -> None:
    """Rewire a fragment of the default graph so that each draw follows `pin`, and is unrelated to the others.

    In a fragment that works on batches of `batch_size`, every example gets the draws of the first.
    """
    looping = pinning.inside_loops(fragment)
    streams: dict[object, int] = {}
    for op in (op for op in fragment.random_ops if kind_of_draw(op) and op not in looping):
        # Ops with one seed draw alike, as an image's crop and its mask's must.
        stream = streams.setdefault(ops.seeds_of(op) or op, internals.creation_order(op))
        outputs = pinning.STATELESS[ops.kind(op)](op, tf.stack([pin, tf.constant(stream, tf.int64)]))
        if batch_size and op.outputs[0].shape[:1] == [batch_size] and ops.kind(op) != "RandomShuffle":
            outputs = [tf.broadcast_to(values[:1], tf.shape(values)) for values in outputs]
        _replace(op, outputs)
    for op in (op for op in _py_funcs(fragment) if op not in looping):
        _replace(op, _seeded_py_func(op, pin, lambda draw: None))
