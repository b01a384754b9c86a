"""The choices that hold for the whole process, and for its children."""

from __future__ import annotations

import dataclasses
from typing import NamedTuple


class TensorFlowUse(NamedTuple):
    """What a program's source shows of the TensorFlow that it was written for."""

    is_0: bool = False
    """It uses what only 0.x had, and nothing that came later."""
    bare_names: tuple[str, ...] | None = None
    """If it looks converted by `tf_upgrade_v2`, the names that it uses without `compat.v1`."""
    has_doubtful_dropout: bool = False
    """Some `tf.nn.dropout` does not show whether it is given the share to keep or to drop."""
    spells_out_accuracy: bool = False
    """It looks for `accuracy` in Keras's logs, as from Keras 2.3 on, and never for `acc`."""


class Program(NamedTuple):
    """What the main script and the modules that it imports show, taken together."""

    is_python3: bool = False
    """Some file has Python 3's syntax, or prints as only Python 3 does."""
    python2_sign: str | None = None
    """What some file uses that only Python 2 had."""
    tensorflow: TensorFlowUse = TensorFlowUse()


@dataclasses.dataclass
class Settings:
    eager: bool = False
    verbose: bool = False
    python: int | None = None
    """The Python, 2 or 3, that files which parse as both were written for; None to go by the evidence."""
    program_is_python2: bool = False
    """Whether the main script could only ever have run on Python 2, and its modules with it."""
    program: Program = dataclasses.field(default_factory=Program)


settings = Settings()
