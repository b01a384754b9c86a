"""Operators that Python 3 changed: `/` on integers, and anything between bytes and text or with None."""

from __future__ import annotations

import numbers
import operator
from typing import Any

from tf1compat._locations import current_user_line
from tf1compat._messages import say
from tf1compat.legacy.libraries.numpy_scalars import PLAIN, format_operand, promoted
from tf1compat.legacy.python2.text import as_bytes, as_text, make_str

_COMPARISONS = {
    **{"Eq": operator.eq, "NotEq": operator.ne, "Lt": operator.lt, "LtE": operator.le},
    **{"Gt": operator.gt, "GtE": operator.ge},
}
_told_of_guess: set[str] = set()


def divide(left: Any, right: Any, guessed_from: str | None = None) -> Any:
    if _is_integer(left) and _is_integer(right):
        if guessed_from and isinstance(left, int) and isinstance(right, int) and left % right:
            _tell_of_guess(left, right, guessed_from)
        return operator.floordiv(*promoted(left, right))
    # Tensors, dimensions and the user's own classes still carry their Python 2 operator.
    for operand, method, other in ((left, "__div__", right), (right, "__rdiv__", left)):
        if hasattr(type(operand), method) and (result := getattr(operand, method)(other)) is not NotImplemented:
            return result
    return operator.truediv(*promoted(left, right))


def _is_integer(value: Any) -> bool:
    return isinstance(value, numbers.Integral) or getattr(getattr(value, "dtype", None), "kind", "f") in "iub"


def _tell_of_guess(left: int, right: int, evidence: str) -> None:
    where = current_user_line()
    if where and where.file not in _told_of_guess:
        _told_of_guess.add(where.file)
        say(
            f"{where}: {left} / {right} is {left // right}, as in Python 2",
            f"The file parses as both Python 2 and 3, and was taken for Python 2 because it uses {evidence}.",
            "Pass --python2 if that is right, or --python3 if it is not.",
        )


def divide_in_place(left: Any, right: Any, guessed_from: str | None) -> Any:
    if type(left).__module__ == "numpy" and left.ndim:
        return (operator.ifloordiv if _is_integer(left) and _is_integer(right) else operator.itruediv)(left, right)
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
        found = left in right or (isinstance(left, bytes) and as_text(left) in right)
        return found == (kind == "In")
    if (left is None or right is None) and kind not in ("Eq", "NotEq"):
        # None was less than everything else.
        left, right = left is not None, right is not None
    return _COMPARISONS[kind](*_alike(left, right))
