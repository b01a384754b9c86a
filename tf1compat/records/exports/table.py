"""A table with a column for each feature. Lists are JSON in their cell, and binary strings base64."""

from __future__ import annotations

import base64
import csv
import io
import json
from typing import Any

import numpy as np

from tf1compat._messages import counted
from tf1compat.records import content
from tf1compat.records.exports.selection import Exported, Selection
from tf1compat.records.output import split_output
from tf1compat.records.spool import DiskList
from tf1compat.records.staging import staged

_STARTS_A_FORMULA = tuple("=+-@\uff1d\uff0b\uff0d\uff20")


def write(selection: Selection, out: str) -> Exported:
    folder, name = split_output(out)
    keys: dict[str, None] = {}
    guarded = 0

    def as_text(text: str) -> str:
        nonlocal guarded
        if text.startswith(("\t", "\r")) or text.lstrip().startswith(_STARTS_A_FORMULA):
            guarded += 1
            return f"'{text}"
        return text

    def cell(value: Any) -> str:
        if isinstance(value, np.ndarray | list):
            return json.dumps(_plain(value), ensure_ascii=False, default=str)
        if isinstance(value, str | bytes):
            return as_text(_plain(value))
        return "" if value is None else str(value)

    with staged(folder, out) as staging:
        # The header has to name every feature, and the last record may bring a new one.
        stored = DiskList(staging.scratch())
        for _, record in selection.records():
            row = {key: cell(value) for key, value in selection.chosen(record).items()}
            keys.update(dict.fromkeys(row))
            stored.append(row)
        with staging.create(name) as file:
            text = io.TextIOWrapper(file, "utf-8", "backslashreplace", newline="")
            table = csv.writer(text)
            table.writerow(map(as_text, keys))
            for index in range(len(stored)):
                row = stored[index]
                table.writerow(row.get(key, "") for key in keys)
            text.detach()
    if guarded:
        selection.notes.append(f"put ' before {counted(guarded, 'cell')} that a spreadsheet would run as a formula")
    return Exported(len(stored), "a table")


def _plain(value: Any) -> Any:
    """A value in the types that JSON has, with binary strings in base64."""
    if isinstance(value, bytes):
        return value.decode() if content.is_text(value) else "base64:" + base64.b64encode(value).decode()
    if isinstance(value, np.ndarray):
        if value.dtype in (np.float16, np.float32):
            value = value.astype(str).astype(np.float64)  # The shortest decimals that mean the same.
        return _plain(value.tolist()) if value.dtype.kind in "OS" else value.tolist()
    if isinstance(value, list):
        return list(map(_plain, value))
    return str(value) if isinstance(value, str) else value
