"""Data that is read without an error, and is not what the script takes it for."""

from __future__ import annotations

import codecs
import difflib
import io
import itertools
import math
import os
import struct
from collections.abc import Iterator

import numpy as np

from tf1compat._messages import counted
from tf1compat.diagnose import datafiles
from tf1compat.diagnose.datafiles import Input
from tf1compat.diagnose.features import PARSERS, key_behind, parsed_features
from tf1compat.diagnose.finding import Finding, fault, listed, note, shown
from tf1compat.diagnose.input_graph import behind, where
from tf1compat.diagnose.rules.text import fields_of, is_number
from tf1compat.diagnose.tracing import Culprit, Tracer
from tf1compat.diagnose.uses import Use
from tf1compat.graph import ops
from tf1compat.graph.ops import Op
from tf1compat.pipeline.formats import Format
from tf1compat.records import content, framing
from tf1compat.records.summary import summarise

_SAMPLED_FILES, _SAMPLED_RECORDS = 20, 200
_IDX_ITEM_BYTES = {8: 1, 9: 1, 11: 2, 12: 4, 13: 4, 14: 8}
_KNOWN_SIZES = {3073: "CIFAR-10", 3074: "CIFAR-100, with its two label bytes,"}


def _first_files(source: Input, *kinds: str) -> Iterator[str]:
    """A sample of the files, or none if the reader is not of one of these kinds."""
    return itertools.islice(source.on_disk(), _SAMPLED_FILES if source.layout.kind in kinds else 0)


def _decoders(source: Input, types: tuple[str, ...]) -> list[Op]:
    """The ops of these types that work on the records, at once or after they have been through queues."""

    def after(op: Op) -> list[Op]:
        if ops.kind(op) in ops.ENQUEUES:
            return [user for user in ops.users(ops.queue_of(op)) if ops.kind(user) in ops.DEQUEUES]
        return [] if op.type in types else [c for t in op.outputs if t.dtype.name == "string" for c in t.consumers()]

    return ops.in_order(op for op in ops.reachable([source.read], after) if op.type in types)


def wrong_reader(source: Input) -> Iterator[Finding]:
    """A file holds TFRecords or an encoded format, which its reader does not decode."""
    for name in _first_files(source, "text", "fixed", "whole"):
        holds = content.of_file(datafiles.start_of(name)) or "text"
        if framing.starts_with_record(name):
            yield fault(
                f"{source.where}: {name} is a TFRecord file, and is read with {source.reader}",
                "That is the wrong reader: what it yields are not the records. Use tf.TFRecordReader.",
            )
            return
        is_array = source.layout.kind == "fixed" and (_array_layout(name) or source.layout.header_bytes)
        if source.layout.kind != "whole" and holds != "text" and not is_array and not _is_raw(holds, source):
            yield fault(
                f"{source.where}: {name} holds {holds}, and is read with {source.reader}",
                "That is the wrong reader: it cuts the file's bytes as they are, without decoding them.",
                "Get the data as plain UTF-8 text or raw binary, or write records with `tf1compat convert`.",
            )
            return


def _is_raw(holds: str, source: Input) -> bool:
    """Whether `holds` is a format that raw numbers can pass for by chance."""
    return source.layout.kind == "fixed" and holds in ("MNIST idx data", "UTF-16 text", "a TIFF picture")


def _array_layout(name: str, compression: str = "") -> tuple[str, int, int] | None:
    """The format's name, the header's size and one row's size, if the file is an idx or .npy array."""
    start = next((piece for piece in datafiles.pieces(name, compression) if piece), b"")
    if start.startswith(b"\x93NUMPY\x01"):
        stream = io.BytesIO(start)
        np.lib.format.read_magic(stream)
        shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
        return "a .npy", stream.tell(), math.prod(shape[1:]) * dtype.itemsize
    if len(start) >= 8 and start[:2] == b"\0\0" and start[2] in _IDX_ITEM_BYTES and 0 < start[3] < len(start) // 4:
        rows, *sizes = struct.unpack_from(f">{start[3]}I", start, 4)
        header, row = 4 + 4 * start[3], math.prod(sizes) * _IDX_ITEM_BYTES[start[2]]
        if rows and row and (compression or header + rows * row == os.path.getsize(name)):
            return "an idx", header, row
    return None


