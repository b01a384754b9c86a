"""Brings the script's own Python into the new program, statement by statement.

Each `sess.run` becomes a call of the Trainer, and what served only the session is dropped. A statement that needs
anything else of TensorFlow 1's is left out and listed, and so is every statement that needs what it would have set.
"""

from __future__ import annotations

import ast
import builtins
import copy
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import FunctionType, MethodType, ModuleType
from typing import Any

import tensorflow as tf

from tf1compat._locations import Location
from tf1compat.codegen import python_functions, script_source
from tf1compat.codegen.module import comment, identifier
from tf1compat.codegen.training import settings
from tf1compat.legacy import adapting, facade
from tf1compat.migrate.draft import expression, statement
from tf1compat.migrate.training import flags, values
from tf1compat.migrate.training.flags import Flags
from tf1compat.migrate.training.holdings import Holdings
from tf1compat.migrate.training.runs import NotCarried, Run
from tf1compat.migrate.training.session_calls import Needless, SessionCalls
from tf1compat.migrate.training.values import UNKNOWN, Namespace

#: The new program's own variables. One of the script's with such a name gets an underscore.
_OWN = """
    batch checkpoints export fed fed_by first_step flags inputs is_due itertools main parse_flags serialized steps_taken
    to_numpy train trainer write_summaries
"""
OWN_NAMES = frozenset(_OWN.split())
#: The new program is run once as a trial, and must do no harm. Nor should resuming ever clear a folder.
_HARMFUL = "system popen exec spawn kill remove unlink rmdir rename replace truncate"
_NEVER_CARRIED = ("shutil", "subprocess", *(f"os.{name}" for name in _HARMFUL.split()))
_LONGEST_LITERAL = 400
#: Stands among the lost variables for what a function returns.
_RESULT = "return"


@dataclass
class Carried:
    """What one pass over the loop has gathered."""

    imports: dict[str, str] = field(default_factory=dict)
    #: Constants and functions that need nothing of the training.
    outside: list[ast.stmt] = field(default_factory=list)
    #: What must come before the loop, in its function.
    before: list[ast.stmt] = field(default_factory=list)
    lines: set[Location] = field(default_factory=set)
    #: The old statement behind each node of the new ones.
    origins: dict[ast.AST, Location] = field(default_factory=dict)
    #: Why each statement was left out.
    left_out: dict[Location, str] = field(default_factory=dict)
    #: For each line of such a statement, its first.
    dropped_with: dict[Location, Location] = field(default_factory=dict)
    runs: list[Run] = field(default_factory=list)
    #: The new form of each loop, innermost first, with the training runs that it makes.
    loops: list[tuple[ast.For | ast.While, set[Run], bool]] = field(default_factory=list)


