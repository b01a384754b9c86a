"""Adapts the cells that IPython and Jupyter run after `install()`."""

from __future__ import annotations

import ast
import sys

from tf1compat._locations import current_user_line
from tf1compat._messages import say
from tf1compat.legacy import adapting
from tf1compat.legacy.adapting import dialects, rewrite
from tf1compat.legacy.settings import settings


def hook_cells() -> None:
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    if shell:
        shell.register_magic_function(tensorflow_version)
        cells = _Cells()
        shell.input_transformers_post.append(cells.convert_syntax)
        shell.ast_transformers.append(cells)


def tensorflow_version(version: str) -> None:
    """Colab's way to choose a TensorFlow."""
    if version.strip().startswith("2") and not settings.eager:
        say(
            f"{current_user_line()}: the notebook asks for TensorFlow {version.strip()}, and is getting TensorFlow 1",
            "For TensorFlow 2, use `run --eager` or `install(eager=True)`.",
        )


class _Cells:
    """IPython hands over each cell twice, as lines and then as a tree."""

    def __init__(self) -> None:
        self._reading = dialects.UNREAD

    def convert_syntax(self, lines: list[str]) -> list[str]:
        try:
            parsed = adapting.parse("".join(lines), "<cell>", infer=False)
        except (SyntaxError, ValueError):
            self._reading = dialects.UNREAD
            return lines
        self._reading = parsed.reading
        return lines if parsed.converted is None else parsed.converted.splitlines(keepends=True)

    def visit(self, tree: ast.Module) -> ast.Module:
        # A name may have been bound, and NumPy imported, in any earlier cell.
        bound = set(vars(sys.modules["__main__"]))
        return rewrite.adapt(tree, self._reading, bound_elsewhere=bound, arithmetic=True)
