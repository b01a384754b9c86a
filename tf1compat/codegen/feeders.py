"""Rewrites the function of a thread that feeds a queue as a generator of the same values."""

from __future__ import annotations

import ast
import inspect
from typing import Any

import tensorflow as tf

from tf1compat._locations import is_user_file
from tf1compat.codegen import python_functions, script_source
from tf1compat.codegen.module import Module
from tf1compat.codegen.python_functions import Copier, Uncopyable
from tf1compat.graph import ops
from tf1compat.pipeline.feeding import Feeding, FeedingThread

_UNKNOWN = object()


def write(module: Module, feeding: Feeding) -> str:
    """Add a generator function of no arguments to the module, and return its name. Raises Uncopyable."""
    if feeding.threads:
        return _from_thread(module, feeding, feeding.threads[0])
    op = feeding.tensors[0].op
    if ops.kind(op) not in ops.PYTHON or op.inputs or len(feeding.tensors) != len(op.outputs):
        raise Uncopyable("it is no function that runs in a thread of its own")
    name = Copier(module).source_of(python_functions.function_of(op), "make_example")
    lines = ["():", "    while True:", "        try:", f"            yield {name}()", "        except StopIteration:"]
    return module.function("generate", "\n".join([*lines, "            return"]))


def _from_thread(module: Module, feeding: Feeding, thread: FeedingThread) -> str:
    function = getattr(thread.target, "__func__", thread.target)
    if not inspect.isfunction(function) or not is_user_file(function.__code__.co_filename):
        raise Uncopyable("its thread does not start in a function of the script's")
    if function.__code__ is not thread.code or function.__name__ == "<lambda>":
        raise Uncopyable(f"the enqueue is not a statement of {function.__name__} itself")
    bound = inspect.signature(thread.target).bind(*thread.args, **thread.kwargs)
    bound.apply_defaults()
    arguments = dict(bound.arguments)
    if inspect.ismethod(thread.target):
        arguments[function.__code__.co_varnames[0]] = thread.target.__self__
    visible = {**function.__globals__, **inspect.getclosurevars(function).nonlocals, **arguments}
    node, _ = python_functions.definition_of(function)
    assert isinstance(node, ast.FunctionDef)
    node.args = ast.arguments([], [], None, [], [], None, [])
    rewriter = _Rewriter(feeding, thread.line, visible)
    rewriter.generic_visit(node)
    if not rewriter.has_yield:
        raise Uncopyable("the enqueue is not a plain `sess.run(op, {placeholder: value})`")
    return Copier(module).copy_edited(function, ast.fix_missing_locations(node), arguments)


class _Rewriter(ast.NodeTransformer):
    """The enqueue becomes a `yield`. Closing the queue, and all talk with a Coordinator, goes."""

    def __init__(self, feeding: Feeding, line: int, visible: dict[str, Any]) -> None:
        self._feeding, self._line, self._visible = feeding, line, visible
        self.has_yield = False

    def _value(self, node: ast.expr | None) -> Any:
        """What a name, or a chain of attributes and constant indexes, stands for."""
        match node:
            case ast.Name():
                return self._visible.get(node.id, _UNKNOWN)
            case ast.Attribute():
                return getattr(self._value(node.value), node.attr, _UNKNOWN)
            case ast.Subscript(slice=ast.Constant(value=index)):
                owner = self._value(node.value)
                indexed = dict(enumerate(owner)) if isinstance(owner, list | tuple) else owner
                return indexed.get(index, _UNKNOWN) if isinstance(indexed, dict) else _UNKNOWN
        return _UNKNOWN

    def _calls(self, node: ast.expr, kind: type | tuple[type, ...], method: str) -> bool:
        match node:
            case ast.Call(func=ast.Attribute(value=owner, attr=attribute)):
                return attribute == method and isinstance(self._value(owner), kind)
        return False

    def _asks_coordinator(self, node: ast.expr, method: str) -> bool:
        return self._calls(node, (tf.train.Coordinator, tf.compat.v1.train.Supervisor), method)

    def _closes_queue(self, node: ast.expr) -> bool:
        if not isinstance(node, ast.Call) or not isinstance(node.func, ast.Attribute) or node.func.attr != "run":
            return False
        return any(
            self._calls(part, tf.queue.QueueBase, "close")
            or (isinstance(op := self._value(part), tf.Operation) and ops.kind(op) == "QueueClose")
            for part in (node.func.value, *node.args[:1])
        )

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        if self._line in script_source.lines_of(node) and (values := self._fed_values(node.value)):
            self.has_yield = True
            return ast.Expr(ast.Yield(values[0] if len(values) == 1 else ast.Tuple(values, ast.Load())))
        if self._closes_queue(node.value) or self._asks_coordinator(node.value, "request_stop"):
            return None
        return self.generic_visit(node)

    def _fed_values(self, call: ast.expr) -> list[ast.expr] | None:
        """The expression for each of the feeding's tensors."""
        if not isinstance(call, ast.Call):
            return None
        for feeds in (*call.args, *(keyword.value for keyword in call.keywords)):
            if isinstance(feeds, ast.Dict):
                by_tensor = {id(self._value(key)): value for key, value in zip(feeds.keys, feeds.values, strict=True)}
                if by_tensor.keys() == set(map(id, self._feeding.tensors)):
                    return [by_tensor[id(tensor)] for tensor in self._feeding.tensors]
        return None

    def visit_Call(self, node: ast.Call) -> ast.AST:
        return ast.Constant(False) if self._asks_coordinator(node, "should_stop") else self.generic_visit(node)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        if isinstance(node.op, ast.Not) and self._asks_coordinator(node.operand, "should_stop"):
            return ast.Constant(True)
        return self.generic_visit(node)

    def visit_If(self, node: ast.If) -> ast.AST | list[ast.stmt]:
        is_dead = self._asks_coordinator(node.test, "should_stop")
        self.generic_visit(node)
        return node.orelse if is_dead else node

    def visit_With(self, node: ast.With) -> ast.AST | list[ast.stmt]:
        self.generic_visit(node)
        is_guard = all(self._asks_coordinator(item.context_expr, "stop_on_exception") for item in node.items)
        return node.body if is_guard else node

    def visit_Try(self, node: ast.Try) -> ast.AST | list[ast.stmt]:
        # These were for the queue's closing. Any other error should now reach the reader of the dataset.
        node.handlers = [handler for handler in node.handlers if not self._only_ends_thread(handler)]
        self.generic_visit(node)
        if node.handlers:
            return node
        node.body, node.orelse = node.body + node.orelse, []
        return node if node.finalbody else node.body

    def _only_ends_thread(self, handler: ast.ExceptHandler) -> bool:
        kinds = handler.type.elts if isinstance(handler.type, ast.Tuple) else [handler.type]
        is_for_queue = all(isinstance(k, type) and issubclass(k, tf.errors.OpError) for k in map(self._value, kinds))
        calls = (statement.value for statement in handler.body if isinstance(statement, ast.Expr))
        return is_for_queue or any(self._asks_coordinator(call, "request_stop") for call in calls)

    def generic_visit(self, node: ast.AST) -> ast.AST:
        super().generic_visit(node)
        if getattr(node, "body", None) == []:
            node.body.append(ast.Pass())  # type: ignore[attr-defined]
        return node
