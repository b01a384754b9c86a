"""Adapts the cells that IPython and Jupyter run after `install()`."""

from __future__ import annotations

import ast
import sys

from tf1compat.legacy import adapting
from tf1compat.legacy.adapting import dialects, rewrite


def hook_cells() -> None:
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    if shell:
        cells = _Cells()
        shell.input_transformers_post.append(cells.convert_syntax)
        shell.ast_transformers.append(cells)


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
