"""Routes the expressions whose meaning has changed through `runtime`, which looks at the values and decides."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from typing import Any

from tf1compat.legacy.adapting.dialects import Dialect, Reading, imported_modules
from tf1compat.legacy.adapting.either_python import make_lists
from tf1compat.legacy.adapting.nodes import RUNTIME, runtime_call, runtime_name
from tf1compat.legacy.adapting.python2_meaning import Python2Meaning
from tf1compat.legacy.tables.libraries import REMOVED_METHODS
from tf1compat.legacy.tables.rows import words
from tf1compat.source.scopes import bound_names, own_nodes

_OPERATORS = {
    **{ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.FloorDiv: "floordiv", ast.Mod: "mod"},
    **{ast.Pow: "pow", ast.LShift: "lshift", ast.BitAnd: "and_", ast.BitOr: "or_"},
}
_BINARY_UFUNCS = words("add subtract multiply divide true_divide power maximum minimum")
_ARRAY_SOURCES = words("numpy tensorflow scipy cv2 pylab keras h5py skimage")
_COMPILERS = words("numba cython torch")
_NEVER_NUMBERS = (ast.JoinedStr, ast.List, ast.ListComp, ast.Tuple, ast.Dict, ast.Set)


def adapt(
    tree: ast.Module, reading: Reading, *, bound_elsewhere: Iterable[str] = (), arithmetic: bool | None = None
) -> ast.Module:
    """Rewrite `tree` in place. NumPy 1's `arithmetic` costs a call per operator, so by default it needs a reason."""
    imported = {module.partition(".")[0] for node in ast.walk(tree) for module in imported_modules(node)}
    bound = bound_names(tree).union(bound_elsewhere)
    if arithmetic is None:
        # Compilers of Python functions cannot follow the calls.
        arithmetic = bool(imported & _ARRAY_SOURCES or "*" in bound) and not imported & _COMPILERS
    if reading.is_undecided and not imported & _COMPILERS:
        make_lists(tree, bound)
    if reading.dialect is not Dialect.PYTHON3:
        Python2Meaning(reading, bound_elsewhere).visit(tree)
    _RemovedMethods().visit(tree)
    if not imported & _COMPILERS:
        _TypesAndGenerators(bound).visit(tree)
    if arithmetic:
        _NumPy1(bound).visit(tree)
    if any(isinstance(node, ast.Name) and node.id == RUNTIME for node in ast.walk(tree)):
        _import_runtime(tree)
    return ast.fix_missing_locations(tree)


def _import_runtime(tree: ast.Module) -> None:
    start = int(ast.get_docstring(tree) is not None and len(tree.body) > 1)
    while getattr(tree.body[start], "module", None) == "__future__":
        start += 1
    statement = ast.Import([ast.alias("tf1compat.legacy.runtime", RUNTIME)])
    tree.body.insert(start, ast.copy_location(statement, tree.body[start]))


class _Transformer(ast.NodeTransformer):
    def visit_arg(self, node: ast.arg) -> ast.AST:
        # Annotations are left alone, since libraries read them as they are written.
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        node.value = node.value and self.visit(node.value)
        return node

    def visit_match_case(self, node: ast.match_case) -> ast.AST:
        # A pattern only looks like an expression.
        node.body = [self.visit(statement) for statement in node.body]
        return node


class _RemovedMethods(_Transformer):
    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        self.generic_visit(node)
        if (node.attr in REMOVED_METHODS or node.attr == "_shape") and isinstance(node.ctx, ast.Load):
            node.value = runtime_call("with_method", node.value, ast.Constant(node.attr))
        return node


