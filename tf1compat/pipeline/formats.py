"""The five readers, as data."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Literal

from tf1compat.graph import ops

_READERS = {
    "TFRecordReader": "tfrecord",
    "FixedLengthRecordReader": "fixed",
    "TextLineReader": "text",
    "WholeFileReader": "whole",
    "IdentityReader": "identity",
}


@dataclass(frozen=True)
class Format:
    """How a reader cuts a file into records."""

    kind: Literal["tfrecord", "fixed", "text", "whole", "identity"]
    compression: str = ""
    record_bytes: int = 0
    header_bytes: int = 0
    footer_bytes: int = 0
    hop_bytes: int = 0
    skip_header_lines: int = 0


def format_of(reader: ops.Op) -> Format | None:
    """A reader op's format and options; None if it is not one of the five."""
    if ops.kind(reader) not in _READERS:
        return None
    attributes = reader.node_def.attr
    numbers = {field.name: attributes[field.name].i for field in fields(Format) if field.name in attributes}
    compressions = [attributes[name].s.decode() for name in ("compression_type", "encoding") if name in attributes]
    return Format(_READERS[ops.kind(reader)], "".join(compressions), **numbers)  # type: ignore[arg-type]