class Carrier:
    def __init__(self, calls: SessionCalls, stack: list[Namespace], top: Namespace, region: list[ast.stmt]) -> None:
        """`region` has the statements of `top` that are to be carried. `stack` has the namespaces around it."""
        self._calls, self._stack, self._top, self._region = calls, stack, top, region
        self._modules = {id(each.globals): each for each in stack if each.locals is each.globals}
        self._lost: dict[object, set[str]] = defaultdict(set)
        #: Why each statement was first left out. In a later pass it may only miss what it would have set itself.
        self._causes: dict[tuple[object, ast.stmt], str] = {}

    def carry(self, set_up: list[tuple[ast.stmt, Namespace]]) -> tuple[list[ast.stmt], Carried]:
        """The new statements. `set_up` has earlier statements that are wanted for their effect, if they can be had."""
        previous = None
        # A statement that is left out may take earlier ones with it, and a later call may add to a method's results.
        while previous != (previous := sum(map(len, self._lost.values()))) or not self._calls.is_settled():
            self.carried = Carried()
            self._bound: dict[Namespace, set[str]] = {self._top: values.stored_names(*self._region)}
            self._provided: dict[str, object] = {}
            self._taken: dict[ast.stmt, list[ast.stmt]] = {}
            self._helpers: dict[object, tuple[str, list[Run]]] = {}
            #: The new names of the functions whose `return` was left out.
            self._resultless: set[str] = set()
            self._depth = 0
            #: The counters of the loops that are written out, pass by pass.
            self._unrolled: dict[tuple[Namespace, str], Any] = {}
            self._holdings = self._calls.holdings = Holdings(self._calls.runs)
            for name in sorted(self._bound[self._top]):
                self._provide_first_value(name)
            for each, where in set_up:
                self._try_earlier(each, where)
            body = self.block(self._region, self._top)
        return body, self.carried

    def _provide_first_value(self, name: str) -> None:
        """A variable that the loop sets may have been set before it too, as a counter is."""
        is_parameter = self._top.code is not None and name in self._top.arguments
        is_set = any(name in values.stored_names(each) for each in self._top.earlier)
        if (is_parameter or is_set) and _is_read_first(name, self._region):
            try:
                self._provide(name, self._top)
            except (NotCarried, Needless):
                self._lost[self._top.key].add(name)

    def _try_earlier(self, earlier: ast.stmt, where: Namespace) -> None:
        try:
            self._take(earlier, where)
        except (NotCarried, Needless):
            return

    # Statements.

    def block(self, statements: list[ast.stmt], where: Namespace) -> list[ast.stmt]:
        found: list[ast.stmt] = []
        for each in statements:
            runs = len(self.carried.runs)
            try:
                found += self.statement(each, where)
            except Needless:
                self._note_lines(each, where)
            except NotCarried as error:
                del self.carried.runs[runs:]
                found += self._leave_out(each, where, str(error))
        return found

    def _leave_out(self, old: ast.stmt, where: Namespace, reason: str) -> list[ast.stmt]:
        names, reason = values.stored_names(old) - {"_"}, self._causes.setdefault((where.key, old), reason)
        if any(isinstance(node, ast.Return) and node.value for node in ast.walk(old)):
            names.add(_RESULT)
        self._holdings.follow(old, None, where)
        attributes = (
            node for node in ast.walk(old) if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
        )
        self._lost[where.key] |= names | set(map(ast.unparse, attributes))
        self._note_lines(old, where)
        self.carried.left_out[where.place(old)] = reason
        remark = re.sub(r"/\S*/(?=[^/\s]+:\d)", "", f"TODO: {where.place(old)} was not carried over: {reason}.")
        self.carried.dropped_with |= {
            Location(where.filename, n): where.place(old) for n in script_source.lines_of(old)
        }
        lines: list[ast.stmt] = [ast.Expr(ast.Name(line, ast.Load())) for line in comment(remark, 4)]
        return [*lines, ast.Return(None)] if isinstance(old, ast.Return) else lines

    def _note_lines(self, old: ast.stmt, where: Namespace) -> None:
        self.carried.lines.update(Location(where.filename, line) for line in script_source.lines_of(old))

    def statement(self, old: ast.stmt, where: Namespace) -> list[ast.stmt]:
        if isinstance(old, ast.If | ast.For | ast.While | ast.With | ast.Try):
            new = self._compound(old, where)
        elif isinstance(old, ast.FunctionDef | ast.Import | ast.ImportFrom | ast.Delete | ast.Pass):
            # A function or a module is brought along where it is used.
            raise Needless
        elif isinstance(old, ast.Global | ast.Nonlocal):
            self._lost[where.key].update(old.names if where is not self._top else ())
            raise Needless
        elif isinstance(old, ast.ClassDef):
            raise NotCarried("it defines a class")
        elif (isinstance(old, ast.Expr) and isinstance(old.value, ast.Constant)) or self._holdings.gathers(old, where):
            raise Needless
        else:
            new = self._calls.statement(old, where, self) or [self._with_children(old, where)]
            self._holdings.follow(old, new[0], where)
        new = self._without_lost_results(old, new, where)
        self._note_lines(old, where)
        for node in (node for each in new for node in ast.walk(each)):
            self.carried.origins.setdefault(node, where.place(old))
        return new

    def _without_lost_results(self, old: ast.stmt, new: list[ast.stmt], where: Namespace) -> list[ast.stmt]:
        """A function that has lost its result is still called, since it trains, but nothing may use the result."""
        nodes = [node for each in new for node in ast.walk(each)]
        bare = {node.value for node in nodes if isinstance(node, ast.Expr)}
        for node in nodes:
            if isinstance(node, ast.Call) and node not in bare and getattr(node.func, "id", "") in self._resultless:
                reason = f"it needs the result of `{ast.unparse(node.func)}`, which comes from a line that was not"
                if getattr(new[0], "value", None) is not node:
                    raise NotCarried(reason)
                return [ast.Expr(node), *self._leave_out(old, where, reason)]
        return new

    def _compound(self, old: Any, where: Namespace) -> list[ast.stmt]:
        contexts = [item.context_expr for item in getattr(old, "items", ())]
        is_file = any("open" in ast.unparse(each).lower() for each in contexts)
        if contexts and not is_file and all(self._is_of_tensorflow(each, where) for each in contexts):
            return self.block(old.body, where)
        if isinstance(old, ast.For) and (items := self._holdings.items(old.iter, where)) is not None:
            return self._written_out(old, items, where)
        if isinstance(old, ast.For | ast.While):
            self._holdings.forget(old, where)
        new, runs = copy.copy(old), len(self.carried.runs)
        if isinstance(old, ast.If | ast.While):
            new.test = self._test(old.test, where)
            if isinstance(old, ast.If) and isinstance(new.test, ast.Constant):
                return self.block(old.body if new.test.value else old.orelse, where)
        elif isinstance(old, ast.For):
            new.iter, new.target = self.expression(old.iter, where), self.expression(old.target, where)
        elif isinstance(old, ast.With):
            new.items = [self._with_children(item, where) for item in old.items]
        for part in ("body", "orelse", "finalbody"):
            if hasattr(old, part):
                with self._holdings.perhaps():
                    setattr(new, part, self.block(getattr(old, part), where))
        if isinstance(old, ast.Try):
            new.handlers = list(self._handlers(old, where))
            if not new.handlers and not new.finalbody:
                return new.body + new.orelse
        if not (new.body or getattr(new, "orelse", None)):
            raise Needless
        for part in ("body", "orelse", "finalbody"):
            if getattr(new, part, None) or part == "body":
                setattr(new, part, _filled(getattr(new, part)))
        if isinstance(new, ast.For | ast.While):
            self.carried.loops.append(
                (new, {run for run in self.carried.runs[runs:] if run.trains}, where is self._top)
            )
        return [new]

    def _written_out(self, old: ast.For, items: list[Any], where: Namespace) -> list[ast.stmt]:
        """A loop over tensors, such as the parts of a state, as one copy of its body for each."""
        if old.orelse or any(isinstance(node, ast.Break | ast.Continue) for node in ast.walk(old)):
            raise NotCarried("it leaves a loop over tensors early")
        found, names = [], values.stored_names(old.target)
        for item in items:
            if not self._holdings.bind(old.target, item, where):
                raise NotCarried("it loops over tensors")
            self._unrolled |= {(where, name): where.locals[name] for name in names}
            found += self.block(old.body, where)
        for name in names:
            self._unrolled.pop((where, name), None)
        return found

    def _handlers(self, old: ast.Try, where: Namespace) -> Iterator[ast.ExceptHandler]:
        for handler in old.handlers:
            body = self.block(handler.body, where)
            # `coord.request_stop(error)` had `coord.join` raise it again, unless it was the end of the data.
            if body or not any(isinstance(node, ast.Name) and node.id == handler.name for node in ast.walk(handler)):
                kind = self.expression(handler.type, where) if handler.type else expression("Exception")
                is_used = any(
                    isinstance(node, ast.Name) and node.id == handler.name for each in body for node in ast.walk(each)
                )
                yield ast.ExceptHandler(kind, handler.name if is_used else None, _filled(body))
            elif not any("OutOfRange" in ast.unparse(each.type) for each in old.handlers if each.type):
                yield ast.ExceptHandler(expression("tf.errors.OutOfRangeError"), None, [ast.Pass()])

    def _is_of_tensorflow(self, node: ast.expr, where: Namespace) -> bool:
        root = values.root_of(node.func if isinstance(node, ast.Call) else node)
        value = where.value(root) if root else UNKNOWN
        return values.is_old(value) or getattr(value, "__name__", "").startswith("tensorflow")

    def _test(self, old: ast.expr, where: Namespace) -> ast.expr:
        """A condition, settled now if it only asks whether a tensor or a writer was given."""
        is_none_test = (
            isinstance(old, ast.Compare)
            and isinstance(old.ops[0], ast.Is | ast.IsNot)
            and ast.unparse(old.comparators[0]) == "None"
        )
        subject = old.left if is_none_test else old  # type: ignore[attr-defined]
        root, value = values.root_of(subject), where.value(subject)
        if not root or root.id in self._bound.get(where, ()) or Flags.holds_flags(where.value(root)):
            return self.expression(old, where)
        if values.is_old(value) or (value is None and where is not self._top and root.id in where.locals):
            is_negated = is_none_test and isinstance(old.ops[0], ast.Is)  # type: ignore[attr-defined]
            return ast.Constant((value is not None) != is_negated)
        return self.expression(old, where)

    # Expressions.

    def expression(self, old: ast.expr, where: Namespace) -> ast.expr:
        if isinstance(old, ast.Call):
            return (
                self._calls.expression(old, where, self)
                or self._helper_call(old, where)
                or self._with_children(old, where)
            )
        if isinstance(old, ast.Dict) and (feeds := self._calls.feed_dict(old, where, self)):
            return feeds
        if isinstance(old, ast.Subscript) and (key := self._calls.feed_key(old.slice, where)):
            return ast.Subscript(self.expression(old.value, where), key, old.ctx)
        if isinstance(old, ast.Subscript) and getattr(old.slice, "value", None) in self._holdings.lost_keys:
            raise NotCarried(f"it needs `{ast.unparse(old)}`, which is not fetched")
        if isinstance(old, ast.Name):
            return self._name(old, where)
        if isinstance(old, ast.Attribute | ast.Subscript) and (fixed := self._attribute(old, where)):
            return fixed
        new = self._with_children(old, where)
        if isinstance(old, ast.BinOp) and isinstance(old.op, ast.Div) and _floors(old, where):
            new.op = ast.FloorDiv()
        return _simplified(new)

    def _with_children(self, old: Any, where: Namespace) -> Any:
        def carried(child: Any) -> Any:
            if isinstance(child, ast.expr):
                return self.expression(child, where)
            return self._with_children(child, where) if isinstance(child, ast.AST) else child

        new = copy.copy(old)
        if isinstance(old, ast.arg):
            return ast.arg(self._renamed(old.arg))
        for name, child in ast.iter_fields(old):
            setattr(new, name, list(map(carried, child)) if isinstance(child, list) else carried(child))
        return new

    def _owner(self, name: str, where: Namespace) -> Namespace:
        """The namespace whose variable a name is."""
        code = where.code
        if code is None or name in self._bound.get(where, ()) or name in (*code.co_varnames, *code.co_cellvars):
            return where
        if name in code.co_freevars:
            return next((each for each in self._stack if each.code and name in each.code.co_cellvars), where)
        if id(where.globals) not in self._modules:
            self._modules[id(where.globals)] = values.namespace_of_module(where.globals)
        return self._modules[id(where.globals)]

    def _name(self, old: ast.Name, where: Namespace) -> ast.expr:
        owner, value = self._owner(old.id, where), where.value(old)
        is_own = old.id in self._bound.get(owner, ())
        if (where, old.id) in self._unrolled and (literal := _literal(value)):
            return literal
        if is_own and isinstance(old.ctx, ast.Load) and self._holdings.is_gathered(old.id, owner):
            raise NotCarried(f"it uses `{old.id}`")
        if isinstance(old.ctx, ast.Load) and old.id in self._lost[owner.key]:
            raise NotCarried(f"it needs `{old.id}`, which is set by a line that was not")
        if not is_own and isinstance(old.ctx, ast.Load):
            if old.id == "xrange" or value is range:
                return expression("range")
            if old.id not in owner.locals and old.id not in owner.globals and old.id in dir(builtins):
                return old
            if library := self._library(old.id, value):
                return library
            if isinstance(value, type | FunctionType) and values.is_users(value):
                return ast.Name(self._copy(value), ast.Load())
            self._provide(old.id, owner)
        return ast.Name(self._renamed(old.id), old.ctx)

    def _renamed(self, name: str) -> str:
        return f"{name}_" if name in OWN_NAMES or name in self._calls.iterator_names() else name

    def _library(self, name: str, value: Any) -> ast.expr | None:
        """Import a module, or a class or a function of one."""
        if isinstance(value, ModuleType):
            real, home = value.__name__, value.__name__
            if values.is_users(value) or real.partition(".")[0] in (
                "tensorflow",
                "tf_slim",
                "tf1compat",
                "tf_keras",
                "keras",
            ):
                raise NotCarried(f"it uses `{name}`")
            package, _, last = real.rpartition(".")
            source = f"from {package} import {last}" if package and name == last else f"import {real}"
            source += f" as {name}" if name not in (real, last) else ""
        elif callable(value) and (home := python_functions.library_of(value) or ""):
            source = f"from {home} import {value.__name__}" + (f" as {name}" if name != value.__name__ else "")
        else:
            return None
        dotted = f"{'os' if home in ('posix', 'nt') else home}.{value.__name__}"
        if dotted.startswith(("tensorflow", "tf_slim", "tf_keras", *_NEVER_CARRIED)):
            raise NotCarried(f"it uses `{name}`")
        if self.carried.imports.setdefault(name, source) != source:
            raise NotCarried(f"`{name}` means two things")
        return ast.Name(name, ast.Load())

    def _attribute(self, old: ast.Attribute | ast.Subscript, where: Namespace) -> ast.expr | None:
        """An attribute of the flags, of a module or of one of the script's objects. None for any other."""
        root, text = values.root_of(old), ast.unparse(old)
        if not root or root.id in self._bound.get(self._owner(root.id, where), ()):
            return None
        holder, value = where.value(old.value), where.value(old)
        if isinstance(old, ast.Attribute) and Flags.holds_flags(holder):
            if flags.new_name(old.attr) not in self._calls.flags:
                raise NotCarried(f"it uses `{text}`")
            return ast.Attribute(expression("flags"), flags.new_name(old.attr), old.ctx)
        if isinstance(holder, ModuleType) and not values.is_users(holder):
            return self._library_attribute(old, holder, value)
        if not (
            isinstance(holder, ModuleType)
            or (values.holds_settings(holder) and not self._can_come_along(root, where))
            or values.is_old(holder)
            or values.is_users(type(holder))
            or values.is_users(holder)
        ):
            return None
        if self._is_plain_object(root, where):
            return None
        if text not in self._lost[where.key] and (name := self._as_variable(text, where)):
            return ast.Name(name, old.ctx)
        if isinstance(holder, ModuleType) and isinstance(value, type | FunctionType) and values.is_users(value):
            return ast.Name(self._copy(value), ast.Load())
        if isinstance(holder, type) and isinstance(old, ast.Attribute) and callable(value):
            return ast.Attribute(ast.Name(self._copy(holder), ast.Load()), old.attr, old.ctx)
        if isinstance(old.ctx, ast.Load) and text not in self._lost[where.key] and (literal := _literal(value)):
            return expression(self._calls.path(value)) if isinstance(value, str) else literal
        raise NotCarried(f"it uses `{text}`")

    def _as_variable(self, attribute: str, where: Namespace) -> str | None:
        """The variable that stands for a counter such as `self.step`, if the loop sets it only after its first run."""
        nodes = (node for each in self._region for node in ast.walk(each) if isinstance(node, ast.Attribute))
        lines = [node.lineno for node in nodes if isinstance(node.ctx, ast.Store) and ast.unparse(node) == attribute]
        first_value = _literal(where.at_start.get(attribute, UNKNOWN))
        if where is not self._top or not lines or min(lines) < where.line or not first_value:
            return None
        name = identifier(attribute.removeprefix("self."), {*OWN_NAMES, *where.locals})
        if attribute not in self._provided:
            self._provided[attribute] = where
            self.carried.before.append(ast.Assign([ast.Name(name, ast.Store())], first_value, lineno=0))
        return name

    def _is_plain_object(self, root: ast.Name | None, where: Namespace) -> bool:
        """Whether a variable holds an object of the script's, such as a data loader, that can come along whole."""
        value = where.value(root) if root else None
        if not root or not values.is_users(type(value)) or values.is_old(value) or not values.has_methods(value):
            return False
        return self._can_come_along(root, where)

    def _can_come_along(self, root: ast.Name, where: Namespace) -> bool:
        try:
            self._name(root, where)
        except NotCarried:
            return False
        return True

    def _library_attribute(self, old: Any, module: ModuleType, value: Any) -> ast.expr | None:
        if value is tf.compat.v1.Summary:
            self.carried.imports["Summary"] = "from tensorflow.core.framework.summary_pb2 import Summary"
            return expression("Summary")
        if isinstance(value, type) and issubclass(value, Exception) and value.__module__.endswith("errors_impl"):
            return expression(f"tf.errors.{value.__name__}")
        dotted = f"{module.__name__}.{getattr(old, 'attr', '')}"
        is_gone = isinstance(old, ast.Attribute) and not hasattr(facade.unwrap(module), old.attr)
        if is_gone or dotted.startswith(("tensorflow", *_NEVER_CARRIED)):
            raise NotCarried(f"it uses `{ast.unparse(old)}`")
        return None

    # What was set before the loop.

    def _provide(self, name: str, where: Namespace) -> None:
        """Bring along the statements that gave a variable its value, or failing that, the value."""
        value = where.at_start.get(name, where.value(ast.Name(name, ast.Load())))
        if name in self._provided:
            known = self._provided[name]
            if (
                known is where
                or known is value
                or (flags.is_literal(value) and flags.is_literal(known) and known == value)
            ):
                return
            other = known.at_start.get(name, UNKNOWN) if isinstance(known, Namespace) else known
            if other is value:
                return
            raise NotCarried(f"`{name}` means two things")
        if values.is_old(value) and not values.has_new_form(value):
            raise NotCarried(f"it uses `{name}`")
        self._provided[name] = where
        try:
            self._provide_from_source(name, where)
        except (NotCarried, Needless) as error:
            # What a run gave, such as a restored step, would be stale.
            if not (literal := _literal(value)) or (name in self._bound.get(where, ()) and value not in (0, [], {})):
                del self._provided[name]
                raise NotCarried(str(error) or f"it uses `{name}`") from None
            self._place(ast.Assign([ast.Name(self._renamed(name), ast.Store())], literal, lineno=0), where)

    def _provide_from_source(self, name: str, where: Namespace) -> None:
        sources = [each for each in where.earlier if name in values.changed_names(each)]
        if name in where.arguments and where.caller:
            given = where.arguments[name]
            if isinstance(given, ast.Name) and given.id == name:
                del self._provided[name]
                try:
                    self.expression(given, where.caller)
                finally:
                    self._provided[name] = where
            else:
                self._place(
                    ast.Assign(
                        [ast.Name(self._renamed(name), ast.Store())], self.expression(given, where.caller), lineno=0
                    ),
                    where,
                )
            self.carried.lines.add(where.caller.place(given))
        elif not any(name in values.stored_names(each) for each in sources):
            raise NotCarried(f"it uses `{name}`")
        for each in sources:
            self._take(each, where)

    def _take(self, earlier: ast.stmt, where: Namespace) -> None:
        """Carry a statement from before the loop whole, or not at all."""
        if earlier in self._taken:
            return
        self._taken[earlier] = []
        bound, left_out, runs = self._bound.get(where, set()), dict(self.carried.left_out), len(self.carried.runs)
        lost, lines = copy.deepcopy(self._lost[where.key]), set(self.carried.lines)
        # Its loop variables are its own. All else that it reads was set before it.
        inner = [
            node
            for node in ast.walk(earlier)
            if isinstance(node, ast.For | ast.comprehension | ast.withitem | ast.Lambda)
        ]
        self._bound[where] = values.stored_names(*inner)
        try:
            new = self.statement(earlier, where)
            if reasons := [reason for place, reason in self.carried.left_out.items() if place not in left_out]:
                raise NotCarried(reasons[0])
        except (NotCarried, Needless):
            del self._taken[earlier], self.carried.runs[runs:]
            self.carried.left_out, self._lost[where.key] = left_out, lost
            self.carried.lines = {
                line
                for line in self.carried.lines
                if line in lines or line.file != where.filename or line.line not in script_source.lines_of(earlier)
            }
            raise
        finally:
            self._bound[where] = bound
        for each in new:
            self._place(each, where)

    def _place(self, new: ast.stmt, where: Namespace) -> None:
        names = {node.id for node in ast.walk(new) if isinstance(node, ast.Name)}
        inside = {
            *OWN_NAMES,
            "sys",
            *values.stored_names(*self.carried.before),
            *self._bound[self._top],
            *values.stored_names(*self._region),
        }
        is_constant = (
            where.locals is where.globals
            and isinstance(new, ast.Assign)
            and not any(isinstance(node, ast.Call) for node in ast.walk(new))
        )
        is_free = names.isdisjoint(inside) if is_constant else False
        (self.carried.outside if is_free else self.carried.before).append(new)

    # The script's own functions.

    def _helper_call(self, old: ast.Call, where: Namespace) -> ast.expr | None:
        """A call of one of the script's functions, which is copied without the parameters that held tensors."""
        callee = where.value(old.func)
        function = callee.__func__ if isinstance(callee, MethodType) else callee
        if not isinstance(function, FunctionType) or not values.is_users(function):
            return None
        if callee is not function and self._is_plain_object(values.root_of(old.func), where):
            return None
        if isinstance(old.func, ast.Attribute) and isinstance(where.value(old.func.value), type):
            return None
        definition = script_source.definition_of(function.__code__)
        if not isinstance(definition, ast.FunctionDef) or definition.decorator_list or self._depth > 8:
            raise NotCarried(f"`{function.__name__}` is decorated, recursive or has no source")
        given = values.arguments_of(old, definition, is_bound=callee is not function)
        if given is None:
            return None
        fixed = {definition.args.args[0].arg: callee.__self__} if callee is not function else {}
        passed = {}
        for name, argument in given.items():
            value = where.value(argument)
            root = values.root_of(argument)
            is_changing = root is not None and root.id in self._bound.get(where, ())
            if root is not None:
                is_changing = is_changing and not self._holdings.is_gathered(root.id, where)
                is_changing = is_changing or (root is argument and self._is_plain_object(root, where))
            is_object = (
                values.is_old(value)
                or Flags.holds_flags(value)
                or (value is not UNKNOWN and values.is_users(type(value)))
            )
            if not is_changing and not values.has_new_form(value) and (is_object or ast.unparse(argument) == "None"):
                fixed[name] = value
            else:
                passed[name] = self.expression(argument, where)
        name = self._helper(old, function, definition, fixed, {key: where.value(given[key]) for key in passed})
        return ast.Call(ast.Name(name, ast.Load()), list(passed.values()), [])

    def _helper(
        self,
        call: ast.Call,
        function: FunctionType,
        definition: ast.FunctionDef,
        fixed: dict[str, Any],
        given: dict[str, Any],
    ) -> str:
        """`given` has the last value of each parameter that stays."""
        parameters = list(given)
        examples = {name: value for name, value in given.items() if values.has_new_form(value)}
        key = function, *map(id, fixed.values()), *parameters
        if key not in self._helpers:
            cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
            known = {name: cell.cell_contents for name, cell in cells if "empty" not in repr(cell)} | fixed
            code = function.__code__
            inner = Namespace(code, code.co_filename, function.__globals__, known, body=definition.body, variant=call)
            self._bound[inner] = {*parameters, *values.stored_names(*definition.body)}
            # A parameter must not be taken for a global of the same name.
            inner.locals |= {each: examples.get(each, UNKNOWN) for each in self._bound[inner] - known.keys()}
            runs, left_out = len(self.carried.runs), dict(self.carried.left_out)
            self._depth += 1
            try:
                body = self.block(definition.body, inner)
            finally:
                self._depth -= 1
            own_runs = self.carried.runs[runs:]
            reasons = [reason for place, reason in self.carried.left_out.items() if place not in left_out]
            # Half of a function is worth having only if that half trains.
            if reasons and not any(run.trains for run in own_runs):
                self.carried.left_out = left_out
                raise NotCarried(f"in `{function.__name__}`, {reasons[0]}")
            name = self._free_name(function.__name__)
            new: Any = statement(f"def {name}({', '.join(map(self._renamed, parameters))}): pass")
            new.body = _filled(body)
            self._define(new, is_pure=not own_runs)
            self._holdings.returned[name] = self._holdings.returned.get(inner)
            self._helpers[key] = name, own_runs
            if _RESULT in self._lost[inner.key]:
                self._resultless.add(name)
        name, own_runs = self._helpers[key]
        self.carried.runs += own_runs
        return name

    def _free_name(self, name: str) -> str:
        return identifier(name, {*OWN_NAMES, *(each for each, _ in self._helpers.values())})

    def _define(self, new: ast.FunctionDef | ast.ClassDef, is_pure: bool) -> None:
        """Put a definition at the top of the file, or inside `train` if it needs something from there."""
        read = {node.id for node in ast.walk(new) if isinstance(node, ast.Name)} - values.all_stored_names(new)
        inside = {*OWN_NAMES - {"serialized", "to_numpy"}, *values.stored_names(*self.carried.before, *self._region)}
        (self.carried.outside if read.isdisjoint(inside) and is_pure else self.carried.before).append(new)

    def _copy(self, value: Any) -> str:
        """Bring a class or a function along as it is. It must have nothing to do with TensorFlow."""
        if value not in self._helpers:
            definition, home = values.definition_of(value)
            if definition is None or home is None:
                raise NotCarried(f"`{value.__name__}` is not defined at the top of a file")
            # Named first, since it may refer to itself.
            self._helpers[value] = self._free_name(value.__name__), []
            try:
                new = self._whole(definition, home)
            except (NotCarried, Needless) as error:
                del self._helpers[value]
                raise NotCarried(f"in `{value.__name__}`, {error or 'it works on the session'}") from None
            new.name = self._helpers[value][0]
            self._define(new, is_pure=True)
        return self._helpers[value][0]

    def _whole(self, old: Any, home: dict[str, Any]) -> Any:
        if any(isinstance(node, ast.Import | ast.ImportFrom | ast.Global) for node in ast.walk(old)):
            raise NotCarried("it imports a module, or sets a global")
        inner = Namespace(compile("", home["__file__"], "exec"), home["__file__"], home, {})
        self._bound[inner] = values.all_stored_names(old) if isinstance(old, ast.FunctionDef) else set()
        if isinstance(old, ast.FunctionDef):
            inner.locals |= dict.fromkeys(self._bound[inner], UNKNOWN)
            return self._with_children(old, inner)
        new = self._with_children(ast.ClassDef(**{**vars(old), "body": []}), inner)
        self._bound[inner] = values.stored_names(*old.body)
        new.body = [
            self._whole(each, home) if isinstance(each, ast.FunctionDef) else self._with_children(each, inner)
            for each in old.body
        ]
        return new


