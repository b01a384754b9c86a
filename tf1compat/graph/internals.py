"""Every private part of TensorFlow that reading and copying graphs depends on."""

from __future__ import annotations

import contextlib
import ctypes
import os
from collections.abc import Callable, Collection, Iterable, Iterator
from types import ModuleType
from typing import Any

import tensorflow as tf
from tensorflow.core.framework.function_pb2 import FunctionDef
from tensorflow.core.protobuf.config_pb2 import CallableOptions as callable_options
from tensorflow.python import pywrap_tfe as eager_runtime
from tensorflow.python.client import _pywrap_events_writer as event_writing
from tensorflow.python.client import _pywrap_tf_session, pywrap_tf_session
from tensorflow.python.client.session import BaseSession
from tensorflow.python.data.ops import map_op
from tensorflow.python.framework import kernels, op_def_library
from tensorflow.python.lib.io import _pywrap_file_io as file_functions
from tensorflow.python.lib.io import file_io
from tensorflow.python.ops import control_flow_util, data_flow_ops, script_ops
from tensorflow.python.training import input as queue_input
from tensorflow.python.training import queue_runner, queue_runner_impl, training
from tensorflow.python.util import _pywrap_util_port, deprecation
from tensorflow.python.util.object_identity import Reference as TensorReference

__all__ = [
    "BaseSession",
    "TensorReference",
    "callable_options",
    "data_flow_ops",
    "eager_runtime",
    "event_writing",
    "file_functions",
    "file_io",
    "op_def_library",
    "queue_input",
    "script_ops",
]

without_deprecation_warnings = deprecation.silence


def creation_order(op: tf.Operation) -> int:
    """A number that is higher for each later op of a graph."""
    return int(op._id)


def is_stateful(op: tf.Operation) -> bool:
    return bool(op._is_stateful)


def add_control_input(op: tf.Operation, dependency: tf.Operation) -> None:
    """Make an op that is already built wait for `dependency`."""
    op._add_control_input(dependency)


def set_control_inputs(op: tf.Operation, dependencies: Iterable[tf.Operation]) -> None:
    """Make an op that is already built wait for `dependencies`, and for no others."""
    dependencies = list(dependencies)
    op._remove_all_control_inputs()
    op._add_control_inputs(dependencies)


def loop_of(op: tf.Operation) -> object | None:
    """The innermost TF1 `while_loop` or `cond` branch that `op` was made in."""
    return op._get_control_flow_context()


def conditions_around(op: tf.Operation) -> Iterator[tf.Tensor]:
    """The predicate of each TF1 `cond` that `op` is inside, from the innermost outwards."""
    context = op._get_control_flow_context()
    while context is not None:
        if context.IsCondContext():
            yield context.pred
        context = context.outer_context


def differentiated_op(op: tf.Operation) -> tf.Operation | None:
    """The op whose gradient `op` is part of."""
    return op._original_op


def differentiated_loop(op: tf.Operation) -> object | None:
    """The loop whose gradient is the loop that `op` is in."""
    state = getattr(loop_of(op), "grad_state", None)
    return state and state.forward_context


def reroute(old: tf.Tensor, new: tf.Tensor, among: Collection[tf.Operation] | None = None) -> None:
    """Make the consumers of `old` read `new` instead. With `among`, only those consumers change."""
    for consumer in (op for op in old.consumers() if among is None or op in among):
        for index, tensor in enumerate(list(consumer.inputs)):
            if tensor is old:
                consumer._update_input(index, new)


def notes_on(graph: tf.Graph, topic: str) -> dict[Any, Any]:
    """A dict that lives as long as the graph. A collection would be exported with it."""
    if not hasattr(graph, f"_tf1compat_{topic}"):
        setattr(graph, f"_tf1compat_{topic}", {})
    return getattr(graph, f"_tf1compat_{topic}")


def function_library(graph: tf.Graph) -> list[FunctionDef]:
    """The FunctionDefs of the graph's functions, such as the branches of a `tf.cond`."""
    return [function.cached_definition for function in graph._functions.values()]


def function_names(graph: tf.Graph) -> set[str]:
    """The names of the graph's functions. An op may have one as its type."""
    return set(graph._functions)


def python_function(op: tf.Operation) -> Callable[..., Any]:
    """The function behind a `py_func` op. TensorFlow holds it weakly, so copies of the op must hold it too."""
    return script_ops._py_funcs.get(op.get_attr("token").decode(), None)


@contextlib.contextmanager
def python_function_replaced(op: tf.Operation, function: Callable[..., Any]) -> Iterator[None]:
    """Have a `py_func` op, and every copy of it, call `function` for a while."""
    functions, token = script_ops._py_funcs._funcs, op.get_attr("token").decode()
    original, functions[token] = functions[token], function
    try:
        yield
    finally:
        functions[token] = original


@contextlib.contextmanager
def old_control_flow() -> Iterator[None]:
    """Build `cond` and `while_loop` as TensorFlow 1 did."""
    before, control_flow_util.ENABLE_CONTROL_FLOW_V2 = control_flow_util.ENABLE_CONTROL_FLOW_V2, False
    try:
        yield
    finally:
        control_flow_util.ENABLE_CONTROL_FLOW_V2 = before


def run_options(buffer: object) -> tf.compat.v1.RunOptions:
    """The RunOptions in the buffer that a session hands to the runtime."""
    return tf.compat.v1.RunOptions.FromString(pywrap_tf_session.TF_GetBuffer(buffer))


def session_callable(session: BaseSession, options: callable_options) -> Callable[..., list[Any]]:
    """One kind of run, prepared in the runtime. It takes the fed arrays in order, and passes through no hook."""
    session._extend_graph()
    return BaseSession._Callable(session, options)


def runtime_library() -> ctypes.PyDLL:
    """TensorFlow's native code. Its functions are called without giving up Python's lock, so only quick ones may be."""
    return ctypes.PyDLL(_pywrap_tf_session.__file__)


def session_config(session: BaseSession) -> tf.compat.v1.ConfigProto | None:
    """The settings that a session was made with."""
    return session._config


def with_its_op(session: BaseSession, error: tf.errors.OpError) -> tf.errors.OpError:
    """An error of the runtime's as `sess.run` raises it: with the op that it names, and that op's traceback."""

    def fail() -> None:
        raise error

    try:
        session._do_call(fail)
    except tf.errors.OpError as described:
        return described
    return error


def map_on_one_thread(dataset: tf.data.Dataset, function: Callable[..., object]) -> tf.data.Dataset:
    """`Dataset.map`, with each op run by the thread that asks for the element. It takes no control flow."""
    return map_op._MapDataset(dataset, function, use_inter_op_parallelism=False)


def has_unused_onednn() -> bool:
    """Whether TensorFlow has oneDNN's kernels but has left them off, and was not told to."""
    is_off = not _pywrap_util_port.IsMklEnabled() and "TF_ENABLE_ONEDNN_OPTS" not in os.environ
    return is_off and bool(kernels.get_registered_kernels_for_op("_MklNativeConv2D").kernel)


def modules_with_start_queue_runners() -> list[ModuleType]:
    """Every module that has imported `start_queue_runners` by name."""
    return [queue_runner_impl, queue_runner, training, tf.compat.v1.train, tf.compat.v1.train.queue_runner]
