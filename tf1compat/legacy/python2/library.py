"""Functions of the standard library, and NumPy's `divide`, with the results that they had under Python 2."""

from __future__ import annotations

import base64
import csv
import functools
import hashlib
import json
import math
import struct
import zlib
from collections.abc import Callable, Iterable
from typing import Any

from tf1compat.legacy.python2 import operators
from tf1compat.legacy.python2.dictionaries import Dict
from tf1compat.legacy.python2.text import as_bytes, as_text, with_text


class Whole(float):
    """A float with no fraction. NumPy took one as an index or a size up to 1.11, and still takes this."""

    def __index__(self) -> int:
        return int(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return float, (float(self),)


def floor(x: Any) -> float:
    return Whole(math.floor(x)) if math.isfinite(x) else float(x)


def ceil(x: Any) -> float:
    return Whole(math.ceil(x)) if math.isfinite(x) else float(x)


def numpy_divide(x1: Any, x2: Any, *args: Any, **options: Any) -> Any:
    """The same as `/`, and so a whole division of integers."""
    import numpy as np

    x1, x2 = (np.asarray(x) if isinstance(x, list | tuple) else x for x in (x1, x2))
    divide = np.floor_divide if operators.is_integer(x1) and operators.is_integer(x2) else np.true_divide
    return divide(*operators.promoted(x1, x2), *args, **options)


class _Hash:
    """A hash of `hashlib` that takes text too."""

    def __init__(self, real: Any) -> None:
        self._real = real

    def update(self, data: Any) -> None:
        self._real.update(as_bytes(data))

    def copy(self) -> _Hash:
        return _Hash(self._real.copy())

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)


def new_hash(name: str, data: Any = b"") -> _Hash:
    return _Hash(hashlib.new(name, as_bytes(data)))


md5, sha1, sha256, sha512 = (functools.partial(new_hash, name) for name in ("md5", "sha1", "sha256", "sha512"))


def crc32(data: Any, value: int = 0) -> int:
    """The result was signed."""
    return (zlib.crc32(as_bytes(data), value) + 2**31) % 2**32 - 2**31


class CsvWriter:
    """Writes bytes as the text that they hold."""

    def __init__(self, *args: Any, **options: Any) -> None:
        self._real = csv.writer(*args, **options)
        self.dialect = self._real.dialect

    def writerow(self, row: Iterable[Any]) -> None:
        self._real.writerow(map(as_text, row))

    def writerows(self, rows: Iterable[Iterable[Any]]) -> None:
        for row in rows:
            self.writerow(row)


class DictWriter(csv.DictWriter):
    """The same, for rows that are dictionaries."""

    def _dict_to_list(self, row: Any) -> Iterable[Any]:
        return map(as_text, super()._dict_to_list(row))  # type: ignore[misc]


def _reading_json(read: Callable[..., Any]) -> Callable[..., Any]:
    def wrapper(source: Any, encoding: str | None = None, **options: Any) -> Any:
        if not options.keys() & {"object_hook", "object_pairs_hook", "cls"}:
            options["object_pairs_hook"] = Dict
        return read(source, **options)

    return wrapper


def _writing_json(write: Callable[..., Any]) -> Callable[..., Any]:
    def wrapper(obj: Any, *args: Any, encoding: str | None = None, **options: Any) -> Any:
        if "cls" not in options:
            options.setdefault("default", _int_if_it_was_one)
        return write(with_text(obj), *args, **options)

    return wrapper


def _int_if_it_was_one(value: Any) -> Any:
    return int(value) if type(value).__name__ == "int64" else json.JSONEncoder().default(value)


def _taking_text(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *args, **options: function(*map(as_bytes, args), **options)


pack, unpack, unpack_from = _taking_text(struct.pack), _taking_text(struct.unpack), _taking_text(struct.unpack_from)
b64encode = _taking_text(base64.b64encode)


json_load, json_loads = _reading_json(json.load), _reading_json(json.loads)
json_dump, json_dumps = _writing_json(json.dump), _writing_json(json.dumps)
