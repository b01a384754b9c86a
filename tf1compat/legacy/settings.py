"""The choices that hold for the whole process, and for its children."""

from __future__ import annotations

import dataclasses


@dataclasses.dataclass
class Settings:
    eager: bool = False
    verbose: bool = False
    python: int | None = None
    """The Python, 2 or 3, that files which parse as both were written for; None to go by the evidence."""
    program_is_python2: bool = False
    """Whether the main script could only ever have run on Python 2, and its modules with it."""


settings = Settings()
