"""The parts of `imp`, removed in Python 3.12, that scripts use to load configuration files."""

from __future__ import annotations

import sys
from types import ModuleType

from tf1compat.legacy.adapting import compile_old
from tf1compat.legacy.libraries.standard import reload

__all__ = ["load_source", "new_module", "reload"]

new_module = ModuleType


def load_source(name: str, pathname: str, file: object = None) -> ModuleType:
    module = sys.modules.setdefault(name, ModuleType(name))
    module.__file__ = pathname
    with open(pathname, "rb") as source:
        exec(compile_old(source.read(), pathname), vars(module))
    return module