def _filled(statements: list[ast.stmt]) -> list[ast.stmt]:
    """A block needs more than comments."""
    is_empty = all(isinstance(each, ast.Expr) and ast.unparse(each).startswith("#") for each in statements)
    return [*statements, ast.Pass()] if is_empty else statements


def _literal(value: Any) -> ast.expr | None:
    if settings.is_flag(value):
        return expression(settings.source_of(value))
    return expression(repr(value)) if flags.is_literal(value) and len(repr(value)) <= _LONGEST_LITERAL else None


def _is_read_first(name: str, statements: list[ast.stmt]) -> bool:
    """Whether a variable may be read before some statements set it: unless the first to mention it always sets it."""
    for each in statements:
        if any(isinstance(node, ast.Name) and node.id == name for node in ast.walk(each)):
            if isinstance(each, ast.For) and name in values.stored_names(each.target):
                return False
            if isinstance(each, ast.Assign):
                return any(
                    isinstance(node, ast.Name) and node.id == name for node in ast.walk(each.value)
                ) or name not in values.stored_names(each)
            blocks = isinstance(each, ast.For | ast.While | ast.Try | ast.With)
            head = [getattr(each, part) for part in ("iter", "test") if hasattr(each, part)]
            is_in_head = any(isinstance(node, ast.Name) and node.id == name for part in head for node in ast.walk(part))
            return not blocks or is_in_head or _is_read_first(name, each.body)  # type: ignore[attr-defined]
    return True


