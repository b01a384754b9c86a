"""New source in which each statement knows the old statements that it came from."""

from __future__ import annotations

import ast
import contextlib
import functools
import itertools
import linecache
import textwrap
import tokenize
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tf1compat._locations import Location
from tf1compat.codegen.formatting import formatted
from tf1compat.codegen.origins import Origins


def printable(text: str) -> str:
    """Escape what a terminal would obey, or XML refuse."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def old_lines(file: str) -> list[str]:
    """A user's file, as printable lines."""
    return [printable(line.rstrip().expandtabs(4)) for line in linecache.getlines(file)]


class Span(NamedTuple):
    """The lines of one old statement."""

    file: str
    first: int
    last: int

    @classmethod
    def around(cls, place: Location) -> Span:
        spans = (span for span in _statements(place.file) if span.first <= place.line <= span.last)
        return next(spans, cls(place.file, place.line, place.line))

    @property
    def file_name(self) -> str:
        return printable(Location(self.file, self.first).name)

    @property
    def text(self) -> str:
        return textwrap.dedent("\n".join(old_lines(self.file)[self.first - 1 : self.last]))


@functools.cache
def _statements(file: str) -> list[Span]:
    """The tokenizer finds where statements end in Python 2 files too, which the parser would refuse."""
    spans, first = [], None
    lines = iter(linecache.getlines(file))
    with contextlib.suppress(tokenize.TokenError, SyntaxError):
        for token in tokenize.generate_tokens(lambda: next(lines, "")):
            if token.type == tokenize.NEWLINE and first:
                spans.append(Span(file, first, token.start[0]))
                first = None
            elif token.string.strip() and token.type != tokenize.COMMENT:
                first = first or token.start[0]
    return spans


def spans_of(places: Iterable[Location | None]) -> tuple[Span, ...]:
    return tuple(sorted({Span.around(place) for place in places if place}))


class Row(NamedTuple):
    """Some consecutive new lines, and the old statements that they stand for."""

    old: tuple[Span, ...]
    new: tuple[str, ...]


@dataclass(frozen=True)
class Listing:
    """A new file whose statements have comments that name their origins. No row shows those comments."""

    name: str
    marked_source: str
    origins: Origins

    def rows(self, width: int) -> list[Row]:
        """The whole file, laid out for that many columns."""
        return [row for _, rows in self.definitions(width) for row in rows]

    def definitions(self, width: int) -> Iterator[tuple[str | None, list[Row]]]:
        """The name and rows of each function or class. What lies between them comes without a name."""
        source = formatted(self.marked_source, width)
        lines, tree = source.splitlines(), ast.parse(source)
        owners: dict[int, str] = {}
        for node in tree.body:
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                first = min(part.lineno for part in (node, *node.decorator_list))
                owners |= dict.fromkeys(range(first, (node.end_lineno or first) + 1), node.name)
        spans = self._spans_by_line(lines, tree)
        shown = [number for number, line in enumerate(lines, 1) if self.origins.named_by(line) is None]
        for name, numbers in itertools.groupby(shown, owners.get):
            groups = itertools.groupby(numbers, lambda number: spans.get(number, ()))
            yield name, [Row(old, tuple(printable(lines[number - 1]) for number in same)) for old, same in groups]

    def _spans_by_line(self, lines: Sequence[str], tree: ast.Module) -> dict[int, tuple[Span, ...]]:
        statements = sorted(
            (node.lineno, _last_own_line(node)) for node in ast.walk(tree) if isinstance(node, ast.stmt)
        )
        spans: dict[int, tuple[Span, ...]] = {}
        for number, line in enumerate(lines, 1):
            if places := self.origins.named_by(line):
                _, last = next((statement for statement in statements if statement[0] > number), (number, number))
                spans |= dict.fromkeys(range(number, last + 1), spans_of(places))
        return spans


def _last_own_line(statement: ast.stmt) -> int:
    """The statements in a block have origins of their own, so one that opens a block ends with its header."""
    if body := getattr(statement, "body", None):
        return max(statement.lineno, body[0].lineno - 1)
    return statement.end_lineno or statement.lineno
