"""Write, read and convert TFRecord files, without TensorFlow."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tf1compat.records.conversion import convert
    from tf1compat.records.framing import Damaged
    from tf1compat.records.reader import read
    from tf1compat.records.writer import Writer

__all__ = ["Damaged", "Writer", "convert", "read"]

_HOMES = {"Damaged": "framing", "Writer": "writer", "convert": "conversion", "read": "reader"}


def __getattr__(name: str) -> Any:
    # On first use, so that importing one module of the package does not cost all the others.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
