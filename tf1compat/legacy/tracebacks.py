"""Tracebacks as the script would have had them without us."""

from __future__ import annotations

import os
import re
import sys
import traceback
from types import TracebackType
from typing import Any

from tf1compat._locations import Location
from tf1compat._messages import say
from tf1compat.legacy.adapting import dialects
from tf1compat.legacy.settings import settings

_FLOAT_FOR_INTEGER = re.compile(
    r"(Type|Index|Value)Error: .*(float.*\bint|\bint.*float|slice indices must be|only integers, slices)", re.DOTALL
)
_BYTES_FOR_TEXT = re.compile(r"TypeError: .*(\bbytes.*\bstr\b|\bstr\b.*\bbytes|must be encoded)|opened in text mode")
_WAS_A_LIST = re.compile(r"(Type|Attribute)Error: .*'(zip|map|filter|range|dict_keys|dict_values|dict_items)'")
_UNORDERED = re.compile(r"TypeError: .*not supported between instances of .*'NoneType'")
_UNDECODABLE = re.compile(r"UnicodeDecodeError")
#: How Python 2 code fails on Python 3, and what was different.
_SYMPTOMS = (
    (_FLOAT_FOR_INTEGER, "/ on integers gives an integer"),
    (_BYTES_FOR_TEXT, "bytes and text mix"),
    (_WAS_A_LIST, "this is a list"),
    (_UNORDERED, "None is less than anything"),
    (_UNDECODABLE, "files are read as bytes"),
)
_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
#: TensorFlow quotes stacks in the text of an error: where the op was made, and where a py_func failed.
_QUOTED_FRAME = re.compile(r'^( +)File "(?P<file>[^"\n]+)", line (?P<line>\d+), in .*\n(?:\1 .*\n)*', re.MULTILINE)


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
    """Say so if an error is one that reading the file as Python 2 would do away with."""
    if settings.python or isinstance(error, SystemExit):
        return
    text = "".join(traceback.format_exception_only(error))
    symptom, difference = next((pair for pair in _SYMPTOMS if pair[0].search(text)), (None, ""))
    if not symptom:
        return
    divides = symptom is _FLOAT_FOR_INTEGER
    places = [Location(frame.filename, frame.lineno or 0) for frame in traceback.extract_tb(error.__traceback__)]
    places += [Location(match["file"], int(match["line"])) for match in _QUOTED_FRAME.finditer(text)]
    for place in reversed(places):
        reading = dialects.reading_of(place.file)
        is_undecided = reading is not dialects.UNREAD and reading.dialect is dialects.Dialect.EITHER
        if is_undecided and not (divides and "division" in reading.futures):
            say(
                f"{place}: this file parses as both Python 2 and 3, and ran as 3",
                f"If it was written for Python 2, where {difference}, pass --python2.",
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


def hide_quoted_frames(error_class: Any) -> None:
    """Keep our frames out of the stacks that errors of this class quote."""
    text_of = error_class.__str__

    def unless_ours(frame: re.Match[str]) -> str:
        is_ours = frame["file"].startswith((_PACKAGE, "<frozen ")) or os.path.basename(frame["file"]) == "tf1compat"
        return "" if is_ours else frame[0]

    error_class.__str__ = lambda error: _QUOTED_FRAME.sub(unless_ours, text_of(error))


def _without_our_frames(entry: TracebackType | None) -> TracebackType | None:
    kept = []
    while entry:
        if not entry.tb_frame.f_code.co_filename.startswith((_PACKAGE, "<frozen importlib")):
            kept.append(entry)
        entry = entry.tb_next
    for outer in reversed(kept):
        entry = TracebackType(entry, outer.tb_frame, outer.tb_lasti, outer.tb_lineno)
    return entry
