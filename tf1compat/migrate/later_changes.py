"""Finds where the rest of the script changes something that the module holds a copy of.

The script was stopped at its first step, so the comparison saw only the first values.
"""

from __future__ import annotations

import ast
import sys
import threading
from collections.abc import Iterator, Sequence
from types import FrameType
from typing import NamedTuple

import tensorflow as tf

from tf1compat._locations import Location, is_user_file
from tf1compat.codegen import script_source
from tf1compat.codegen.invocations import user_frames
from tf1compat.codegen.module import CopiedValue
from tf1compat.graph import ops, steps
from tf1compat.pipeline.description import Description
from tf1compat.source import scopes

_CHANGING_METHODS = {
    "add", "append", "clear", "discard", "extend", "fill", "insert", "pop", "popitem", "put", "remove", "reverse",
    "setdefault", "sort", "update", "assign", "assign_add", "assign_sub", "load",
}  # fmt: skip
#: These change their first argument.
_CHANGING_FUNCTIONS = {"shuffle", "copyto", "assign", "assign_add", "assign_sub", "scatter_update", "scatter_add"}
_LIBRARIES = {"np", "numpy", "random", "tf", "v1", "state_ops"}
#: A library calls these, so the script need never name them.
_CALLBACKS = {"before_run", "after_run", "step_end", "on_epoch_begin", "on_epoch_end", "on_batch_end"}


class _Later(NamedTuple):
    """A statement or expression that may still run."""

    file: str
    scope: scopes.Scope
    node: ast.AST


def limits(pipelines: Sequence[Description], copied: Sequence[CopiedValue]) -> list[str]:
    """A sentence for each Python value or variable that the module has frozen and the script goes on to change."""
    variables = [variable for description in pipelines for variable in frozen_variables(description)]
    later = list(_still_to_run()) if copied or variables else []
    found = []
    for value in copied:
        if where := _first(each for each in later if _changes_copy(each, value)):
            found.append(
                f"{where}: the script changes {value.name} here, and the py_func {value.reader.__name__} reads it. "
                "The module keeps its first value; change the module's copy in the same way."
            )
    for variable in variables:
        names = _names_of(variable)
        if where := _first(each for each in later if changed_in_place(each.node) in names or _restores(each.node)):
            found.append(
                f"{where}: the script may set the variable {variable.name} here, and the pipeline reads it. "
                "The module keeps its first value; apply the variable after batching instead."
            )
    return list(dict.fromkeys(found))


def frozen_variables(description: Description) -> list[ops.Op]:
    """The variables that become constants, but for those that only hold the result of `match_filenames_once`."""
    return [
        variable
        for variable in description.state.variables
        if not any(ops.origin(write.inputs[-1]).op.type == "MatchingFiles" for write in steps.writes_to(variable))
    ]


def _first(found: Iterator[_Later]) -> Location | None:
    return next((Location(each.file, getattr(each.node, "lineno", 0)) for each in found), None)


def _main_frames() -> list[FrameType]:
    return list(user_frames(sys._current_frames().get(threading.main_thread().ident or 0)))


def _still_to_run() -> Iterator[_Later]:
    """What follows the lines at which the script waits, or shares a loop with them, and the functions that it names."""
    pending: list[_Later] = []
    for frame in _main_frames():
        if scope := script_source.definition_of(frame.f_code):
            nodes = [node for node in scopes.own_nodes(scope) if isinstance(node, ast.stmt | ast.expr)]
            loops = (node for node in nodes if isinstance(node, ast.For | ast.While))
            start = min((loop.lineno for loop in loops if frame.f_lineno in script_source.lines_of(loop)), default=0)
            start = start or frame.f_lineno + 1
            pending += [_Later(frame.f_code.co_filename, scope, node) for node in nodes if node.lineno >= start]
    functions = _functions_by_name()
    for name in _CALLBACKS:
        pending += functions.pop(name, ())
    for later in pending:
        yield later
        pending += functions.pop(_last_name(later.node) or "", ())


def _functions_by_name() -> dict[str, list[_Later]]:
    """The contents of each function of the user's."""
    files = {getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values())}
    files |= {frame.f_code.co_filename for frame in _main_frames()}
    found: dict[str, list[_Later]] = {}
    for file in sorted(file for file in files if isinstance(file, str) and is_user_file(file)):
        for function in ast.walk(script_source.tree_of(file)):
            if isinstance(function, ast.FunctionDef):
                contents = found.setdefault(function.name, [])
                contents += [_Later(file, function, node) for node in scopes.own_nodes(function)]
    return found


def _changes_copy(later: _Later, value: CopiedValue) -> bool:
    name, node, reader = value.name.rpartition(".")[2], later.node, value.reader.__code__
    if later.scope is script_source.definition_of(reader):
        # The copy makes its own changes.
        return False
    if changed_in_place(node) == name:
        return True
    if not isinstance(getattr(node, "ctx", None), ast.Store) or _last_name(node) != name:
        return False
    if isinstance(node, ast.Attribute):
        return True
    if "." in value.name or later.file != reader.co_filename:
        return False
    is_local = not isinstance(later.scope, ast.Module) and name in scopes.local_names(later.scope)
    if name not in reader.co_freevars or isinstance(later.scope, ast.Module):
        return not is_local and name not in reader.co_freevars
    # The variable of a closure is local to the function around the reader.
    return not is_local or reader.co_firstlineno in script_source.lines_of(later.scope)


def changed_in_place(node: ast.AST) -> str | None:
    """The name of the list, dict, array or variable that a node changes."""
    match node:
        case ast.Subscript(ctx=ast.Store() | ast.Del()):
            return _last_name(_container(node))
        case ast.Call(func=function, args=[first, *_]) if _last_name(function) in _CHANGING_FUNCTIONS:
            is_method = isinstance(function, ast.Attribute) and _last_name(function.value) not in _LIBRARIES
            return _last_name(_container(function.value if is_method else first))  # type: ignore[attr-defined]
        case ast.Call(func=ast.Attribute(value=owner, attr=method)) if method in _CHANGING_METHODS:
            return _last_name(_container(owner))
    return None


def _container(node: ast.expr) -> ast.expr:
    while isinstance(node, ast.Subscript):
        node = node.value
    return node


def _last_name(node: ast.AST) -> str | None:
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else None


def _restores(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and _last_name(node.func) == "restore"


def _names_of(variable: ops.Op) -> set[str]:
    """What the script may call a variable: its own name, and whatever holds it where the script waits."""
    holders = (item for frame in _main_frames() for item in (*frame.f_globals.items(), *frame.f_locals.items()))
    held = {
        name for name, value in holders if issubclass(type(value), tf.Variable) and value.name == f"{variable.name}:0"
    }
    return {variable.name.rpartition("/")[2], *held}
