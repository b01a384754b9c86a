"""An .npz with one array for each feature, or an .npy of a single feature. None needs pickle to load."""

from __future__ import annotations

import array
import re
import zipfile
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from tf1compat._messages import BadInput
from tf1compat.records import content
from tf1compat.records.exports.selection import Exported, Selection
from tf1compat.records.output import split_output
from tf1compat.records.schema import Field
from tf1compat.records.spool import DiskList
from tf1compat.records.staging import Staging, staged


class _Column:
    """The arrays of one feature, by the index of their record."""

    def __init__(self, stored: DiskList, field: Field | None) -> None:
        self._stored = stored
        self._places = array.array("Q")
        self._indices = array.array("Q")
        self.dtypes: set[np.dtype] = set()
        self.shape: tuple[int, ...] | None = None  # if all have the same
        if field and (field.numpy_dtype or field.storage in ("int64", "float", "raw")):
            # A single string does not know its array's width, and no records at all know nothing.
            self.dtypes.add(np.dtype(field.numpy_dtype or field.dtype))
            self.shape = tuple(size or 0 for size in field.shape)

    def add(self, index: int, values: np.ndarray) -> None:
        self.shape = values.shape if not self._places or values.shape == self.shape else None
        self.dtypes.add(values.dtype)
        self._places.append(len(self._stored))
        self._indices.append(index)
        self._stored.append((values.dtype.str, values.shape, values.tobytes()))

    def __iter__(self) -> Iterator[tuple[int, np.ndarray]]:
        for index, place in zip(self._indices, self._places, strict=True):
            dtype, shape, data = self._stored[place]
            yield index, np.ndarray(shape, dtype, data)

    def is_regular(self, count: int) -> bool:
        """Whether all `count` records have the feature, with one shape and type, so that it can be stacked."""
        kinds = {dtype.kind if dtype.kind in "SU" else dtype for dtype in self.dtypes}
        return self.shape is not None and len(self._places) == count and len(kinds) == 1

    def write_stacked(self, out: IO[bytes], count: int) -> None:
        """Write the arrays as one .npy array, a row at a time."""
        dtype = max(self.dtypes, key=lambda dtype: dtype.itemsize)
        shape = count, *(self.shape or ())
        npy.write_array_header_1_0(out, {"descr": npy.dtype_to_descr(dtype), "fortran_order": False, "shape": shape})
        for _, values in self:
            out.write(values.astype(dtype, copy=False).tobytes())


def write(selection: Selection, out: str) -> Exported:
    folder, name = split_output(out)
    with staged(folder, out) as staging:
        columns, count = _gather(selection, staging)
        with staging.create(name) as file:
            if not name.lower().endswith(".npy"):
                _write_archive(file, columns, count, selection.notes)
            elif len(columns) == 1 and (column := next(iter(columns.values()))).is_regular(count):
                column.write_stacked(file, count)
            else:
                raise BadInput(
                    "an .npy file holds one feature, of the same shape in every record",
                    "Choose one with --only, or name an .npz file.",
                )
    return Exported(count, "arrays")


def _gather(selection: Selection, staging: Staging) -> tuple[dict[str, _Column], int]:
    """Set every record's arrays aside on disk, by feature. Also returns the number of records."""
    stored, count = DiskList(staging.scratch()), 0
    columns: dict[str, _Column] = {}
    fields = selection.chosen({field.key: field for s in selection.schemas.values() if s for field in s.features})
    if fields and selection.is_empty:
        return {key: _Column(stored, field) for key, field in fields.items()}, 0
    for _, record in selection.records():
        for key, value in selection.chosen(record).items():
            for part, values in _arrays(key, value):
                if part not in columns:
                    columns[part] = _Column(stored, fields.get(part))
                columns[part].add(count, values)
        count += 1
    return columns, count


def _arrays(key: str, value: Any) -> Iterator[tuple[str, np.ndarray]]:
    """A feature's value as named arrays that need no pickle.

    Binary strings become uint8, since NumPy's own strings drop trailing NULs. Uneven lists go item by item.
    """
    if isinstance(value, np.ndarray) and value.dtype.hasobject:
        value = value.tolist() if all(map(_is_text, value.flat)) else list(value.flat)
    if value is None:
        return
    if isinstance(value, bytes) and not isinstance(value, np.bytes_) and not content.is_text(value):
        yield key, np.frombuffer(value, np.uint8)
    elif isinstance(value, list) and not _is_even_text(value):
        for place, item in enumerate(value):
            yield from _arrays(f"{key}/item{place}", item)
    else:
        yield key, np.asarray(value, str if isinstance(value, list) and not value else None)


def _is_text(value: Any) -> bool:
    return isinstance(value, str) or (isinstance(value, bytes) and content.is_text(value))


def _is_even_text(items: list[Any]) -> bool:
    """Whether a nested list is rectangular and holds only text."""
    if all(isinstance(item, list) for item in items):
        return len(set(map(len, items))) <= 1 and all(map(_is_even_text, items))
    return all(map(_is_text, items))


def _write_archive(file: IO[bytes], columns: dict[str, _Column], count: int, notes: list[str]) -> None:
    """Write an .npz, with one array for each regular feature and one for each record of any other."""
    taken: set[str] = set()

    def member(name: str) -> IO[bytes]:
        while name in taken:
            name += "_"
        taken.add(name)
        return archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True)

    with zipfile.ZipFile(file, "w") as archive:
        for key, column in columns.items():
            # Someone may unzip the archive, so no name may lead out of its folder.
            name = "/".join(re.sub(r"^\.*$|[\\:\0-\x1f]", "_", part) for part in key[:200].split("/"))
            if name != key:
                notes.append(f"{key!r} is saved as {name!r}")
            if column.is_regular(count):
                with member(name) as out:
                    column.write_stacked(out, count)
                continue
            notes.append(f"{key!r} differs in shape between records or is missing from some, so each is '{name}/INDEX'")
            for index, values in column:
                with member(f"{name}/{index}") as out:
                    npy.write_array(out, values, allow_pickle=False)
