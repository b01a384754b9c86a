"""Cuts a file into records as a TF1 reader does, but in Python, where each record's place is known."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import tensorflow as tf

from tf1compat._messages import BadInput, Unsupported
from tf1compat.diagnose.finding import OutOfTime
from tf1compat.graph import ops
from tf1compat.pipeline.formats import Format
from tf1compat.records import content, framing, streams

#: A text file with no line break for this long is not read any further.
_LONGEST_LINE = 1 << 26


class Record(NamedTuple):
    """One key and value that a reader would give, with its place in the file."""

    file: str
    number: int  # from 1; in text, the line
    key: bytes
    data: bytes
    kind: str

    def __str__(self) -> str:
        if self.kind in ("whole", "identity"):
            return self.file
        return f"{'line' if self.kind == 'text' else 'record'} {self.number} of {self.file}"


class Deadline:
    """A time limit on reading data, counted from now."""

    def __init__(self, seconds: float) -> None:
        self._end = time.monotonic() + seconds

    @property
    def passed(self) -> bool:
        return time.monotonic() > self._end

    def check(self) -> None:
        """Raise OutOfTime if the limit has passed."""
        if self.passed:
            raise OutOfTime("there was no time to read all of the data")


@dataclass(frozen=True, eq=False)
class Input:
    """A read op, and the files of one epoch."""

    read: tf.Operation
    layout: Format
    files: tuple[str, ...]
    #: How long any one rule may spend reading.
    seconds: float

    @property
    def where(self) -> str:
        """The user's line that made the read op."""
        return str(ops.location(self.read) or self.read.name)

    @property
    def reader(self) -> str:
        """The reader's class, such as TFRecordReader."""
        return ops.kind(ops.origin(self.read.inputs[0]).op)

    def on_disk(self) -> Iterator[str]:
        """The regular files, once each, for as long as there is time. A pipe would be used up by looking at it."""
        deadline = Deadline(self.seconds)
        for name in dict.fromkeys(self.files):
            deadline.check()
            if os.path.isfile(name) and os.access(name, os.R_OK):
                yield name


def is_remote(name: str) -> bool:
    """Whether `name` is a URL, such as gs://bucket/file."""
    # Not a Windows drive, as in C://Users.
    return bool(re.match(r"[a-z][a-z0-9+]+://", name))


def start_of(name: str, size: int = 4096) -> bytes:
    """The first `size` bytes of a file; all of it for -1."""
    with streams.open_input(name) as file:
        return file.read(size)


def what_is(data: bytes) -> str:
    """What some bytes look like, such as 'a PNG picture' or 'text'."""
    if not data:
        return "nothing: it is empty"
    if data.startswith(streams.GZIP_MAGIC):
        return "GZIP data"
    return content.of_file(data[:4096]) or f"unknown data that starts with the bytes {data[:8].hex(' ')}"


def records(name: str, layout: Format) -> Iterator[Record]:
    """The records that a reader of this format gives. Raises one of our own errors if the file can't be read."""
    if is_remote(name):
        raise Unsupported(f"{name} is not a local file")
    path, kind = os.fsencode(name), layout.kind
    if kind == "identity":
        yield Record(name, 1, path, path, kind)
    elif kind == "whole":
        yield Record(name, 1, path, start_of(name, -1), kind)
    elif kind == "tfrecord":
        for number, offset, data in framing.read_records(name):
            yield Record(name, number, b"%b:%d" % (path, offset), data, kind)
    elif kind == "fixed":
        for index, data in enumerate(_fixed_length_records(name, layout)):
            yield Record(name, index + 1, b"%b:%d" % (path, index), data, kind)
    else:
        with streams.open_input(name) as file:
            for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), b""), 1):
                if number > layout.skip_header_lines and line != b"\r":
                    data = line.removesuffix(b"\n").removesuffix(b"\r")
                    yield Record(name, number, b"%b:%d" % (path, number), data, kind)


def pieces(name: str, compression: str) -> Iterator[bytes]:
    """A file's content, uncompressed, a chunk at a time."""
    with streams.open_input(name) as file:
        try:
            yield from (piece for piece in streams.chunks(file, compression or None) if isinstance(piece, bytes))
        except streams.BrokenStream as error:
            raise BadInput(f"{name}: {error}") from None


def _fixed_length_records(name: str, layout: Format) -> Iterator[bytes]:
    """The records of a FixedLengthRecordReader, which overlap if `hop_bytes` is small."""
    held, at, size = b"", layout.header_bytes, layout.record_bytes
    for piece in pieces(name, layout.compression):
        used = min(at, len(held))
        held, at = held[used:] + piece, at - used
        while at + size + layout.footer_bytes <= len(held):
            yield held[at : at + size]
            at += layout.hop_bytes or size


def count(name: str, layout: Format, deadline: Deadline) -> int:
    """The number of records in a file. Raises OutOfTime past the deadline."""
    if layout.kind in ("whole", "identity"):
        return 1
    total = 0
    for total, _ in enumerate(records(name, layout), 1):
        if not total % 256:
            deadline.check()
    return total


def has_no_record(name: str, layout: Format) -> bool:
    """Whether the reader reaches the end of this file with nothing read and no error."""
    if layout.kind in ("whole", "identity") or not os.path.isfile(name):
        return False
    if layout.kind == "tfrecord" and os.path.getsize(name) < framing.HEADER_BYTES:
        return True
    try:
        return next(records(name, layout), None) is None
    except (BadInput, framing.Damaged):
        return False


def outline(record: Record) -> object:
    """A key that is equal for records that a decoder is likely to treat alike, such as those of one length."""
    if record.kind == "text":
        return re.sub(rb"[A-Za-z]+", b"a", re.sub(rb"\d{1,9}", b"0", record.data))
    return record.key if record.kind in ("whole", "identity") else len(record.data)
