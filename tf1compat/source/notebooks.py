"""Reads a Jupyter notebook as cells of Python, with each line where the notebook has it."""

from __future__ import annotations

import os
import re
import warnings
from typing import NamedTuple

from tf1compat._locations import cell_filename
from tf1compat._messages import BadInput

#: Outputs are stored in the file too, which is why it is so much more than the limit on a script.
MAX_BYTES = 256 << 20
#: Magics that only time or hush their code. Without them, that code keeps its file and lines.
_AROUND_CELL = re.compile(r"\A(\s*)%%(?:time|capture|prun)[ \t]*$", re.MULTILINE)
_AROUND_LINE = re.compile(r"^([ \t]*)%time[ \t]+(?=\S)", re.MULTILINE)


class Cell(NamedTuple):
    """A code cell."""

    #: The notebook's path and the cell's number, which counts every cell from 1.
    filename: str
    #: As the user wrote it.
    text: str
    #: With magics and shell lines turned into calls on `get_ipython()`.
    python: str


class Notebook(NamedTuple):
    """A notebook's code cells, without their outputs."""

    path: str
    cells: list[Cell]
    #: Whether it was last saved from a Python 2 kernel.
    is_python2: bool


def read(path: str) -> Notebook:
    """Read a notebook of any format version, or raise BadInput."""
    import nbformat

    try:
        if os.path.getsize(path) > MAX_BYTES:
            raise BadInput(f"cannot read {path}: it is over {MAX_BYTES >> 20} MiB", "Clear its outputs.")
        with open(path, encoding="utf-8-sig") as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            # Not `nbformat.read`, which also complains of every departure from the schema.
            document = nbformat.convert(nbformat.reader.read(file), 4)
        texts = {number: cell.source for number, cell in enumerate(document.cells, 1) if cell.cell_type == "code"}
        kernel, language = (document.metadata.get(key) or {} for key in ("kernelspec", "language_info"))
    except BadInput:
        raise
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, AttributeError, KeyError, TypeError, nbformat.ValidationError) as error:
        raise BadInput(f"cannot read {path}: it is not a Jupyter notebook", str(error)[:200]) from None
    if (name := language.get("name") or kernel.get("language") or "python").lower() != "python":
        raise BadInput(f"cannot read {path}: its cells are {name}, not Python")
    cells = [Cell(cell_filename(path, number), text, as_python(text)) for number, text in texts.items()]
    return Notebook(path, cells, str(language.get("version", "")).startswith("2.") or kernel.get("name") == "python2")


def as_python(text: str) -> str:
    """A cell's text with its magics turned into calls, each on its own line still."""
    from IPython.core.inputtransformer2 import TransformerManager

    text = _AROUND_LINE.sub(r"\1", _AROUND_CELL.sub(r"\1", text.replace("\r\n", "\n")))
    # IPython drops the empty lines at the top.
    empty_lines = text[: len(text) - len(text.lstrip())].count("\n")
    return "\n" * empty_lines + TransformerManager().transform_cell(text) if text.strip() else ""
