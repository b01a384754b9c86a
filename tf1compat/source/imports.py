"""Which of the user's own files an import statement runs, worked out without running anything."""

from __future__ import annotations

import ast
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from tf1compat._locations import is_user_file


def roots_for(main: Path) -> list[Path]:
    """The user's folders in which the script `main` may find modules."""
    # Scripts often put the folder above their own on the path as they start.
    folders = [main.parent, *map(Path, filter(None, sys.path)), Path.cwd(), main.absolute().parent.parent]
    return [folder for folder in folders if is_user_file(os.path.join(folder, "any.py"))]


def files_imported(statement: ast.Import | ast.ImportFrom, path: Path, roots: Sequence[Path]) -> Iterator[Path]:
    """The files that a statement in the file at `path` runs. As in Python 2, those beside it are found too."""
    package = getattr(statement, "module", None) or ""
    level = getattr(statement, "level", 0)
    places = path.absolute().parents[level - 1 : level] if level else [*roots, path.parent]
    for alias in statement.names:
        parts = [part for part in f"{package}.{alias.name}".split(".") if part]
        yield from next(filter(None, (_files_along(place, parts) for place in places)), [])


def _files_along(folder: Path, parts: list[str]) -> list[Path]:
    """The package and module files that importing `parts` from `folder` runs, outermost first."""
    files = []
    for part in parts:
        files += [file for file in (folder / part / "__init__.py", folder / f"{part}.py") if os.path.isfile(file)][:1]
        folder /= part
    return files
