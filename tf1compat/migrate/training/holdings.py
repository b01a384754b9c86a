"""Follows which tensors the loop's variables hold, statement by statement, so that a run's fetches can be told."""

from __future__ import annotations

import ast
import contextlib
from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from tf1compat.migrate.training import values
from tf1compat.migrate.training.runs import NotCarried, Runs
from tf1compat.migrate.training.values import UNKNOWN, Namespace

Variable = tuple[Namespace, str]
_MOST_UNROLLED = 16


class Holdings:
    def __init__(self, runs: Runs) -> None:
        self._runs = runs
        #: The variables whose tensors depend on the way that the loop took.
        self._unsure: set[Variable] = set()
        #: The tensors that each `feed_dict` has for keys, where that is sure.
        self._fed: dict[Variable, list[tf.Tensor]] = {}
        self._gathered: set[Variable] = set()
        self._changes: list[Variable] = []
        #: The same for what a function returns, by its namespace and then by its new name.
        self.returned: dict[Namespace | str, list[tf.Tensor] | None] = {}
        #: The keys that the script put into a dict of fetches at times, and that the new program does not.
        self.lost_keys: set[object] = set()

    # Questions.

    def fetches(self, node: ast.expr, where: Namespace) -> Any:
        for name in (each.id for each in ast.walk(node) if isinstance(each, ast.Name)):
            if (where, name) in self._unsure:
                raise NotCarried(f"what it fetches, `{name}`, changes from step to step")
        if isinstance(node, ast.Call) and ast.unparse(node).endswith(".local_variables_initializer()"):
            return self._runs.local_initializers()
        fetches = where.value(node)
        if fetches is UNKNOWN or not all(values.is_old(x) or isinstance(x, str) for x in tf.nest.flatten(fetches)):
            raise NotCarried(f"what it fetches, `{ast.unparse(node)[:40]}`, could not be told")
        return fetches

    def is_gathered(self, name: str, where: Namespace) -> bool:
        """Whether a variable was last given tensors, by a statement that the new program does without."""
        return (where, name) in self._gathered

    def tensors(self, key: ast.expr | None, where: Namespace) -> list[tf.Tensor]:
        """What a key of a `feed_dict` stands for: one tensor, or the several of a state. Empty for any other key."""
        if key is None or any(isinstance(x, ast.Name) and (where, x.id) in self._unsure for x in ast.walk(key)):
            return []
        value = where.value(key)
        parts = tf.nest.flatten(value) if isinstance(value, tuple) else [value]
        if all(isinstance(x, tf.Tensor | tf.Variable) or (isinstance(x, str) and x.endswith(":0")) for x in parts):
            with contextlib.suppress(KeyError, ValueError):
                return [self._runs.graph.as_graph_element(part) for part in parts]
        return []

    def fed_by(self, node: ast.expr | None, where: Namespace) -> list[tf.Tensor] | None:
        """The keys of a `feed_dict`, given as a variable or a display. None if they are not known."""
        if isinstance(node, ast.Name):
            return self._fed.get((where, node.id))
        if isinstance(node, ast.Dict) and all(keys := [self.tensors(key, where) for key in node.keys]):
            return [tensor for key in keys for tensor in key]
        return None

    def items(self, node: ast.expr, where: Namespace) -> list[Any] | None:
        """What a loop goes through, if that is a few tensors, perhaps numbered."""
        is_numbered = isinstance(node, ast.Call) and ast.unparse(node.func) == "enumerate" and len(node.args) == 1
        subject = node.args[0] if isinstance(node, ast.Call) and is_numbered else node
        value = where.value(subject)
        # A model's state may have no parts.
        holder = where.value(subject.value) if isinstance(subject, ast.Attribute) and isinstance(value, tuple) else None
        if not isinstance(value, list | tuple) or not values.is_old(value or holder) or len(value) > _MOST_UNROLLED:
            return None
        return list(enumerate(value) if is_numbered else value)

    # Following the statements.

    def gathers(self, old: ast.stmt, where: Namespace) -> bool:
        """Whether a statement only puts tensors aside for a later run. If so, it has now had its effect."""
        target, value = _assignment(old, where)
        if not values.is_old(value) or values.is_feed_dict(value) or values.is_writer(value):
            return False
        if isinstance(target, ast.Name | ast.Tuple):
            # It is sure only if all that it is made from is.
            read = {each.id for each in ast.walk(old) if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Load)}
            read |= values.stored_names(old) if isinstance(old, ast.AugAssign) else set()
            if any((where, name) in self._unsure for name in read):
                raise NotCarried("the tensors that it gathers change from step to step")
            return self.bind(target, value, where)
        if not (isinstance(target, ast.Subscript) and isinstance(target.value, ast.Name)):
            return False
        name, fetches = target.value.id, where.value(target.value)
        if not isinstance(fetches, dict) or not isinstance(target.slice, ast.Constant):
            return False
        # What costs little and changes nothing is simply fetched at every step.
        if self._runs.has_effect(value, beyond=fetches):
            self._changes.append((where, name))
        elif not self._runs.is_at_hand(value):
            self.lost_keys.add(target.slice.value)
            raise NotCarried(f"`{target.slice.value!r}` would have to be worked out at every step")
        where.locals[name] = {**fetches, target.slice.value: value}
        return True

    def bind(self, target: ast.expr, value: Any, where: Namespace) -> bool:
        """Give a value to a variable, or its parts to several. False if they do not fit."""
        if isinstance(target, ast.Name):
            where.locals[target.id] = value
            self._unsure.discard((where, target.id))
            is_dropped = values.is_old(value) and not values.has_new_form(value)
            (self._gathered.add if is_dropped else self._gathered.discard)((where, target.id))
            self._changes.append((where, target.id))
            return True
        parts = getattr(target, "elts", ())
        fits = isinstance(value, list | tuple) and len(parts) == len(value)
        return fits and all(self.bind(*pair, where) for pair in zip(parts, value, strict=True))

    def follow(self, old: ast.stmt, new: ast.stmt | None, where: Namespace) -> None:
        """Note the effect of any other simple statement. `new` is None if it was left out."""
        value = getattr(old, "value", None)
        target = old.targets[0] if isinstance(old, ast.Assign) else None
        self._gathered -= {(where, name) for name in values.stored_names(old)}
        keys = self.fed_by(value, where) if new else None
        if isinstance(called := getattr(new, "value", None), ast.Call):
            keys = self.returned.get(ast.unparse(called.func))
        if isinstance(old, ast.Return):
            self.returned[where] = keys if _names(self.returned.get(where, keys)) == _names(keys) else None
        elif isinstance(target, ast.Name) and keys is not None:
            self.bind(target, dict.fromkeys(keys), where)
            self._fed[where, target.id] = keys
        elif isinstance(target, ast.Name) and isinstance(value, ast.List) and not value.elts:
            self.bind(target, [], where)
        elif isinstance(target, ast.Subscript) and isinstance(target.value, ast.Name):
            known, added = self.fed_by(target.value, where), self.tensors(target.slice, where)
            if known is not None and new and added:
                fresh = [tensor for tensor in added if not any(tensor is each for each in known)]
                self._fed[where, target.value.id] = known + fresh
                self._changes += [(where, target.value.id)] * len(fresh)
            elif isinstance(target.slice, ast.Constant) and isinstance(target.slice.value, str) and not new:
                self.lost_keys.add(target.slice.value)
            else:
                self.forget(old, where)
        else:
            self.forget(old, where)

    def forget(self, old: ast.AST, where: Namespace) -> None:
        """Be no longer sure of the variables that some code changes."""
        stored = values.stored_names(old)
        for name in values.changed_names(old):
            if name in stored or isinstance(where.value(ast.Name(name, ast.Load())), list | dict):
                self._doubt((where, name))

    @contextlib.contextmanager
    def perhaps(self) -> Iterator[None]:
        """Around a block that may not run."""
        first = len(self._changes)
        try:
            yield
        finally:
            for variable in self._changes[first:]:
                self._doubt(variable)

    def _doubt(self, variable: Variable) -> None:
        self._unsure.add(variable)
        self._fed.pop(variable, None)


def _assignment(old: ast.stmt, where: Namespace) -> tuple[ast.expr | None, Any]:
    """A statement's target and its new value. Adding to a list counts as assigning the longer one."""
    if isinstance(old, ast.Assign) and len(old.targets) == 1:
        return old.targets[0], where.value(old.value)
    target, more = None, None
    if isinstance(old, ast.AugAssign) and isinstance(old.op, ast.Add):
        target, more = old.target, old.value
    elif isinstance(old, ast.Expr) and isinstance(call := old.value, ast.Call) and len(call.args) == 1:
        method = getattr(call.func, "attr", "")
        target = getattr(call.func, "value", None) if method in ("append", "extend") else None
        more = ast.List(call.args, ast.Load()) if method == "append" else call.args[0]
    return (target, where.value(ast.BinOp(target, ast.Add(), more))) if target and more else (None, UNKNOWN)


def _names(tensors: list[tf.Tensor] | None) -> set[str] | None:
    return None if tensors is None else {tensor.name for tensor in tensors}
