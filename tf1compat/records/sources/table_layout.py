"""Finding a table in a text file: its delimiter and its header."""

from __future__ import annotations

import collections
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from tf1compat._messages import BadInput, counted
from tf1compat.records.sources import cells, text

_DELIMITERS = ",;\t|"
_SAMPLE_ROWS = 200
_HEADER_ADVICE = "Name the header's line with --header-line N, or use --header-line 0 if there is none."


@dataclass(frozen=True)
class Table:
    """Where a file's rows are, and how they are divided."""

    path: str
    encoding: str | None
    delimiter: str
    spaced: bool
    header_line: int  # 0 if there is none
    names: list[str]

    def rows(self, notes: list[str]) -> Iterator[text.Row]:
        """The rows below the header, each checked to have the table's width."""
        width = len(self.names)
        gap = first_gap = None
        for line, row in text.rows(self.path, self.encoding, self.delimiter, spaced=self.spaced, blank=True):
            if line <= self.header_line:
                continue
            # CSV writers spell the empty cell of a lone column "", to tell it from a blank line.
            if not _filled(row) and not (width == 1 and row == [""]):
                gap = gap or line
                continue
            if width == 1 and gap and not first_gap:
                first_gap = gap
                notes.append(f'left out blank lines, first {self.path}:{gap}; write "" for a record without a value')
            if len(row) < width or any(cell.strip() for cell in row[width:]):
                raise BadInput(
                    f"{self.path}:{line} has {counted(len(row), 'cell')}, but the table has {counted(width, 'column')}",
                    f"If it is a remark, delete it. A cell that contains {self.delimiter!r} needs quotation marks.",
                )
            if self.header_line and [cell.strip() for cell in row[:width]] == self.names and width > 1:
                raise BadInput(f"{self.path}:{line} repeats the header", "Delete that line.")
            yield line, row[:width]


def find(path: str, encoding: str | None, delimiter: str | None, header_line: int | None, notes: list[str]) -> Table:
    """Work out a file's delimiter, header and column names, where the user has not given them."""
    delimiter = "\t" if delimiter in ("tab", "\\t") else delimiter
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise BadInput(f"{delimiter!r} cannot be the delimiter", "Give one character, or the word tab.")
    if header_line is not None and header_line < 0:
        raise BadInput("lines are counted from 1; a header line of 0 means that there is no header")

    def sample(candidate: str, spaced: bool = True) -> list[text.Row]:
        rows = text.rows(path, encoding, candidate, strict=False, spaced=spaced)
        return list(itertools.islice((row for row in rows if row[0] >= (header_line or 0)), _SAMPLE_ROWS))

    samples = {} if delimiter else {candidate: sample(candidate) for candidate in _DELIMITERS}
    delimiter = delimiter or _delimiter(path, samples)
    if not (rows := sample(delimiter)):
        raise BadInput(f"{path} is empty" + (f" from line {header_line} on" if header_line else ""))
    if header_line is None:
        header_line = _header_line(path, rows)
        if header_line > rows[0][0]:
            notes.append(f"{path}: took line {header_line} as the header, and left out what is above it")
    elif header_line not in (0, rows[0][0]):
        raise BadInput(f"{path}:{header_line} is blank, so it cannot be the header")

    # A title may have tipped the choice, so look again at the table alone.
    for other, other_rows in samples.items():
        if other != delimiter and _is_table_too(other_rows, header_line):
            raise _two_delimiters(path, delimiter, other)

    header = next(row for line, row in rows if line >= header_line)
    unstripped = dict(sample(delimiter, spaced=False)).get(header_line or rows[0][0], [])
    spaced = len(unstripped) > 1 and all(cell.startswith(" ") for cell in unstripped[1:] if cell)
    spaced = spaced or delimiter == " "
    width = max(_filled_width(row[: len(header)]) for line, row in rows if line >= header_line)
    names = [(header_line and header[index].strip()) or f"column_{index + 1}" for index in range(width)]
    for name, times in collections.Counter(names).items():
        if times > 1:
            raise BadInput(f"{path}:{header_line} has {times} columns named {name!r}", "Give each its own name.")
    return Table(path, encoding, delimiter, spaced, header_line, names)


