"""Callbacks that wait for a module, so that nothing is imported before the script asks for it."""

from __future__ import annotations

import importlib.util
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, cast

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


def around_import(module_name: str, context: Callable[[], AbstractContextManager[None]]) -> None:
    """Run the module's own code inside `context()`, if it has yet to be imported."""
    if module_name not in sys.modules:
        sys.meta_path.insert(0, _Surrounding(module_name, context))


class _Surrounding:
    """A finder that leaves the finding to the others, and wraps what their loader does."""

    def __init__(self, module_name: str, context: Callable[[], AbstractContextManager[None]]) -> None:
        self._module_name, self._context = module_name, context
        self._is_finding = False

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name != self._module_name or self._is_finding:
            return None
        self._is_finding = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._is_finding = False
        if spec and spec.loader:
            spec.loader = cast(Any, _LoadingInContext(spec.loader, self._context))
        return spec


class _LoadingInContext(wrapt.ObjectProxy):
    """A loader in all but `exec_module`."""

    def __init__(self, loader: object, context: Callable[[], AbstractContextManager[None]]) -> None:
        super().__init__(loader)
        self._self_context = context

    def exec_module(self, module: ModuleType) -> None:
        with self._self_context():
            self.__wrapped__.exec_module(module)
