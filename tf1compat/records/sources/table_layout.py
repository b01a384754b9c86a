"""Finding a table in a text file: its delimiter and its header."""

from __future__ import annotations

import collections
import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from tf1compat._messages import BadInput, counted
from tf1compat.records.sources import cells, text

_DELIMITERS = ",;\t|"
_SAMPLE_ROWS = 200


@dataclass(frozen=True)
class Table:
    path: str
    encoding: str | None
    delimiter: str
    spaced: bool
    header_line: int  # 0 if there is none
    names: list[str]

    def rows(self) -> Iterator[text.Row]:
        width = len(self.names)
        for line, row in text.rows(self.path, self.encoding, self.delimiter, spaced=self.spaced):
            if line <= self.header_line:
                continue
            if len(row) < width or any(cell.strip() for cell in row[width:]):
                raise BadInput(
                    f"{self.path}:{line} has {counted(len(row), 'cell')}, but the table has {counted(width, 'column')}",
                    f"If it is a remark, delete it. A cell that contains {self.delimiter!r} needs quotation marks.",
                )
            if self.header_line and [cell.strip() for cell in row[:width]] == self.names and width > 1:
                raise BadInput(f"{self.path}:{line} repeats the header", "Delete that line.")
            yield line, row[:width]


def find(path: str, encoding: str | None, delimiter: str | None, header_line: int | None, notes: list[str]) -> Table:
    delimiter = "\t" if delimiter in ("tab", "\\t") else delimiter
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise BadInput(f"{delimiter!r} cannot be the delimiter", "Give one character, or the word tab.")
    if header_line is not None and header_line < 0:
        raise BadInput("lines are counted from 1; a header line of 0 means that there is no header")

    def sample(candidate: str, spaced: bool = True) -> list[text.Row]:
        rows = text.rows(path, encoding, candidate, strict=False, spaced=spaced)
        return list(itertools.islice((row for row in rows if row[0] >= (header_line or 0)), _SAMPLE_ROWS))

    delimiter = delimiter or _delimiter(path, {candidate: sample(candidate) for candidate in _DELIMITERS})
    if not (rows := sample(delimiter)):
        raise BadInput(f"{path} is empty" + (f" from line {header_line} on" if header_line else ""))
    if header_line is None:
        header_line = _header_line(path, rows)
        if header_line > rows[0][0]:
            notes.append(f"{path}: took line {header_line} as the header, and left out what is above it")
    elif header_line not in (0, rows[0][0]):
        raise BadInput(f"{path}:{header_line} is blank, so it cannot be the header")

    header = next(row for line, row in rows if line >= header_line)
    unstripped = dict(sample(delimiter, spaced=False)).get(header_line or rows[0][0], [])
    spaced = len(unstripped) > 1 and all(cell.startswith(" ") for cell in unstripped[1:] if cell)
    width = max(_filled_width(row[: len(header)]) for line, row in rows if line >= header_line)
    names = [(header_line and header[index].strip()) or f"column_{index + 1}" for index in range(width)]
    for name, times in collections.Counter(names).items():
        if times > 1:
            raise BadInput(f"{path}:{header_line} has {times} columns named {name!r}", "Give each its own name.")
    return Table(path, encoding, delimiter, spaced, header_line, names)


def _delimiter(path: str, samples: dict[str, list[text.Row]]) -> str:
    """The one that splits the largest share of the rows into the same number of cells, and then into the most."""
    scores = {}
    for candidate, rows in samples.items():
        widths = collections.Counter(len(row) for _, row in rows if len(row) > 1)
        if widths and (widths.total() >= len(rows) / 2 or all(len(row) > 1 for _, row in rows[-2:])):
            scores[candidate] = max((times / len(rows), width) for width, times in widths.items())
    best = [candidate for candidate in scores if scores[candidate] == max(scores.values())]
    if len(best) > 1:
        raise BadInput(f"{path} could be divided at {best[0]!r} or at {best[1]!r}", "Say which with --delimiter.")
    return best[0] if best else ","


def _header_line(path: str, rows: list[text.Row]) -> int:
    """The first row that names every column; the first column may go unnamed, as pandas leaves its index."""
    widths = collections.Counter(len(row) for _, row in rows)
    width = max(widths, key=lambda width: (widths[width], width))
    used = max(_filled_width(row) for _, row in rows if len(row) == width)
    wide = [(line, row) for line, row in rows if len(row) >= used]
    line, header = next(((line, row) for line, row in wide if all(cell.strip() for cell in row[1:used])), wide[0])
    advice = "Name the header's line with --header-line N, or use --header-line 0 if there is none."
    if number := next((cell for cell in header if cells.is_number(cell)), None):
        raise BadInput(f"{path}:{line} may be data and not a header: it has the number {number.strip()}", advice)
    for above, row in rows:
        if above < line and sum(bool(cell.strip()) for cell in row) > max(2, used / 2):
            raise BadInput(f"{path}: either line {above} or line {line} could be the header", advice)
    return line


def _filled_width(row: list[str]) -> int:
    return max((index + 1 for index, cell in enumerate(row) if cell.strip()), default=0)
