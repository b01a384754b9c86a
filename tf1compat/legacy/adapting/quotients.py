"""Finds a `/` whose result must be an integer. Code that has one can only fail on Python 3."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tf1compat.legacy.tables.rows import words
from tf1compat.source.scopes import own_nodes

AS_AN_INTEGER = "as an integer"
#: These refused a float as a size. `tf.zeros`, `tf.get_variable` and their like took a whole one.
_TAKE_A_SHAPE = words(
    """reshape random_normal truncated_normal random_uniform random_crop tile slice resize_images resize_bilinear
    resize_nearest_neighbor conv2d_transpose"""
)
_NUMPY_MAKERS = words("zeros ones empty")
_SLICED_BY_FLOATS = words("mgrid ogrid r_ c_ loc")


def as_a_bound(node: ast.AST) -> str | None:
    """Describe a quotient that `node` uses directly, as in `range(n / 2)` or `rows[: n / 2]`."""
    return next((_described(bound) for bound in _bounds(node) if _is_quotient(bound)), None)


def as_a_size(tree: ast.Module) -> str | None:
    """Describe a quotient that reaches a shape or a bound, perhaps by way of a variable."""
    for scope in ast.walk(tree):
        if isinstance(scope, ast.Module | ast.FunctionDef):
            nodes = list(own_nodes(scope))
            quotients = _always_quotients(nodes)
            for node in nodes:
                for size in (*_bounds(node), *_sizes(node)):
                    source = quotients.get(size.id) if isinstance(size, ast.Name) else size
                    if source and _is_quotient(source) and source.lineno <= size.lineno:
                        return _described(source)
    return None


def _bounds(node: ast.AST) -> list[ast.expr]:
    match node:
        case ast.Call(func=ast.Name(id="range" | "xrange")):
            return node.args
        case ast.Subscript(value=owner, slice=index) if getattr(owner, "attr", None) not in _SLICED_BY_FLOATS:
            parts = index.elts if isinstance(index, ast.Tuple) else [index]
            return [end for part in parts if isinstance(part, ast.Slice) for end in (part.lower, part.upper) if end]
    return []


def _sizes(node: ast.AST) -> Iterator[ast.expr]:
    match node:
        case ast.Call(func=ast.Attribute(value=owner, attr=name)):
            is_numpy = isinstance(owner, ast.Name) and owner.id in ("np", "numpy")
            if name in _TAKE_A_SHAPE or (is_numpy and name in _NUMPY_MAKERS):
                # The first argument of most is the data, which may well be a list of fractions.
                takes_data = name not in _NUMPY_MAKERS and not name.endswith(("normal", "uniform"))
                given = node.args[1:] if takes_data else node.args[:1]
                for shape in (*given, *(named.value for named in node.keywords if named.arg == "shape")):
                    if isinstance(shape, ast.List | ast.Tuple):
                        yield from shape.elts


def _always_quotients(nodes: list[ast.AST]) -> dict[str, ast.expr]:
    """The variables that a scope sets just once, to a quotient."""
    stores = [node.id for node in nodes if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load)]
    values = {}
    for node in nodes:
        match node:
            case ast.Assign(targets=[ast.Name(id=name)], value=value) if (
                _is_quotient(value) and stores.count(name) == 1
            ):
                values[name] = value
    return values


def _is_quotient(node: ast.expr) -> bool:
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div)


def _described(quotient: ast.expr) -> str:
    return f"{ast.unparse(quotient)} {AS_AN_INTEGER}"
