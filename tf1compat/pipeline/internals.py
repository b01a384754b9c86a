"""Every private part of TensorFlow that reading and copying graphs depends on."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf
from tensorflow.python.client.session import BaseSession
from tensorflow.python.framework import graph_io
from tensorflow.python.lib.io import file_io
from tensorflow.python.ops import control_flow_util, data_flow_ops, script_ops
from tensorflow.python.summary.writer import writer as summary_writer
from tensorflow.python.training import input as queue_input
from tensorflow.python.util import deprecation

__all__ = ["BaseSession", "data_flow_ops", "file_io", "graph_io", "queue_input", "summary_writer"]

without_deprecation_warnings = deprecation.silence


def creation_order(op: tf.Operation) -> int:
    return int(op._id)


def is_stateful(op: tf.Operation) -> bool:
    return bool(op._is_stateful)


def add_control_input(op: tf.Operation, dependency: tf.Operation) -> None:
    op._add_control_input(dependency)


def reroute(old: tf.Tensor, new: tf.Tensor) -> None:
    """Make all that reads `old` read `new`."""
    for consumer in old.consumers():
        for index, tensor in enumerate(list(consumer.inputs)):
            if tensor is old:
                consumer._update_input(index, new)


def notes_on(graph: tf.Graph, topic: str) -> dict[Any, Any]:
    """A dict that lives as long as the graph. A collection would be exported with it."""
    if not hasattr(graph, f"_tf1compat_{topic}"):
        setattr(graph, f"_tf1compat_{topic}", {})
    return getattr(graph, f"_tf1compat_{topic}")


def function_library(graph: tf.Graph) -> list[Any]:
    return [function.cached_definition for function in graph._functions.values()]


def python_function(op: tf.Operation) -> Callable[..., Any]:
    """The function behind a `py_func` op. TensorFlow holds it weakly, so copies of the op must hold it too."""
    return script_ops._py_funcs.get(op.get_attr("token").decode(), None)


@contextlib.contextmanager
def old_control_flow() -> Iterator[None]:
    """Build `cond` and `while_loop` as TensorFlow 1 did."""
    before, control_flow_util.ENABLE_CONTROL_FLOW_V2 = control_flow_util.ENABLE_CONTROL_FLOW_V2, False
    try:
        yield
    finally:
        control_flow_util.ENABLE_CONTROL_FLOW_V2 = before


def wrap(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """Decorate `wrapper(original, *args, **kwargs)` to put it in place of `owner.name`."""

    def install(wrapper: Callable[..., Any]) -> None:
        original = getattr(owner, name)

        @functools.wraps(original)
        def wrapped(*args: Any, **kwargs: Any) -> Any:
            return wrapper(original, *args, **kwargs)

        setattr(owner, name, wrapped)

    return install
