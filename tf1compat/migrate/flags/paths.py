"""Writes each path that starts with a flag's value, such as that of --data_dir, in terms of the flag."""

from __future__ import annotations

import ast
import os
from collections.abc import Collection, Iterable

import numpy as np
import tensorflow as tf

from tf1compat.migrate.draft import Draft
from tf1compat.migrate.flags.parameters import HOLDER
from tf1compat.migrate.paths import starting_from


def is_path(value: object) -> bool:
    """Whether a flag's value names a file or a folder, or is a pattern that matches some."""
    if not isinstance(value, str) or not value:
        return False
    try:
        return "://" in value or os.path.exists(os.path.expanduser(value)) or bool(tf.io.gfile.glob(value))
    except (tf.errors.OpError, ValueError):
        return False


def is_stored(path: str, arrays: Iterable[np.ndarray]) -> bool:
    """Whether an array beside the module holds the path, where a parameter could not reach it."""
    starts = tuple(os.path.join(spelling, "") for spelling in _spellings(path))
    texts = (array for array in arrays if array.dtype.kind in "SU" and array.size)
    return any(os.fsdecode(array.flat[0]).startswith(starts) for array in texts)


def follow(module: Draft, flag: str, path: str) -> None:
    # A feature may well be called "data", as the folder is.
    keys = {key for node in module.walk() if isinstance(node, ast.Dict) for key in node.keys}
    keys |= {node.slice for node in module.walk() if isinstance(node, ast.Subscript)}

    def followed(node: ast.expr) -> ast.expr | None:
        for spelling, source in _spellings(path).items():
            if node not in keys and (new := starting_from(node, spelling, source.format(f"{HOLDER}.{flag}"))):
                if "os.path." in ast.unparse(new):
                    module.imports.add("import os")
                return new
        return None

    module.replace(followed)


def in_lists(module: Draft, flags: Collection[str]) -> list[str]:
    """Those of `flags` that lead to a list of files which is written out, and not searched for."""
    lists = [node for node in module.walk() if isinstance(node, ast.List | ast.ListComp)]
    joins = [node for whole in lists for node in ast.walk(whole) if isinstance(node, ast.Call)]
    used = {node.id for join in joins for node in ast.walk(join) if isinstance(node, ast.Name)}
    return sorted(used.intersection(flags))


def _spellings(path: str) -> dict[str, str]:
    """Each way that a script may have spelled a path, with source that spells a flag so."""
    found = {path: "{}", path.rstrip(os.sep) or path: "{}"}
    found.setdefault(os.path.expanduser(path), "os.path.expanduser({})")
    found.setdefault(os.path.abspath(path), "os.path.abspath({})")
    return found
