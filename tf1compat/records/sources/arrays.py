"""NumPy's .npy and .npz files. Nothing is ever unpickled."""

from __future__ import annotations

import contextlib
import math
import os
import re
import tokenize
import zipfile
import zlib
from collections.abc import Collection, Iterator, Sequence
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.lib import format as npy

from tf1compat._messages import BadInput, counted
from tf1compat._progress import progress
from tf1compat.records import codec, content
from tf1compat.records.framing import MAX_RECORD_BYTES
from tf1compat.records.source import Columns, Source
from tf1compat.records.sources.files import Rows, composed, files_under, scratch_copy
from tf1compat.records.spool import Spool
from tf1compat.records.staging import Staging
from tf1compat.records.streams import open_input

_ARRAY_FILES, _PICTURE_FILES = (".npy", ".npz"), (".jpg", ".jpeg", ".png")


class _Stored(NamedTuple):
    """An array whose header has been read from `stream`."""

    member: str | None  # its name in an .npz
    where: str
    stream: IO[bytes]
    shape: tuple[int, ...]
    fortran_order: bool
    dtype: np.dtype

    def load(self) -> np.ndarray:
        size = self.dtype.itemsize * math.prod(self.shape)
        if size > MAX_RECORD_BYTES:
            raise BadInput(f"{self.where} has {size:,} bytes, and a record is limited to 2 GiB", "Use --per row.")
        return np.ndarray(self.shape, self.dtype, self.stream.read(size), order="F" if self.fortran_order else "C")


def load(
    paths: list[str], staging: Staging, notes: list[str], *, per: str | None = None, only: Sequence[str] = ()
) -> Source:
    """The arrays of some files or folders, with a record `per` row, array or file."""
    if per not in (None, "row", "array", "file"):
        raise BadInput(f"a record is made per row, array or file, not per {per!r}")
    folders = [path for path in paths if os.path.isdir(path)]
    if per == "file" or (per is None and folders):
        return _per_file(paths, staging, notes, only)
    files = [file for path in paths for file in (_array_files(path) if path in folders else [path])]
    if per == "array":
        return _per_array(files, staging, only)
    shapes = {}
    for file in files:
        for stored in _arrays_in(file, only):
            if (key := stored.member or _stem(file)) in shapes:
                raise BadInput(f"two arrays are named {key!r}", "To make a record of each file, use --per file.")
            shapes[key] = stored.shape
    _check_found(shapes, only, paths)
    lengths = {key: shape[0] for key, shape in shapes.items() if shape}
    if len(set(lengths.values())) <= 1:
        return _per_row(files, staging, notes, only, next(iter(lengths.values()), 1))
    if per is None and all(re.fullmatch(r"arr_\d+", key) for key in shapes):
        notes.append("the arrays have no names and differ in length, so each is one record")
        return _per_array(files, staging, only)
    raise BadInput(
        "the arrays differ in length, so their rows cannot be paired: "
        + ", ".join(f"{key} has {length:,}" for key, length in list(lengths.items())[:8]),
        "Pick those that belong together with --only, or make a record of each with --per array,",
        "or one record of them all with --per file.",
    )


def _per_row(files: list[str], staging: Staging, notes: list[str], only: Sequence[str], count: int) -> Source:
    """One record for each row, with a feature from each array."""
    tables: dict[str, Rows | np.ndarray] = {}
    for file in files:
        for stored in _arrays_in(file, only):
            key = stored.member or _stem(file)
            if stored.shape:
                tables[key] = _rows(stored, file, staging)
            else:
                tables[key] = np.broadcast_to(stored.load(), (count,))
                if count > 1:
                    notes.append(f"{key!r} is a single value, so every record has it")

    def parts(indices: np.ndarray) -> dict[str, np.ndarray]:
        return {name: part for key, rows in tables.items() for name, part in _split_fields(key, rows[indices]).items()}

    fields = [codec.field_for(key, rows.dtype, rows.shape[1:]) for key, rows in parts(np.arange(0)).items()]
    row_bytes = sum(rows.dtype.itemsize * math.prod(rows.shape[1:]) for rows in tables.values())
    if row_bytes > MAX_RECORD_BYTES:
        raise BadInput(f"a row has {row_bytes:,} bytes, and a record is limited to 2 GiB")

    def columns(indices: np.ndarray) -> Columns:
        chunk = parts(indices)
        return {field.key: codec.cells_of(field, chunk[field.key]) for field in fields}

    return Source(fields, count, columns, row_bytes)


