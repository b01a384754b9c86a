"""The type of a table's column, judged from all its cells."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass, field

TYPES = ("int", "float", "float64", "text")
MISSING_WORDS = {"NA", "N/A", "n/a", "#N/A", "NULL", "null", "None"}

_SPACES = " \u00a0\u202f'\u2019"
_GROUPING = {".": "," + _SPACES, ",": "." + _SPACES}
_NUMBER = {
    decimal: re.compile(
        rf"[-+\u2212]?(?:(?:(?:0|[1-9]\d*|[1-9]\d{{0,2}}(?:[{grouping}]\d{{3}})+)(?:[{decimal}]\d*)?|[{decimal}]\d+)"
        r"(?:e[-+]?\d{1,3})?|nan|inf|infinity)",
        re.IGNORECASE | re.ASCII,
    )
    for decimal, grouping in _GROUPING.items()
}
_PLAIN = {
    decimal: str.maketrans({**dict.fromkeys(grouping), decimal: ".", "\u2212": "-"})
    for decimal, grouping in _GROUPING.items()
}
_LEADING_ZEROS = re.compile(r"^([-+]?)0+(?=\d)")


def is_number(cell: str) -> bool:
    """Whether the cell is digits that make a number with either decimal mark, padded with zeros or not."""
    cell = _LEADING_ZEROS.sub(r"\1", cell.strip())
    return any(pattern.fullmatch(cell) for pattern in _NUMBER.values()) and not cell.isalpha()


def plain(cell: str, decimal: str) -> str:
    """Spell a number as Python does."""
    return cell.translate(_PLAIN[decimal])


@dataclass
class Reading:
    """How a column fares when read with one decimal mark. Each finding is the first place and cell that shows it."""

    numbers: int = 0
    not_number: tuple[str, str] | None = None
    not_integer: tuple[str, str] | None = None


@dataclass
class Column:
    """What the cells of one column have shown so far."""

    name: str
    asked: str | None  # the type that the user chose
    missing_words: Collection[str]
    readings: dict[str, Reading]
    filled: int = 0
    empty: int = 0
    missing_word: tuple[str, str] | None = None
    marked: tuple[str, str] | None = None  # the first cell with a point or a comma
    has_both_marks: bool = False  # in one cell, as 1.234,5 has
    _recent: dict[str, list[Reading]] = field(default_factory=dict)

    def add(self, cell: str, path: str, line: int) -> None:
        """Take one more cell into account."""
        cell = cell.strip()
        if not cell or cell in self.missing_words:
            self.empty += 1
            return
        self.filled += 1
        if (fitting := self._recent.get(cell)) is None:
            if len(self._recent) > 256:
                self._recent.clear()
            fitting = self._recent[cell] = self._judge(cell, (f"{path}:{line}", cell))
        for reading in fitting:
            reading.numbers += 1

    def _judge(self, cell: str, finding: tuple[str, str]) -> list[Reading]:
        """The readings in which a cell is a number. The others are given `finding` as their reason."""
        if cell in MISSING_WORDS:
            self.missing_word = self.missing_word or finding
            return []
        if not self.marked and ("." in cell or "," in cell):
            self.marked = finding
        self.has_both_marks |= "." in cell and "," in cell
        # Leading zeros, or more digits than an int64 has, make an identifier, unless the user asked for numbers.
        cell = _LEADING_ZEROS.sub(r"\1", cell) if self.asked else cell
        fitting = []
        for decimal, reading in self.readings.items():
            number = plain(cell, decimal) if _NUMBER[decimal].fullmatch(cell) else None
            if number and number.lstrip("+-").isdigit():
                if len(number) > 20 or not -(2**63) <= int(number) < 2**63:
                    reading.not_integer = reading.not_integer or finding
                    number = number if self.asked else None
            elif number:
                if not (self.asked == "int" and re.fullmatch(r"[-+]?\d{1,18}\.0*", number)):
                    reading.not_integer = reading.not_integer or finding
                if abs(float(number)) == float("inf") and number[-1].isdigit():
                    number = None
            if number:
                fitting.append(reading)
            else:
                reading.not_number = reading.not_number or finding
        return fitting

    @property
    def decimals(self) -> list[str]:
        """The decimal marks with which every cell is a number."""
        return [decimal for decimal, reading in self.readings.items() if reading.numbers and not reading.not_number]
