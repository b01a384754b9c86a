"""TFRecord framing: an 8-byte length, its checksum, the payload, its checksum."""

from __future__ import annotations

import contextlib
import os
import re
import struct
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import BinaryIO, Literal, NamedTuple

from google_crc32c import value as crc32c

from tf1compat._messages import BadInput, Error, counted
from tf1compat.records import content
from tf1compat.records.streams import GZIP_MAGIC, WINDOW_BITS, BrokenStream, NextMember, Path, chunks, open_input

HEADER_BYTES = 12
OVERHEAD_BYTES = 16
MAX_RECORD_BYTES = 2**31 - 1  # Protocol buffers can parse nothing larger.
_MAX_DEFLATE_RATIO = 1032

_HEADER = struct.Struct("<QI")
_LENGTH = struct.Struct("<Q")
_CHECKSUM = struct.Struct("<I")
# The top half of a length is zero, and the checksum after it is not.
_MIDDLE_OF_HEADER = re.compile(rb"\0(?=\0{3}(?!\0{4}))")

DamageKind = Literal["header checksum", "payload checksum", "truncated", "bad stream", "multi-member gzip", "count"]


class Record(NamedTuple):
    """One intact record, and its place in the file."""

    number: int  # from 1
    offset: int  # of the header, in the uncompressed content
    data: bytes


@dataclass(frozen=True)
class Damage:
    """Something wrong in `file`, at the record `number` (from 1) whose header starts at `offset`."""

    file: str
    number: int
    offset: int
    kind: DamageKind
    detail: str

    @property
    def loses_data(self) -> bool:
        """False only for a multi-member gzip file, which is whole, though TensorFlow 1 stops early in it."""
        return self.kind != "multi-member gzip"

    def __str__(self) -> str:
        return f"{self.file}: record {self.number:,} at byte {self.offset}: {self.detail}"


class Damaged(Error):
    """Raised at the first damage by the readers that do not go past it."""

    def __init__(self, damage: Damage) -> None:
        super().__init__(str(damage), "`tf1compat inspect --salvage OUT FILE` copies the intact records to a new file.")
        self.damage = damage


class NotRecords(BadInput):
    """The file is recognisably something else, which `looks_like` names."""

    def __init__(self, path: Path, looks_like: str) -> None:
        super().__init__(f"{os.fspath(path)} is not a TFRecord file: it holds {looks_like}")
        self.looks_like = looks_like


def checksum(data: bytes) -> int:
    """TFRecord's masked CRC-32C."""
    crc = crc32c(data)
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF


def framed(payload: bytes) -> bytes:
    """One record as it is stored: length, checksum, payload, checksum."""
    length = _LENGTH.pack(len(payload))
    return b"".join((length, _CHECKSUM.pack(checksum(length)), payload, _CHECKSUM.pack(checksum(payload))))


def write_records(out: BinaryIO, payloads: Iterable[bytes], compression: str | None = None) -> int:
    """Write a whole file, a single gzip member if compressed, and return the number of records."""
    packer = zlib.compressobj(wbits=WINDOW_BITS[compression]) if compression else None
    pending, count = bytearray(), 0
    for payload in payloads:
        pending += framed(payload)
        count += 1
        if len(pending) >= 1 << 20:
            out.write(packer.compress(pending) if packer else pending)
            pending.clear()
    out.write(packer.compress(pending) + packer.flush() if packer else pending)
    return count


def compression_of(path: Path) -> str | None:
    """Return 'GZIP', 'ZLIB' or None, judging by content."""
    with open_input(path) as file:
        start = file.read(4096)
    # The length of a plain record can begin with either signature, so its checksum has the first word.
    if _is_header(start):
        return None
    if start.startswith(GZIP_MAGIC):
        return "GZIP"
    if len(start) > 2 and start[0] == 0x78 and start[1] in b"\x01\x5e\x9c\xda":
        return "ZLIB"
    # A smaller window gives other first bytes, which text can have too, so here the content has to show it.
    with contextlib.suppress(zlib.error):
        stream = zlib.decompressobj()
        if _is_header(stream.decompress(start, HEADER_BYTES)) or stream.eof:
            return "ZLIB"
    return None


def other_content(path: Path) -> str | None:
    """Name what the file holds, such as 'an HTML page', if that is recognisably not records."""
    start = _start_of(path)
    if _is_header(start) or not (found := content.of_file(start)):
        return None
    compression = compression_of(path)
    return f"{found}, compressed with {compression}" if compression else found


def starts_with_record(path: Path) -> bool:
    """Whether the file, once uncompressed, begins with a valid record header."""
    return _is_header(_start_of(path))


def _start_of(path: Path) -> bytes:
    """The first few kilobytes of a file, uncompressed."""
    start = b""
    with open_input(path) as file, contextlib.suppress(BrokenStream):
        for piece in chunks(file, compression_of(path)):
            start += b"" if isinstance(piece, NextMember) else piece[:4096]
            if len(start) >= 4096:
                break
    return start


def read_records(path: Path) -> Iterator[Record]:
    """Yield every record, and raise `Damaged` at the first that cannot be read."""
    for item in scan(path):
        if isinstance(item, Record):
            yield item
        elif item.loses_data:
            raise Damaged(item)


