"""Operators that Python 3 changed: `/` on integers, and anything between bytes and text or with None."""

from __future__ import annotations

import numbers
import operator
from collections.abc import Collection
from typing import Any

from tf1compat._locations import current_user_line
from tf1compat.legacy.libraries.numpy_scalars import PLAIN, comparable, format_operand, promoted
from tf1compat.legacy.notices import tell_once
from tf1compat.legacy.python2.builtins import rank
from tf1compat.legacy.python2.text import as_bytes, as_text, make_str, with_text

_COMPARISONS = {
    **{"Eq": operator.eq, "NotEq": operator.ne, "Lt": operator.lt, "LtE": operator.le},
    **{"Gt": operator.gt, "GtE": operator.ge},
}
_NUMBERS = (int, float, bool, complex)


def divide(left: Any, right: Any, guessed_from: str | None = None) -> Any:
    if is_integer(left) and is_integer(right):
        if guessed_from and _leaves_remainder(left, right):
            _tell_of_guess(
                f"{_shown(left, right, left // right)}, as in Python 2", "was taken for Python 2 because", guessed_from
            )
        return operator.floordiv(*promoted(left, right))
    # Tensors, dimensions and the user's own classes still carry their Python 2 operator.
    for operand, method, other in ((left, "__div__", right), (right, "__rdiv__", left)):
        if hasattr(type(operand), method) and (result := getattr(operand, method)(other)) is not NotImplemented:
            return result
    return operator.truediv(*promoted(left, right))


def is_integer(value: Any) -> bool:
    return isinstance(value, numbers.Integral) or getattr(getattr(value, "dtype", None), "kind", "f") in "iub"


def divide_in_doubt(left: Any, right: Any, sign: str) -> Any:
    """Python 3's `/`, in a program of which some part is Python 2."""
    if is_integer(left) and is_integer(right) and _leaves_remainder(left, right):
        _tell_of_guess(f"{_shown(left, right, left / right)}, as in Python 3", "ran as Python 3 although", sign)
    return operator.truediv(*promoted(left, right))


def _leaves_remainder(left: Any, right: Any) -> bool:
    remainder = operator.mod(*promoted(left, right))
    return bool(remainder.any() if hasattr(remainder, "any") else remainder)


def _shown(left: Any, right: Any, result: Any) -> str:
    return (
        f"/ on these arrays of integers gives {result.dtype}"
        if getattr(result, "ndim", 0)
        else f"{left} / {right} is {result}"
    )


def _tell_of_guess(headline: str, reading: str, sign: str) -> None:
    where = current_user_line()
    tell_once(
        ("division", where and where.file),
        headline,
        f"The file parses as both Python 2 and 3, and {reading} the program uses {sign}.",
        "Pass --python2 or --python3 to say which it was written for.",
    )


def divide_in_place(left: Any, right: Any, guessed_from: str | None) -> Any:
    if type(left).__module__ == "numpy" and left.ndim:
        return (operator.ifloordiv if is_integer(left) and is_integer(right) else operator.itruediv)(left, right)
    return divide(left, right, guessed_from)


def _alike(left: Any, right: Any) -> tuple[Any, Any]:
    if isinstance(left, str) and isinstance(right, bytes):
        return left, as_text(right)
    if isinstance(left, bytes) and isinstance(right, str):
        return as_text(left), right
    return left, right


def add(left: Any, right: Any) -> Any:
    if type(left) in PLAIN and type(right) in PLAIN:
        return left + right
    return operator.add(*promoted(*_alike(left, right)))


def addend(left: Any, right: Any) -> Any:
    """The right side of `+=`, made the same kind of string as the left."""
    if type(left) is type(right):
        return right
    return as_text(right) if isinstance(left, str) else as_bytes(right) if isinstance(left, bytes) else right


class _Float(float):
    def __str__(self) -> str:
        return make_str(float(self))


def formattable(value: Any) -> Any:
    if type(value) is list and any(isinstance(part, bytes) for part in value):
        return with_text(value)
    return _Float(value) if type(value) is float else as_text(value)


def modulo(left: Any, right: Any) -> Any:
    if type(left) is int is type(right):
        return left % right
    if not isinstance(left, (str, bytes)):
        return operator.mod(*promoted(left, right))
    template = as_text(left)
    right = tuple(map(formattable, right)) if isinstance(right, tuple) else formattable(right)
    return template % format_operand(template, right)


def compare(left: Any, right: Any, kind: str) -> Any:
    if kind in ("In", "NotIn"):
        left, right = _alike(left, right)
        twin = as_bytes(left) if isinstance(left, str) and not isinstance(right, str) else as_text(left)
        found = _holds(right, left) or (twin is not left and isinstance(right, Collection) and _holds(right, twin))
        return found == (kind == "In")
    if (left is None or right is None) and kind not in ("Eq", "NotEq"):
        # None was less than everything else.
        left, right = left is not None, right is not None
    left, right = _alike(left, right)
    if kind in ("Eq", "NotEq"):
        left = comparable(left, right)
    elif type(left) is not type(right) and type(left) in PLAIN and type(right) in PLAIN:
        left, right = (left, right) if type(left) in _NUMBERS and type(right) in _NUMBERS else (rank(left), rank(right))
    outcome = _COMPARISONS[kind](_like_array(left, right), _like_array(right, left))
    if type(left) in (list, tuple) and kind in ("Eq", "NotEq") and outcome is (kind == "NotEq"):
        return _COMPARISONS[kind](with_text(left), with_text(right))
    return outcome


def _holds(container: Any, value: Any) -> bool:
    if isinstance(container, str | bytes) and isinstance(value, str | bytes):
        return as_text(value) in as_text(container)
    return _like_array(value, container) in container


def _like_array(value: Any, other: Any) -> Any:
    """`value`, made bytes or text to match `other` if that is an array of strings, such as a fetched batch."""
    if isinstance(value, (str, bytes)) and type(other).__name__ == "ndarray" and other.size:
        return as_bytes(value) if isinstance(other.flat[0], bytes) else as_text(value)
    return value
