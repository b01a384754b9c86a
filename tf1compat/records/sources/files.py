"""Finding the user's files, and reading rows from them without loading them whole."""

from __future__ import annotations

import gzip
import math
import os
import shutil
import unicodedata
import zlib
from collections.abc import Iterator
from typing import IO, BinaryIO

import numpy as np

from tf1compat._messages import BadInput
from tf1compat.records.staging import Staging
from tf1compat.records.streams import GZIP_MAGIC, open_input

_LITTER = {"thumbs.db", "ehthumbs.db", "desktop.ini", "__macosx", "icon\r", "@eadir"}


def listing(folder: str) -> list[str]:
    """The sorted names in a folder, without what file managers and archivers leave behind."""
    try:
        names = os.listdir(folder)
    except OSError as error:
        raise BadInput(f"cannot read {folder}: {error.strerror}") from None
    return sorted((name for name in names if not name.startswith(".") and name.lower() not in _LITTER), key=composed)


def files_under(folder: str, parents: tuple[str, ...] = ()) -> Iterator[str]:
    """Every file in a folder at any depth, in sorted order. `parents` keeps links from making a loop."""
    if (real := os.path.realpath(folder)) in parents:
        return
    for name in listing(folder):
        path = os.path.join(folder, name)
        yield from files_under(path, (*parents, real)) if os.path.isdir(path) else [path]


def composed(name: str) -> str:
    """A name in Unicode's NFC. macOS stores accents apart from their letters, which would change its order."""
    return unicodedata.normalize("NFC", name)


def only_one(paths: list[str], what: str) -> str:
    if len(paths) != 1:
        raise BadInput(f"name one {what}, not {len(paths)}")
    return paths[0]


def unzipped(path: str, staging: Staging) -> BinaryIO:
    """Open a file for random access, through a scratch copy if it is gzipped."""
    file = staging.keep_open(open_input(path))
    if not file.peek(3).startswith(GZIP_MAGIC):
        return file
    try:
        return scratch_copy(gzip.GzipFile(fileobj=file), staging)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise BadInput(f"{path} is a damaged gzip file: {error}", "Download it again.") from None


def scratch_copy(stream: IO[bytes] | gzip.GzipFile, staging: Staging) -> BinaryIO:
    """Copy a stream to a scratch file, which allows random access."""
    copy = staging.scratch()
    shutil.copyfileobj(stream, copy, 1 << 20)
    copy.seek(0)
    return copy


def size_of(file: BinaryIO) -> int:
    return os.fstat(file.fileno()).st_size


class Rows:
    """An array in row-major order, in a file from `offset` on."""

    def __init__(self, file: BinaryIO, offset: int, dtype: np.dtype, shape: tuple[int, ...]) -> None:
        self._file, self._offset = file, offset
        self.dtype, self.shape = dtype, shape
        self.row_bytes = dtype.itemsize * math.prod(shape[1:])

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, indices: np.ndarray) -> np.ndarray:
        runs = np.split(indices, np.flatnonzero(np.diff(indices) != 1) + 1) if len(indices) else []
        data = b"".join(self._read(int(run[0]), len(run)) for run in runs)
        return np.ndarray((len(indices), *self.shape[1:]), self.dtype, data)

    def _read(self, first: int, count: int) -> bytes:
        self._file.seek(self._offset + first * self.row_bytes)
        return self._file.read(count * self.row_bytes)
