"""Finds what the script's flags decided in Python, which the graph, and so the module, holds only the outcome of."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from tf1compat._locations import Location
from tf1compat.codegen import script_source
from tf1compat.codegen.invocations import Invocation
from tf1compat.migrate.flags.statements import Part
from tf1compat.source import scopes

#: These take a number as it is, without a sign to the number that it was used.
_UNSEEN_USERS = ("np.", "numpy.", "math.", "random.", "range", "xrange", "str")
_MOST_COPIES_FOLLOWED = 6


@dataclass(frozen=True)
class Decision:
    place: Location
    flag: str
    #: The source of the test, for a branch. None for a computation.
    test: str | None = None


def decisions(parts: list[Part], values: Mapping[str, object]) -> list[Decision]:
    """`values` has each flag's value, by its name."""
    found = []
    for part in parts:
        for test in _tests(part):
            flags = _flags_in(test, part.invocation, values)
            found += [Decision(part.place(test), flag, ast.unparse(test)) for flag in sorted(flags)]
        for computed in _computations(part):
            flags = _flags_in(computed, part.invocation, values)
            found += [Decision(part.place(computed), flag) for flag in sorted(flags) if type(values[flag]) is not str]
    return list(dict.fromkeys(found))


def _tests(part: Part) -> Iterator[ast.expr]:
    """The tests that chose between statements, or values, which the pipeline depends on."""
    nodes = list(scopes.own_nodes(part.definition))
    loops = [node for node in nodes if isinstance(node, ast.For | ast.While) and part.is_within(node)]
    jumps = {node for loop in loops for node in ast.walk(loop) if isinstance(node, ast.Break | ast.Continue)}
    for node in nodes:
        if isinstance(node, ast.If | ast.While) and (part.is_within(node) or jumps.intersection(ast.walk(node))):
            yield node.test
    for statement in part.input_statements:
        for node in ast.walk(statement):
            if isinstance(node, ast.IfExp):
                yield node.test
            elif isinstance(node, ast.comprehension):
                yield from node.ifs


def _computations(part: Part) -> Iterator[ast.expr]:
    loops = [
        node.iter for node in scopes.own_nodes(part.definition) if isinstance(node, ast.For) and part.is_within(node)
    ]
    for node in (node for whole in (*part.input_statements, *loops) for node in ast.walk(whole)):
        match node:
            case ast.Call(function) if ast.unparse(function).startswith(_UNSEEN_USERS):
                yield node
            case ast.Call(ast.Attribute(attr="format")) | ast.BinOp(ast.Constant(str()), ast.Mod()) | ast.JoinedStr():
                yield node
            case ast.Subscript(value, ast.Slice()) if ast.unparse(value) not in part.invocation.variables.values():
                yield node


def _flags_in(expression: ast.expr, invocation: Invocation, values: Mapping[str, object], depth: int = 0) -> set[str]:
    """The flags that an expression reads: by their own names, or through variables and parameters that copy them."""
    found = set()
    for node in ast.walk(expression):
        match node:
            case ast.Attribute(attr=name) | ast.Subscript(slice=ast.Constant(str(name))) if name in values:
                if invocation.values.get(ast.unparse(node), values[name]) == values[name]:
                    found.add(name)
            case ast.Name() | ast.Attribute() if depth < _MOST_COPIES_FOLLOWED:
                sources = list(_sources(node, invocation))
                for source, where in sources:
                    found |= _flags_in(source, where, values, depth + 1)
                # As after `train(**vars(args))`, where only the name and the value are left to go by.
                if not sources and isinstance(node, ast.Name) and node.id in values:
                    found |= {node.id} if invocation.values.get(node.id, values[node.id]) == values[node.id] else set()
    return found


def _sources(variable: ast.Name | ast.Attribute, invocation: Invocation) -> Iterator[tuple[ast.expr, Invocation]]:
    """The expressions that a variable was given, each with the call in which it was worked out."""
    name, tree = ast.unparse(variable), script_source.tree_of(invocation.code.co_filename)
    definition = script_source.definition_of(invocation.code) or tree
    if name.startswith("self."):
        yield from _attribute_sources(name, tree, invocation)
        return
    if name in invocation.parameters and invocation.caller:
        yield from ((argument, invocation.caller.invocation) for argument in _arguments(name, invocation))
    scope = definition if name in scopes.local_names(definition) else tree
    yield from ((value, invocation) for value in _copies(name, scopes.own_nodes(scope)))


def _attribute_sources(name: str, tree: ast.Module, invocation: Invocation) -> Iterator[tuple[ast.expr, Invocation]]:
    for value in _copies(name, ast.walk(tree)):
        yield value, invocation
        # `__init__` has often returned, so its parameter is looked for among the keywords of the callers' files.
        callers = [place.invocation for place in invocation.caller.stack()] if invocation.caller else []
        for caller in callers if isinstance(value, ast.Name) else ():
            for node in ast.walk(script_source.tree_of(caller.code.co_filename)):
                if isinstance(node, ast.keyword) and node.arg == ast.unparse(value):
                    yield node.value, caller


def _copies(name: str, nodes: Iterator[ast.AST]) -> Iterator[ast.expr]:
    """The values assigned to `name`, except for the results of calls, which are too far from a flag to blame on it."""
    for node in nodes:
        if isinstance(node, ast.Assign) and name in map(ast.unparse, node.targets):
            called = {ast.unparse(part.func) for part in ast.walk(node.value) if isinstance(part, ast.Call)}
            if called <= {"bool", "int", "float"}:
                yield node.value


def _arguments(parameter: str, invocation: Invocation) -> Iterator[ast.expr]:
    """What the call that started `invocation` gave for a parameter."""
    assert invocation.caller
    caller, line = invocation.caller
    position = invocation.parameters.index(parameter) - (invocation.parameters[0] in ("self", "cls"))
    for node in ast.walk(script_source.tree_of(caller.code.co_filename)):
        if isinstance(node, ast.Call) and line in script_source.lines_of(node):
            called = ast.unparse(node.func).rpartition(".")[2]
            if called == invocation.name or (invocation.name == "__init__" and called[:1].isupper()):
                yield from (keyword.value for keyword in node.keywords if keyword.arg == parameter)
                yield from node.args[position : position + 1] if position >= 0 else ()
