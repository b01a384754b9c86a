"""Run TensorFlow 1 queue-runner code unchanged, cross-check it against tf.data, and migrate it.

Importing this package changes nothing and does not import TensorFlow.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tf1compat._checkpoint import load_checkpoint
    from tf1compat._compare import compare
    from tf1compat._install import install
    from tf1compat._messages import Error
    from tf1compat._pipeline import Pipeline, lift

__version__ = "0.1.0"
__all__ = ["Error", "Pipeline", "compare", "install", "lift", "load_checkpoint"]

_HOMES = {
    "Error": "_messages",
    "Pipeline": "_pipeline",
    "lift": "_pipeline",
    "compare": "_compare",
    "install": "_install",
    "load_checkpoint": "_checkpoint",
}


def __getattr__(name: str) -> Any:
    if name == "records":
        return importlib.import_module("tf1compat.records")
    if name in _HOMES:
        return getattr(importlib.import_module(f"tf1compat.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'tf1compat' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__", "records"]
