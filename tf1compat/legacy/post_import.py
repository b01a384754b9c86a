"""Callbacks that wait for a module, so that nothing is imported before the script asks for it."""

from __future__ import annotations

import importlib.util
import sys
import threading
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

Callback = Callable[[ModuleType], object]
_waiting: dict[str, list[Callback]] = {}


def when_imported(module_name: str, callback: Callback, *, first: bool = False) -> None:
    """Call `callback(module)` once the real module has been imported; at once if it already is.

    Callbacks run in the order given, except that one marked `first` goes ahead of those waiting.
    """
    if module_name in sys.modules and module_name not in _waiting:
        callback(sys.modules[module_name])
        return
    if _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)
    callbacks = _waiting.setdefault(module_name, [])
    callbacks.insert(0 if first else len(callbacks), callback)


class _NotifyingLoader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        name = module.__spec__.name
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        for callback in _waiting.pop(name, ()):
            callback(sys.modules[name])


class _Finder(threading.local):
    searching = False

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in _waiting or self.searching:
            return None
        self.searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.searching = False
        if spec and spec.loader:
            spec.loader = _NotifyingLoader(spec.loader)  # type: ignore[assignment]
        return spec


_finder = _Finder()
