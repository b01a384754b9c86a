"""The variable of a list comprehension, which in Python 2 belonged to the function around it."""

from __future__ import annotations

import ast

from tf1compat.legacy.adapting.nodes import RUNTIME
from tf1compat.source.scopes import Comprehension, own_nodes


def leak_loop_variables(scope: ast.Module | ast.FunctionDef) -> None:
    """Make each list comprehension of `scope` assign those of its variables that a later line reads."""
    nodes = list(own_nodes(scope))
    for comprehension in nodes:
        if isinstance(comprehension, ast.ListComp) and not _is_iterated_by_another(comprehension, nodes):
            end = comprehension.end_lineno or 0
            later = {node.id for node in nodes if isinstance(node, ast.Name) and node.lineno > end}
            for number, loop in enumerate(comprehension.generators):
                _leak(loop, later, f"{RUNTIME}{number}")


def _is_iterated_by_another(comprehension: ast.ListComp, nodes: list[ast.AST]) -> bool:
    """Python 3 allows no assignment there."""
    sources = (node.generators[0].iter for node in nodes if isinstance(node, Comprehension))
    return any(part is comprehension for source in sources for part in ast.walk(source))


def _leak(loop: ast.comprehension, names: set[str], prefix: str) -> None:
    """Turn `for x in xs` into `for hidden in xs if [x := hidden]`."""
    for target in ast.walk(loop.target):
        if isinstance(target, ast.Name) and isinstance(target.ctx, ast.Store) and target.id in names:
            name, target.id = target.id, prefix + target.id
            assignment = ast.NamedExpr(ast.Name(name, ast.Store()), ast.Name(target.id, ast.Load()))
            loop.ifs.insert(0, ast.copy_location(ast.List([assignment], ast.Load()), target))
