"""Files that, like Python 2's, don't mind whether they are given bytes or text."""

from __future__ import annotations

import builtins
import io
from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any

from tf1compat.legacy.python2.text import as_bytes, as_text, text_if_possible


class File:
    """In binary mode `read` and `readline` give bytes, as libraries expect. Looping over lines always gives text."""

    def __init__(self, raw: Any, mode: str) -> None:
        self.raw, self.mode = raw, mode

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "raw"), name)

    def __enter__(self) -> File:
        return self

    def __exit__(self, *_: object) -> None:
        self.raw.close()

    def __iter__(self) -> File:
        return self

    def __next__(self) -> str:
        return self._text(next(self.raw))

    def _text(self, data: bytes) -> str:
        return as_text(data.replace(b"\r\n", b"\n") if "U" in self.mode else data)

    def _content(self, data: bytes) -> Any:
        return data if "b" in self.mode or isinstance(text_if_possible(data), bytes) else self._text(data)

    def read(self, size: int = -1) -> Any:
        return self._content(self.raw.read(size))

    def readline(self, size: int = -1) -> Any:
        return self._content(self.raw.readline(size))

    def readlines(self, size: int = -1) -> list[str]:
        return [self._text(line) for line in self.raw.readlines(size)]

    def write(self, data: Any) -> None:
        self.raw.write(as_bytes(data))

    def writelines(self, lines: Iterable[Any]) -> None:
        self.raw.writelines(map(as_bytes, lines))


def open(name: Any, mode: str = "r", buffering: int = -1, **python3_options: Any) -> Any:
    if python3_options:
        return builtins.open(name, mode, buffering, **python3_options)
    binary_mode = ("".join(letter for letter in mode if letter in "rwa+") or "r") + "b"
    return File(builtins.open(name, binary_mode, -1 if buffering == 1 else buffering), mode)


class StringIO(File):
    """Gives back whichever of bytes and text it was given."""

    def __init__(self, initial: Any = "") -> None:
        super().__init__(io.BytesIO(as_bytes(initial)), "b" if isinstance(initial, bytes) else "")

    def write(self, data: Any) -> None:
        if not isinstance(data, str):
            self.mode = "b"
        super().write(data)

    def getvalue(self) -> Any:
        return self._content(self.raw.getvalue())


def raw(file: Any) -> Any:
    """The binary file beneath `file`, for libraries that insist on one."""
    return file.raw if isinstance(file, File) else getattr(file, "buffer", file)


string_io = SimpleNamespace(StringIO=StringIO)