def _rows(stored: _Stored, file: str, staging: Staging) -> Rows | np.ndarray:
    """An array whose rows are read from the disk as they are asked for."""
    if not math.prod(stored.shape) * stored.dtype.itemsize:
        return np.empty(stored.shape, stored.dtype)
    if stored.member is None:
        data, offset = staging.keep_open(open_input(file)), stored.stream.tell()
    else:
        with _reading(stored.where):
            data, offset = scratch_copy(stored.stream, staging), 0  # type: ignore[assignment]
    if stored.fortran_order:
        return np.memmap(data, stored.dtype, "r", offset, stored.shape, "F")
    return Rows(data, offset, stored.dtype, stored.shape)


def _per_array(files: list[str], staging: Staging, only: Sequence[str]) -> Source:
    """One record for each array, with the features `array` and `name`."""
    spool, members = Spool(staging.scratch()), []
    for file in files:
        for stored in _arrays_in(file, only):
            members.append(stored.member or _stem(file))
            with _reading(stored.where):
                spool.add({**_split_fields("array", stored.load()), "name": members[-1]}, stored.where)
    _check_found(members, only, files)
    return spool.source()


def _per_file(paths: list[str], staging: Staging, notes: list[str], only: Sequence[str]) -> Source:
    """One record for each name: 0001.npy and 0001.jpg belong together, in one folder or in several."""
    groups: dict[str, dict[str, str]] = {}
    several = sum(map(os.path.isdir, paths)) > 1
    for path in paths:
        found = list(files_under(path)) if os.path.isdir(path) else [path]
        usable = [file for file in found if file == path or file.lower().endswith(_ARRAY_FILES + _PICTURE_FILES)]
        if others := sorted(set(found) - set(usable)):
            notes.append(f"left out {counted(len(others), 'file')} of other kinds, such as {others[0]}")
        for file in usable:
            name = composed(os.path.splitext(os.path.relpath(file, path))[0]) if file != path else _stem(file)
            key = "image" if file.lower().endswith(_PICTURE_FILES) else "array"
            key = os.path.basename(os.path.abspath(path)) if several else key
            if groups.setdefault(name, {}).setdefault(key, file) != file:
                raise BadInput(f"{groups[name][key]} and {file} would both be {key!r} in the record {name!r}")
    keys = {key: file for group in groups.values() for key, file in group.items()}
    pictures = {key for key, file in keys.items() if file.lower().endswith(_PICTURE_FILES)}
    if keys.keys() == pictures:
        raise BadInput(f"there are no .npy or .npz files in {paths[0]}")
    spool = Spool(staging.scratch(), pictures)
    members: set[str] = set()
    with progress("reading", len(groups)) as advance:
        for name, group in groups.items():
            if lacking := sorted(keys.keys() - group.keys()):
                raise BadInput(
                    f"{next(iter(group.values()))} has no {lacking[0]!r} file of the same name, as others do"
                )
            record: dict[str, Any] = {}
            for key, file in sorted(group.items()):
                for feature, value in _features_of(key, file, key in pictures, only):
                    if record.setdefault(feature, value) is not value:
                        raise BadInput(f"{file}: the record {name!r} already has a feature {feature!r}")
            members.update(record)
            record.setdefault("name", name.replace(os.sep, "/"))
            spool.add(record, " and ".join(group.values()))
            advance(1)
    _check_found(members, only, paths)
    return spool.source()


