"""The module being written: its imports, constants and functions, and the arrays that are stored beside it."""

from __future__ import annotations

import builtins
import inspect
import itertools
import keyword
import re
import textwrap
from collections.abc import Callable, Collection, Container
from types import FunctionType
from typing import NamedTuple

import numpy as np

from tf1compat.codegen import literals
from tf1compat.codegen.flag_marks import FlagMarks
from tf1compat.codegen.formatting import WIDTH, formatted, import_block
from tf1compat.codegen.origins import Origins

#: Tells `tf1compat run` to give this file today's TensorFlow, when an old script imports it.
_MODERN = "# tf1compat: modern"
_RESERVED = {*keyword.kwlist, *dir(builtins), "tf", "np", "Path", "l", "I", "O", "dataset", "ARRAYS"}


def identifier(preferred_name: str, taken: Container[str] = ()) -> str:
    """A free Python name, as near to `preferred_name` as can be."""
    stem = re.sub(r"[^A-Za-z0-9]+", "_", preferred_name).strip("_")[:40] or "value"
    stem = f"value_{stem}" if stem[0].isdigit() else stem
    candidates = itertools.chain(
        [f"{stem}_" if stem in _RESERVED else stem], (f"{stem}_{n}" for n in itertools.count(2))
    )
    return next(name for name in candidates if name not in taken)


def comment(text: str, depth: int = 1) -> list[str]:
    return [f"# {line}" for line in textwrap.wrap(printable(text), WIDTH - 2 - 4 * depth)]


def printable(text: str) -> str:
    """Text that can end neither a comment nor a docstring."""
    return re.sub(r'[^ -~]|["\\]', "?", text)


def indented(lines: list[str]) -> list[str]:
    return [f"    {line}" if line else "" for line in lines]


class CopiedValue(NamedTuple):
    """A variable, or an attribute such as `self.strength`, that a copied function reads from outside itself."""

    name: str
    reader: FunctionType


class Module:
    """Collects the parts of one file, and gives each a name that is free."""

    def __init__(self, data_file: str) -> None:
        self.data_file = data_file
        self.arrays: dict[str, np.ndarray] = {}
        self.imports = {"import tensorflow as tf"}
        #: If set, each statement gets a comment that names the script's lines behind it.
        self.origins: Origins | None = None
        #: Writes the numbers that may have come from the script's flags.
        self.flags = FlagMarks()
        #: What the user should know about the translation.
        self.notes: list[str] = []
        #: Module-level names and their source, or for an import, its statement.
        self.names: dict[str, str] = {}
        #: The name that each of the script's Python functions has here.
        self.copies: dict[object, str] = {}
        #: The use of the pipeline that is being written, such as "validation", where the module holds several.
        self.use = ""
        #: The script's Python values that its py_funcs read, and that the module has copies of.
        self.copied_values: list[CopiedValue] = []
        #: The source that stands for each py_func's function, by the name of its op.
        self.python_functions: dict[str, str] = {}
        self._constants: list[str] = []
        self._functions: list[str] = []

    def constant(self, preferred_name: str, source: str, *, exact: bool = False) -> str:
        """The name of a module-level constant. With `exact`, the name is `preferred_name` itself."""
        name = next(
            (n for n, known in self.names.items() if known == source and (n == preferred_name or not exact)), None
        )
        if not name:
            name = preferred_name if exact else self._free_name(preferred_name.upper(), self.use.upper())
            self.names[name] = source
            self._constants.append(f"{name} = {source}")
        return name

    def function(self, preferred_name: str, rest: str) -> str:
        """Define `def <name><rest>`, unless it is there already, and return its name."""
        name = next((name for name, known in self.names.items() if known == rest), None)
        if not name:
            name = self._free_name(preferred_name, self.use)
            self.define(name, f"def {name}{rest}")
            self.names[name] = rest
        return name

    def _free_name(self, preferred_name: str, use: str) -> str:
        """A second function of one name is told apart by its pipeline's use, or failing that by a number."""
        is_taken = identifier(preferred_name) in self.names
        return identifier(f"{use}_{preferred_name}" if is_taken else preferred_name, self.names)

    def include(self, helper: Callable[..., object]) -> str:
        """Copy one of our own functions into the module, once, and return the name that it has there."""
        return self.function(helper.__name__, inspect.getsource(helper).removeprefix(f"def {helper.__name__}").rstrip())

    def define(self, name: str, source: str) -> None:
        self.names[name] = source
        self.append(source)

    def append(self, source: str) -> None:
        """Add statements after the functions so far."""
        self._functions.append(source)

    def stored(self, preferred_name: str, value: np.ndarray) -> str:
        """Source for an array that is too large to read in the module."""
        self.imports |= {"import numpy as np", "from pathlib import Path"}
        plain = value.astype(bytes) if value.dtype == object else value
        # NumPy's own strings lose their trailing NULs, unless another byte follows.
        intact = value.dtype != object or plain.tolist() == value.tolist()
        if not intact:
            plain = (value + np.array(b".", object)).astype(bytes)
        same = (k for k, known in self.arrays.items() if known.dtype == plain.dtype and np.array_equal(known, plain))
        key = next(same, None) or identifier(preferred_name, {*self.arrays, "file", "allow_pickle"})
        self.arrays[key] = plain
        return f"ARRAYS[{key!r}]" if intact else f"np.vectorize(lambda s: s[:-1], 'O')(ARRAYS[{key!r}])"

    def definitions(self) -> str:
        """The source of its constants and functions so far."""
        return "\n".join([*self._constants, *self._functions])

    def source(self, docstring: str, own_modules: Collection[str] = ()) -> str:
        loading = [
            *comment("The lists and arrays that the script built, which are too long to spell out.", 0),
            f"ARRAYS = dict(np.load(Path(__file__).with_name({literals.text(self.data_file)})))",
        ]
        constants = "\n".join([*(loading if self.arrays else []), *self._constants])
        head = f'{_MODERN}\n"""{docstring}"""\n\n' + import_block(self.imports, own_modules)
        draft = "\n\n\n".join(filter(None, [f"{head}\n\n{constants}".rstrip(), *self._functions])) + "\n"
        return formatted(draft)
