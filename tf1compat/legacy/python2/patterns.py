"""`re` as in Python 2: `\\w` is ASCII unless told otherwise, an empty match never splits, and bytes are text."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Callable
from typing import Any

from tf1compat.legacy.python2.text import as_text

_ASKS_FOR_UNICODE = re.compile(r"\(\?[a-zA-Z]*u")
# In a replacement, a backslash before a letter with no meaning stood for itself.
_UNKNOWN_ESCAPE = re.compile(r"\\\\|\\(?=[A-Zc-eh-mo-qsuw-z])")


def compile(pattern: Any, flags: int = 0) -> re.Pattern[str]:
    if isinstance(pattern, re.Pattern):
        if isinstance(pattern.pattern, str):
            return pattern
        pattern, flags = pattern.pattern, pattern.flags
    pattern, flags = as_text(pattern), flags & ~re.LOCALE
    return re.compile(pattern, flags if flags & re.UNICODE or _ASKS_FOR_UNICODE.search(pattern) else flags | re.ASCII)


def split(pattern: Any, string: Any, maxsplit: int = 0, flags: int = 0) -> list[Any]:
    string, parts, start = as_text(string), [], 0
    separators = (found for found in compile(pattern, flags).finditer(string) if found[0])
    for found in itertools.islice(separators, maxsplit or None):
        parts += [string[start : found.start()], *found.groups()]
        start = found.end()
    return [*parts, string[start:]]


def subn(pattern: Any, repl: Any, string: Any, count: int = 0, flags: int = 0) -> tuple[str, int]:
    string, parts, start, made = as_text(string), [], 0, 0
    for found in compile(pattern, flags).finditer(string):
        if count and made == count:
            break
        # Since 3.7 an empty match counts even where the last match ended.
        if found[0] or not made or found.start() > start:
            parts += [string[start : found.start()], _replacement(found, repl)]
            start, made = found.end(), made + 1
    return "".join(parts) + string[start:], made


def _replacement(found: re.Match[str], repl: Any) -> str:
    if callable(repl):
        return as_text(repl(found))
    repl = as_text(repl)
    return found.expand(_UNKNOWN_ESCAPE.sub(r"\\\\", repl)) if "\\" in repl else repl


def sub(*args: Any, **options: Any) -> str:
    return subn(*args, **options)[0]


def _searching(name: str) -> Callable[..., Any]:
    def search(pattern: Any, string: Any, flags: int = 0) -> Any:
        return getattr(compile(pattern, flags), name)(as_text(string))

    return search


match, search, findall, finditer = map(_searching, ("match", "search", "findall", "finditer"))


def method_of(pattern: re.Pattern[Any], name: str) -> Callable[..., Any]:
    """The method `name` of a compiled pattern."""
    changed: dict[str, Callable[..., Any]] = {"split": split, "sub": sub, "subn": subn}
    if name in changed:
        return functools.partial(changed[name], pattern)
    return _taking_bytes(getattr(compile(pattern), name))


def _taking_bytes(method: Callable[..., Any]) -> Callable[..., Any]:
    return lambda string, *args, **options: method(as_text(string), *args, **options)
