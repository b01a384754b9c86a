"""CSV and its relatives: one feature for each column."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable, Collection, Mapping

import numpy as np

from tf1compat._messages import BadInput
from tf1compat._progress import progress
from tf1compat.records.schema import Field
from tf1compat.records.source import Columns, Source
from tf1compat.records.sources import cells, table_layout
from tf1compat.records.spool import DiskList
from tf1compat.records.staging import Staging

_ALIASES = {"int64": "int", "float32": "float", "string": "text", "str": "text", "bytes": "text"}
_Parser = Callable[[str], int | bytes | list[bytes] | None]  # from a cell's text to what is stored
_FLOAT32, _FLOAT64 = struct.Struct("<f"), struct.Struct("<d")


def load(
    paths: list[str],
    staging: Staging,
    notes: list[str],
    *,
    types: Mapping[str, str] | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    header_line: int | None = None,
    missing: Collection[str] = (),
    encoding: str | None = None,
) -> Source:
    """The rows of one or more tables with the same columns. Every cell is read before the types are chosen."""
    if decimal not in (None, ".", ","):
        raise BadInput(f"the decimal mark is '.' or ',', not {decimal!r}")
    tables = [table_layout.find(path, encoding, delimiter, header_line, notes) for path in paths]
    names = tables[0].names
    asked = _asked_types(types or {}, names)
    missing = {missing} if isinstance(missing, str) else set(missing)
    columns = [
        cells.Column(name, asked.get(name), missing, {mark: cells.Reading() for mark in decimal or ".,"})
        for name in names
    ]
    stored = DiskList(staging.scratch())
    with progress("reading") as advance:
        for table in tables:
            if table.names != names:
                raise BadInput(f"{table.path} does not have the same columns as {tables[0].path}")
            before = len(stored)
            for line, row in table.rows(notes):
                for column, cell in zip(columns, row, strict=True):
                    column.add(cell, table.path, line)
                stored.append(row)
                if len(stored) % 1000 == 0:
                    advance(1000)
            if len(stored) > before and row[0].strip(" :").lower() in ("total", "totals", "grand total", "sum"):
                notes.append(f"{table.path}:{line} looks like a row of totals, and is stored as a record too")
    if not len(stored):
        raise BadInput(f"{paths[0]} has a header but no rows")

    rounded: dict[str, str] = {}
    fields, parsers = [], []
    for column in columns:
        if _is_text(column, notes):
            field, parser = _text_feature(column)
        else:
            mark = decimal or _decimal(column, columns, tables[0].delimiter, notes)
            field, parser = _number_feature(column, mark, rounded, notes)
        fields.append(field)
        parsers.append(parser)

    def read(indices: np.ndarray) -> Columns:
        by_column = zip(*(stored[index] for index in indices.tolist()), strict=True)
        return {name: list(map(parse, column)) for name, parse, column in zip(names, parsers, by_column, strict=True)}

    def late_notes() -> list[str]:
        if not rounded:
            return []
        name, cell = next(iter(rounded.items()))
        listed = ", ".join(map(repr, list(rounded)[:5])) + (", ..." if len(rounded) > 5 else "")
        return [f"float32 rounds values of {listed}, such as {cell}; --type {name}=float64 keeps them"]

    return Source(fields, len(stored), read, 8 * stored.largest, late_notes=late_notes)


def _asked_types(types: Mapping[str, str], names: list[str]) -> dict[str, str]:
    """The types that the user chose, checked and in their usual spelling."""
    asked = {name: _ALIASES.get(kind, kind) for name, kind in types.items()}
    for name, kind in asked.items():
        if name not in names:
            raise BadInput(f"there is no column {name!r}", f"The columns are {', '.join(map(repr, names))}.")
        if kind not in cells.TYPES:
            raise BadInput(f"unknown type {kind!r} for {name!r}", f"The types are {', '.join(cells.TYPES)}.")
    return asked


def _is_text(column: cells.Column, notes: list[str]) -> bool:
    """Whether a column is stored as text. One that is mostly numbers gets a note."""
    if column.asked == "text":
        return True
    if column.decimals:
        return False
    best = max(column.readings.values(), key=lambda reading: reading.numbers)
    if best.not_number:
        where, cell = best.not_number
        if column.asked:
            raise BadInput(
                f"{where}: {cell!r} in {column.name!r} is not a number", "If it means no value, use --missing."
            )
        if best.numbers >= column.filled / 2:
            notes.append(f"{column.name!r} is stored as text, because of {cell!r} at {where}; see --type and --missing")
    return not column.asked


def _text_feature(column: cells.Column) -> tuple[Field, _Parser]:
    def parse(cell: str) -> list[bytes] | None:
        return [cell.encode()] if cell.strip() and cell.strip() not in column.missing_words else None

    return Field(column.name, "bytes", "string", "string", optional=bool(column.empty), numpy_dtype="str"), parse


def _number_feature(
    column: cells.Column, decimal: str, rounded: dict[str, str], notes: list[str]
) -> tuple[Field, _Parser]:
    """Choose the column's storage. The parser enters in `rounded` the first cell that float32 cannot hold."""
    name = column.name
    not_integer = column.readings[decimal].not_integer
    kind = column.asked or ("float" if not_integer else "int")
    if kind == "int" and not_integer:
        raise BadInput(f"{not_integer[0]}: {not_integer[1]!r} in {name!r} is not an integer of 64 bits")
    if column.missing_word:
        notes.append(f"{column.missing_word[1]!r} in {name!r}, first at {column.missing_word[0]}, is taken as missing")

    def parse(cell: str) -> int | bytes | None:
        if not (cell := cell.strip()) or cell in column.missing_words or cell in cells.MISSING_WORDS:
            return None
        number = cells.plain(cell, decimal)
        if kind == "int":
            return int(number.partition(".")[0])
        if kind == "float64":
            return _FLOAT64.pack(float(number))
        try:
            packed = _FLOAT32.pack(value := float(number))
        except OverflowError:
            raise BadInput(f"{cell} in {name!r} is too large for float32", f"Use --type {name}=float64.") from None
        if not (column.asked or name in rounded or math.isnan(value)) and float(str(np.float32(value))) != value:
            rounded[name] = cell
        return packed

    optional = bool(column.empty or column.missing_word)
    if kind == "int":
        return Field(name, "int64", "int64", "int64", optional=optional), parse
    if kind == "float":
        return Field(name, "float", "float32", "float32", optional=optional), parse
    return Field(name, "raw", "float64", "float64", optional=optional), parse


