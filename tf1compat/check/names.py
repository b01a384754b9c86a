"""Looks up each name that a file uses, as `run` would."""

from __future__ import annotations

import functools
import importlib.util
import sys
from collections.abc import Iterator

from tf1compat._locations import is_user_file
from tf1compat.check import calls, verdicts
from tf1compat.check.files import SourceFile
from tf1compat.check.findings import Finding, Kind
from tf1compat.check.uses import Use, Uses
from tf1compat.legacy import tables
from tf1compat.legacy.adapting.dialects import Reading
from tf1compat.legacy.tables import python2

#: Importing one of these does something, such as opening a window, so what it holds is not looked at.
_NOT_IMPORTED = {"antigravity", "this", "__main__", "idlelib", "turtle", "turtledemo", "pyautogui", "kivy", "setup"}


def find(source: SourceFile, own_modules: set[str]) -> Iterator[Finding]:
    """A finding for each name that is restored, missing or called in a way that fails."""
    uses = Uses(source, own_modules, exists)
    for use in uses.found:
        if any(f"{use.dotted}.".startswith(f"{assigned}.") for assigned in uses.assigned):
            continue
        if verdict := _verdict(use, source.parts[use.file].reading, own_modules):
            kind, text = verdict
            if kind is Kind.BLOCKER and use.is_guarded:
                kind, text = Kind.NOTE, f"{text} (the code seems ready for that)"
            elif kind is Kind.BLOCKER and text.startswith("no module named") and uses.edits_path:
                kind, text = Kind.NOTE, f"{text}, unless the change to sys.path finds it"
            yield Finding(use.file, use.line, kind, text)
        if difference := tables.advice.DIFFERENCES.get(use.dotted):
            yield Finding(use.file, use.line, Kind.NOTE, f"{verdicts.short(use.dotted)}: {difference}")


def exists(dotted: str) -> bool:
    """Whether old code could import or use a dotted name."""
    root = dotted.partition(".")[0]
    if not _is_restored(root) and not _is_installed(root):
        return False
    verdict = verdicts.on_name(dotted) if _may_look_into(root) else None
    return not verdict or verdict[0] is not Kind.BLOCKER


def _verdict(use: Use, reading: Reading, own_modules: set[str]) -> verdicts.Verdict | None:
    """What to say of one use: that its module is missing, its arguments are refused, or it is restored."""
    dotted, root = use.dotted, use.dotted.partition(".")[0]
    is_import_statement = use.is_import and not use.call
    if root == "tensorflow" and ".models." in dotted and own_modules.intersection(dotted.split(".")[4:5]):
        return Kind.RESTORED, f"{verdicts.short(dotted)}, by the project's own copy"
    if root in python2.MODULES and not reading.may_use_python2_at(use.line) and not _is_installed(root):
        is_blocker = is_import_statement and not use.is_guarded
        return (Kind.BLOCKER, f"{root} is a module of Python 2, and this file is Python 3") if is_blocker else None
    if not _is_restored(root) and not _is_installed(root):
        is_blocker = is_import_statement and not use.is_guarded
        return (Kind.BLOCKER, f"no module named {root} is installed") if is_blocker else None
    if not _may_look_into(root):
        return None
    verdict = verdicts.on_name(dotted)
    if use.call and (not verdict or verdict[0] is Kind.RESTORED):
        if refusal := calls.refusal(verdicts.value_of(dotted), use.call):
            return Kind.BLOCKER, f"{verdicts.short(dotted)} {refusal}"
        if use.is_import:
            return None  # What there is to say was said where the name was imported.
        return verdict or verdicts.on_call(dotted, use.call)
    return None if use.is_import and use.call else verdict


def _is_restored(root: str) -> bool:
    """Whether the tables restore a top-level module, or anything in it."""
    return root in tables.modules()


@functools.cache
def _is_installed(module: str) -> bool:
    return module in sys.modules or importlib.util.find_spec(module) is not None


@functools.cache
def _may_look_into(root: str) -> bool:
    """Whether a module may be imported to see what it holds. None of the user's code may run."""
    if root in _NOT_IMPORTED:
        return False
    spec = None if root in sys.modules else importlib.util.find_spec(root)
    if spec and spec.has_location:
        return not is_user_file(spec.origin or "")
    return not spec or not any(is_user_file(f"{folder}/_") for folder in spec.submodule_search_locations or ())
