"""Messages that take what old protobuf took: booleans as integers, one-element arrays, and Python 2's `str`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from tf1compat.legacy.libraries.numpy_scalars import as_scalar
from tf1compat.legacy.python2.text import as_bytes


class _Lenient(type):
    """The type of a stand-in for a message class. Calling the stand-in makes a real message."""

    message: Any
    convert: Callable[[Any], Any]

    def __call__(cls, **fields: Any) -> Any:
        fields = {name: list(value) if isinstance(value, Iterator) else value for name, value in fields.items()}
        # Some versions take a two-dimensional array without complaint, and keep nothing of it.
        fields = {name: list(value) if getattr(value, "ndim", 0) > 1 else value for name, value in fields.items()}
        try:
            return cls.message(**fields)
        except TypeError:
            fields = {name: cls._converted(value) for name, value in fields.items()}
        return cls.message(**fields)

    def _converted(cls, value: Any) -> Any:
        return list(map(cls.convert, value)) if isinstance(value, list | tuple | np.ndarray) else cls.convert(value)

    def __getattr__(cls, name: str) -> Any:
        return getattr(cls.message, name)

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, cls.message)


def _lenient(message: Any, convert: Callable[[Any], Any]) -> Any:
    return _Lenient(message.__name__, (), {"message": message, "convert": staticmethod(convert)})


def _as_number(value: Any) -> Any:
    value = as_scalar(value)
    return int(value) if isinstance(value, bool | np.bool_) else value


Int64List = _lenient(tf.train.Int64List, _as_number)
FloatList = _lenient(tf.train.FloatList, _as_number)
BytesList = _lenient(tf.train.BytesList, as_bytes)
ConfigProto = _lenient(tf.compat.v1.ConfigProto, _as_number)
