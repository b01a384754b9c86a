"""Judges a program as a whole, from its main script and the modules of its own that the script imports."""

from __future__ import annotations

import ast
import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

from tf1compat.legacy.adapting import dialects, generations
from tf1compat.legacy.adapting.dialects import Dialect, Reading
from tf1compat.legacy.settings import Program
from tf1compat.source import imports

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
    roots = imports.roots_for(main)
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
        if isinstance(node, ast.Import | ast.ImportFrom) and node.lineno not in reading.probing_lines:
            yield from imports.files_imported(node, path, roots)
