"""Lines and rows of a text file, with their line numbers."""

from __future__ import annotations

import csv
import io
import json
import re
from collections.abc import Iterator

from tf1compat._messages import BadInput
from tf1compat.records import content
from tf1compat.records.streams import open_input

Row = tuple[int, list[str]]  # the line on which it starts, and its cells

_MAX_CELL_CHARACTERS = 2**27
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")


def lines(path: str, encoding: str | None) -> Iterator[str]:
    """A text file's lines, in the encoding given or else the one that its first bytes show."""
    with open_input(path) as file:
        start = file.peek(4096)
        if (found := content.of_file(start)) and "text" not in found:
            raise BadInput(f"{path} is not a table or list: it holds {found}")
        # The standard library's reader of byte order marks: UTF-8, UTF-16 and UTF-32.
        encoding = encoding or json.detect_encoding(start)
        advice = "Name its encoding with --encoding, such as cp1252 or gbk."
        try:
            for number, line in enumerate(io.TextIOWrapper(file, encoding, "surrogateescape", newline=""), 1):
                if odd := _NOT_TEXT.search(line):
                    raise BadInput(
                        f"{path}:{number} is not {encoding} text: it has the byte {ord(odd[0]) % 256:#04x}", advice
                    )
                yield line.removeprefix("\ufeff")
        except LookupError:
            raise BadInput(f"unknown encoding {encoding!r}") from None
        except UnicodeError as error:
            raise BadInput(f"{path} is not {encoding} text: {error}", advice) from None


def rows(
    path: str, encoding: str | None, delimiter: str, *, strict: bool = True, spaced: bool = False, blank: bool = False
) -> Iterator[Row]:
    """Yield the rows, and the `blank` ones only if asked. In a `spaced` file, spaces follow each delimiter."""
    csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL_CHARACTERS))
    reader = csv.reader(lines(path, encoding), delimiter=delimiter, strict=strict, skipinitialspace=spaced)
    line = 1
    try:
        for cells in reader:
            if blank or any(cell.strip() for cell in cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise BadInput(f"{path}:{line} has a quotation mark out of place ({error})") from None
