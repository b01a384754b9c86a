"""One thing that `check` has to say about one line."""

from __future__ import annotations

import enum
from typing import NamedTuple

from tf1compat._locations import Location


class Kind(enum.IntEnum):
    """How much a finding matters, in the order in which the kinds are printed."""

    RESTORED = enum.auto()
    NOTE = enum.auto()
    #: A blocker in code that the entry script does not reach.
    ELSEWHERE = enum.auto()
    BLOCKER = enum.auto()


class Finding(NamedTuple):
    """What there is to say about a line. `file` may be a notebook's cell."""

    file: str
    line: int
    kind: Kind
    text: str

    def __str__(self) -> str:
        return f"{Location(self.file, self.line)}: {self.text}"
