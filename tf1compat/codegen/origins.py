"""Comments that tie written statements to the script's lines. Only `explain` asks for them, and it takes them out."""

from __future__ import annotations

import re
from collections.abc import Iterable

from tf1compat._locations import Location
from tf1compat.graph import ops
from tf1compat.graph.ops import Op

_COMMENT = re.compile(r" *# origins:((?: \d+)+)")


class Origins:
    """A comment survives merging and formatting, as line numbers would not. It holds numbers, never the user's text."""

    def __init__(self) -> None:
        self._places: list[Location] = []

    def comment(self, members: Iterable[Op]) -> list[str]:
        """The lines to put above a statement that stands for these ops."""
        return self.naming(map(ops.location, members))

    def naming(self, lines: Iterable[Location | None]) -> list[str]:
        """The lines to put above a statement that stands for these of the script's."""
        places = sorted(set(filter(None, lines)))
        self._places += [place for place in places if place not in self._places]
        return [f"# origins: {' '.join(str(self._places.index(place)) for place in places)}"] if places else []

    def named_by(self, line: str) -> list[Location] | None:
        """The places that a line names, or None if it is no such comment."""
        match = _COMMENT.fullmatch(line)
        return [self._places[int(number)] for number in match[1].split()] if match else None
