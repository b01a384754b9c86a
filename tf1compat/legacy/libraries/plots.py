"""Arguments that Matplotlib has dropped. It is imported late, since a script chooses its backend first."""

from __future__ import annotations

import importlib
from typing import Any

from tf1compat.legacy.libraries.standard import whole


def use(backend: str, warn: bool = False, force: bool = True) -> None:
    importlib.import_module("matplotlib").use(backend, force=force)


def hist(*args: Any, normed: Any = None, **options: Any) -> Any:
    if normed is not None:
        options["density"] = bool(normed)
    return importlib.import_module("matplotlib.pyplot").hist(*args, **options)


def subplot(*args: Any, **options: Any) -> Any:
    return importlib.import_module("matplotlib.pyplot").subplot(*map(whole, args), **options)
