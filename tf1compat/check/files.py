"""Finds and parses the files to check."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from tf1compat._messages import BadInput
from tf1compat.check.findings import Finding, Kind
from tf1compat.legacy import adapting
from tf1compat.source import notebooks

MAX_FILE_BYTES = 4 << 20
_NOT_SOURCE = ("__pycache__", "site-packages", "node_modules")
_UNPARSABLE = (SyntaxError, ValueError, RecursionError, MemoryError)


class SourceFile(NamedTuple):
    """A Python file or a notebook."""

    path: str
    #: By the name that messages give it, each piece that parses: the whole file, or a cell.
    parts: dict[str, adapting.Parsed]
    #: Why a piece could not be read.
    blockers: list[Finding]


def python_files(paths: Sequence[str]) -> list[str]:
    """The files named, and the scripts and notebooks in the folders named, but for hidden folders and environments."""
    found: list[str] = []
    for path in paths:
        if os.path.isdir(path):
            found += _walk(path)
        elif os.path.isfile(path):
            found.append(path)
        else:
            cause = "not a file" if os.path.exists(path) else "No such file or directory"
            raise BadInput(f"cannot read {path}: {cause}")
    if not found:
        raise BadInput(f"no Python files in {', '.join(paths)}")
    return list(dict.fromkeys(map(os.path.normpath, found)))


def _walk(top: str) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise BadInput(f"cannot read {error.filename}: {error.strerror}")

    for folder, subfolders, files in os.walk(top, onerror=refuse):
        subfolders[:] = sorted(
            name
            for name in subfolders
            if not name.startswith(".") and name not in _NOT_SOURCE and not Path(folder, name, "pyvenv.cfg").exists()
        )
        names = (name for name in sorted(files) if name.endswith((".py", ".ipynb")) and not name.startswith("."))
        yield from (os.path.join(folder, name) for name in names)


def read(path: str, *, is_main: bool = False) -> SourceFile:
    """Parse a file as `run` would. A main script also settles how the files read after it are taken."""
    if path.endswith(".ipynb"):
        return _read_notebook(path)
    try:
        if not os.path.isfile(path) or os.path.getsize(path) > MAX_FILE_BYTES:
            return _unread(path, f"not checked: only files of up to {MAX_FILE_BYTES >> 20} MiB are read")
        data = Path(path).read_bytes()
    except OSError as error:
        return _unread(path, f"cannot be read: {error.strerror}")
    try:
        parse = adapting.judge_program if is_main else adapting.parse
        return SourceFile(path, {path: parse(data, path)}, [])
    except _UNPARSABLE as error:
        blocker = unparsable(path, error)
    try:
        # Any bytes are Latin-1, so a file whose only fault is its encoding can still be read for names.
        return SourceFile(path, {path: adapting.parse(data.decode("latin-1").replace("\r\n", "\n"), path)}, [blocker])
    except _UNPARSABLE:
        return SourceFile(path, {}, [blocker])


def _read_notebook(path: str) -> SourceFile:
    from tf1compat.program.notebook import parse_cells

    try:
        notebook = notebooks.read(path)
    except BadInput as error:
        return _unread(path, error.args[0])
    source = SourceFile(path, {}, [])
    for cell, parsed in parse_cells(notebook):
        if isinstance(parsed, SyntaxError):
            source.blockers.append(unparsable(cell.filename, parsed))
        else:
            source.parts[cell.filename] = parsed
    return source


def _unread(path: str, reason: str) -> SourceFile:
    """A file with nothing parsed, and one blocker that says why."""
    return SourceFile(path, {}, [Finding(path, 1, Kind.BLOCKER, reason)])


def unparsable(file: str, error: BaseException) -> Finding:
    """The blocker for code that does not compile."""
    reason = getattr(error, "msg", None) or str(error) or "it is nested too deeply"
    if "decode" in reason or "encoding" in reason or "UTF-8" in reason:
        text = f"Python cannot decode it: {reason}. Name its encoding on the first line, as in `# coding: gbk`."
    else:
        text = f"compiles as neither Python 2 nor Python 3: {reason}"
    return Finding(file, getattr(error, "lineno", None) or 1, Kind.BLOCKER, text)


def modules_near(path: str) -> set[str]:
    """What a file could import from its own folder, or from those that hold its package."""
    found: set[str] = set()
    for folder in Path(path).resolve().parents[:3]:
        if os.access(folder, os.R_OK):
            found.update(entry.name.partition(".")[0] for entry in os.scandir(folder))
    return found
