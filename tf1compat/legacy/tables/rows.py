"""Shorthand for writing many rows at once.

A row maps an old dotted name to its target. The target is `module:attribute` in today's libraries, or, with no
colon, another old name. In a table of modules the target is a tuple of places, searched in order.
"""

from __future__ import annotations

OURS = "tf1compat.legacy"


def moved(old_module: str, new_home: str, names: str) -> dict[str, str]:
    """Rows for `names` that have left `old_module` for `new_home`. Write `old=new` where the name changed too."""
    joint = "" if new_home.endswith(":") else "."
    pairs = (name.partition("=") for name in names.split())
    return {f"{old_module}.{old}": f"{new_home}{joint}{new or old}" for old, _, new in pairs}


def ours(old_module: str, file: str, names: str) -> dict[str, str]:
    """Rows for `names` that this package implements, in the module `file`."""
    return moved(old_module, f"{OURS}.{file}:", names)


def aliases(old_package: str, names: str, *places: str) -> dict[str, tuple[str, ...]]:
    """Rows for modules of `old_package` whose contents are all found in the same `places`."""
    return {f"{old_package}.{name}": places for name in names.split()}


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())
