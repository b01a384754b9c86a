"""Lays out generated source as a person would keep it."""

from __future__ import annotations

import ast
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable

#: Black's and ruff's default, so that a user's own formatter leaves the file alone.
WIDTH = 88


def formatted(source: str, width: int = WIDTH) -> str:
    """A whole module in Black's style. Every file that is written for the user goes through here."""
    # Imported here because it is slow to load, and recording a script's calls does not need it.
    import black

    return black.format_str(source, mode=black.Mode(line_length=width))


def import_block(statements: Iterable[str], own_modules: Collection[str] = ()) -> str:
    """Import statements in isort's order: the standard library, installed packages, then `own_modules`."""
    plain: set[tuple[str, str]] = set()
    members: dict[str, set[str]] = defaultdict(set)
    renamed: set[tuple[str, str]] = set()
    for node in ast.parse("\n".join(statements)).body:
        assert isinstance(node, ast.Import | ast.ImportFrom), ast.unparse(node)
        for alias in node.names:
            if isinstance(node, ast.Import):
                plain.add((alias.name, f"import {ast.unparse(alias)}"))
            elif alias.asname:
                renamed.add((node.module or "", f"from {node.module} import {ast.unparse(alias)}"))
            else:
                members[node.module or ""].add(alias.name)
    joined = {(module, f"from {module} import {_in_order(names)}") for module, names in members.items()}
    sections: dict[int, list[str]] = defaultdict(list)
    for group in (plain, joined | renamed):
        for module, line in sorted(group, key=lambda pair: (pair[0].lower(), pair[1])):
            sections[_section(module.partition(".")[0], own_modules)].append(line)
    return "\n\n".join("\n".join(sections[number]) for number in sorted(sections))


def _in_order(names: set[str]) -> str:
    """Imported names as isort lists them: constants, then classes, then the rest."""
    return ", ".join(sorted(names, key=lambda name: (not name.isupper(), not name[0].isupper(), name.lower())))


def _section(package: str, own_modules: Collection[str]) -> int:
    """The number of isort's section for a top-level package."""
    if package == "__future__":
        return 0
    if package in own_modules:
        return 3
    return 1 if package in sys.stdlib_module_names else 2
