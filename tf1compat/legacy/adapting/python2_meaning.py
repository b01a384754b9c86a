"""Gives Python 2's meaning to names and operators. A file that may be either gets only the names Python 3 lacks."""

from __future__ import annotations

import ast
import copy
from collections.abc import Iterable

from tf1compat.legacy.adapting.dialects import Dialect, Reading
from tf1compat.legacy.adapting.nodes import RUNTIME, runtime_call, runtime_name
from tf1compat.legacy.adapting.python2_scopes import leak_loop_variables
from tf1compat.legacy.tables import python2
from tf1compat.source.scopes import local_names

_Scope = ast.FunctionDef | ast.Lambda
# Also used as types, so replaced only where they are called.
_TYPES = ("str", "bytes", "bytearray", "dict", "set")
_MADE_BY_US = (*_TYPES, "unicode", "file")


class Python2Meaning(ast.NodeTransformer):
    def __init__(self, reading: Reading, bound_elsewhere: Iterable[str]) -> None:
        self._reading = reading
        self._is_python2 = reading.dialect is Dialect.PYTHON2
        self._divides_down = self._is_python2 and "division" not in reading.futures
        self._scopes: list[set[str]] = [set(bound_elsewhere)]
        self._builtins = python2.REMOVED_BUILTINS | (python2.CHANGED_BUILTINS if self._is_python2 else set())
        if reading.is_undecided:
            # Python 3 promises no order for a set, so Python 2's does no harm.
            self._builtins |= {"set"}
        self._methods = python2.REMOVED_METHODS | (python2.CHANGED_METHODS if self._is_python2 else set())

    def visit_Module(self, node: ast.Module) -> ast.AST:
        self._scopes[0] |= local_names(node, with_comprehensions=True)
        self._leak_loop_variables(node)
        return self.generic_visit(node)

    def _leak_loop_variables(self, scope: ast.Module | ast.FunctionDef) -> None:
        if self._is_python2 and not self._reading.guessed_from:
            leak_loop_variables(scope)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        match node.returns:
            case ast.Tuple(elts=[ast.Name(id=marker), ast.Constant(value=str(unpacking))]) if marker == RUNTIME:
                statement = ast.increment_lineno(ast.parse(unpacking), node.lineno - 1).body[0]
                node.body.insert(int(ast.get_docstring(node) is not None), statement)
                node.returns = None
        self._leak_loop_variables(node)
        return self._visit_scope(node)

    def visit_Lambda(self, node: ast.Lambda) -> ast.AST:
        return self._visit_scope(node)

    def _visit_scope(self, node: _Scope) -> ast.AST:
        self._scopes.append(local_names(node, with_comprehensions=True))
        self.generic_visit(node)
        self._scopes.pop()
        return node

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        self.generic_visit(node)
        if self._is_python2:
            node.decorator_list.append(runtime_name("python2.adapt_class", node))
            for statement in node.body:
                match statement:
                    case ast.Assign(targets=[ast.Name(id="__metaclass__")]):
                        node.keywords.append(ast.keyword("metaclass", statement.value))
        return node

    def visit_match_case(self, node: ast.match_case) -> ast.AST:
        return node

    def _is_old_builtin(self, node: ast.AST) -> bool:
        return (
            isinstance(node, ast.Name)
            and isinstance(node.ctx, ast.Load)
            and node.id in self._builtins
            and self._reading.may_use_python2_at(node.lineno)
            and not self._is_bound(node.id)
        )

    def _is_bound(self, name: str) -> bool:
        return any(name in scope for scope in self._scopes)

    def visit_Dict(self, node: ast.Dict) -> ast.AST:
        self.generic_visit(node)
        return runtime_call("python2.dict_display", node) if self._is_python2 else node

    def visit_DictComp(self, node: ast.DictComp) -> ast.AST:
        self.generic_visit(node)
        return runtime_call("python2.dict_comprehension", node) if self._is_python2 else node

    def visit_Set(self, node: ast.Set) -> ast.AST:
        return self._set_of(node, ast.List(node.elts, ast.Load()))

    def visit_SetComp(self, node: ast.SetComp) -> ast.AST:
        return self._set_of(node, ast.ListComp(node.elt, node.generators))

    def _set_of(self, node: ast.expr, members: ast.expr) -> ast.AST:
        if "set" not in self._builtins:
            return self.generic_visit(node)
        self.generic_visit(members)
        return runtime_call("python2.make_set", ast.copy_location(members, node))

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        if self._is_python2 and isinstance(node.ctx, ast.Load) and not isinstance(node.slice, ast.Slice | ast.Tuple):
            return ast.copy_location(runtime_call("python2.item", node.value, node.slice), node)
        return node

    def visit_For(self, node: ast.For) -> ast.AST:
        return self._visit_loop(node)

    def visit_comprehension(self, node: ast.comprehension) -> ast.AST:
        return self._visit_loop(node)

    def _visit_loop(self, node: ast.For | ast.comprehension) -> ast.AST:
        self.generic_visit(node)
        if self._is_python2:
            node.iter = runtime_call("python2.characters_if_bytes", node.iter)
        return node

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if not self._is_old_builtin(node) or node.id in _TYPES:
            return node
        if node.id in python2.REMOVED_BUILTINS:
            # The name may yet arrive by `import *` or `exec`.
            return runtime_call("python2.builtin", ast.copy_location(ast.Constant(node.id), node))
        return runtime_name(f"python2.{node.id}", node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        match node:
            case ast.Call(func=ast.Name(id="map"), args=[ast.Name(id="str" | "set" | "dict" as name) as kind, *_]):
                if self._is_old_builtin(kind):
                    node.args[0] = runtime_name(f"python2.make_{name}", kind)
            case ast.Call(func=ast.Name(id="type"), args=[_]) if self._is_python2 and not self._is_bound("type"):
                node.func = runtime_name("python2.type_of", node.func)
        if isinstance(node.func, ast.Name) and node.func.id in _MADE_BY_US and self._is_old_builtin(node.func):
            node.func = runtime_name(f"python2.make_{node.func.id}", node.func)
        return self.generic_visit(node)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        self.generic_visit(node)
        if (
            node.attr in self._methods
            and isinstance(node.ctx, ast.Load)
            and self._reading.may_use_python2_at(node.lineno)
        ):
            node.value = runtime_call("python2.with_method", node.value, ast.Constant(node.attr))
        return node

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.op, ast.Div) and self._divides_down:
            return ast.copy_location(self._division("divide", node.left, node.right), node)
        if isinstance(node.op, ast.Div) and self._reading.doubted_for and "division" not in self._reading.futures:
            sign = ast.Constant(self._reading.doubted_for)
            return ast.copy_location(runtime_call("python2.divide_in_doubt", node.left, node.right, sign), node)
        if self._is_python2 and isinstance(node.op, ast.Add | ast.Mod):
            name = "add" if isinstance(node.op, ast.Add) else "modulo"
            return ast.copy_location(runtime_call(f"python2.{name}", node.left, node.right), node)
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.op, ast.Div) and self._divides_down:
            read = _CallsOnce(saving=True).visit(copy.deepcopy(node.target))
            read.ctx = ast.Load()
            target = _CallsOnce(saving=False).visit(node.target)
            return ast.copy_location(ast.Assign([target], self._division("divide_in_place", read, node.value)), node)
        if isinstance(node.op, ast.Add) and self._is_python2 and isinstance(node.target, ast.Name):
            current = ast.copy_location(ast.Name(node.target.id, ast.Load()), node.target)
            node.value = runtime_call("python2.addend", current, node.value)
        return node

    def _division(self, name: str, *operands: ast.expr) -> ast.expr:
        return runtime_call(f"python2.{name}", *operands, ast.Constant(self._reading.guessed_from))

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        if self._is_python2 and len(node.ops) == 1 and not isinstance(node.ops[0], ast.Is | ast.IsNot):
            kind = ast.Constant(type(node.ops[0]).__name__)
            return ast.copy_location(runtime_call("python2.compare", node.left, node.comparators[0], kind), node)
        return node


class _CallsOnce(ast.NodeTransformer):
    """For a target that is written out twice: the first copy saves each call's result, and the second uses it."""

    def __init__(self, saving: bool) -> None:
        self._saving, self._count = saving, 0

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self._count += 1
        name = f"{RUNTIME}{self._count}__"
        saved = ast.NamedExpr(ast.Name(name, ast.Store()), node) if self._saving else ast.Name(name, ast.Load())
        return ast.copy_location(saved, node)
