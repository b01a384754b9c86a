"""Tracebacks as the script would have had them without us."""

from __future__ import annotations

import os
import re
import sys
import traceback
from types import TracebackType

from tf1compat._locations import Location
from tf1compat._messages import say
from tf1compat.legacy.settings import settings
from tf1compat.legacy.source import dialects

_FLOAT_FOR_INTEGER = re.compile(r"float.*\bint|\bint.*float|slice indices must be", re.DOTALL)
_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


def report(error: BaseException) -> None:
    """Hand `error` to `sys.excepthook`, as the interpreter does with one that nobody caught."""
    if not settings.verbose:
        hide_our_frames(error)
    sys.last_type, sys.last_value, sys.last_traceback = type(error), error, error.__traceback__
    try:
        sys.excepthook(type(error), error, error.__traceback__)
    except Exception as failure:
        hide_our_frames(failure)
        print("Error in sys.excepthook:", file=sys.stderr)
        sys.__excepthook__(type(failure), failure, failure.__traceback__)
        print("\nOriginal exception was:", file=sys.stderr)
        sys.__excepthook__(type(error), error, error.__traceback__)


def suggest_python2(error: BaseException) -> None:
    """A float where an integer is needed is how Python 2's division usually shows itself."""
    if settings.python or not isinstance(error, TypeError) or not _FLOAT_FOR_INTEGER.search(str(error)):
        return
    for frame in traceback.extract_tb(error.__traceback__):
        reading = dialects.reading_of(frame.filename)
        is_undecided = reading is not dialects.UNREAD and reading.dialect is dialects.Dialect.EITHER
        if is_undecided and "division" not in reading.futures:
            say(
                f"{Location(frame.filename, frame.lineno or 0)}: this file parses as both Python 2 and 3, and ran as 3",
                "If it was written for Python 2, where / on integers gives an integer, pass --python2.",
            )
            return


def hide_our_frames(error: BaseException) -> None:
    """Drop our frames, and the import machinery's, from `error` and the errors chained to it."""
    pending: list[BaseException | None] = [error]
    seen = set()
    while pending:
        link = pending.pop()
        if link is not None and id(link) not in seen:
            seen.add(id(link))
            link.__traceback__ = _without_our_frames(link.__traceback__)
            pending += [link.__cause__, link.__context__]


def _without_our_frames(entry: TracebackType | None) -> TracebackType | None:
    kept = []
    while entry:
        if not entry.tb_frame.f_code.co_filename.startswith((_PACKAGE, "<frozen importlib")):
            kept.append(entry)
        entry = entry.tb_next
    for outer in reversed(kept):
        entry = TracebackType(entry, outer.tb_frame, outer.tb_lasti, outer.tb_lineno)
    return entry
