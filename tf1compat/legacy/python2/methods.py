"""Methods of built-in types as Python 2 had them. Any other object keeps its own."""

from __future__ import annotations

import codecs
import functools
import io
import os
import re
import string
from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any

from tf1compat.legacy.python2 import builtins, patterns
from tf1compat.legacy.python2.dictionaries import Dict
from tf1compat.legacy.python2.lists import List
from tf1compat.legacy.python2.operators import formattable
from tf1compat.legacy.python2.text import as_bytes, as_text


def with_method(owner: Any, name: str) -> Any:
    """Return an object whose attribute `name` is what `owner`'s was in Python 2."""
    if isinstance(owner, str | bytes) and (hasattr(owner, name) or name in ("encode", "decode", "format")):
        method: Any = functools.partial(_STRING_METHODS.get(name, _mixing_strings), owner, name)
    elif hasattr(owner, name):
        method = _changed(owner, name)
    else:
        method = _removed(owner, name)
    return owner if method is None else SimpleNamespace(**{name: method})


def _changed(owner: Any, name: str) -> Callable[..., Any] | None:
    if owner is dict and name == "fromkeys":
        return Dict.fromkeys
    if owner is os.path and name == "join":
        return lambda *parts: os.path.join(*map(as_text, parts))
    if name == "write" and (isinstance(owner, io.IOBase) or type(owner).__module__ == "tempfile"):
        is_text = isinstance(getattr(owner, "file", owner), io.TextIOBase)
        return lambda data: owner.write(as_text(data) if is_text else as_bytes(data))
    if isinstance(owner, re.Pattern):
        return patterns.method_of(owner, name)
    if isinstance(owner, list) and name in ("index", "count") and owner and isinstance(owner[0], str | bytes):
        alike = as_text if isinstance(owner[0], str) else as_bytes
        return lambda value, *bounds: getattr(owner, name)(value if value in owner else alike(value), *bounds)
    if isinstance(owner, dict) and name in ("items", "keys", "values"):
        return lambda: list(getattr(owner, name)())
    if type(owner) in (list, List) and name == "sort":
        return lambda *args, **options: owner.__setitem__(slice(None), builtins.sorted(owner, *args, **options))
    if name == "resize" and type(owner).__module__.startswith("PIL."):
        # Pillow 7 changed the default to bicubic, and dropped Python 2.
        return lambda size, resample=0, *args, **options: owner.resize(size, resample, *args, **options)
    return None


def _removed(owner: Any, name: str) -> Any:
    if name.startswith(("iter", "view")) and hasattr(owner, name[4:]):
        view = getattr(owner, name[4:])
        return view if name.startswith("view") else lambda *args: iter(view(*args))
    if name == "has_key" and isinstance(owner, Mapping):
        return owner.__contains__
    if name == "message" and isinstance(owner, BaseException):
        return owner.args[0] if len(owner.args) == 1 else ""
    if name.startswith("func_"):
        return getattr(owner, f"__{name[5:]}__", None)
    return getattr(owner, {"next": "__next__", "xreadlines": "__iter__"}.get(name, name), None)


def _mixing_strings(owner: Any, name: str, *args: Any, **options: Any) -> Any:
    if isinstance(owner, str) or any(isinstance(argument, str) for argument in args):
        owner, args = as_text(owner), tuple(map(as_text, args))
    return getattr(owner, name)(*args, **options)


def _join(separator: Any, _: str, parts: Any) -> Any:
    parts = list(parts)
    if parts and all(isinstance(part, bytes) for part in parts):
        return as_bytes(separator).join(parts)
    return as_text(separator).join(map(as_text, parts))


def _format(template: Any, _: str, /, *args: Any, **fields: Any) -> str:
    args, fields = tuple(map(formattable, args)), {key: formattable(fields[key]) for key in fields}
    try:
        return as_text(template).format(*args, **fields)
    except TypeError:
        return _PaddingAnything().vformat(as_text(template), args, fields)


class _PaddingAnything(string.Formatter):
    """An object with no format of its own, such as None or a list, was formatted as its text."""

    def format_field(self, value: Any, format_spec: str) -> Any:
        has_own = type(value).__format__ is not object.__format__ and not getattr(value, "ndim", 0)
        return format(value if has_own else str(value), format_spec)


def _transcode(owner: Any, name: str, encoding: str = "utf-8", errors: str = "strict") -> Any:
    if not getattr(codecs.lookup(encoding), "_is_text_encoding", True):
        return getattr(codecs, name)(as_bytes(owner), encoding)
    if name == "encode":
        return as_text(owner).encode(encoding, errors)
    # Text read from a file keeps any bytes that were not UTF-8, so encoding it again gives the file's own.
    return as_bytes(owner).decode(encoding, errors)


def _translate(owner: Any, _: str, table: Any, deleted: Any = "") -> str:
    return as_text(owner).translate(dict.fromkeys(map(ord, as_text(deleted)))).translate(table or {})


_STRING_METHODS: dict[str, Callable[..., Any]] = {
    **{"join": _join, "format": _format, "translate": _translate},
    **{"encode": _transcode, "decode": _transcode},
}
