"""Rewrites the paths inside the project, so that the module works wherever the project is checked out."""

from __future__ import annotations

import ast
import os
from pathlib import Path

from tf1compat.codegen.module import identifier
from tf1compat.migrate import draft
from tf1compat.migrate.draft import Draft


def make_relative(module: Draft, project: str, folder: str) -> str | None:
    """Start each absolute path into `project` from the module's own place, which will be `folder`.

    Returns the name of the constant that stands for `project`, if it was needed.
    """
    if not Path(folder).is_relative_to(project):
        return None
    name = identifier("PROJECT", module.names)
    before = [ast.dump(statement) for statement in module.body]
    module.replace(lambda node: starting_from(node, project, name))
    if before == [ast.dump(statement) for statement in module.body]:
        return None
    source = "os.path.abspath(__file__)"
    for _ in range(len(Path(folder).relative_to(project).parts) + 1):
        source = f"os.path.dirname({source})"
    module.body.insert(0, draft.statement(f"{name} = {source}"))
    module.imports.add("import os")
    return name


def starting_from(node: ast.expr, folder: str, variable: str) -> ast.expr | None:
    """A text that is `folder` or a path inside it, written with the `variable` that holds `folder`."""
    start = os.path.join(folder, "")
    match node:
        case ast.Constant(value=str(text)) if text == folder:
            return draft.expression(variable)
        case ast.Constant(value=str(text)) if text.startswith(start):
            rest: ast.expr = ast.Constant(text.removeprefix(start))
        case ast.JoinedStr(values=[ast.Constant(value=str(text)), *others]) if text.startswith(start):
            rest = ast.JoinedStr([ast.Constant(text.removeprefix(start)), *others])
        case _:
            return None
    if text.removeprefix(start).startswith(os.sep):
        # `join` would take the rest for an absolute path.
        return draft.expression(f"{variable} + {text[len(folder)]!r} + {ast.unparse(rest)}")
    return draft.expression(f"os.path.join({variable}, {ast.unparse(rest)})")
