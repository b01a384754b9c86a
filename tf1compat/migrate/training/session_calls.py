"""The new form of each call that a training loop makes on a session, a saver, a summary writer or a coordinator."""

from __future__ import annotations

import ast
import logging
from collections.abc import Collection, Mapping
from types import MethodType
from typing import Any, Protocol

import tensorflow as tf

from tf1compat._locations import Location
from tf1compat._messages import Unsupported
from tf1compat.codegen import literals, script_source
from tf1compat.codegen.literals import call
from tf1compat.codegen.training.layers import class_names
from tf1compat.codegen.training.structure import snake_case
from tf1compat.migrate.draft import expression, statement
from tf1compat.migrate.training.flags import Flag
from tf1compat.migrate.training.holdings import Holdings
from tf1compat.migrate.training.runs import NotCarried, Run, Runs
from tf1compat.migrate.training.values import Namespace

_SESSIONS = {"BaseSession", "_MonitoredSession", "_WrappedSession"}
_OWNERS = {*_SESSIONS, "Coordinator", "Supervisor"}
#: Methods of those that only start and stop threads.
_PLUMBING = {"request_stop", "join", "close", "stop", "wait_for_stop", "start_queue_runners", "finalize", "add_graph"}
_LOG_LEVELS = {"info", "warn", "warning", "error", "debug"}


class Needless(Exception):
    """A statement served only the session, and the new program is whole without it."""


class Python(Protocol):
    """How the Python inside a call is carried."""

    carried: Any

    def expression(self, old: ast.expr, where: Namespace) -> ast.expr: ...


