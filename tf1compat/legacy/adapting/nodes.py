"""Builds the nodes by which adapted code reaches `tf1compat.legacy.runtime`."""

from __future__ import annotations

import ast

RUNTIME = "__tf1compat__"


def runtime_name(dotted: str, at: ast.AST) -> ast.expr:
    node: ast.expr = ast.copy_location(ast.Name(RUNTIME, ast.Load()), at)
    for attribute in dotted.split("."):
        node = ast.copy_location(ast.Attribute(node, attribute, ast.Load()), at)
    return node


def runtime_call(dotted: str, *arguments: ast.expr) -> ast.expr:
    """A call that takes the place, and the line, of its first argument."""
    return ast.copy_location(ast.Call(runtime_name(dotted, arguments[0]), list(arguments), []), arguments[0])
