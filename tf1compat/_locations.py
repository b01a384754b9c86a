"""Where in the user's code something happened."""

from __future__ import annotations

import functools
import os
import site
import sys
import sysconfig
from collections.abc import Iterable
from types import FrameType
from typing import Any, NamedTuple

_PACKAGE = os.path.dirname(os.path.realpath(__file__))
_CELL = ".ipynb, cell "


class Location(NamedTuple):
    """A line of the user's, which prints as file:line. `file` may be a notebook's cell."""

    file: str
    line: int

    @property
    def name(self) -> str:
        """The file, from the current folder if it is inside that."""
        return self.file.removeprefix(os.getcwd() + os.sep)

    def __str__(self) -> str:
        return f"{self.name}{', line ' if is_cell(self.file) else ':'}{self.line}"


def is_cell(filename: str) -> bool:
    """Whether code from `filename` is in a notebook."""
    return _CELL in filename


def cell_filename(notebook: str, number: int) -> str:
    """What stands for a file's name in the code of a notebook's cell."""
    return f"{notebook.removesuffix('.ipynb')}{_CELL}{number}"


def _library_folders() -> tuple[str, ...]:
    """The folders of Python's library, of installed packages and of this package."""
    paths = sysconfig.get_paths()
    folders = [paths[key] for key in ("stdlib", "platstdlib", "purelib", "platlib")]
    folders += [*site.getsitepackages(), site.getusersitepackages(), _PACKAGE]
    return tuple({os.path.realpath(folder) + os.sep for folder in folders})


# Worked out now: sysconfig imports modules as it goes, and the import hook asks `is_user_file` about each.
_LIBRARY_FOLDERS = _library_folders()
_SCRIPTS = sysconfig.get_path("scripts")


@functools.cache
def is_user_file(filename: str) -> bool:
    """Whether code from `filename` is the user's: not Python's, an installed library's or ours."""
    if filename.startswith("<"):
        return not filename.startswith("<frozen")
    if os.path.dirname(filename) == _SCRIPTS:
        return False
    return not os.path.realpath(filename).startswith(_LIBRARY_FOLDERS)


def innermost_user_line(stack: Iterable[Any]) -> Location | None:
    """The last user's frame of a stack given outermost first, such as `op.traceback`."""
    frames = [frame for frame in stack if is_user_file(frame.filename)]
    return Location(frames[-1].filename, frames[-1].lineno) if frames else None


def current_user_line(frame: FrameType | None = None) -> Location | None:
    """The user's line that is running in `frame`'s thread; by default, in this one."""
    frame = frame or sys._getframe(1)
    while frame and not is_user_file(frame.f_code.co_filename):
        frame = frame.f_back
    return Location(frame.f_code.co_filename, frame.f_lineno) if frame else None
