"""NumPy functions that are gone, or that refuse what they once took. What works today is passed straight through."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterator, ValuesView
from typing import Any

import numpy as np

from tf1compat.legacy.libraries.numpy_scalars import promoted
from tf1compat.legacy.python2.files import raw
from tf1compat.legacy.python2.text import as_bytes
from tf1compat.legacy.tables import libraries

NINF, PZERO, NZERO = -np.inf, 0.0, -0.0
RankWarning = getattr(np, "RankWarning", None) or np.exceptions.RankWarning
trapz = getattr(np, "trapezoid", None) or np.trapz  # type: ignore[attr-defined]
sctypes = {
    "int": [np.int8, np.int16, np.int32, np.int64],
    "uint": [np.uint8, np.uint16, np.uint32, np.uint64],
    "float": [np.float16, np.float32, np.float64, np.longdouble],
    "complex": [np.complex64, np.complex128, np.clongdouble],
    "others": [bool, object, bytes, str, np.void],
}
# NumPy 2's `import *` began hiding builtins such as `max`.
_RESTORED = {name.removeprefix("numpy.") for name in libraries.NAMES if name.rpartition(".")[0] == "numpy"}
_BUILTINS = {"abs", "bool", "complex", "float", "int", "long", "max", "min", "object", "pow", "round", "str", "unicode"}
STAR_NAMES = sorted(name for name in {*np.__all__, *_RESTORED} - _BUILTINS if not name.startswith("_"))


def alen(a: Any) -> int:
    return len(np.atleast_1d(a))


def asscalar(a: Any) -> Any:
    return a.item()


def asfarray(a: Any, dtype: Any = np.float64) -> np.ndarray:
    return np.asarray(a, dtype if np.issubdtype(dtype, np.inexact) else np.float64)


def in1d(ar1: Any, ar2: Any, assume_unique: bool = False, invert: bool = False) -> np.ndarray:
    return np.isin(np.ravel(ar1), ar2, assume_unique, invert)


def msort(a: Any) -> np.ndarray:
    return np.sort(a, axis=0)


class _Casts:
    def __getitem__(self, dtype: Any) -> Callable[[Any], np.ndarray]:
        return lambda value: np.asarray(value).astype(dtype)


cast = _Casts()


def _lenient(make: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
    """Until 1.24 ragged lists made arrays of objects. Until 2.0 integers wrapped, and `copy=False` was a wish."""

    @functools.wraps(make)
    def wrapper(*args: Any, **options: Any) -> np.ndarray:
        if "copy" in options and not options["copy"]:
            options.pop("copy")
            return asarray(*args, **options) if len(options) <= 1 else make(*args, copy=None, **options)
        try:
            return make(*args, **options)
        except (ValueError, OverflowError) as error:
            dtype = args[1] if len(args) > 1 else options.get("dtype")
            if args and "out of bounds for" in str(error):
                return make(args[0]).astype(dtype)
            if args and dtype is None and "inhomogeneous" in str(error):
                return make(args[0], dtype=object)
            raise

    return wrapper


array = _lenient(np.array)
asarray = _lenient(np.asarray)


def _as_array_if_list(value: Any) -> Any:
    return asarray(value) if isinstance(value, list | tuple) else value


def _taking_ragged_lists(function: Any) -> Callable[..., Any]:
    @functools.wraps(function)
    def wrapper(*args: Any, **options: Any) -> Any:
        try:
            return function(*args, **options)
        except ValueError as error:
            if not args or "inhomogeneous" not in str(error):
                raise
        return function(_as_array_if_list(args[0]), *args[1:], **options)

    return wrapper


_delete, _reshape = _taking_ragged_lists(np.delete), _taking_ragged_lists(np.reshape)


def _giving_floats(function: Any) -> Callable[..., Any]:
    """Until 2.1 integers came back as floats, so a Python 2 division after it was not a whole one."""

    @functools.wraps(function)
    def wrapper(*args: Any, **options: Any) -> Any:
        result = function(*args, **options)
        is_integer = isinstance(result, np.ndarray | np.generic) and result.dtype.kind in "iub"
        return result.astype(np.promote_types(result.dtype, np.float16)) if is_integer else result

    return wrapper


floor, ceil, trunc = map(_giving_floats, (np.floor, np.ceil, np.trunc))


def _renaming(function: Any, old: str, new: str) -> Callable[..., Any]:
    @functools.wraps(function)
    def wrapper(*args: Any, **options: Any) -> Any:
        return function(*args, **{new if name == old else name: value for name, value in options.items()})

    return wrapper


histogram = _renaming(np.histogram, "normed", "density")
percentile = _renaming(np.percentile, "interpolation", "method")
unravel_index = _renaming(np.unravel_index, "dims", "shape")


def expand_dims(a: Any, axis: Any) -> Any:
    """Until 1.18 an axis past the end meant the end."""
    return np.expand_dims(a, min(axis, np.ndim(a)) if isinstance(axis, int) else axis)


def issubdtype(arg1: Any, arg2: Any) -> bool:
    """Until 1.19 `float` stood for every width of float, and `int` for every signed integer."""
    for builtin, family in ((float, np.floating), (int, np.signedinteger), (complex, np.complexfloating)):
        if arg2 is builtin:
            return np.issubdtype(arg1, family)
    return np.issubdtype(arg1, arg2)


def set_printoptions(*args: Any, **options: Any) -> None:
    """Until 1.16 a threshold of NaN printed everything."""
    if str(options.get("threshold")) == "nan":
        options["threshold"] = sys.maxsize
    np.set_printoptions(*args, **options)


def frombuffer(buffer: Any, *args: Any, **options: Any) -> np.ndarray:
    return np.frombuffer(as_bytes(buffer), *args, **options)


def delete(arr: Any, obj: Any, axis: int | None = None) -> Any:
    """Until 1.19 the places could be floats, as they are in an empty array."""
    is_float = isinstance(obj, np.ndarray) and obj.dtype.kind == "f"
    return _delete(arr, obj.astype(int) if is_float else obj, axis)


asanyarray = _lenient(np.asanyarray)
shape, size, copy, take, append, split, array_split, transpose, squeeze, permutation, choice = map(
    _taking_ragged_lists,
    (
        *(np.shape, np.size, np.copy, np.take, np.append, np.split, np.array_split, np.transpose, np.squeeze),
        *(np.random.permutation, np.random.choice),
    ),
)


def _saving_ragged_lists(archive: Any) -> Callable[..., None]:
    @functools.wraps(archive)
    def wrapper(file: Any, *args: Any, **named: Any) -> None:
        archive(raw(file), *map(_as_array_if_list, args), **{key: _as_array_if_list(named[key]) for key in named})

    return wrapper


savez, savez_compressed = map(_saving_ragged_lists, (np.savez, np.savez_compressed))


def _taking_iterators(join: Any) -> Callable[..., np.ndarray]:
    @functools.wraps(join)
    def wrapper(*args: Any, **options: Any) -> np.ndarray:
        if args and isinstance(args[0], Iterator | ValuesView):
            args = (list(args[0]), *args[1:])
        return join(*args, **options)

    return wrapper


sum, stack, vstack, hstack, dstack, column_stack = map(
    _taking_iterators, (np.sum, np.stack, np.vstack, np.hstack, np.dstack, np.column_stack)
)


def where(condition: Any, *choices: Any) -> Any:
    """Until 2.1 a scalar condition counted as an array of one."""
    return np.where(condition, *promoted(*choices)) if choices else nonzero(condition)


def nonzero(a: Any) -> tuple[np.ndarray, ...]:
    return np.nonzero(np.atleast_1d(a))


def clip(a: Any, a_min: Any = None, a_max: Any = None, *args: Any, **options: Any) -> Any:
    low, high = (promoted(a, bound)[1] if np.ndim(a) else bound for bound in (a_min, a_max))
    return (
        np.clip(a, low, high, *args, **options)
        if "min" not in options and "max" not in options
        else np.clip(a, **options)
    )


def fromstring(string: Any, dtype: Any = float, count: int = -1, sep: str = "") -> np.ndarray:
    if sep:
        return np.fromstring(string, dtype, count, sep=sep)
    return np.frombuffer(as_bytes(string), dtype, count).copy()


def load(
    file: Any,
    mmap_mode: Any = None,
    allow_pickle: bool = True,
    fix_imports: bool = True,
    encoding: Any = "latin1",
    **options: Any,
) -> Any:
    """Until 1.16.3 pickled arrays loaded by default. Latin-1 reads those that Python 2 wrote."""
    return np.load(raw(file), mmap_mode, allow_pickle, fix_imports, encoding, **options)


def save(file: Any, arr: Any, allow_pickle: bool = True, fix_imports: bool = True) -> None:
    np.save(raw(file), _as_array_if_list(arr), allow_pickle)


def linspace(start: Any, stop: Any, num: Any = 50, *args: Any, **options: Any) -> Any:
    return np.linspace(start, stop, int(num), *args, **options)


def reshape(a: Any, newshape: Any = None, order: Any = "C", *, shape: Any = None, **options: Any) -> np.ndarray:
    return _reshape(a, newshape if shape is None else shape, order=order, **options)
