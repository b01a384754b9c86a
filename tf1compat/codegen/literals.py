"""Values as Python source. Whatever a string holds, it stays a string."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

#: An array with more entries than this, or a longer text, is stored beside the module.
_MOST_ENTRIES = 64
_MOST_CHARACTERS = 600
#: What Python's own values are converted to, where nothing says otherwise.
DEFAULT_DTYPES = (tf.int32, tf.float32, tf.bool, tf.string)


def dtype(value: object) -> str:
    """The source of a dtype, such as `tf.float32`."""
    return f"tf.{tf.as_dtype(value).base_dtype.name}"


def text(value: bytes | str) -> str:
    """The source of a string: a str literal if it is UTF-8, and otherwise a bytes one."""
    try:
        return repr(value.decode() if isinstance(value, bytes) else value)
    except UnicodeDecodeError:
        return repr(value)


def array(value: Any) -> str:
    """The source of a scalar or array, as nested lists in the fewest digits that give the same bits back."""
    if isinstance(value, np.ndarray):
        return f"[{', '.join(map(array, value))}]" if value.ndim else array(value[()])
    if isinstance(value, bytes | str):
        return text(bytes(value) if isinstance(value, bytes) else str(value))
    if isinstance(value, float | np.floating):
        return _real(value)
    return repr(value.item() if isinstance(value, np.generic) else value)


def _real(value: Any) -> str:
    """The source of a float, as a fraction such as `1 / 255` where that is exact and shorter."""
    if not math.isfinite(value):
        return f"float('{value}')"
    digits = repr(float(str(value)))
    if type(value)(float(digits)) != value:
        return repr(float(value))
    whole = round(1 / float(value)) if 1e-6 < value < 0.5 else 0
    return f"1 / {whole}" if whole and len(digits) > 8 and type(value)(1 / whole) == value else digits


def is_small(value: np.ndarray) -> bool:
    """Whether an array is short enough to be written in the module's text."""
    return value.size <= _MOST_ENTRIES and len(array(value)) <= _MOST_CHARACTERS


def shape(value: object) -> str:
    """The source of a shape, as a list, or `None` for an unknown rank."""
    dimensions = tf.TensorShape(value)
    return "None" if dimensions.rank is None else repr(dimensions.as_list())


def sequence(items: list[str]) -> str:
    """One value bare, and several as a tuple."""
    return items[0] if len(items) == 1 else f"({', '.join(items)})"


def mapping(keys: Sequence[object], items: list[str]) -> str:
    """The source of a dict. `items` are source already, and `keys` are not."""
    return "{" + ", ".join(f"{key!r}: {item}" for key, item in zip(keys, items, strict=True)) + "}"


def call(function: str, *arguments: str, **keywords: object) -> str:
    """The source of a call, from the source of its arguments. A keyword that is None is left out."""
    named = [f"{name}={value}" for name, value in keywords.items() if value is not None]
    return f"{function}({', '.join([*arguments, *named])})"
