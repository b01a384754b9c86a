"""Scalars as NumPy 1 treated them: promoted by value (until 2.0), and one-element arrays among them (until 2.4)."""

from __future__ import annotations

import re
from typing import Any

from tf1compat.hooks import when_imported

_PYTHON_NUMBERS = (int, float, bool, complex)
# Checked first, since this runs for every operator and a failing `isinstance` is slow.
PLAIN = frozenset((*_PYTHON_NUMBERS, str, list, tuple))
_RANKS = {"b": 0, "u": 1, "i": 1, "f": 2, "c": 2}
_CONVERSION = re.compile(r"%[-+ #0]*(\*|\d*)\.?(\*|\d*)[hlL]?(.)")

# Scripts set variables such as OMP_NUM_THREADS before they import NumPy, so it is left for them to import.
np: Any = None
_ARRAY: Any = ()
_NUMPY: Any = ()


def _bind(numpy: Any) -> None:
    global np, _ARRAY, _NUMPY
    np, _ARRAY = numpy, numpy.ndarray
    # NumPy 1 promotes by value itself, so there nothing counts as needing help.
    _NUMPY = () if numpy.__version__.startswith("1.") else (numpy.ndarray, numpy.generic)


when_imported("numpy", _bind)


def promoted(left: Any, right: Any) -> tuple[Any, Any]:
    """Return the operands, with any scalar cast so that today's NumPy gives the type that NumPy 1 did."""
    if type(left) in PLAIN and type(right) in PLAIN:
        return left, right
    if not (isinstance(left, _NUMPY) or isinstance(right, _NUMPY)):
        return left, right
    left_type, right_type = _numeric_type(left), _numeric_type(right)
    if left_type is None or right_type is None:
        return left, right
    left_is_array, right_is_array = getattr(left, "ndim", 0), getattr(right, "ndim", 0)
    if left_is_array and right_is_array:
        return left, right
    if left_is_array:
        return left, _beside_array(right, right_type, left_type)
    if right_is_array:
        return _beside_array(left, left_type, right_type), right
    if left_type == right_type:
        return left, right
    common = np.promote_types(left_type, right_type).type
    return common(left), common(right)


def promoted_right(left: Any, right: Any) -> Any:
    """The same for `left += right`, where an array on the left keeps its type whatever is added."""
    if type(left) is _ARRAY or (type(left) in PLAIN and type(right) in PLAIN):
        return right
    return promoted(left, right)[1]


def _numeric_type(value: Any) -> Any:
    if type(value) in _PYTHON_NUMBERS:
        return np.dtype(type(value)) if type(value) is not int or -(2**63) <= value < 2**63 else None
    if isinstance(value, float):
        return np.dtype(float)
    if isinstance(value, _ARRAY) and type(value) is not _ARRAY and not value.ndim:
        # Such as `np.ma.masked`, which a cast would spoil.
        return None
    return value.dtype if isinstance(value, _NUMPY) and value.dtype.kind in _RANKS else None


def _beside_array(scalar: Any, scalar_type: Any, array_type: Any) -> Any:
    """A scalar counted by its value, unless it was of a higher kind than the array."""
    if type(scalar) is float and array_type.char in "fd" and -1e38 < scalar < 1e38:
        return scalar
    if _RANKS[scalar_type.kind] <= _RANKS[array_type.kind]:
        scalar_type = np.min_scalar_type(scalar)
        if array_type.kind == "i" and scalar_type.kind == "u":
            scalar_type = np.min_scalar_type(-int(scalar) - 1)
        elif array_type.kind in "fc" and scalar_type.kind in "iub":
            scalar_type = np.promote_types(scalar_type, np.float16)
    common = np.promote_types(scalar_type, array_type)
    return scalar if common == array_type and type(scalar) in _PYTHON_NUMBERS else common.type(scalar)


def as_scalar(value: Any) -> Any:
    return value.flat[0] if isinstance(value, _ARRAY) and value.size == 1 else value


def format_operand(template: Any, values: Any) -> Any:
    """The right side of `template % values`, with one-element arrays made scalars where a number is wanted."""
    several = isinstance(values, tuple)
    items = values if several else (values,)
    if not isinstance(template, str) or not any(isinstance(value, _ARRAY) for value in items):
        return values
    kinds = []
    for width, precision, kind in _CONVERSION.findall(template):
        kinds += ["d"] * (width, precision).count("*") + [kind] * (kind != "%")
    if len(kinds) != len(items):
        return values
    return tuple(value if kind in "sra" else as_scalar(value) for kind, value in zip(kinds, items, strict=True))


def comparable(value: Any, literal: Any) -> Any:
    """What to compare with `[]` or a string. Until 1.25 an array that could not be compared was simply unequal."""
    if type(value) is not _ARRAY:
        return value
    if isinstance(literal, str):
        return object() if value.dtype.kind in _RANKS else value
    return object() if type(literal) is list and not literal and value.shape[-1:] not in ((), (0,), (1,)) else value


def item(container: Any, index: Any) -> Any:
    """`container[index]`."""
    if isinstance(index, list) and isinstance(container, _ARRAY):
        index = _old_index(index)
    return container[index]


def _old_index(index: list[Any]) -> Any:
    """Until 1.23 a short list that held sequences or slices was a tuple: one entry for each axis."""
    is_per_axis = any(
        part is None or part is ... or isinstance(part, (list, tuple, range, slice, _ARRAY)) for part in index[:32]
    )
    return tuple(index) if is_per_axis and len(index) < 32 else index


def assignable(container: Any) -> Any:
    """What to subscript in `container[index] = value`."""
    return _Elements(container) if type(container) is _ARRAY else container


class _Elements:
    __slots__ = ("_array",)

    def __init__(self, array: Any) -> None:
        self._array = array

    def __getitem__(self, index: Any) -> Any:
        return item(self._array, index)

    def __setitem__(self, index: Any, value: Any) -> None:
        if isinstance(index, list):
            index = _old_index(index)
        if type(value) is _ARRAY and self._array.dtype.kind != "O":
            value = as_scalar(value)
        try:
            self._array[index] = value
        except OverflowError:
            # Integers that did not fit wrapped around.
            self._array[index] = np.asarray(value).astype(self._array.dtype)
