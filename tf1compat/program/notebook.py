"""Runs a notebook's cells in order, as Jupyter's "Run All" would, and stops at the first error."""

from __future__ import annotations

import ast
import contextlib
import linecache
import os
import re
import sys
import tempfile
import traceback
from collections.abc import Iterator, Sequence

from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from tf1compat._locations import current_user_line
from tf1compat._messages import say
from tf1compat.legacy import adapting, children, ownership
from tf1compat.legacy.adapting import dialects, rewrite
from tf1compat.legacy.notebook import hook_cells
from tf1compat.legacy.settings import settings
from tf1compat.source import notebooks
from tf1compat.source.notebooks import Cell, Notebook

#: An old notebook installs the versions of its day, which would break the TensorFlow that runs it.
_INSTALLS = re.compile(r"\b(pip[\d.]*|conda|mamba|apt|apt-get)\s+(-\S+\s+)*(install|uninstall|remove)\b")
#: These only change how Jupyter shows things.
_FOR_DISPLAY = {"matplotlib", "config", "autoreload", "aimport", "autosave", "pinfo", "pinfo2", "tensorboard", "gui"}
_EXTENSIONS_FOR_DISPLAY = ("autoreload", "tensorboard", "watermark", "autotime", "line_profiler", "memory_profiler")


class _Shell(InteractiveShell):
    """IPython with no screen, for the magics and shell lines."""

    def system(self, command: str) -> None:
        command = self.var_expand(command, depth=1)
        if not _skips_install(command):
            sys.stdout.flush()
            self.user_ns["_exit_code"] = children.call(command, shell=True)

    def run_line_magic(self, magic_name: str, line: str, _stack_depth: int = 1) -> object:
        loads_display = magic_name.endswith("load_ext") and line.strip().startswith(_EXTENSIONS_FOR_DISPLAY)
        if magic_name in _FOR_DISPLAY or loads_display or _skips_install(f"{magic_name} {line}"):
            return None
        if magic_name == "pylab":
            line = "agg"
        with _skipped_if_unknown():
            return super().run_line_magic(magic_name, line, _stack_depth + 1)
        return None

    def run_cell_magic(self, magic_name: str, line: str, cell: str) -> object:
        if magic_name in ("bash", "sh"):
            return None if _skips_install(cell) else children.call([magic_name, "-c", cell])
        return super().run_cell_magic(magic_name, line, cell)

    def enable_gui(self, gui: str | None = None) -> None:
        """There is no event loop to enable."""


def run(path: str, args: Sequence[str]) -> None:
    """Run the notebook as `__main__`, in its own folder. Its exceptions propagate."""
    notebook = notebooks.read(os.path.abspath(path))
    sys.argv = [path, *args]
    os.chdir(os.path.dirname(os.path.abspath(path)))
    os.environ.setdefault("MPLBACKEND", "Agg")
    ownership.treat_as_old("__main__")
    # Python's own hook looks for source on the disk, where it would find no cell.
    sys.excepthook = traceback.print_exception
    with tempfile.TemporaryDirectory() as profile:
        config = Config({"HistoryManager": {"enabled": False}, "InteractiveShell": {"warn_venv": False}})
        namespace = _Shell.instance(config=config, ipython_dir=profile).user_ns
    hook_cells()
    for cell, parsed in parse_cells(notebook):
        if isinstance(parsed, SyntaxError):
            raise parsed
        with adapting.compiling():
            tree = rewrite.adapt(parsed.tree, parsed.reading, bound_elsewhere=set(namespace), arithmetic=True)
            code = compile(tree, cell.filename, "exec", dont_inherit=True)
        exec(code, namespace)


def parse_cells(notebook: Notebook) -> Iterator[tuple[Cell, adapting.Parsed | SyntaxError]]:
    """Parse each cell, all as the same Python, with each `from __future__` holding for the cells after it."""
    with contextlib.suppress(SyntaxError):
        adapting.judge_program("\n".join(cell.python for cell in notebook.cells).encode(), notebook.path)
    if not settings.python and (notebook.is_python2 or any(map(_is_python2, notebook.cells))):
        settings.program_is_python2 = True
    futures: set[str] = set()
    for cell in notebook.cells:
        linecache.cache[cell.filename] = (len(cell.text), None, (cell.text + "\n").splitlines(True), cell.filename)
        # At the end, where they move no line.
        earlier = "".join(f"\nfrom __future__ import {name}\n" for name in sorted(futures))
        try:
            parsed = adapting.parse(cell.python + earlier, cell.filename)
        except SyntaxError as error:
            yield cell, error
            continue
        futures |= parsed.reading.futures
        parsed.tree.body = [node for node in parsed.tree.body if not _is_future(node)]
        dialects.remember(cell.filename, parsed.reading)
        yield cell, parsed


def _is_future(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.ImportFrom) and statement.module == "__future__"


def _is_python2(cell: Cell) -> bool:
    with contextlib.suppress(SyntaxError):
        return adapting.parse(cell.python, cell.filename, infer=False).reading.dialect is dialects.Dialect.PYTHON2
    return False


def _skips_install(command: str) -> bool:
    """Whether a shell command installs or removes packages. If so, say that it is skipped."""
    if found := _INSTALLS.search(command):
        line = command[found.start() :].partition("\n")[0]
        say(f"{current_user_line()}: skipped `{line}`", "Install what the notebook needs yourself, but no TensorFlow.")
    return bool(found)


@contextlib.contextmanager
def _skipped_if_unknown() -> Iterator[None]:
    """Turn IPython's error for an unknown or misused magic into a message."""
    try:
        yield
    except UsageError as error:
        say(f"{current_user_line()}: skipped a magic: {error}")
