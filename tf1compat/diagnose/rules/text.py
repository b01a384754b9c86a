"""Lines that do not fit the `record_defaults` of `decode_csv`, or are not the numbers that they are taken for."""

from __future__ import annotations

import codecs
import csv
import itertools
import re
from collections.abc import Iterator

import numpy as np

from tf1compat._messages import counted
from tf1compat.diagnose import datafiles
from tf1compat.diagnose.datafiles import Record
from tf1compat.diagnose.finding import Finding, fault, shown
from tf1compat.diagnose.input_graph import where
from tf1compat.diagnose.tracing import Culprit
from tf1compat.graph.ops import Op
from tf1compat.pipeline.formats import Format
from tf1compat.records import content, framing

_DEFAULTS = {"f": "[0.0]", "i": "[0]"}


def is_number(field: str, kind: str = "f") -> bool:
    """Whether a field parses as a float, or with `kind` 'i' as an integer. Python's 1_000 does not count."""
    try:
        (float if kind == "f" else int)(field.replace("_", "?"))
    except ValueError:
        return False
    return True


def fields_of(line: bytes, delimiter: str = ",", quoted: bool = True) -> list[str]:
    """Split a line of CSV, as near as may be to how `decode_csv` does."""
    text = line.decode(errors="replace")
    if not quoted or '"' not in text:
        return text.split(delimiter)
    return next(csv.reader([text.replace("\r", " ")], delimiter=delimiter))


def _line(culprit: Culprit) -> tuple[bytes, str] | None:
    """The text at fault, and the start of a headline."""
    if culprit.op.type not in ("DecodeCSV", "StringToNumber"):
        return None
    place = f"{where(culprit.op)}: {culprit.origin}"
    if isinstance(culprit.origin, Record) and culprit.origin.kind == "text":
        return culprit.origin.data, place
    strings = culprit.value_of(culprit.op.inputs[0]).ravel()
    return (strings[0] if culprit.op.type == "DecodeCSV" else b" ".join(strings[:9])), place


def not_plain_text(culprit: Culprit) -> Iterator[Finding]:
    """The failing line is from a binary file, is blank, or holds a byte order mark or a carriage return."""
    if not (found := _line(culprit)):
        return
    line, place = found
    if isinstance(culprit.origin, Record) and culprit.origin.kind == "text":
        name = culprit.origin.file
        holds = "TFRecords" if framing.starts_with_record(name) else datafiles.what_is(datafiles.start_of(name))
        if holds != "text" and not holds.startswith("unknown"):
            fix = "Read it with tf.TFRecordReader." if holds == "TFRecords" else "Save or unpack it as UTF-8 text."
            yield fault(f"{where(culprit.op)}: {name} holds {holds}, and TextLineReader needs plain lines", fix)
    if line.startswith(codecs.BOM_UTF8):
        yield fault(
            f"{place} starts with a UTF-8 byte order mark (BOM), which becomes part of the first field",
            "Save the file as UTF-8 without a BOM. If this line is a header, skip_header_lines=1 skips both.",
        )
    elif not line.strip():
        yield fault(
            f"{place} is blank, and the reader passes blank lines on to the decoder",
            "Remove the line. A file may end with one newline, but not with two.",
        )
    elif b"\r" in line and content.is_text(line):
        yield fault(
            f"{place} holds a lone carriage return (CR), which does not end a line for TextLineReader",
            "Save the file with LF or CRLF line endings.",
        )


def header_row(culprit: Culprit) -> Iterator[Finding]:
    """The failing line is a header that `skip_header_lines` does not skip."""
    origin = culprit.origin
    if not (found := _line(culprit)) or not isinstance(origin, Record) or origin.kind != "text" or origin.number > 10:
        return
    delimiter = _delimiter(culprit.op, origin.data)

    def has_numbers(record: Record) -> bool:
        return any(map(is_number, fields_of(record.data, delimiter)))

    lines = list(itertools.islice(datafiles.records(origin.file, Format("text")), 20))
    headers = len(list(itertools.takewhile(lambda record: not has_numbers(record), lines)))
    # The first half of a line that is broken inside quotes has no numbers either.
    if origin.number <= headers < len(lines) and not origin.data.count(b'"') % 2:
        yield fault(
            f"{found[1]} is a header, {shown(origin.data)}, and is parsed as data",
            f"Use tf.TextLineReader(skip_header_lines={headers}). It skips them in each file.",
        )


