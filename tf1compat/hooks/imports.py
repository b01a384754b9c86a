"""Callbacks that wait for a module, so that nothing is imported before the script asks for it."""

from __future__ import annotations

import sys
from collections.abc import Callable
from types import ModuleType

import wrapt

Callback = Callable[[ModuleType], object]
_waiting: dict[str, list[Callback]] = {}


def when_imported(module_name: str, callback: Callback, *, first: bool = False) -> None:
    """Call `callback(module)` once the real module has been imported; at once if it already is.

    Callbacks run in the order given, except that one marked `first` goes ahead of those waiting.
    """

    def call_all(_: ModuleType) -> None:
        for waiting in _waiting.pop(module_name):
            waiting(sys.modules[module_name])

    if module_name in _waiting:
        callbacks = _waiting[module_name]
        callbacks.insert(0 if first else len(callbacks), callback)
    else:
        _waiting[module_name] = [callback]
        wrapt.register_post_import_hook(call_all, module_name)
