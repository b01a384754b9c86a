"""The syntax trees of the user's files, with their own line numbers, whether they are Python 2, 3 or notebook cells."""

from __future__ import annotations

import ast
import functools
import linecache
from types import CodeType

from tf1compat._locations import Location
from tf1compat.legacy import adapting


@functools.cache
def tree_of(filename: str) -> ast.Module:
    """A file's syntax tree, which is empty if its source can't be had. It is cached, so callers must not change it."""
    try:
        return adapting.parse("".join(linecache.getlines(filename)), filename).tree
    except (SyntaxError, ValueError):
        return ast.Module([], [])


def definition_of(code: CodeType) -> ast.Module | ast.FunctionDef | None:
    """The module or the `def` that `code` was compiled from."""
    if code.co_name == "<module>":
        return tree_of(code.co_filename)
    return _functions(code.co_filename).get((code.co_name, code.co_firstlineno))


def lines_of(node: ast.stmt | ast.expr) -> range:
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)


def statement_at(place: Location) -> str:
    """The innermost statement on a line, or for one with a block, its first line."""
    nodes = [
        node for node in ast.walk(tree_of(place.file)) if isinstance(node, ast.stmt) and place.line in lines_of(node)
    ]
    return ast.unparse(nodes[-1]).partition("\n")[0] if nodes else ""


@functools.cache
def _functions(filename: str) -> dict[tuple[str, int], ast.FunctionDef]:
    """A file's functions, by the name and first line that their code objects have."""
    # A decorated function's code starts at its first decorator.
    return {
        (node.name, (node.decorator_list[0] if node.decorator_list else node).lineno): node
        for node in ast.walk(tree_of(filename))
        if isinstance(node, ast.FunctionDef)
    }