def _delimiter(op: Op, line: bytes) -> str:
    """The delimiter of `decode_csv`, or for another op a guess from the line."""
    if op.type == "DecodeCSV":
        return str(op.get_attr("field_delim").decode())
    return "," if b"," in line else " "


def against_defaults(culprit: Culprit) -> Iterator[Finding]:
    """A line has bad quoting, or fields whose number or types differ from `record_defaults`."""
    op = culprit.op
    if op.type != "DecodeCSV":
        return
    line, place = culprit.value_of(op.inputs[0]).ravel()[0], f"{where(op)}: {culprit.origin}"
    delimiter, quoted, chosen = _delimiter(op, line), op.get_attr("use_quote_delim"), op.get_attr("select_cols")
    fields, quote = fields_of(line, delimiter, quoted), f"The line is {shown(line, 120)}."
    if quoted and line.count(b'"') % 2 and any(f.startswith(b'"') for f in line.split(delimiter.encode())):
        yield fault(
            f"{place} opens a quote that it does not close",
            quote,
            "TextLineReader cuts at every newline, also inside a quoted field. Remove the line break from the field, "
            "or pass use_quote_delim=False if quotes are ordinary text.",
        )
    elif "quote" in culprit.message.lower():
        yield fault(
            f"{place} has a quote inside a field",
            quote,
            'Quote the whole field and double the quotes in it (""), or pass use_quote_delim=False.',
        )
    elif len(fields) <= max(chosen) if chosen else len(fields) != len(op.outputs):
        yield fault(
            f"{place} has {counted(len(fields), 'field')}, and record_defaults has {len(op.outputs)}",
            quote,
            _count_fix(line, delimiter, fields, len(op.outputs), culprit.passing_value_of is not None),
        )
    else:
        for column, default in zip(chosen or range(len(fields)), op.inputs[1:], strict=True):
            field, kind = fields[column], np.dtype(default.dtype.as_numpy_dtype).kind
            start = f"{place} has {shown(field)} in column {column + 1}"
            if field in ("", op.get_attr("na_value").decode()):
                if default.shape.num_elements() == 0:
                    fix = f"Fill the field, or give a default such as {_DEFAULTS.get(kind, ['?'])} in place of []."
                    yield fault(f"{start}, which is empty, and record_defaults makes it required", quote, fix)
            elif kind in "if" and (advice := _number_fix(field, kind, default.dtype.as_numpy_dtype)):
                yield fault(f"{start}, where record_defaults asks for {default.dtype.name}", quote, advice)


def _count_fix(line: bytes, delimiter: str, fields: list[str], wanted: int, others_fit: bool) -> str:
    """The advice for a line that does not have the `wanted` number of fields."""
    for other, name in {";": "semicolons", "\t": "tabs", ",": "commas", "|": "bars", " ": "spaces"}.items():
        if other != delimiter and len(fields_of(line, other)) == wanted:
            return f"Its delimiter is {name}: pass field_delim={other!r} to tf.decode_csv."
    if len(fields) == wanted + 1 and not fields[-1].strip():
        return "It ends with a trailing delimiter, which starts one more field. Remove that, or add a default for it."
    if others_fit:
        return "Lines before it fit. Mend this one; a field that holds the delimiter needs quotes."
    return "Give record_defaults one entry for each column, or choose columns with select_cols."


def _number_fix(field: str, kind: str, dtype: type) -> str | None:
    """The advice for a field that is not a number of this dtype; None if it is one."""
    if kind == "i" and is_number(field, "i"):
        limits = np.iinfo(dtype)
        return None if limits.min <= int(field) <= limits.max else "Make that default tf.constant([0], tf.int64)."
    if is_number(field):
        return None if kind == "f" else "It is a float: write that column's default as [0.0], since [0] means int32."
    if "," in field and is_number(re.sub("[,. ]", "", field)):
        return "Numbers must have a decimal point and no thousands separator."
    return f"If it marks a missing value, pass na_value={field[:20]!r}. If the column is text, its default is ['']."


def not_a_number(culprit: Culprit) -> Iterator[Finding]:
    """`string_to_number` was given something else."""
    if culprit.op.type == "StringToNumber":
        dtype = culprit.op.get_attr("out_type")
        for value in culprit.value_of(culprit.op.inputs[0]).ravel():
            if not is_number(value.decode(errors="replace"), "f" if dtype.is_floating else "i"):
                yield fault(
                    f"{where(culprit.op)}: {culprit.origin} has {shown(value)}, which is no {dtype.name}",
                    "Mend the data, or split it at the delimiter that it really has.",
                )
