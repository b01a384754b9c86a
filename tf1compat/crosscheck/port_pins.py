"""Pins a port's random draws as it is built, and logs what they would have been. This runs in the port's process."""

from __future__ import annotations

import contextlib
import functools
import traceback
from collections.abc import Callable, Collection, Iterator
from typing import Any
from unittest import mock

import numpy as np
import tensorflow as tf

from tf1compat.crosscheck import pins
from tf1compat.crosscheck.batches import DrawLog
from tf1compat.graph import internals, ops
from tf1compat.graph.ops import Op
from tf1compat.pipeline import pinning


class PortPins:
    """Random ops of the given kinds, and py_funcs, follow `pin` while `applied()` lasts."""

    def __init__(self, pin: int, kinds: Collection[str]) -> None:
        self._pin, self._kinds = pin, kinds
        self._queues: list[tuple[tf.queue.FIFOQueue, bool]] = []
        self._py_funcs: list[tuple[Callable[..., Any], list[int]]] = []
        self._is_pinning = False

    @contextlib.contextmanager
    def applied(self) -> Iterator[None]:
        create, register = internals.op_def_library._apply_op_helper, internals.script_ops._py_funcs.insert
        with (
            mock.patch.object(internals.op_def_library, "_apply_op_helper", functools.partial(self._create, create)),
            mock.patch.object(internals.script_ops._py_funcs, "insert", functools.partial(self._register, register)),
        ):
            yield

    def logs(self) -> list[DrawLog]:
        """Those of the ops that have run."""
        logs = [DrawLog(np.array(draws)) for _, draws in self._py_funcs if draws]
        for queue, is_complete in self._queues:
            if size := int(queue.size()):
                logs.append(DrawLog(queue.dequeue_many(size).numpy(), is_complete))
        return logs

    def _register(self, register: Callable[..., str], function: Callable[..., Any]) -> str:
        # A generator's own draws also pick its records and their order, so they can't be pinned.
        makes_generator = any("from_generator" in frame.f_code.co_filename for frame, _ in traceback.walk_stack(None))
        if "PyFunc" not in self._kinds or makes_generator:
            return register(function)
        draws: list[int] = []
        if isinstance(function, internals.script_ops.EagerFunc):
            function._func = functools.partial(pins.with_python_seed, function._func, draws.append, self._pin)
        else:
            function = functools.partial(pins.with_python_seed, function, draws.append, self._pin)
        # TensorFlow holds the function only weakly.
        self._py_funcs.append((function, draws))
        return register(function)

    def _create(self, create: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        structure, is_stateful, op, outputs = create(*arguments, **keywords)
        if self._is_pinning or pins.kind_of_draw(op) not in self._kinds:
            return structure, is_stateful, op, outputs
        self._is_pinning = True
        try:
            with tf.control_dependencies([self._logged(op)]):
                pinned = [tf.identity(values) for values in pins.alike(op, self._pin)]
        finally:
            self._is_pinning = False
        for old, new in zip(outputs, pinned, strict=True):
            new.set_shape(old.shape)
        return structure, is_stateful, op, pinned

    def _logged(self, op: Op) -> tf.Tensor:
        """A tensor that is ready once this run of `op` is in its log."""
        graph = op.graph
        while ops.is_random(op) and type(graph).__name__ == "CondBranchFuncGraph":
            graph = graph.outer_graph
        with tf.init_scope():
            queue = tf.queue.FIFOQueue(-1, tf.int64, shapes=[[]])
        self._queues.append((queue, type(graph).__name__ != "CondBranchFuncGraph"))
        with graph.as_default():
            if ops.is_random(op):
                seed, seed2 = op.get_attr("seed"), op.get_attr("seed2")
                twin = tf.raw_ops.RandomUniform(shape=tf.zeros([0], tf.int32), dtype=tf.float64, seed=seed, seed2=seed2)
                draw = tf.bitcast(twin, tf.int64)
            else:
                names = [argument.name for argument in op.op_def.input_arg]
                seeds = [t for name, t in zip(names, op.inputs, strict=True) if name in ("seed", "key", "counter")]
                draw = pinning.fingerprint(seeds)
            with tf.control_dependencies([queue.enqueue(draw)]):
                done = tf.identity(draw)
        return tf.identity(done)
