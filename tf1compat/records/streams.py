"""The bytes of a record file, through its compression."""

from __future__ import annotations

import io
import os
import stat
import zlib
from collections.abc import Iterator
from typing import BinaryIO

from tf1compat._messages import BadInput

Path = str | os.PathLike[str]

WINDOW_BITS = {"GZIP": 31, "ZLIB": 15}
GZIP_MAGIC = b"\x1f\x8b\x08"
_CHUNK = 1 << 20


class BrokenStream(Exception):
    """The compressed stream itself is cut short or corrupt."""


class NextMember:
    """Marks the start of a further gzip member."""


def open_input(path: Path) -> io.BufferedReader:
    """Open a regular file for reading, or raise BadInput."""
    try:
        if stat.S_ISDIR(mode := os.stat(path).st_mode):
            raise BadInput(f"{os.fspath(path)} is a folder, not a file")
        if not stat.S_ISREG(mode):
            raise BadInput(f"{os.fspath(path)} is not a regular file", "Save the data to a file first.")
        return open(path, "rb")
    except OSError as error:
        raise BadInput(f"cannot read {os.fspath(path)}: {error.strerror}") from None


def compression_named(name: str | None) -> str | None:
    """Turn what a user wrote into TensorFlow's spelling: 'GZIP', 'ZLIB' or None."""
    spelled = str(name or "none").upper()
    if spelled != "NONE" and spelled not in WINDOW_BITS:
        raise BadInput(f"unknown compression {name!r}", "Choose GZIP or ZLIB.")
    return None if spelled == "NONE" else spelled


def chunks(file: BinaryIO, compression: str | None) -> Iterator[bytes | NextMember]:
    """Yield the uncompressed content in pieces of bounded size. What precedes a break is yielded first."""
    if not compression:
        yield from iter(lambda: file.read(_CHUNK), b"")
        return
    stream = zlib.decompressobj(WINDOW_BITS[compression])
    data = b""
    while True:
        data = data or file.read(1 << 16)
        if stream.eof:
            data += file.read(len(GZIP_MAGIC))
            if not data:
                return
            if compression != "GZIP" or not data.startswith(GZIP_MAGIC):
                raise BrokenStream("other bytes follow the end of the compressed data")
            yield NextMember()
            stream = zlib.decompressobj(WINDOW_BITS[compression])
        before = stream.copy()
        try:
            piece = stream.decompress(data, _CHUNK)
        except zlib.error as error:
            yield _up_to_the_break(before, data)
            raise BrokenStream(f"the compressed data is corrupt ({str(error).rpartition(': ')[2]})") from None
        if not (piece or data or stream.eof):
            raise BrokenStream("the compressed data is truncated")
        yield piece
        data = stream.unused_data if stream.eof else stream.unconsumed_tail


def _up_to_the_break(stream: zlib._Decompress, data: bytes) -> bytes:
    """What corrupt `data` decompresses to before it fails."""
    # zlib discards all the output of a call that fails, so go over the same input in the smallest steps.
    good = bytearray()
    for start in range(len(data)):
        try:
            good += stream.decompress(data[start : start + 1])
        except zlib.error:
            break
    return bytes(good)
