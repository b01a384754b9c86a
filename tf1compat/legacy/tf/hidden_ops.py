"""Up to 1.6, the generated wrappers of ops that were not public began with an underscore."""

from __future__ import annotations

import importlib
from types import ModuleType


def __getattr__(module_name: str) -> ModuleType:
    """Return the functions of a `gen_*_ops` module, each under its underscored name."""
    if not module_name.startswith("gen_"):
        raise AttributeError(module_name)
    generated = importlib.import_module(f"tensorflow.python.ops.{module_name}")
    hidden = ModuleType(module_name)
    vars(hidden).update({f"_{name}": value for name, value in vars(generated).items() if not name.startswith("_")})
    return hidden