class _TypesAndGenerators(_Transformer):
    """`type(x)` gives the old type, and StopIteration ends a generator, as it did up to Python 3.6."""

    def __init__(self, bound: set[str]) -> None:
        self._has_own_type = "type" in bound

    def visit_Call(self, node: ast.Call) -> ast.AST:
        match node:
            case ast.Call(func=ast.Name(id="type"), args=[_]) if not self._has_own_type:
                node.func = runtime_name("type_of", node.func)
        return self.generic_visit(node)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        self.generic_visit(node)
        if any(isinstance(part, ast.Yield | ast.YieldFrom) for part in own_nodes(node)):
            start = int(ast.get_docstring(node) is not None)
            ending = ast.ExceptHandler(ast.Name("StopIteration", ast.Load()), None, [ast.Return()])
            node.body[start:] = [ast.copy_location(ast.Try(node.body[start:], [ending], [], []), node.body[start])]
        return node


class _NumPy1(_Transformer):
    """Only operands are adapted. The operation itself runs in the user's frame, so that warnings point there."""

    def __init__(self, bound: set[str]) -> None:
        self._conversions = {"int", "float"} - bound

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        operands = node.left, node.right
        if isinstance(node.op, ast.Mod) and _is_text(node.left):
            node.right = runtime_call("format_operand", node.left, node.right)
        elif type(node.op) in _OPERATORS and all(map(_may_be_number, operands)) and not all(map(_is_literal, operands)):
            operator = runtime_name(f"operator.{_OPERATORS[type(node.op)]}", node)
            promoted = ast.Starred(runtime_call("promoted", *operands), ast.Load())
            return ast.copy_location(ast.Call(operator, [promoted], []), node)
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        match node:
            case ast.Compare(ops=[ast.Eq() | ast.NotEq()], comparators=[ast.List(elts=[]) | ast.Constant(value=str())]):
                node.left = runtime_call("comparable", node.left, node.comparators[0])
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.ctx, ast.Load) and _may_be_list(node.slice):
            return ast.copy_location(runtime_call("item", node.value, node.slice), node)
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.target, ast.Subscript) and _may_be_list(node.target.slice):
            node.target.value = runtime_call("assignable", node.target.value)
        if isinstance(node.target, ast.Name) and type(node.op) in _OPERATORS and _may_be_number(node.value):
            current = ast.copy_location(ast.Name(node.target.id, ast.Load()), node.target)
            node.value = runtime_call("promoted_right", current, node.value)
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        match node.func:
            case ast.Attribute(value=ast.Name(id="np" | "numpy"), attr=name) if name in _BINARY_UFUNCS:
                if len(node.args) == 2 and not any(isinstance(argument, ast.Starred) for argument in node.args):
                    node.args = [ast.Starred(runtime_call("promoted", *node.args), ast.Load())]
                return node
            case ast.Name(id=name) if name in self._conversions:
                pass
            case ast.Attribute(value=ast.Name(id="math")) | ast.Attribute(attr="int" | "float"):
                pass
            case _:
                return node
        if len(node.args) == 1 and not isinstance(node.args[0], ast.Constant | ast.Starred):
            node.args[0] = runtime_call("as_scalar", node.args[0])
        return node

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        self.generic_visit(node)
        for target in node.targets:
            if isinstance(target, ast.Subscript) and not isinstance(target.slice, ast.Slice):
                target.value = runtime_call("assignable", target.value)
        return node


def _is_text(node: Any) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, str | bytes)


def _may_be_list(index: ast.expr) -> bool:
    return not isinstance(index, ast.Slice | ast.Tuple | ast.Constant | ast.UnaryOp | ast.Compare | ast.JoinedStr)


def _is_literal(node: Any) -> bool:
    if isinstance(node, ast.BinOp):
        return _is_literal(node.left) and _is_literal(node.right)
    return isinstance(node.operand if isinstance(node, ast.UnaryOp) else node, ast.Constant)


def _may_be_number(node: Any) -> bool:
    if isinstance(node, ast.BinOp):
        return _may_be_number(node.left) and _may_be_number(node.right)
    return not (_is_text(node) or isinstance(node, _NEVER_NUMBERS))
