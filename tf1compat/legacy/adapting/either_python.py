"""Gives lists where Python 2 gave them, in a program that could be for either Python and keeps Python 3's meaning."""

from __future__ import annotations

import ast

from tf1compat.legacy.adapting.nodes import runtime_call
from tf1compat.legacy.tables.rows import words

_GAVE_LISTS = words("range zip map filter")
_METHODS_THAT_GAVE_LISTS = words("keys values items")
_ONLY_ITERATE = words("list tuple set dict sorted sum min max any all enumerate iter next")


def make_lists(tree: ast.Module, bound: set[str]) -> None:
    """Route the calls through `python2.listed`, except where the result is at once iterated over or compared."""
    _Lists(_GAVE_LISTS - bound).visit(tree)


class _Lists(ast.NodeTransformer):
    def __init__(self, builtins: frozenset[str]) -> None:
        self._builtins = builtins
        self._used_once: set[ast.AST] = set()

    def visit(self, node: ast.AST) -> ast.AST:
        match node:
            case ast.For(iter=source) | ast.comprehension(iter=source) | ast.Starred(value=source):
                self._used_once.add(source)
            case ast.Compare():
                self._used_once.update((node.left, *node.comparators))
            case ast.Call(func=ast.Name(id=name)) if name in _ONLY_ITERATE or (
                name in self._builtins and node in self._used_once
            ):
                self._used_once.update(node.args)
        self.generic_visit(node)
        if isinstance(node, ast.Call) and node not in self._used_once and self._gave_a_list(node):
            return ast.copy_location(runtime_call("python2.listed", node.func, *node.args), node)
        return node

    def _gave_a_list(self, call: ast.Call) -> bool:
        if isinstance(call.func, ast.Attribute):
            return call.func.attr in _METHODS_THAT_GAVE_LISTS and not call.args and not call.keywords
        return isinstance(call.func, ast.Name) and call.func.id in self._builtins and not call.keywords
