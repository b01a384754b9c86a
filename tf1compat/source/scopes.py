"""Which scope each name of a syntax tree belongs to.

The standard `symtable` takes only text, and does not say where a name is used. Callers here hold trees that have been
converted from Python 2 or rewritten, and need the nodes themselves. The tests hold this module to `symtable`'s answers.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator

Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
Scope = ast.Module | ast.ClassDef | Function | Comprehension


def bound_names(tree: ast.AST) -> set[str]:
    """Every name that the tree gives a value to, in any scope. `from x import *` counts as the name "*"."""
    return {name for node in ast.walk(tree) if (name := _bound_by(node))}


def local_names(scope: Scope, *, with_comprehensions: bool = False) -> set[str]:
    """The variables of one scope, parameters included.

    `with_comprehensions` adds the loop variables of its comprehensions, which Python 2 did not always keep apart.
    """
    names, declared = set(), set()
    for node in own_nodes(scope):
        if isinstance(node, ast.Global | ast.Nonlocal):
            declared.update(node.names)
        elif isinstance(node, Comprehension) and with_comprehensions:
            names |= local_names(node, with_comprehensions=True)
        elif name := _bound_by(node):
            names.add(name)
    if isinstance(scope, Comprehension):
        return names - _walrus_targets(scope)
    for inner in own_nodes(scope):
        if isinstance(inner, Comprehension):
            names |= _walrus_targets(inner)
    if isinstance(scope, ast.Module):
        return names | {name for node in ast.walk(scope) if isinstance(node, ast.Global) for name in node.names}
    return names - declared


def outer_names(scope: Scope) -> list[ast.Name]:
    """Each place where a scope, or one inside it, uses a variable of an enclosing scope or a builtin.

    A function's decorators, defaults and annotations are not part of it: the enclosing scope evaluates them.
    """
    local, found = local_names(scope), []
    for node in own_nodes(scope):
        if isinstance(node, ast.Name) and node.id not in local:
            found.append(node)
        elif isinstance(node, Scope):
            # A method does not see the variables of its class.
            hidden = set() if isinstance(scope, ast.ClassDef) else local - _declared_global(node)
            found += [name for name in outer_names(node) if name.id not in hidden]
    return found


def own_nodes(scope: Scope) -> Iterator[ast.AST]:
    """The nodes that run in a scope, in the order of the source. An inner scope is yielded but not entered."""
    pending = _inside(scope)[::-1]
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, Scope):
            pending += _evaluated_outside(node)[::-1]
        elif not isinstance(node, ast.arg):
            pending += list(ast.iter_child_nodes(node))[::-1]


def parameters(function: Function) -> list[ast.arg]:
    """All of a function's parameters, in the order of its signature."""
    args = function.args
    return [arg for arg in (*args.posonlyargs, *args.args, args.vararg, *args.kwonlyargs, args.kwarg) if arg]


def _inside(scope: Scope) -> list[ast.AST]:
    """The parts of a definition that belong to its own scope."""
    if isinstance(scope, ast.Lambda):
        return [*parameters(scope), scope.body]
    if isinstance(scope, Function):
        return [*parameters(scope), *scope.body]
    if isinstance(scope, Comprehension):
        first, *others = scope.generators
        results = [scope.key, scope.value] if isinstance(scope, ast.DictComp) else [scope.elt]
        return [*results, first.target, *first.ifs, *others]
    return list(scope.body)


def _evaluated_outside(scope: Scope) -> list[ast.AST]:
    """The parts of a definition that run where it stands."""
    if isinstance(scope, Comprehension):
        return [scope.generators[0].iter]
    if isinstance(scope, ast.ClassDef):
        return [*scope.decorator_list, *scope.bases, *scope.keywords]
    if isinstance(scope, ast.Module):
        return []
    parts = [*scope.args.defaults, *scope.args.kw_defaults]
    if not isinstance(scope, ast.Lambda):
        parts += [*scope.decorator_list, *(arg.annotation for arg in parameters(scope)), scope.returns]
    return [part for part in parts if part]


def _bound_by(node: ast.AST) -> str | None:
    """The name that a node binds, if it binds one."""
    match node:
        case ast.Name(ctx=ast.Store() | ast.Del()):
            return node.id
        case ast.arg():
            return node.arg
        case ast.alias():
            return node.asname or node.name.partition(".")[0]
        case ast.MatchMapping():
            return node.rest
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return node.name
        case ast.ExceptHandler() | ast.MatchAs() | ast.MatchStar():
            return node.name
    return None


def _walrus_targets(comprehension: Comprehension) -> set[str]:
    """The names that `:=` assigns in a comprehension, which belong to the function around it."""
    names = set()
    for node in own_nodes(comprehension):
        if isinstance(node, ast.NamedExpr):
            names.add(node.target.id)
        elif isinstance(node, Comprehension):
            names |= _walrus_targets(node)
    return names


def _declared_global(scope: Scope) -> set[str]:
    return {name for node in ast.walk(scope) if isinstance(node, ast.Global) for name in node.names}