def _decimal(column: cells.Column, columns: list[cells.Column], delimiter: str, notes: list[str]) -> str:
    """The column's decimal mark. 1,234 and 1.234 read either way: other columns may settle it, or else the user."""
    if not column.marked or not column.decimals:
        return "."
    where, cell = column.marked
    found = f"{where}: {cell!r} in {column.name!r}"
    if len(column.decimals) == 1:
        mark = column.decimals[0]
        if mark == delimiter and mark in cell and not column.has_both_marks:
            notes.append(f"{found} is read with a decimal comma; if it is a list, use --type {column.name}=text")
        return mark

    customary = "," if delimiter == ";" else "."
    witnesses = [other for other in columns if len(other.decimals) == 1 and other.asked != "text"]
    shown = {other.decimals[0] for other in witnesses}
    if not shown and customary == "." and "." in cell:
        return "."
    if len(shown) == 1:
        mark = shown.pop()
        if mark in cell:
            return mark
        # A list such as 1,2 or a version such as 1.2 passes for a decimal, so it alone must not multiply by 1,000.
        if mark == customary or any(other.has_both_marks for other in witnesses):
            notes.append(
                f"{found} is read as {cells.plain(cell, mark)}, since {witnesses[0].name!r} has {mark!r} "
                "as its decimal mark; --decimal overrides that"
            )
            return mark
    raise BadInput(
        f"{found} could be a decimal or a number of thousands", "Name the decimal mark: --decimal . or --decimal ,"
    )