def _features_of(key: str, file: str, is_picture: bool, only: Sequence[str]) -> Iterator[tuple[str, Any]]:
    """The (feature, value) pairs that one file adds to its record."""
    if is_picture:
        with open_input(file) as stream:
            yield key, stream.read()
        return
    for stored in _arrays_in(file, only, key):
        with _reading(stored.where):
            yield from _split_fields(stored.member or key, stored.load()).items()


def _split_fields(key: str, values: np.ndarray) -> dict[str, np.ndarray]:
    """Make each field of a structured array an array of its own."""
    if not values.dtype.names:
        return {key: values}
    return {k: part for name in values.dtype.names for k, part in _split_fields(f"{key}/{name}", values[name]).items()}


def _arrays_in(path: str, only: Sequence[str], name: str | None = None) -> Iterator[_Stored]:
    """Yield a file's arrays, or `only` some. That of an .npy file goes by `name`, or else by the file's."""
    with open_input(path) as file, _reading(path):
        if not file.peek(2).startswith(b"PK"):
            if not only or (name or _stem(path)) in only:
                yield _header(None, path, file, os.path.getsize(path))
            return
        with zipfile.ZipFile(file) as archive:
            for entry in archive.infolist():
                member = entry.filename.removesuffix(".npy")
                if member != entry.filename and (not only or member in only):
                    with archive.open(entry) as stream:
                        yield _header(member, f"{member!r} in {path}", stream, entry.file_size)


def _header(member: str | None, where: str, stream: IO[bytes], size: int) -> _Stored:
    """Read and check an array's header. `size` is that of the whole stream."""
    if not (start := stream.read(4096)).startswith(npy.MAGIC_PREFIX):
        found = content.of_file(start) if start else "nothing"
        raise BadInput(f"{where} is not a NumPy file" + (f": it holds {found}" if found else ""))
    stream.seek(0)
    version = npy.read_magic(stream)
    read_header = npy.read_array_header_1_0 if version == (1, 0) else npy.read_array_header_2_0
    shape, fortran_order, dtype = read_header(stream)
    if version >= (3, 0) and dtype.names:  # The third format differs from the second only in having UTF-8 names.
        dtype.names = tuple(name.encode("latin-1").decode() for name in dtype.names)
    if dtype.hasobject:
        raise BadInput(
            f"{where} holds pickled Python objects, which could run code and so are never loaded",
            "Save arrays of differing lengths with np.savez(path, *arrays), or as one .npy file each.",
        )
    if min(shape, default=0) < 0 or (needed := dtype.itemsize * math.prod(shape)) > size - stream.tell():
        raise BadInput(f"{where} is truncated: it is too short for {dtype} of the shape {shape}")
    if needed < size - stream.tell():
        raise BadInput(f"{where} has more data after its array", "Save each array to its own file, or use np.savez.")
    return _Stored(member, where, stream, shape, fortran_order, dtype)


@contextlib.contextmanager
def _reading(where: str) -> Iterator[None]:
    """Turn the errors that a damaged file causes into BadInput."""
    try:
        yield
    except BadInput:
        raise
    except (ValueError, EOFError, RuntimeError, tokenize.TokenError, zipfile.BadZipFile, zlib.error) as error:
        raise BadInput(f"{where} is damaged: {error}") from None


def _array_files(folder: str) -> list[str]:
    return [file for file in files_under(folder) if file.lower().endswith(_ARRAY_FILES)]


def _check_found(keys: Collection[str], only: Sequence[str], paths: list[str]) -> None:
    """Raise BadInput if there are no arrays, or one that `--only` names is absent."""
    if absent := [key for key in only if key not in keys]:
        raise BadInput(f"there is no array {absent[0]!r} in {', '.join(paths)}")
    if not keys:
        raise BadInput(f"there are no arrays in {', '.join(paths)}")


def _stem(path: str) -> str:
    return composed(os.path.splitext(os.path.basename(path))[0])