def array_header(source: Input) -> Iterator[Finding]:
    """`header_bytes` or `record_bytes` does not match the header of an idx or .npy file."""
    layout = source.layout
    for name in _first_files(source, "fixed"):
        if found := _array_layout(name, layout.compression):
            kind, header, row = found
            skipped = layout.header_bytes - header
            if skipped < 0 or skipped % row or (layout.record_bytes % row and row % layout.record_bytes):
                yield fault(
                    f"{source.where}: {name} is {kind} file with a header of {header} bytes and rows of {row}, and is "
                    f"read with header_bytes={layout.header_bytes}, record_bytes={layout.record_bytes}",
                    "So every record is cut at the wrong place"
                    + (", and the header is read as data." if skipped < 0 else "."),
                    f"Use tf.FixedLengthRecordReader(record_bytes={row}, header_bytes={header}).",
                )


def bytes_left_over(source: Input) -> Iterator[Finding]:
    """`record_bytes` does not divide a file's size."""
    layout, length = source.layout, source.layout.record_bytes
    for name in source.on_disk() if layout.kind == "fixed" and layout.hop_bytes in (0, length) else ():
        size = os.path.getsize(name)
        if layout.compression:
            size = sum(map(len, datafiles.pieces(name, layout.compression)))
        body = size - layout.header_bytes - layout.footer_bytes
        if (
            body < length
            or not body % length
            or _array_layout(name, layout.compression)
            or framing.starts_with_record(name)
        ):
            continue
        near = sorted(range(max(length - 16, 2), length + 17), key=lambda n: (n not in _KNOWN_SIZES, abs(n - length)))
        fits = [n for n in near if not body % n][:3]
        known = f" {_KNOWN_SIZES[fits[0]]} has {fits[0]}." if fits and fits[0] in _KNOWN_SIZES else ""
        yield fault(
            f"{source.where}: {name} has {size} bytes, and record_bytes={length} leaves {body % length} of them over",
            "The reader drops those trailing bytes. If the size is wrong, every record after the first is shifted too.",
            f"Sizes nearby that fit exactly: {listed(fits)}.{known}" if fits else "",
            "Correct record_bytes, or header_bytes or footer_bytes. If they are right, the file is truncated.",
        )


def first_line(source: Input) -> Iterator[Finding]:
    """A header or byte order mark is read as data, or `skip_header_lines` skips data."""
    skip, decoders = source.layout.skip_header_lines, _decoders(source, ("DecodeCSV",))
    for name in _first_files(source, "text"):
        lines = [record.data for record in itertools.islice(datafiles.records(name, Format("text")), skip + 4)]
        # Where a number is expected, the decoder fails, and another rule says why.
        if not skip and lines and lines[0].startswith(codecs.BOM_UTF8) and all(_is_text(op, 0) for op in decoders):
            yield fault(
                f"{source.where}: {name} starts with a UTF-8 byte order mark (BOM), which stays in the first line",
                f"So that line reads {shown(lines[0], 40)}. Save the file as UTF-8 without a BOM.",
            )
        if not decoders or len(lines) < skip + 3:
            continue
        rows = [fields_of(line, decoders[0].get_attr("field_delim").decode()) for line in lines]
        numbers = [[index for index, field in enumerate(row) if is_number(field)] for row in rows]
        if numbers[-1] and not numbers[skip] and all(found == numbers[-1] for found in numbers[skip + 1 :]):
            if all(_is_text(decoders[0], index) for index in numbers[-1]):
                yield fault(
                    f"{source.where}: line {skip + 1} of {name} is a header, {shown(lines[skip])}, and is read as data",
                    f"Use tf.TextLineReader(skip_header_lines={skip + 1}).",
                )
        elif skip and numbers[-1] and numbers[skip - 1] == numbers[-1] and rows[skip - 1][:2] != ["0", "1"]:
            yield note(
                f"{source.where}: skip_header_lines={skip} skips line {skip} of {name}, which looks like data",
                f"It is {shown(lines[skip - 1])}. Lines are skipped in each file, whether it has a header or not.",
            )


