"""Printing, and the meeting of bytes and text."""

from __future__ import annotations

import builtins
import sys
from typing import Any

# The stream, if any, whose last print ended with a comma and so owes a space.
_owing_a_space: Any = None


def as_text(value: Any) -> Any:
    return value.decode("utf-8", "surrogateescape") if isinstance(value, bytes) else value


def text_if_possible(data: bytes) -> str | bytes:
    try:
        return data.decode("utf-8")
    except UnicodeDecodeError:
        return data


def as_bytes(value: Any) -> Any:
    return value.encode("utf-8", "surrogateescape") if isinstance(value, str) else value


def with_text(value: Any) -> Any:
    """`value`, with the bytes inside its lists, tuples and dictionaries made text."""
    if type(value) in (list, tuple):
        return type(value)(map(with_text, value))
    if isinstance(value, dict):
        return {with_text(key): with_text(inner) for key, inner in value.items()}
    return as_text(value)


def make_str(value: Any = "", *decoding: Any) -> str:
    """Python 2's `str` showed bytes as they are, and floats to twelve digits."""
    if type(value) is float:
        digits = f"{value:.12g}"
        return digits + ".0" if digits.lstrip("-").isdigit() else digits
    if decoding:
        return str(value, *decoding)
    text = str(as_text(value))
    return str(with_text(value)) if "b'" in text else text


def make_unicode(value: Any = "", encoding: str = "utf-8", errors: str = "strict") -> str:
    return value.decode(encoding, errors) if isinstance(value, bytes) else make_str(value)


def print(*values: Any, sep: str | None = None, end: Any = None, file: Any = None, flush: bool = False) -> None:
    """`end=...` stands for the statement's trailing comma."""
    global _owing_a_space
    stream = sys.stdout if file is None else file
    text = (" " if sep is None else sep).join(map(make_str, values))
    space = " " if values and _owing_a_space is stream else ""
    _owing_a_space = stream if end is ... and not text.endswith(("\n", "\t", "\r")) else None
    line = space + text + ("" if end is ... else "\n" if end is None else end)
    builtins.print(line.encode("utf-8", "backslashreplace").decode(), end="", file=stream, flush=flush)


def print_to(stream: Any, *values: Any, end: Any = None) -> None:
    print(*values, end=end, file=stream)
