"""Judges a program as a whole, from its main script and the modules of its own that the script imports."""

from __future__ import annotations

import ast
import contextlib
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from tf1compat._locations import is_user_file
from tf1compat.legacy.adapting import dialects, generations
from tf1compat.legacy.adapting.dialects import Dialect, Reading
from tf1compat.legacy.settings import Program

#: Reading stops here, so that a large project starts promptly. The nearest modules are read first.
_MOST_BYTES = 2_000_000
Parse = Callable[[bytes, str], tuple[ast.Module, Reading]]


def judge(main: str, tree: ast.Module, reading: Reading, parse: Parse) -> Program:
    """Say which Python and which TensorFlow the script `main`, already parsed as `tree`, was written for."""
    files = dict(_with_imports(Path(main), tree, reading, parse))
    trees = [tree for tree, _ in files.values()]
    is_python3 = any(dialects.shows_python3(*file) for file in files.values())
    return Program(is_python3, next(_signs_of_python2(files), None), generations.evidence_in(trees))


def _signs_of_python2(files: dict[Path, tuple[ast.Module, Reading]]) -> Iterator[str]:
    for path, (_, reading) in files.items():
        if reading.dialect is Dialect.PYTHON2:
            yield reading.guessed_from or f"Python 2's syntax in {path.name}"


def _with_imports(
    main: Path, tree: ast.Module, reading: Reading, parse: Parse
) -> Iterator[tuple[Path, tuple[ast.Module, Reading]]]:
    # Scripts often put the folder above their own on the path as they start.
    folders = [main.parent, *map(Path, filter(None, sys.path)), Path.cwd(), main.parent.parent]
    roots = [folder for folder in folders if is_user_file(os.path.join(folder, "any.py"))]
    pending, seen, size = [(main, tree, reading)], {main.resolve()}, 0
    for path, tree, reading in pending:
        yield path, (tree, reading)
        for imported in _imported_files(path, tree, reading, roots):
            if imported.resolve() not in seen and size < _MOST_BYTES:
                seen.add(imported.resolve())
                # A module that cannot be read is reported if the script really imports it.
                with contextlib.suppress(OSError, SyntaxError, ValueError):
                    source = imported.read_bytes()
                    size += len(source)
                    pending.append((imported, *parse(source, str(imported))))


def _imported_files(path: Path, tree: ast.Module, reading: Reading, roots: list[Path]) -> Iterator[Path]:
    for node in ast.walk(tree):
        if not isinstance(node, ast.Import | ast.ImportFrom) or node.lineno in reading.probing_lines:
            continue
        package = getattr(node, "module", None) or ""
        level = getattr(node, "level", 0)
        places = path.absolute().parents[level - 1 : level] if level else [*roots, path.parent]
        for alias in node.names:
            parts = [part for part in f"{package}.{alias.name}".split(".") if part]
            yield from next(filter(None, (_files_along(place, parts) for place in places)), [])


def _files_along(folder: Path, parts: list[str]) -> list[Path]:
    """The files that importing the dotted name `parts` from `folder` runs."""
    files = []
    for part in parts:
        files += [file for file in (folder / part / "__init__.py", folder / f"{part}.py") if os.path.isfile(file)][:1]
        folder /= part
    return files
