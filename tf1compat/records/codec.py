"""Between arrays and the features that a schema's Field describes."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from google.protobuf.message import Message

from tf1compat._messages import BadInput
from tf1compat.records import protos
from tf1compat.records.schema import Field
from tf1compat.records.source import Columns

_SIGNED = {"uint32": "int32", "uint64": "int64", "bool": "uint8"}
_WIDEST = {"b": 1, "i": 8, "u": 8, "f": 8, "c": 16, "M": 8, "m": 8}


def field_for(key: str, dtype: np.dtype, shape: Sequence[int]) -> Field:
    """Choose the storage: a single integer or float32 as old readers expect it, and any other numbers raw."""
    shape = tuple(map(int, shape))
    if dtype.kind in "SU":
        return Field(key, "bytes", "string", "string", shape, numpy_dtype=dtype.newbyteorder("<").str)
    if dtype.itemsize > _WIDEST.get(dtype.kind, -1):
        raise BadInput(f"{key!r} has the dtype {dtype}, which TensorFlow cannot hold", "Convert it with astype().")
    name, numpy_dtype = ("int64", dtype.newbyteorder("<").str) if dtype.kind in "Mm" else (dtype.name, None)
    if not shape and dtype.kind in "biuMm":
        return Field(key, "int64", name, "int64", numpy_dtype=numpy_dtype)
    if not shape and name == "float32":
        return Field(key, "float", name, name)
    return Field(key, "raw", name, _SIGNED.get(name, name), shape, numpy_dtype=numpy_dtype)


def cells_of(field: Field, rows: np.ndarray) -> list[Any]:
    """The cell to store for each item along the first axis. `source.Columns` says what a cell is."""
    if field.storage == "int64":
        return list(rows.astype(np.int64).tolist())
    if field.storage == "bytes":
        strings = rows.reshape(len(rows), math.prod(rows.shape[1:])).tolist()
        return [[s.encode(errors="surrogatepass") if isinstance(s, str) else s for s in row] for row in strings]
    data = rows.astype(rows.dtype.newbyteorder("<"), copy=False).tobytes()
    size = len(data) // max(1, len(rows))
    return [data[index * size : (index + 1) * size] for index in range(len(rows))]


def serialise(fields: Sequence[Field], columns: Columns, keys: Mapping[str, str]) -> Iterator[bytes]:
    """Yield each record as an Example with its features in the order of `fields`, renamed by `keys`."""
    layout: list[tuple[str, str]] = [(field.key, field.storage) for field in fields]
    layout += [(field.shape_key, "shape") for field in fields if field.shape_key]
    any_optional = any(field.optional for field in fields)
    # Filling one message again and again is several times faster than building each anew.
    message, setters, last_present = None, [], None
    for row in zip(*(columns[key] for key, _ in layout), strict=True):
        present = [cell is not None for cell in row] if any_optional else None
        if message is None or present != last_present:
            message, last_present = protos.ExampleProto(), present
            message.features.SetInParent()
            setters = [
                None if cell is None else _setter(message.features.entry.add(key=keys[key]).value, storage)
                for (key, storage), cell in zip(layout, row, strict=True)
            ]
        for setter, cell in zip(setters, row, strict=True):
            if setter:
                setter(cell)
        yield message.SerializeToString()


def _setter(feature: Message, storage: str) -> Callable[[Any], None]:
    """A function that stores a cell in one Feature message, replacing the last."""
    if storage == "float":
        # As packed bytes, because a Python float would change the bits of some NaNs.
        return lambda cell: feature.float.ParseFromString(b"\n\x04" + cell)
    holder, blank = (feature.int64, 0) if storage in ("int64", "shape") else (feature.bytes, b"")
    holder.value.append(blank)
    return functools.partial(holder.value.__setitem__, slice(None) if storage in ("bytes", "shape") else 0)


def decode(field: Field, features: Mapping[str, protos.Values]) -> Any:
    """Return a feature as it was written. Raises ValueError if it is not as `field` says."""
    if field.key not in features:
        if field.optional:
            return None
        raise ValueError("it is missing")
    values: Any = features[field.key]
    expected = field.storage if field.storage in ("int64", "float") else "bytes"
    if protos.kind_of(values) != expected:
        raise ValueError(f"it holds {protos.kind_of(values)}, not {expected}")
    if field.storage in ("raw", "image"):
        (values,) = values
    if field.storage == "image":
        return values
    if field.shape_key and field.shape_key not in features:
        raise ValueError(f"its shape, {field.shape_key!r}, is missing")
    shape: Any = tuple(features[field.shape_key]) if field.shape_key else field.shape
    if field.storage == "bytes":
        dtype = np.dtype(field.numpy_dtype or object)
        strings = [value.decode(errors="surrogatepass") for value in values] if dtype.kind == "U" else values
        array = np.array(strings, dtype if dtype.itemsize else object).reshape(shape)
        return array[()]
    if field.storage == "raw":
        values = np.frombuffer(values, np.dtype(field.stored_dtype).newbyteorder("<"))
    array = values.astype(field.dtype).reshape(shape)
    return (array.view(field.numpy_dtype) if field.numpy_dtype else array)[()]
