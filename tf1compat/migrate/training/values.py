"""What the names in the script's source stood for when it ran, found without running any of its code again."""

from __future__ import annotations

import argparse
import ast
import builtins
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import tensorflow as tf

from tf1compat._locations import Location, is_user_file
from tf1compat.codegen import script_source
from tf1compat.codegen.training.layers import class_names

UNKNOWN: Any = object()
_DEEPEST = 3


@dataclass(eq=False)
class Namespace:
    """The variables of one call of a function of the script's, or of one of its modules."""

    code: CodeType | None
    filename: str
    globals: dict[str, Any]
    locals: dict[str, Any]
    #: The statements that ran before the part that is carried over.
    earlier: list[ast.stmt] = field(default_factory=list)
    #: The statements that are carried over.
    body: list[ast.stmt] = field(default_factory=list)
    #: Where its parameters came from: the caller's namespace, and the source of each argument.
    caller: Namespace | None = None
    arguments: Mapping[str, ast.expr] = field(default_factory=dict)
    #: The values as they were at the first step, where `locals` has later ones.
    at_start: dict[str, Any] = field(default_factory=dict)
    #: The line that it was on then.
    line: int = 0
    #: Tells apart the copies of one function, such as those for training and for validation.
    variant: object = None

    @property
    def key(self) -> object:
        """The same for the namespaces that each pass over the loop makes for one call."""
        return self.code, self.variant

    def place(self, node: ast.stmt | ast.expr) -> Location:
        return Location(self.filename, node.lineno)

    def value(self, node: ast.AST) -> Any:
        """The value of a name, or of attributes, items and displays of names. UNKNOWN for anything else."""
        if isinstance(node, ast.Constant):
            return node.value
        if isinstance(node, ast.Name):
            return next(
                (each[node.id] for each in (self.locals, self.globals, vars(builtins)) if node.id in each), UNKNOWN
            )
        if isinstance(node, ast.List | ast.Tuple | ast.Dict):
            parts = [
                self.value(part) if part else UNKNOWN
                for part in getattr(node, "elts", None) or [*getattr(node, "keys", ()), *getattr(node, "values", ())]
            ]
            if any(part is UNKNOWN for part in parts):
                return UNKNOWN
            half = len(parts) // 2
            return dict(zip(parts[:half], parts[half:], strict=True)) if isinstance(node, ast.Dict) else parts
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
            left, right = self.value(node.left), self.value(node.right)
            return left + right if type(left) is type(right) is list else UNKNOWN
        if not isinstance(node, ast.Attribute | ast.Subscript) or (owner := self.value(node.value)) is UNKNOWN:
            return UNKNOWN
        try:
            if isinstance(node, ast.Attribute):
                return getattr(owner, node.attr)
            is_fixed = isinstance(node.slice, ast.Constant) and isinstance(owner, list | tuple | dict)
            return owner[self.value(node.slice)] if is_fixed else UNKNOWN
        except Exception:  # A property of the script's may raise anything.
            return UNKNOWN


def namespace_of_module(values: dict[str, Any]) -> Namespace:
    filename = values.get("__file__") or "<unknown>"
    statements = list(flattened(script_source.tree_of(filename).body))
    return Namespace(None, filename, values, values, statements, at_start=values)


