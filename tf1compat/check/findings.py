"""One thing that `check` has to say about one line."""

from __future__ import annotations

import enum
from typing import NamedTuple


class Kind(enum.IntEnum):
    RESTORED = enum.auto()
    NOTE = enum.auto()
    BLOCKER = enum.auto()


class Finding(NamedTuple):
    file: str
    line: int
    kind: Kind
    text: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.text}"
