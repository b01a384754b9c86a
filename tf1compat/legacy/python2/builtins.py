"""Python 2's builtins."""

from __future__ import annotations

import ast
import builtins
import codecs
import decimal
import functools
import io
import itertools
import numbers
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from tf1compat.legacy import type_tests
from tf1compat.legacy.libraries import numpy_scalars
from tf1compat.legacy.libraries.standard import reload  # noqa: F401
from tf1compat.legacy.python2.files import File
from tf1compat.legacy.python2.hash_table import old_hash
from tf1compat.legacy.python2.text import as_bytes, as_text

xrange = builtins.range
unicode = basestring = str
long = int
unichr = builtins.chr
raw_input = builtins.input
reduce = functools.reduce
intern = sys.intern
StandardError = Exception
file = (File, io.IOBase)


def builtin(name: str) -> Any:
    """The caller's own global of that name, if it has come by one; otherwise Python 2's builtin."""
    for namespace in (sys._getframe(1).f_globals, vars(builtins)):
        if name in namespace:
            return namespace[name]
    return globals()[name]


def range(*bounds: int) -> list[int]:
    return list(builtins.range(*bounds))


def zip(*iterables: Iterable[Any]) -> list[Any]:
    return list(builtins.zip(*iterables))  # noqa: B905


def map(function: Callable[..., Any] | None, *iterables: Iterable[Any]) -> list[Any]:
    rows = itertools.zip_longest(*iterables)
    if function is None:
        return list(rows if len(iterables) > 1 else iterables[0])
    return list(itertools.starmap(function, rows))


def filter(predicate: Callable[[Any], Any] | None, items: Iterable[Any]) -> Any:
    kept = builtins.filter(predicate, items)
    if builtins.isinstance(items, str):
        return "".join(kept)
    return tuple(kept) if builtins.isinstance(items, tuple) else list(kept)


def round(number: Any, ndigits: int = 0) -> float:
    """Halves go away from zero, and the result is always a float."""
    exact = decimal.Decimal(float(number))
    if not exact.is_finite():
        return float(number)
    context = decimal.Context(prec=decimal.MAX_PREC, rounding=decimal.ROUND_HALF_UP)
    return float(exact.quantize(decimal.Decimal(1).scaleb(-ndigits), context=context))


def cmp(left: Any, right: Any) -> int:
    return int(left > right) - int(left < right)


def sorted(items: Iterable[Any], cmp: Any = None, key: Any = None, reverse: bool = False) -> list[Any]:
    if cmp is None:
        return _ordering(builtins.sorted, list(items), key, reverse=bool(reverse))
    ordering = functools.cmp_to_key(cmp)
    return builtins.sorted(items, key=lambda item: ordering(key(item) if key else item), reverse=bool(reverse))


def _ordering(function: Callable[..., Any], items: Any, key: Any, **options: Any) -> Any:
    """Sort or choose among values that Python 3 may refuse to compare, such as None and a number."""
    try:
        return function(items, key=key, **options)
    except TypeError as error:
        if "not supported between" not in str(error):
            raise
    return function(items, key=lambda value: rank(key(value) if key else value), **options)


def rank(value: Any) -> tuple[Any, ...]:
    """None came first, then numbers, and then the other types by their names."""
    if value is None or builtins.isinstance(value, numbers.Real):
        return "", value is not None, value or 0
    if builtins.isinstance(value, (list, tuple)):
        return type(value).__name__, [rank(part) for part in value]
    return type_of(value).__name__, as_text(value)


def _choosing(choose: Callable[..., Any]) -> Callable[..., Any]:
    def wrapper(*values: Any, key: Any = None, **options: Any) -> Any:
        items = values[0] if len(values) == 1 else values
        return _ordering(choose, list(items) if builtins.isinstance(items, Iterator) else items, key, **options)

    return wrapper


max, min = _choosing(builtins.max), _choosing(builtins.min)


def hash(value: Any) -> int:
    hashed = old_hash(value)
    return builtins.hash(value) if hashed is None else hashed


def chr(code: int) -> str:
    """One byte. Above 127 that is no character, and is held as text holds any byte that is not UTF-8."""
    return as_text(bytes([code])) if 0 <= code < 256 else builtins.chr(code)


def item(container: Any, index: Any) -> Any:
    """`container[index]`. Of bytes, that was a string of one character."""
    found = numpy_scalars.item(container, index)
    return chr(found) if type(found) is int and builtins.isinstance(container, bytes) else found


def characters_if_bytes(source: Any) -> Any:
    """What a loop over `source` goes through."""
    return builtins.map(chr, source) if builtins.isinstance(source, bytes) else source


def type_of(value: Any) -> type:
    return str if type(value) is bytes else type_tests.type_of(value)


def input(prompt: str = "") -> Any:
    """Python 2 evaluated what was typed. Literals are enough for what scripts ask."""
    return ast.literal_eval(builtins.input(prompt).strip())


def ord(character: Any) -> int:
    """A library that iterates over bytes has already made each a number."""
    if builtins.isinstance(character, int):
        return character
    is_raw_byte = builtins.isinstance(character, str) and "\udc80" <= character <= "\udcff"
    return builtins.ord(as_bytes(character) if is_raw_byte else character)


def isinstance(value: Any, kinds: Any) -> bool:
    """Bytes were a `str`, and NumPy's int64 was an `int`."""
    if builtins.isinstance(value, kinds):
        return True
    if type(value).__name__ == "int64":
        return builtins.isinstance(0, kinds)
    return type(value) is bytes and builtins.isinstance("", kinds)


def bytearray(*args: Any) -> builtins.bytearray:
    return builtins.bytearray(as_bytes(args[0])) if len(args) == 1 else builtins.bytearray(*args)


def apply(function: Callable[..., Any], args: Iterable[Any] = (), kwargs: dict[str, Any] | None = None) -> Any:
    return function(*args, **(kwargs or {}))


def execfile(path: str, globals: dict[str, Any] | None = None, locals: Any = None) -> None:
    from tf1compat.legacy.adapting import compile_old

    if globals is None:
        globals, locals = sys._getframe(1).f_globals, sys._getframe(1).f_locals
    with open(path, "rb") as source:
        exec(compile_old(source.read(), path), globals, locals)


def exception(kind: Any, value: Any, traceback: Any = None) -> BaseException:
    """What `raise kind, value, traceback` raised."""
    if not builtins.isinstance(value, BaseException):
        value = kind(*value) if builtins.isinstance(value, tuple) else kind() if value is None else kind(value)
    return value.with_traceback(traceback) if traceback else value


def join_words(words: Iterable[str], sep: str = " ") -> str:
    return sep.join(words)


def setdefaultencoding(encoding: str) -> None:
    """Bytes and text already meet in UTF-8, which is what scripts ask for."""
    if codecs.lookup(encoding).name not in ("utf-8", "ascii"):
        raise ValueError(f"sys.setdefaultencoding({encoding!r}) is not restored. Decode the data where it is read.")
