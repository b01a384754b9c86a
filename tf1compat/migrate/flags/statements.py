"""Finds the script's statements that a pipeline depends on: those that made its ops, and those that led up to them."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from types import FunctionType, ModuleType

import tensorflow as tf

from tf1compat._locations import Location, is_user_file
from tf1compat.codegen import script_source
from tf1compat.codegen.context import Context
from tf1compat.codegen.invocations import Invocation, Place
from tf1compat.graph.ops import Op
from tf1compat.pipeline.stages import Producer
from tf1compat.source import scopes


@dataclass
class Part:
    """The statements of one call of a function, or of a module, that a pipeline depends on."""

    invocation: Invocation
    definition: ast.Module | ast.FunctionDef
    statements: list[ast.stmt]
    #: The lines that built the model, perhaps along with the pipeline.
    model_lines: set[int]

    def place(self, node: ast.stmt | ast.expr) -> Location:
        return Location(self.invocation.code.co_filename, node.lineno)

    def is_within(self, node: ast.stmt) -> bool:
        """Whether any of the statements is inside `node`."""
        return any(statement.lineno in script_source.lines_of(node) for statement in self.statements)

    def lines(self, statements: list[ast.stmt]) -> set[Location]:
        file = self.invocation.code.co_filename
        return {Location(file, line) for statement in statements for line in script_source.lines_of(statement)}

    @property
    def input_statements(self) -> list[ast.stmt]:
        """The statements that did not build the model too."""
        return [each for each in self.statements if self.model_lines.isdisjoint(script_source.lines_of(each))]


def ops_of(context: Context) -> list[Op]:
    """A pipeline's ops, in the graph that the script built."""
    description = context.description
    columns = [tensor.op for stage in description.stages(Producer) for tensor in stage.tensors]
    found = [*description.queues, *description.dequeues, *description.root.decoder_ops(), *columns]
    return list(map(context.twin, found))


def behind(context: Context) -> list[Part]:
    """Every part of the script that the pipeline depends on, as far as names and direct calls can tell."""
    weights = [each.op for each in context.recording.graph.get_collection(tf.compat.v1.GraphKeys.TRAINABLE_VARIABLES)]
    model_lines = _lines(context, weights)
    pending = list(_lines(context, ops_of(context)).items())
    seen, parts = {invocation.code for invocation, _ in pending}, []
    while pending:
        invocation, lines = pending.pop(0)
        if definition := script_source.definition_of(invocation.code):
            statements = _needed(definition, lines, with_results=invocation not in model_lines)
            parts.append(Part(invocation, definition, statements, model_lines.get(invocation, set())))
            # A helper that made no op is not in the record, and one whose only branch was not taken makes none.
            for called in _calls(parts[-1]):
                if called.code not in seen:
                    seen.add(called.code)
                    pending.append((called, set()))
    return parts


def _lines(context: Context, made: list[Op]) -> dict[Invocation, set[int]]:
    found = defaultdict(set)
    for op in made:
        for place in context.recording.stack(op):
            found[place.invocation].add(place.line)
    return dict(found)


def _needed(definition: ast.Module | ast.FunctionDef, lines: set[int], with_results: bool) -> list[ast.stmt]:
    """The statements on `lines`, and working backwards, each that writes a variable which a later one reads."""
    simple = [node for node in scopes.own_nodes(definition) if isinstance(node, ast.stmt) and not hasattr(node, "body")]
    found: list[ast.stmt] = []
    read: set[str] = set()
    for statement in reversed(simple):
        is_result = with_results and isinstance(statement, ast.Return)
        if is_result or lines.intersection(script_source.lines_of(statement)) or read & _written(statement):
            found.insert(0, statement)
            read |= {ast.unparse(node) for node in ast.walk(statement) if isinstance(node, ast.Name | ast.Attribute)}
    return found


def _written(statement: ast.stmt) -> set[str]:
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(attr="shuffle"), [shuffled, *_])):
            return {ast.unparse(shuffled)}
        case ast.Expr(ast.Call(ast.Attribute(owner, "append" | "extend" | "update" | "sort" | "set_shape"))):
            return {ast.unparse(owner)}
    stored = [node for node in ast.walk(statement) if isinstance(getattr(node, "ctx", None), ast.Store)]
    return {ast.unparse(node.value if isinstance(node, ast.Subscript) else node) for node in stored}


def _calls(part: Part) -> Iterator[Invocation]:
    for statement in part.input_statements:
        for call in (node for node in ast.walk(statement) if isinstance(node, ast.Call)):
            for function in _meanings(call.func, part.invocation.globals):
                if isinstance(function, FunctionType) and is_user_file(function.__code__.co_filename):
                    yield Invocation(function.__code__, function.__globals__, Place(part.invocation, call.lineno))


def _meanings(node: ast.expr, namespace: dict[str, object]) -> list[object]:
    """What a name may stand for, found without running any of the script's code."""
    match node:
        case ast.Name(name):
            return [namespace.get(name)]
        case ast.Attribute(ast.Name("self"), name):
            return [vars(each).get(name) for each in list(namespace.values()) if type(each) is type]
        case ast.Attribute(owner, name):
            return [vars(each).get(name) for each in _meanings(owner, namespace) if type(each) is ModuleType]
    return []
