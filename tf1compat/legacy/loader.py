"""Loads old code's modules through the source adapter."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import CodeType
from typing import Any

from tf1compat.legacy import ownership
from tf1compat.legacy.adapting import compile_old


def hook_loading() -> None:
    sys.meta_path.insert(sys.meta_path.index(PathFinder), _OldSourceFinder())


class _OldSourceLoader(SourceFileLoader):
    """Compiles afresh each time, so that nothing adapted reaches `__pycache__`."""

    def get_code(self, fullname: str) -> CodeType:
        return compile_old(self.get_data(self.path), self.path)


class _OldSourceFinder:
    def find_spec(self, name: str, path: Sequence[str] | None = None, target: Any = None) -> ModuleSpec | None:
        if not ownership.may_be_old(name):
            return None
        # Finders after the usual one include those of editable installs.
        later = [finder for finder in sys.meta_path[sys.meta_path.index(self) + 1 :] if hasattr(finder, "find_spec")]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in later)), None)
        if spec and spec.origin and type(spec.loader) is SourceFileLoader and ownership.is_old(name, spec.origin):
            spec.loader = _OldSourceLoader(name, spec.origin)
        return spec
