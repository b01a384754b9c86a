"""Adds ops to a graph that its sessions can run, and that its Python side never shows.

A session can only run ops of its own graph, and only those can reach its variables. Hidden ops have no edge to any
other, are no `tf.Operation`, use up no op's number, and are left out of every GraphDef and meta graph.
"""

from __future__ import annotations

import functools
from types import SimpleNamespace
from typing import Any, TypeAlias

import tensorflow as tf
from tensorflow.python.client import pywrap_tf_session as c_api
from tensorflow.python.framework import c_api_util

from tf1compat.graph.internals import notes_on

GraphDef: TypeAlias = tf.compat.v1.GraphDef
_SCOPE = "tf1compat.hidden."
#: A graph with a function asks for a reader of at least this version.
_FIRST_WITH_FUNCTIONS = 12


def add(graph: tf.Graph, definition: GraphDef) -> str:
    """Add the ops of `definition` to `graph`, even a finalised one. Returns what each one's name now starts with."""
    _check_that_hiding_works()
    return _add(graph, definition)


def _add(graph: tf.Graph, definition: GraphDef) -> str:
    with graph._lock, graph._mutation_lock():
        scopes = notes_on(graph, "hidden")
        if not scopes:
            graph._as_graph_def = functools.partial(_visible_definition, graph, graph.graph_def_versions.min_consumer)
            graph.new_operations = functools.partial(_visible_new_operations, graph)
        scope = f"{_SCOPE}{len(scopes)}"
        scopes[scope] = {function.signature.name for function in definition.library.function}
        options = c_api_util.ScopedTFImportGraphDefOptions()
        c_api.TF_ImportGraphDefOptionsSetPrefix(options.options, scope)
        with c_api_util.tf_buffer(definition.SerializeToString()) as buffer, graph._c_graph.get() as c_graph:
            results = c_api.TF_GraphImportGraphDefWithResults(c_graph, buffer, options.options)
        c_api.TF_DeleteImportGraphDefResults(results)
    return f"{scope}/"


def _visible_new_operations(graph: tf.Graph) -> list[object]:
    """What `import_graph_def` takes for the ops that it has just added."""
    return [op for op in type(graph).new_operations(graph) if not c_api.TF_OperationName(op).startswith(_SCOPE)]


def _visible_definition(graph: tf.Graph, min_consumer: int, *args: object, **kwargs: object) -> tuple[GraphDef, int]:
    """Every export comes through here. `min_consumer` is what the graph asked for before any op was hidden."""
    stand_in = _StandIn(graph)
    definition, version = type(graph)._as_graph_def(stand_in, *args, **kwargs)
    nodes, functions = definition.node, definition.library.function
    for index in reversed(range(len(nodes))):
        if nodes[index].name.startswith(_SCOPE):
            del nodes[index]
    for index in reversed(range(len(functions))):
        if functions[index].signature.name in stand_in.hidden_functions:
            del functions[index]
    if not functions:
        definition.ClearField("library")
        if definition.versions.min_consumer == _FIRST_WITH_FUNCTIONS:
            definition.versions.min_consumer = min_consumer
    return definition, version


class _StandIn:
    """A graph, for the code that looks up each op and function to note its shapes. The hidden ones have none."""

    def __init__(self, graph: tf.Graph) -> None:
        self._graph = graph

    @property
    def hidden_functions(self) -> set[str]:
        return set().union(*list(notes_on(self._graph, "hidden").values())) - self._graph._functions.keys()

    @property
    def _functions(self) -> dict[str, object]:
        return {**dict.fromkeys(self.hidden_functions), **self._graph._functions}

    def _get_operation_by_name(self, name: str) -> object:
        return SimpleNamespace(outputs=()) if name.startswith(_SCOPE) else self._graph._get_operation_by_name(name)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._graph, name)


@functools.cache
def _check_that_hiding_works() -> None:
    """All this rests on TensorFlow's private parts, so try it on a graph that does not matter."""
    with tf.Graph().as_default() as source:
        tf.function(lambda x: x + 1, autograph=False)(tf.constant(1))
    with tf.Graph().as_default() as graph:
        tf.constant(1)
        before = graph.as_graph_def(add_shapes=True)
        _add(graph, source.as_graph_def())
        after = graph.as_graph_def(add_shapes=True)
        tf.graph_util.import_graph_def(before)
    if after != before or len(graph.get_operations()) != 2:
        raise RuntimeError("this TensorFlow would show the added ops")