def _floors(division: ast.BinOp, where: Namespace) -> bool:
    """Whether this `/` divided two ints in Python 2."""

    def is_int(node: ast.expr) -> bool:
        if isinstance(node, ast.BinOp):
            return is_int(node.left) and is_int(node.right)
        is_count = isinstance(node, ast.Call) and ast.unparse(node.func) in ("len", "int")
        return is_count or isinstance(where.value(node), int)

    reading = adapting.dialects.reading_of(where.filename)
    return reading.dialect is adapting.Dialect.PYTHON2 and "division" not in reading.futures and is_int(division)


def _simplified(node: Any) -> ast.expr:
    """Tidy what is left of a test once `coord.should_stop()` is False."""
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not) and isinstance(node.operand, ast.Constant):
        return ast.Constant(not node.operand.value)
    if isinstance(node, ast.BoolOp):
        neutral = isinstance(node.op, ast.And)
        kept = [each for each in node.values if not (isinstance(each, ast.Constant) and each.value is neutral)]
        deciding = (n for n, each in enumerate(kept) if isinstance(each, ast.Constant) and bool(each.value) != neutral)
        node.values = kept[: next(deciding, len(kept)) + 1] or [ast.Constant(neutral)]
        return node.values[0] if len(node.values) == 1 else node
    return node