class SessionCalls:
    def __init__(
        self,
        runs: Runs,
        feeds: Mapping[Location | None, set[frozenset[tf.Tensor]]],
        flags: Mapping[str, Flag],
        should_stop: str = "False",
    ) -> None:
        """`feeds` has what each line was seen to feed, and `should_stop` is the new form of a session's test."""
        self.runs, self._feeds, self.flags, self._should_stop = runs, feeds, flags, should_stop
        #: Calls that the script made and that are not to be carried, with the reason.
        self.refused: dict[object, str] = {}
        self._known: dict[object, tuple[Run, list[int | None]]] = {}
        self._outputs = -1
        self.holdings = Holdings(runs)
        #: Whether a training run's batch is kept in `batch`, for summaries to use again.
        self.keeps_batch = False

    def is_settled(self) -> bool:
        """Whether no method has gained a result since this was last asked."""
        before, self._outputs = self._outputs, sum(len(run.outputs) + 1 for run in self.runs.all)
        return before == self._outputs

    def iterator_names(self) -> Collection[str]:
        return self.runs.iterators.values()

    def path(self, text: str) -> str:
        """Source for a string: the flag that names such a file or folder, if just one does."""
        named = [name for name, flag in self.flags.items() if flag.is_place and flag.value == text]
        return f"flags.{named[0]}" if text and len(named) == 1 else repr(text)

    # Runs.

    @staticmethod
    def _parts(node: ast.Call, where: Namespace) -> tuple[ast.expr, ast.expr | None] | None:
        """The source of a run's fetches and of its feeds. None if the call is no run."""
        callee, named = where.value(node.func), {each.arg: each.value for each in node.keywords}
        if not isinstance(node.func, ast.Attribute):
            return None
        if isinstance(callee, MethodType):
            owner = callee.__self__
            if node.func.attr == "run" and _SESSIONS.intersection(class_names(owner)):
                given = dict(zip(("fetches", "feed_dict"), node.args, strict=False)) | named
                return given["fetches"], given.get("feed_dict")
            if node.func.attr in ("eval", "run") and isinstance(owner, tf.Tensor | tf.Operation | tf.Variable):
                first = node.args[0] if node.args and not isinstance(owner, tf.Variable) else None
                return node.func.value, named.get("feed_dict", first)
        if getattr(callee, "__name__", "") == "global_step" and len(node.args) == 2:
            return node.args[1], None
        return None

    def statement(self, old: ast.stmt, where: Namespace, python: Python) -> list[ast.stmt] | None:
        """A run whose results are dropped or unpacked at once, and so can share its method with others."""
        node = old.value if isinstance(old, ast.Expr | ast.Assign) else None
        if not isinstance(node, ast.Call) or not (parts := self._parts(node, where)):
            return None
        fetches = self.holdings.fetches(parts[0], where)
        flat = list(fetches) if isinstance(fetches, list | tuple) else [fetches]
        targets: list[ast.expr] = []
        if isinstance(old, ast.Assign):
            is_unpacked = isinstance(old.targets[0], ast.Tuple | ast.List)
            targets = old.targets[0].elts if is_unpacked else old.targets  # type: ignore[attr-defined]
            if is_unpacked != isinstance(fetches, list | tuple) or len(targets) != len(flat) or len(old.targets) > 1:
                return None
        if any(map(tf.nest.is_nested, flat)) or len(set(map(id, flat))) < len(flat):
            return None
        if not targets:
            flat = [each.op if isinstance(each, tf.Tensor) else each for each in flat]
        run, places, source = self._call(node, parts, flat, where, python, shares=True)
        names = ["_"] * len(run.outputs)
        unset = []
        for target, place in zip(targets, places, strict=False):
            text = ast.unparse(python.expression(target, where))
            if place is not None:
                names[place] = text
            elif text != "_":
                unset.append(statement(f"{text} = None"))
        if set(names) <= {"_"}:
            return [statement(source), *unset]
        return [statement(f"{', '.join(names)} = {_as_numpy(source, run.method.results)}"), *unset]

    def _call(
        self, node: ast.Call, parts: Any, fetches: Any, where: Namespace, python: Python, shares: bool
    ) -> tuple[Run, list[int | None], str]:
        fed = self._fed(node, parts[1], where, python)
        key = node, *map(id, tf.nest.flatten(fetches)), *(tensor.name for tensor in fed)
        if key in self.refused:
            raise NotCarried(self.refused[key])
        if key not in self._known:
            first = parts[0].elts[0] if getattr(parts[0], "elts", None) else parts[0]
            name = "reset_metrics" if isinstance(first, ast.Call) else getattr(first, "attr", getattr(first, "id", ""))
            if isinstance(first, ast.Subscript) and isinstance(first.slice, ast.Constant):
                index = first.slice.value
                name = index if isinstance(index, str) else ast.unparse(first.value).rpartition(".")[2]
            try:
                self._known[key] = self.runs.add(fetches, list(fed), name, shares, self.runs.side_effects(fetches))
            except Unsupported as error:
                if self.runs.trains(fetches):
                    raise
                raise NotCarried(str(error.args[0]).rstrip(".")) from None
        run, places = self._known[key]
        python.carried.runs.append(run)
        batches = [f"{self.runs.iterators[pipeline]}.get_next()" for pipeline in run.batches]
        if self.keeps_batch and run.trains and batches:
            batches[0] = f"(batch := {batches[0]})"
        texts = {self.runs.feed_name(tensor): text for tensor, text in fed.items()}
        # A dict that a call returns is made for the first argument, and kept for the others.
        for name in list(run.fed)[1:]:
            texts[name] = f"fed[{name!r}]" if texts[name].startswith("(fed := ") else texts[name]
        return run, places, run.source(batches, texts)

    def refuse(self, runs: Collection[Run], reason: str) -> bool:
        """Leave out the calls of some runs. False if there are none."""
        keys = [key for key, (run, _) in self._known.items() if run in runs and key not in self.refused]
        self.refused |= dict.fromkeys(keys, reason)
        return bool(keys)

    def _fed(self, run: ast.Call, node: ast.expr | None, where: Namespace, python: Python) -> dict[tf.Tensor, str]:
        """Source for the value of each fed tensor."""
        if node is None or ast.unparse(node) in ("None", "{}"):
            return {}
        if isinstance(node, ast.Dict):
            if self.holdings.fed_by(node, where) is None:
                raise NotCarried("what it feeds could not be told")
            return self._feed_items(node, where, python)
        new = python.expression(node, where)
        keys = self.holdings.fed_by(node, where)
        if isinstance(new, ast.Call):
            keys = self.holdings.returned.get(ast.unparse(new.func))
        if keys is None:
            places = (Location(where.filename, line) for line in script_source.lines_of(run))
            seen = {each for place in places for each in self._feeds.get(place, ())}
            if len(seen) != 1:
                raise NotCarried(f"what `{ast.unparse(node)[:40]}` feeds could not be told, or changes")
            keys = sorted(seen.pop(), key=lambda each: each.name)
        holder = ast.unparse(new) if isinstance(new, ast.Name) else f"(fed := {ast.unparse(new)})"
        return {tensor: f"{holder}[{self.runs.feed_name(tensor)!r}]" for tensor in keys}

    def _feed_items(self, node: ast.Dict, where: Namespace, python: Python) -> dict[tf.Tensor, str]:
        found: dict[tf.Tensor, str] = {}
        for key, value in zip(node.keys, node.values, strict=True):
            text, tensors = ast.unparse(python.expression(value, where)), self.holdings.tensors(key, where)
            is_nest = key is not None and isinstance(where.value(key), tuple)
            found |= {each: f"tf.nest.flatten({text})[{n}]" if is_nest else text for n, each in enumerate(tensors)}
        return found

    def feed_key(self, key: ast.expr, where: Namespace) -> ast.expr | None:
        """In the new program, a `feed_dict` has the names of parameters for keys."""
        tensors = [] if isinstance(where.value(key), tuple) else self.holdings.tensors(key, where)
        return ast.Constant(self.runs.feed_name(tensors[0])) if tensors else None

    def feed_dict(self, old: ast.Dict, where: Namespace, python: Python) -> ast.expr | None:
        if not self.holdings.fed_by(old, where):
            return None
        items = self._feed_items(old, where, python)
        return expression(literals.mapping(list(map(self.runs.feed_name, items)), list(items.values())))

    # Other calls.

    def expression(self, node: ast.Call, where: Namespace, python: Python) -> ast.expr | None:
        """The new form of a call. None for one that has nothing to do with the session."""
        if parts := self._parts(node, where):
            run, _, source = self._call(
                node, parts, self.holdings.fetches(parts[0], where), where, python, shares=False
            )
            return expression(
                _as_numpy(source if len(run.outputs) == 1 else f"{source}[0]", run.outputs[0] if run.outputs else None)
            )
        callee = where.value(node.func)
        method = getattr(node.func, "attr", getattr(node.func, "id", ""))
        subject = node.func.value if isinstance(node.func, ast.Attribute) else ast.Constant(None)
        owner = where.value(subject)
        classes, home = set(class_names(owner)), getattr(callee, "__module__", None) or ""

        def argument(position: int, name: str) -> str | None:
            given = next(
                (each.value for each in node.keywords if each.arg == name), next(iter(node.args[position:]), None)
            )
            if given and isinstance(where.value(given), tf.Variable | tf.Tensor):
                given = ast.copy_location(ast.Call(ast.Attribute(given, "eval", ast.Load()), [], []), given)
                return ast.unparse(self._read(given, node, where, python))
            return ast.unparse(python.expression(given, where)) if given else None

        # A Supervisor had each method as `RequestStop` too.
        method = snake_case(method) if "Supervisor" in classes else method
        if method == "ParseFromString" and "Summary" in python.carried.imports:
            parse = ast.unparse(python.expression(node.func, where))
            return expression(f"{parse}(serialized({argument(0, 'serialized')}))")
        if method == "should_stop" and classes & _OWNERS:
            return expression(self._should_stop if classes & _SESSIONS else "False")
        if method in _PLUMBING and (
            classes & {*_OWNERS, "Graph", "Thread"} or (home.startswith("tensorflow") and method != "close")
        ):
            raise Needless
        if method == "save" and "Saver" in classes:
            keep = owner._max_to_keep or None
            return expression(
                call(
                    "checkpoints.save",
                    str(argument(1, "save_path")),
                    *filter(None, [argument(2, "global_step")]),
                    keep=keep,
                )
            )
        if (
            isinstance(callee, type) and issubclass(callee, tf.compat.v1.summary.FileWriter)
        ) or method == "SummaryWriter":
            return expression(f"tf.summary.create_file_writer({argument(0, 'logdir')})")
        if method == "add_summary" and "FileWriter" in classes:
            step = argument(1, "global_step") or "0"
            return expression(
                call("write_summaries", self._writer(subject, where, python), str(argument(0, "summary")), step)
            )
        if method in ("flush", "close") and "FileWriter" in classes:
            return expression(f"{self._writer(subject, where, python)}.{method}()")
        if method in _LOG_LEVELS and home.endswith(("tf_logging", "absl.logging")):
            python.carried.imports["logging"] = f"import {logging.__name__}"
            arguments = [python.expression(each, where) for each in node.args]
            return ast.Call(expression(f"logging.{'warning' if method == 'warn' else method}"), arguments, [])
        if method in ("MakeDirs", "MkDir", "Exists") and home.startswith("tensorflow"):
            return expression(f"tf.io.gfile.{'exists' if method == 'Exists' else 'makedirs'}({argument(0, 'dirname')})")
        return None

    def _read(self, call_: ast.Call, within: ast.Call, where: Namespace, python: Python) -> ast.expr:
        """The value of a tensor that the script handed to a saver or a writer."""
        fetch = where.value(call_.func.value)  # type: ignore[attr-defined]
        _, _, source = self._call(within, (call_.func.value, None), fetch, where, python, shares=False)  # type: ignore[attr-defined]
        return expression(source)

    def _writer(self, node: ast.expr, where: Namespace, python: Python) -> str:
        if isinstance(node, ast.Name):
            return ast.unparse(python.expression(node, where))
        return f"writer_for({self.path(where.value(node).get_logdir())})"


def _as_numpy(source: str, result: Any) -> str:
    if result is None:
        return source
    return f"{source}.numpy()" if isinstance(result, tf.Tensor) else f"to_numpy({source})"
