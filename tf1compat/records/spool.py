"""Records that arrive one at a time, set aside on disk until their features are fully known."""

from __future__ import annotations

import array
import dataclasses
import marshal
from collections.abc import Collection, Mapping
from typing import Any, BinaryIO

import numpy as np

from tf1compat._messages import BadInput
from tf1compat.records import codec
from tf1compat.records.framing import MAX_RECORD_BYTES
from tf1compat.records.schema import Field
from tf1compat.records.source import Columns, Source, common_shape, shape_key_for


class DiskList:
    """A list of plain Python values, kept in a scratch file."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._ends = array.array("Q", [0])
        self.largest = 0

    def __len__(self) -> int:
        return len(self._ends) - 1

    def append(self, item: Any) -> None:
        size = self._file.write(marshal.dumps(item))
        self._ends.append(self._ends[-1] + size)
        self.largest = max(self.largest, size)

    def __getitem__(self, index: int) -> Any:
        self._file.seek(self._ends[index])
        return marshal.loads(self._file.read(self._ends[index + 1] - self._ends[index]))


class Spool:
    """Holds records on disk while it learns each feature's type, its varying dimensions and whether it is optional."""

    def __init__(self, file: BinaryIO, images: Collection[str] = ()) -> None:
        self._stored = DiskList(file)
        self._images = images
        self._fields: dict[str, Field] = {}

    def __len__(self) -> int:
        return len(self._stored)

    def add(self, record: Mapping[str, Any], where: str) -> None:
        """Add a record, or raise BadInput and stay as before."""
        fields, cells = {}, {}
        for key, value in record.items():
            if not isinstance(key, str):
                raise BadInput(f"{where}: the name of a feature must be a string, not {key!r}")
            if value is not None:
                field, cell = (
                    self._picture(key, value, where) if key in self._images else self._array(key, value, where)
                )
                cells[key] = cell, field.shape
                fields[key] = self._merged(field, where)
        self._stored.append(cells)
        for key in self._fields.keys() - fields.keys():
            fields[key] = dataclasses.replace(self._fields[key], optional=True)
        self._fields.update(fields)

    def source(self) -> Source:
        """The records added so far, with their final fields."""
        fields = [
            dataclasses.replace(f, shape_key=shape_key_for(f.key)) if None in f.shape and f.storage != "image" else f
            for f in self._fields.values()
        ]
        if not fields and len(self):
            raise BadInput("no record has any feature")

        def columns(indices: np.ndarray) -> Columns:
            records = [self._stored[index] for index in indices.tolist()]
            result = {}
            for field in fields:
                pairs = [record.get(field.key, (None, None)) for record in records]
                result[field.key] = [cell for cell, _ in pairs]
                if field.shape_key:
                    result[field.shape_key] = [shape for _, shape in pairs]
            return result

        return Source(fields, len(self), columns, self._stored.largest)

    def _picture(self, key: str, value: Any, where: str) -> tuple[Field, bytes]:
        from tf1compat.records import pictures

        if not isinstance(value, bytes):
            raise BadInput(f"{where}: {key!r} must be the bytes of a picture file, not {type(value).__name__}")
        picture = pictures.prepare(value, f"{where}: {key!r}", pictures.Treatment())
        return Field(key, "image", "uint8", "uint8", picture.shape), picture.data

    def _array(self, key: str, value: Any, where: str) -> tuple[Field, Any]:
        """The field that describes one value, and its cell."""
        try:
            values = self._as_array(key, value)
        except (ValueError, OverflowError) as error:
            raise BadInput(f"{where}: {key!r} is not an array: {error}") from None
        if values.nbytes > MAX_RECORD_BYTES:
            raise BadInput(f"{where}: {key!r} has {values.nbytes:,} bytes, and a record is limited to 2 GiB")
        if values.dtype.kind != "O":
            field = codec.field_for(key, values.dtype, values.shape)
        elif all(isinstance(item, str) for item in values.flat) and (values.size or self._is_text(key)):
            field = Field(key, "bytes", "string", "string", values.shape, numpy_dtype="str")
        elif all(isinstance(item, bytes) for item in values.flat):
            field = Field(key, "bytes", "string", "string", values.shape)
        else:
            raise BadInput(f"{where}: {key!r} must hold only numbers, only strings or only bytes")
        return field, codec.cells_of(field, values[np.newaxis])[0]

    def _is_text(self, key: str) -> bool:
        return key in self._fields and self._fields[key].numpy_dtype == "str"

    def _as_array(self, key: str, value: Any) -> np.ndarray:
        """A value as an array. Python's numbers take the type that the feature had before, if they fit it."""
        if isinstance(value, np.ndarray | np.generic) and not isinstance(value, str | bytes):
            return np.asarray(value)
        # Strings stay objects, since NumPy's own string types drop trailing NULs.
        if isinstance(value, str | bytes | bytearray):
            return np.array(bytes(value) if isinstance(value, bytearray | bytes) else str(value), object)
        values = np.asarray(value)
        if values.dtype.kind in "SU":
            return np.array(value, object)
        # Python's numbers have no type of their own to keep: 1 may follow 0.5, and [] may follow anything.
        if known := self._fields.get(key):
            if not values.size:
                return values.astype(object if known.dtype == "string" else known.dtype)
            if known.dtype != "string" and values.dtype.kind in "if":
                with np.errstate(all="ignore"):
                    if (cast := values.astype(known.dtype)).tolist() == values.tolist():
                        return cast
        return values

    def _merged(self, field: Field, where: str) -> Field:
        """The field that covers this value and the earlier ones. Raises BadInput if their types or ranks differ."""
        known = self._fields.get(field.key)
        if known is None:
            return dataclasses.replace(field, optional=len(self) > 0)
        if known == field:
            return known
        if len(known.shape) != len(field.shape):
            raise BadInput(f"{where}: {field.key!r} has {len(field.shape)} dimensions, but {len(known.shape)} before")
        numpy_dtype = known.numpy_dtype
        if known.storage == field.storage == "bytes" and _string_kind(known) == _string_kind(field):
            if numpy_dtype != field.numpy_dtype:
                # Strings of several widths come back as Python's own.
                numpy_dtype = "str" if _string_kind(field) == "U" else None
        elif (known.dtype, known.numpy_dtype) != (field.dtype, field.numpy_dtype):
            raise BadInput(f"{where}: {field.key!r} is {_type_name(field)}, but was {_type_name(known)} before")
        return dataclasses.replace(known, shape=common_shape(known.shape, field.shape), numpy_dtype=numpy_dtype)


def _string_kind(field: Field) -> str:
    return np.dtype(field.numpy_dtype or "S").kind


def _type_name(field: Field) -> str:
    return field.numpy_dtype or ("bytes" if field.dtype == "string" else field.dtype)
