"""Finds Python 2's syntax, builtins and methods, and the methods that libraries have removed."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tf1compat.check.findings import Finding, Kind
from tf1compat.legacy.adapting import Parsed
from tf1compat.legacy.adapting.dialects import Dialect
from tf1compat.legacy.tables import libraries, python2
from tf1compat.source import scopes

# Too common as names of other things to report on sight.
_AMBIGUOUS = {"next", "message", "getsize", "fromstring", "ptp"}


def find(file: str, parsed: Parsed) -> Iterator[Finding]:
    """A finding for each Python 2 idiom and removed method in one file or cell."""
    tree, reading, original, converted = parsed
    if converted is not None:
        lines = original.split("\n")
        for number, (old, new) in enumerate(zip(lines, converted.split("\n"), strict=False), 1):
            if old.expandtabs(8).strip() != new.expandtabs(8).strip():
                yield Finding(file, number, Kind.RESTORED, f"Python 2 syntax: {old.strip()[:60]!r}")
        tabbed = [number for number, line in enumerate(lines, 1) if line.startswith("\t")]
        if tabbed and "\n " in original:
            yield Finding(file, tabbed[0], Kind.RESTORED, "Python 2 syntax: tabs mixed with spaces")
    if reading.guessed_from:
        text = f"taken for Python 2 because it uses {reading.guessed_from}; --python2 or --python3 settles it"
        yield Finding(file, 1, Kind.NOTE, text)
    bound = scopes.bound_names(tree)
    imported = {alias.asname or alias.name for alias in ast.walk(tree) if isinstance(alias, ast.alias)}
    divides_down = reading.dialect is Dialect.PYTHON2 and "division" not in reading.futures
    for node in ast.walk(tree):
        match node:
            case ast.Name(id=name) if name in python2.REMOVED_BUILTINS and name not in bound:
                yield from _python2_name(file, node.lineno, f"builtin {name}", parsed, is_certain="*" not in bound)
            case ast.Call(func=ast.Attribute(attr=name, value=owner)) if name not in _AMBIGUOUS | bound:
                if getattr(owner, "id", None) in imported:
                    continue
                if name in python2.REMOVED_METHODS:
                    yield from _python2_name(file, node.lineno, f"method .{name}()", parsed, is_certain=False)
                elif name in libraries.REMOVED_METHODS and (name != "tostring" or not node.args):
                    yield Finding(file, node.func.end_lineno or node.lineno, Kind.RESTORED, f"method .{name}()")
            case ast.BinOp(op=ast.Div()) | ast.AugAssign(op=ast.Div()) if divides_down:
                if not any(isinstance(getattr(part, "value", None), float) for part in ast.iter_child_nodes(node)):
                    yield Finding(file, node.lineno, Kind.RESTORED, "Python 2 division: integers round down")


def _python2_name(file: str, line: int, what: str, parsed: Parsed, *, is_certain: bool) -> Iterator[Finding]:
    """A Python 2 name is restored where the file may use it. Elsewhere, one that `is_certain` gets a note."""
    if parsed.reading.may_use_python2_at(line):
        yield Finding(file, line, Kind.RESTORED, f"Python 2 {what}")
    elif is_certain and line not in parsed.reading.probing_lines:
        yield Finding(file, line, Kind.NOTE, f"Python 2 {what} is not supplied, because the file is Python 3")
