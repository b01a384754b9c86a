"""The import hook: facades for old code, the real modules for everyone else, and old source adapted as it loads."""

from __future__ import annotations

import builtins
import sys
from collections.abc import Mapping, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import CodeType
from typing import Any

from tf1compat.legacy import facade, ownership

_real_import = builtins.__import__


def hook_imports() -> None:
    global _real_import
    _real_import, builtins.__import__ = builtins.__import__, _import  # type: ignore[assignment]
    sys.meta_path.insert(sys.meta_path.index(PathFinder), _OldSourceFinder())


def _import(
    name: str, globals: Mapping[str, Any] | None = None, locals: Any = None, fromlist: Sequence[str] = (), level: int = 0
) -> Any:
    root = name.partition(".")[0]
    if level or root != "tensorflow" or not ownership.is_old_namespace(globals or sys._getframe(1).f_globals):
        return _real_import(name, globals, locals, fromlist, level)
    try:
        module = facade.resolve(name)
    except AttributeError as error:
        raise ModuleNotFoundError(str(error), name=name) from None
    if fromlist and not isinstance(module, facade.Facade):
        return _real_import(module.__name__, globals, locals, fromlist)
    return module if fromlist else facade.resolve(root)


class OldSourceLoader(SourceFileLoader):
    """Compiles afresh each time, so that nothing adapted reaches `__pycache__`."""

    def get_code(self, fullname: str) -> CodeType:
        from tf1compat.legacy.source import compile_old

        return compile_old(self.get_data(self.path), self.path)


class _OldSourceFinder:
    def find_spec(self, name: str, path: Sequence[str] | None = None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target)
        if spec and spec.origin and type(spec.loader) is SourceFileLoader and ownership.is_old(name, spec.origin):
            spec.loader = OldSourceLoader(name, spec.origin)
        return spec