def _delimiter(path: str, samples: dict[str, list[text.Row]]) -> str:
    """The one that splits the most rows into the same number of cells. How many cells that makes proves nothing."""
    shares = {}
    for candidate, rows in samples.items():
        widths = collections.Counter(len(row) for _, row in rows if len(row) > 1)
        if widths and (widths.total() >= len(rows) / 2 or all(len(row) > 1 for _, row in rows[-2:])):
            shares[candidate] = max(widths.values()) / len(rows)
    best = [candidate for candidate in shares if shares[candidate] == max(shares.values())]
    if len(best) > 1:
        raise _two_delimiters(path, best[0], best[1])
    if best:
        return best[0]
    words = [row[0].split() for _, row in samples[","]]
    is_even = len(words) > 1 and len(set(map(len, words))) == 1 and len(words[0]) > 1
    if is_even and any(all(map(cells.is_number, column)) for column in zip(*words[1:], strict=True)):
        raise BadInput(
            f"{path} could be one column, or be divided at its spaces",
            "Use --delimiter ' ' to divide it, or --delimiter , to keep it whole.",
        )
    return ","


def _is_table_too(rows: list[text.Row], header_line: int) -> bool:
    """Whether another delimiter divides the header and all below it evenly, or finds its own header just below."""
    body = [row for line, row in rows if line > header_line]
    widths = set(map(len, body))
    if len(widths) != 1 or widths == {1}:
        return False
    if all(len(row) in widths for line, row in rows if line == header_line):
        return True
    return any(_heads_numbers(heading, values) for heading, *values in zip(*body, strict=True))


def _two_delimiters(path: str, one: str, other: str) -> BadInput:
    return BadInput(f"{path} could be divided at {one!r} or at {other!r}", "Say which with --delimiter.")


def _header_line(path: str, rows: list[text.Row]) -> int:
    """The first row that names every column; the first column may go unnamed, as pandas leaves its index."""
    widths = collections.Counter(len(row) for _, row in rows)
    width = max(widths, key=lambda width: (widths[width], width))
    used = max(_filled_width(row) for _, row in rows if len(row) == width)
    wide = [(line, row) for line, row in rows if len(row) >= used]
    line, header = next(((line, row) for line, row in wide if all(cell.strip() for cell in row[1:used])), wide[0])
    body = [row for below, row in wide if below > line and row != header]
    columns = [(header[at].strip(), [row[at].strip() for row in body if row[at].strip()]) for at in range(used)]

    if number := next((cell.strip() for cell in header if cells.is_number(cell)), None):
        raise BadInput(f"{path}:{line} may be data and not a header: it has the number {number}", _HEADER_ADVICE)
    is_proven = any(_heads_numbers(heading, values) for heading, values in columns)
    if not is_proven and (like := next((name for name, values in columns if _is_one_of(name, values)), None)):
        raise BadInput(
            f"{path}:{line} may be data and not a header: {like!r} is like the cells below it", _HEADER_ADVICE
        )

    usually_filled = {at for at, (_, values) in enumerate(columns) if len(values) > len(body) / 2}
    for above, row in rows:
        filled = _filled(row)
        # Where nothing proves the header, it may be a row with a remark beside it, under the real one.
        could_head = not is_proven and (len(filled) > max(1, used / 2) or (bool(body) and filled >= usually_filled))
        if above < line and (could_head or len(filled) > max(2, used / 2)):
            raise BadInput(f"{path}: either line {above} or line {line} could be the header", _HEADER_ADVICE)
    return line


def _heads_numbers(heading: str, values: list[str]) -> bool:
    """Whether this is a word above a column of numbers, as no row of data would have."""
    is_word = any(map(str.isalpha, heading)) and heading not in cells.MISSING_WORDS and heading.lower() != "nan"
    return is_word and bool(values) and all(map(cells.is_number, values))


def _is_one_of(heading: str, values: list[str]) -> bool:
    """Whether a heading recurs in its column, or differs only in its digits, as dates and numbered files do."""
    pattern = re.sub(r"\d+", "0", heading)
    return heading in values or sum(re.sub(r"\d+", "0", value) == pattern for value in values) > len(values) / 2


def _filled(row: list[str]) -> set[int]:
    """The indices of the cells that are not blank."""
    return {index for index, cell in enumerate(row) if cell.strip()}


def _filled_width(row: list[str]) -> int:
    """The number of cells up to the last that is not blank."""
    return max(_filled(row), default=-1) + 1