def scan(path: Path) -> Iterator[Record | Damage]:
    """Account for every byte: yield each intact record and each damage, in order, reading on wherever possible.

    A stretch without a readable header counts as one record. Raises `NotRecords` for a file of another kind.
    """
    if looks_like := other_content(path):
        raise NotRecords(path, looks_like)
    compression = compression_of(path)
    with open_input(path) as file:
        yield from _Scanner(os.fspath(path), file, compression).items()


def _is_header(data: bytes, at: int = 0) -> bool:
    """Whether the bytes at `at` are a length and its correct checksum."""
    return len(data) >= at + HEADER_BYTES and _HEADER.unpack_from(data, at)[1] == checksum(data[at : at + 8])


class _Scanner:
    """Reads one file's records through a buffer, and finds the next header after damage."""

    def __init__(self, name: str, file: BinaryIO, compression: str | None) -> None:
        self._name, self._compression = name, compression
        self._file_bytes = os.fstat(file.fileno()).st_size
        self._chunks = chunks(file, compression)
        self._buffer = b""
        self._offset = 0  # of the buffer's first byte
        self._number = 1
        self._broken: str | None = None
        self._second_member: int | None = None

    def items(self) -> Iterator[Record | Damage]:
        member_reported = False
        while self._fill(HEADER_BYTES):
            if self._second_member is not None and self._second_member <= self._offset and not member_reported:
                member_reported = True
                detail = "a second gzip member starts here; TensorFlow 1 reads only the first, TensorFlow 2 reads all"
                yield self._damage("multi-member gzip", detail)
            if not _is_header(self._buffer):
                yield self._skip_to_next_header()
                continue
            length = _LENGTH.unpack_from(self._buffer)[0]
            room = self._file_bytes * (_MAX_DEFLATE_RATIO if self._compression else 1) - self._offset
            if MAX_RECORD_BYTES < length <= room:
                yield self._damage("truncated", f"its length of {length:,} bytes is past the limit of 2 GiB")
                return
            if length + OVERHEAD_BYTES > room or not self._fill(length + OVERHEAD_BYTES):
                yield self._cut_short(f"the file ends inside a record of {counted(length, 'byte')}")
                return
            yield from self._whole_records()
        if self._buffer or self._broken:
            yield self._cut_short(f"the file ends {counted(len(self._buffer), 'byte')} into a record's header")

    def _whole_records(self) -> Iterator[Record | Damage]:
        """Consume records while the buffer holds them whole. This loop sets the speed of every reader."""
        buffer, base, number = self._buffer, self._offset, self._number
        stop = len(buffer) - OVERHEAD_BYTES
        if self._second_member is not None and self._second_member > base:
            stop = min(stop, self._second_member - base - 1)
        at, length, last_header = 0, 0, b""
        while at <= stop:
            start = at + HEADER_BYTES
            if (header := buffer[at:start]) != last_header:
                if not _is_header(header):
                    break
                length, last_header = _HEADER.unpack(header)[0], header
            end = start + length
            if end + 4 > len(buffer):
                break
            data = buffer[start:end]
            if checksum(data) == _CHECKSUM.unpack_from(buffer, end)[0]:
                yield tuple.__new__(Record, (number, base + at, data))
            else:
                yield Damage(self._name, number, base + at, "payload checksum", "its data fails the checksum")
            at, number = end + 4, number + 1
        self._number = number
        self._consume(at)

    def _skip_to_next_header(self) -> Damage:
        """Pass over a bad header and whatever follows it, up to the next valid one."""
        start = self._offset
        self._consume(1)
        while not self._advance_to_header():
            self._consume(max(0, len(self._buffer) - HEADER_BYTES + 1))
            if not self._fill(HEADER_BYTES):
                self._consume(len(self._buffer))
                break
        detail = f"its header fails the checksum; {counted(self._offset - start, 'byte')} unreadable"
        if start == 0 and not self._buffer:
            detail += ", so this may not be a TFRecord file"
        self._number += 1
        return Damage(self._name, self._number - 1, start, "header checksum", detail)

    def _advance_to_header(self) -> bool:
        """Drop the buffer's bytes before its first valid header. False if it holds none."""
        for match in _MIDDLE_OF_HEADER.finditer(self._buffer, 4):
            if _is_header(self._buffer, match.start() - 4):
                self._consume(match.start() - 4)
                return True
        return False

    def _cut_short(self, where: str) -> Damage:
        """The damage at an early end: of the compressed stream, or else of the file."""
        if self._broken:
            return self._damage("bad stream", f"{self._broken}, in the {self._compression} stream")
        return self._damage("truncated", f"truncated: {where}")

    def _damage(self, kind: DamageKind, detail: str) -> Damage:
        return Damage(self._name, self._number, self._offset, kind, detail)

    def _consume(self, count: int) -> None:
        self._buffer = self._buffer[count:]
        self._offset += count

    def _fill(self, wanted: int) -> bool:
        """Buffer `wanted` bytes, allocating only as fast as the file delivers them."""
        pieces, have = [self._buffer], len(self._buffer)
        try:
            while have < wanted and (piece := next(self._chunks, None)) is not None:
                if not isinstance(piece, NextMember):
                    pieces.append(piece)
                    have += len(piece)
                elif self._second_member is None:
                    self._second_member = self._offset + have
        except BrokenStream as error:
            self._broken = str(error)
        self._buffer = b"".join(pieces)
        return have >= wanted