def flattened(statements: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Statements, with those of `with` blocks and of `if __name__ == "__main__"` in the blocks' place."""
    for statement in statements:
        if isinstance(statement, ast.With) or (
            isinstance(statement, ast.If) and "__name__" in ast.unparse(statement.test)
        ):
            is_file = isinstance(statement, ast.With) and "open" in ast.unparse(statement.items[0].context_expr).lower()
            yield from [statement] if is_file else flattened(statement.body)
        else:
            yield from _one_by_one(statement)


def _one_by_one(statement: ast.stmt) -> list[ast.stmt]:
    """`a, b = x, y` as two statements, since one may be wanted without the other."""
    if not isinstance(statement, ast.Assign) or len(statement.targets) > 1:
        return [statement]
    targets, parts = getattr(statement.targets[0], "elts", ()), getattr(statement.value, "elts", ())
    read = {node.id for node in ast.walk(statement.value) if isinstance(node, ast.Name)}
    is_plain = all(isinstance(each, ast.Name) and each.id not in read for each in targets)
    if not targets or len(targets) != len(parts) or not is_plain or any(isinstance(x, ast.Starred) for x in parts):
        return [statement]
    return [ast.copy_location(ast.Assign([name], part), statement) for name, part in zip(targets, parts, strict=True)]


def is_old(value: Any, depth: int = 0) -> bool:
    """Whether a value is, or holds, something of TensorFlow 1's: a tensor, a session, a saver."""
    if isinstance(value, ModuleType | FunctionType | type) or value is UNKNOWN:
        return False
    if isinstance(value, tf.Tensor | tf.Operation | tf.Variable | tf.SparseTensor):
        return True
    if type(value).__module__.startswith(("tensorflow.", "tf_keras.", "tf_slim.", "threading")):
        return True
    if isinstance(value, dict):
        parts = [*value, *value.values()]
    elif isinstance(value, list | tuple):
        parts = list(value)
    else:
        parts = list(getattr(value, "__dict__", {}).values()) if is_users(type(value)) else []
    return depth < _DEEPEST and any(is_old(part, depth + 1) for part in parts[:200])


def is_feed_dict(value: object) -> bool:
    return isinstance(value, dict) and bool(value) and all(isinstance(key, tf.Tensor) for key in value)


def is_writer(value: object) -> bool:
    return "FileWriter" in class_names(value)


def has_new_form(value: object) -> bool:
    """Whether an old object lives on in the new program: a summary writer, or a `feed_dict`."""
    return is_feed_dict(value) or is_writer(value)


def is_users(value: Any) -> bool:
    """Whether the user wrote a module, a class or a function."""
    if isinstance(value, FunctionType):
        return is_user_file(value.__code__.co_filename)
    module = value if isinstance(value, ModuleType) else sys.modules.get(getattr(value, "__module__", ""))
    return is_user_file(getattr(module, "__dict__", {}).get("__file__") or "<frozen>")


def holds_settings(value: object) -> bool:
    """Whether a value is one of the libraries' bags of attributes, such as an EasyDict."""
    is_bag = isinstance(value, Mapping | SimpleNamespace | argparse.Namespace) or hasattr(type(value), "_fields")
    return is_bag or type(value).__name__ == "HParams"


def has_methods(value: object) -> bool:
    """False for an object that only holds settings."""
    own = (cls for cls in type(value).__mro__ if is_users(cls))
    return any(
        isinstance(each, FunctionType) and each.__name__ != "__init__" for cls in own for each in vars(cls).values()
    )


def definition_of(value: type | FunctionType) -> tuple[ast.stmt | None, dict[str, Any] | None]:
    """The statement that defines a class or a function at the top of a file, and that file's variables."""
    home = getattr(sys.modules.get(value.__module__), "__dict__", {})
    if "__file__" not in home or value.__qualname__ != value.__name__:
        return None, None
    definitions = (each for each in script_source.tree_of(home["__file__"]).body[::-1] if hasattr(each, "name"))
    return next((each for each in definitions if getattr(each, "name", None) == value.__name__), None), home


def stored_names(*nodes: ast.AST) -> set[str]:
    """The names that some statements bind, those of their nested functions' own variables aside."""
    found, pending = set(), list(nodes)
    while pending:
        node = pending.pop()
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            found.add(node.name)
            continue
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            found.add(node.id)
        elif isinstance(node, ast.ExceptHandler) and node.name:
            found.add(node.name)
        elif isinstance(node, ast.arg):
            found.add(node.arg)
        pending += ast.iter_child_nodes(node)
    return found


def all_stored_names(definition: ast.AST) -> set[str]:
    """The names that are bound anywhere inside a function or a class."""
    inner = (node for node in ast.walk(definition) if isinstance(node, ast.FunctionDef | ast.ClassDef))
    return stored_names(*(child for node in inner for child in ast.iter_child_nodes(node)))


def changed_names(statement: ast.AST) -> set[str]:
    """The names that a statement binds, and those whose items it sets or whose methods it calls for their effect."""
    found = stored_names(statement)
    for node in [] if isinstance(statement, ast.FunctionDef | ast.ClassDef) else ast.walk(statement):
        is_call = (
            isinstance(node, ast.Expr)
            and isinstance(node.value, ast.Call)
            and isinstance(node.value.func, ast.Attribute)
        )
        is_store = isinstance(node, ast.Subscript | ast.Attribute) and isinstance(node.ctx, ast.Store)
        if (is_call or is_store) and (root := root_of(node.value.func if is_call else node)):  # type: ignore[attr-defined]
            found.add(root.id)
    return found


def root_of(node: ast.AST) -> ast.Name | None:
    """The name that a chain of attributes and items starts from."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node if isinstance(node, ast.Name) else None


def arguments_of(call: ast.Call, definition: ast.FunctionDef, is_bound: bool) -> dict[str, ast.expr] | None:
    """The source of each of a function's parameters in one call, constant defaults included. None if unclear."""
    declared = definition.args
    is_starred = any(isinstance(each, ast.Starred) for each in call.args) or any(not each.arg for each in call.keywords)
    if declared.vararg or declared.kwarg or declared.kwonlyargs or is_starred:
        return None
    names = [each.arg for each in declared.args]
    defaults = zip(names[::-1], declared.defaults[::-1], strict=False)
    given = {name: value for name, value in defaults if not any(isinstance(node, ast.Name) for node in ast.walk(value))}
    given |= dict(zip(names[is_bound:], call.args, strict=False)) | {
        str(each.arg): each.value for each in call.keywords
    }
    return {name: given[name] for name in names[is_bound:]} if given.keys() >= set(names[is_bound:]) else None
