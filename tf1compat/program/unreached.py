"""Finds, in the script's source, the calls that would build a pipeline and that the run never made."""

from __future__ import annotations

import ast
import contextlib
import linecache
import sys
from collections.abc import Collection, Iterator
from typing import NamedTuple

from tf1compat._locations import Location, is_cell, is_user_file
from tf1compat.legacy import adapting
from tf1compat.source import notebooks

_QUEUE_MAKERS = {
    *(f"{kind}input_producer" for kind in ("", "string_", "slice_", "range_")),
    *(f"{maybe}{order}batch{join}" for maybe in ("", "maybe_") for order in ("", "shuffle_") for join in ("", "_join")),
    *("FIFOQueue", "PaddingFIFOQueue", "RandomShuffleQueue", "DatasetDataProvider", "parallel_read"),
    *("read_batch_examples", "read_batch_features", "read_batch_record_features", "bucket_by_sequence_length"),
}


class _Call(NamedTuple):
    """A call in the user's source, known by the last part of the function's name."""

    file: str
    lines: range
    name: str
    #: The function or class whose call would make this one; None at the top of a file.
    caller: str | None
    makes_queue: bool


def unreached_calls(reached: Collection[Location]) -> list[tuple[Location, str]]:
    """Each such call's place and name. `reached` holds every user's line that was running when a queue was made.

    Of a chain of calls that was not followed only the first is given, which is the one to make.
    """
    calls = [call for file, source, is_main in _sources() for call in _calls_in(file, source, is_main)]
    builders: set[str | None] = set()
    building: list[_Call] = []
    while more := [call for call in calls if call not in building and (call.makes_queue or call.name in builders)]:
        building += more
        builders.update(call.caller for call in more)
    made = [call for call in building if any(Location(call.file, line) in reached for line in call.lines)]
    entered = {None, *(call.caller for call in made)}
    called = {call.name for call in building}
    first_missed: dict[object, _Call] = {}
    for call in sorted(set(building) - set(made), key=lambda call: (call.file, call.lines.start)):
        if call.caller not in called and call.caller not in entered:
            first_missed.setdefault(call.caller, call._replace(name=str(call.caller)))
        elif call.caller in entered:
            # A producer and the batch after it are one pipeline.
            first_missed.setdefault((call.file, call.caller) if call.makes_queue else call, call)
    return [(Location(call.file, call.lines.start), call.name) for call in first_missed.values()]


def _sources() -> Iterator[tuple[str, str, bool]]:
    """The user's files that were imported, and the cells of a notebook, with whether each is the main program."""
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        if isinstance(file, str) and file.endswith(".py") and is_user_file(file):
            yield file, "".join(linecache.getlines(file)), name == "__main__"
    for file in filter(is_cell, list(linecache.cache)):
        yield file, notebooks.as_python("".join(linecache.getlines(file))), True


def _calls_in(file: str, source: str, is_main: bool) -> Iterator[_Call]:
    """The calls in one file, but for those under `if __name__ == ...` in a module that is not the main one."""
    pending: list[tuple[ast.AST, str | None, str | None]] = []
    with contextlib.suppress(SyntaxError, ValueError):
        pending.append((adapting.parse(source, file).tree, None, None))
    while pending:
        node, caller, class_name = pending.pop()
        if isinstance(node, ast.If) and not is_main and ast.unparse(node.test).startswith("__name__ =="):
            continue
        if isinstance(node, ast.ClassDef):
            class_name = node.name
        elif isinstance(node, ast.FunctionDef):
            caller = class_name if node.name == "__init__" else node.name
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Name | ast.Attribute):
            owner, _, name = ast.unparse(node.func).rpartition(".")
            # `batch` is also a method of a dataset, and of many a class of the user's. `tf.Graph` is none of theirs.
            if (name != "batch" or owner.endswith("train")) and (owner != "tf" or name in _QUEUE_MAKERS):
                lines = range(node.lineno, (node.end_lineno or node.lineno) + 1)
                yield _Call(file, lines, name, caller, name in _QUEUE_MAKERS)
        pending += [(child, caller, class_name) for child in ast.iter_child_nodes(node)]