def _is_text(decoder: Op, column: int) -> bool:
    """Whether `decode_csv` accepts any text in this column."""
    return column >= len(decoder.outputs) or decoder.outputs[column].dtype.name == "string"


def lone_carriage_return(source: Input) -> Iterator[Finding]:
    """A text file has carriage returns that TextLineReader does not take for the ends of lines."""
    for name in _first_files(source, "text"):
        start = datafiles.start_of(name, 1 << 16)
        lone = start.rstrip().replace(b"\r\n", b"").count(b"\r")
        if lone and content.is_text(start, cut=True):
            yield fault(
                f"{source.where}: {name} has {counted(lone, 'lone carriage return')} (CR), and TextLineReader "
                "ends a line only at a newline",
                "Text on both sides of one arrives as a single record. Save the file with LF or CRLF line endings.",
                harmless=lone <= start.count(b"\n") - 1,
            )


def misspelled_optional_feature(source: Input) -> Iterator[Finding]:
    """An optional feature is in no record, and the records hold one of nearly that name."""
    parsers = _decoders(source, PARSERS) if source.layout.kind == "tfrecord" else []
    summary = summarise(_first_files(source, "tfrecord") if parsers else [], _SAMPLED_RECORDS)
    asked = {wanted.key: (parser, wanted) for parser in parsers for wanted in parsed_features(parser)}
    held = [*summary.features, *summary.feature_lists]
    for key, (parser, wanted) in asked.items():
        close = difflib.get_close_matches(key, [name for name in held if name not in asked], 1, 0.8)
        # Keys such as image/object/bbox/xmin are alike by their prefix alone.
        is_close = close and difflib.get_close_matches(key.rpartition("/")[2], [close[0].rpartition("/")[2]], 1, 0.8)
        if key not in held and not wanted.required and is_close and wanted.tensor.consumers():
            yield fault(
                f"{where(parser)}: no sampled record of {source.files[0]} has the feature {key!r}, so it is always "
                + ("empty" if wanted.shape is None else "its default_value"),
                f"The records hold {close[0]!r}, which is not parsed. Did you mean that?",
            )


def implausible_dtype(use: Use) -> Iterator[Finding]:
    """`decode_raw` gives nonsense.

    The wrong dtype raises nothing if it is as wide as the right one, or if no shape is declared.
    """
    decoders = behind(use.input_graph.distinct(use.enqueues), {"DecodeRaw"})
    for op in decoders + ops.in_order(op for op in use.members if op.type == "DecodeRaw"):
        try:
            elements = list(itertools.islice(Tracer(use.input_graph).computed([op.inputs[0]]), 16))
        except Culprit:
            continue
        values = [element.values[0].ravel()[0] for element in elements]
        used, holds = np.dtype(op.get_attr("out_type").as_numpy_dtype), content.of_values(values)
        key = key_behind(op.inputs[0])
        if values and op.get_attr("little_endian") and _is_misread(values, used, holds):
            fix = "tf.image.decode_image" if holds[0].isupper() else f"tf.decode_raw(..., tf.{holds})"
            yield fault(
                f"{where(op)}: {repr(key) if key else 'the data'} in {elements[0].origin} looks like {holds}, "
                f"and decode_raw reads it as {used.name}",
                f"That raises no error, and gives nonsense. Use {fix}, and tf.cast afterwards.",
            )


def _is_misread(values: list[bytes], used: np.dtype, holds: str) -> bool:
    """Whether bytes that look like `holds` give implausible numbers when decoded as `used`."""
    if holds[0].isupper():
        return True
    data = b"".join(value[: 1 << 16] for value in values)
    if holds in ("text", "uint8", used.name) or len(data) % used.itemsize or used.itemsize < 4:
        return False
    with np.errstate(all="ignore"):
        sizes = np.abs(np.frombuffer(data, used).astype(np.float64))
    sizes = sizes[sizes != 0]
    if used.kind == "f":
        return (
            len(sizes) >= 8
            and bool(np.mean((sizes > 1e-12) & (sizes < 1e12)) < 0.7)
            and (holds[0] == "f" or bool(np.mean(sizes < 1e-38) > 0.9))
        )
    return len(sizes) >= 8 and holds.startswith("float") and bool(np.mean(sizes > 1 << 28) > 0.9)
