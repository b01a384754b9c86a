"""The import hook: facades for old code, and the real modules for everyone else."""

from __future__ import annotations

import builtins
import functools
import importlib
import sys
from collections.abc import Mapping, Sequence
from importlib.machinery import PathFinder
from types import CodeType, FrameType, ModuleType
from typing import Any

from tf1compat._locations import is_user_file
from tf1compat.legacy import facade, ownership, tables
from tf1compat.legacy.adapting.dialects import Dialect, reading_of
from tf1compat.legacy.settings import settings
from tf1compat.legacy.tables import python2
from tf1compat.legacy.tables.libraries import ALWAYS_FACADES

_real_import = builtins.__import__


def hook_imports() -> None:
    global _real_import
    _real_import, builtins.__import__ = builtins.__import__, _import  # type: ignore[assignment]


def _import(
    name: str,
    globals: Mapping[str, Any] | None = None,
    locals: Any = None,
    fromlist: Sequence[str] = (),
    level: int = 0,
) -> Any:
    # C code passes an empty list, and then takes the module from sys.modules.
    if level or (globals is not None and fromlist == [] and locals is globals):
        return _real_import(name, globals, locals, fromlist, level)
    return import_in(sys._getframe(1), name, globals, locals, fromlist)


def import_in(caller: FrameType, name: str, globals: Any, locals: Any, fromlist: Sequence[str]) -> Any:
    """Do an absolute import for the code that is running in `caller`, whether it is old or not."""
    owner = ownership.owning_namespace(caller)
    if not ownership.is_old_namespace(owner):
        if name == "tensorflow":
            ownership.consider_importer(owner)
        if not ownership.gets_facades(owner, name):
            return _real_import(name, globals, locals, fromlist)
    return import_for(caller, name, fromlist or ())


def import_for(caller: FrameType, name: str, fromlist: Sequence[str]) -> Any:
    """Do what `__import__` does, for the old code that is running in `caller`."""
    module = _find_for(caller, name, fromlist)
    if getattr(module, "__name__", None) == "tensorflow" and _is_converted(caller):
        return facade.resolve("tensorflow2")
    if reading_of(caller.f_code.co_filename).dialect is Dialect.PYTHON2 and isinstance(module, ModuleType):
        return _as_in_python2(module)
    return module


def _is_converted(caller: FrameType) -> bool:
    """Whether the caller is part of a program that `tf_upgrade_v2` has converted."""
    names = settings.program.tensorflow.bare_names
    if names is None or settings.eager or not is_user_file(caller.f_code.co_filename):
        return False
    from tf1compat.legacy.tf import converted

    return converted.has_all(names)


@functools.cache
def _as_in_python2(module: ModuleType) -> ModuleType:
    rows = {
        dotted.rpartition(".")[2]: target
        for dotted, target in python2.CHANGED_NAMES.items()
        if dotted.rpartition(".")[0] == module.__name__
    }
    return facade.overlaid(module, rows) if rows and not ownership.is_shadowed(module.__name__) else module


def _find_for(caller: FrameType, name: str, fromlist: Sequence[str]) -> Any:
    root = name.partition(".")[0]
    reading = reading_of(caller.f_code.co_filename)
    may_be_python2 = reading.may_use_python2_at(caller.f_lineno)
    looks_beside = may_be_python2 and not reading.absolute_import and _has_sibling(caller.f_globals, root)
    if looks_beside and reading.dialect is Dialect.PYTHON2:
        return _real_import(name, caller.f_globals, None, fromlist, 1)
    if root in python2.MODULES and not may_be_python2:
        return _real_import(name, caller.f_globals, None, fromlist)
    if root in ALWAYS_FACADES and not looks_beside and not ownership.is_shadowed(root):
        return _import_facade(name, fromlist)
    ownership.consider_library(root)
    try:
        real = _real_import(name, caller.f_globals, None, fromlist)
    except ModuleNotFoundError as error:
        if looks_beside and error.name == root:
            return _real_import(name, caller.f_globals, None, fromlist, 1)
        if name not in tables.modules():
            raise
    else:
        if not _needs_facade(name if fromlist else root, caller, fromlist) or ownership.is_shadowed(root):
            return real
    return _import_facade(name, fromlist)


def _import_facade(name: str, fromlist: Sequence[str]) -> Any:
    module = old_module(name)
    if not fromlist:
        return facade.resolve(name.partition(".")[0])
    if not isinstance(module, facade.Facade):
        if hasattr(module, "__path__"):
            _real_import(module.__name__, None, None, fromlist)
        return module
    for wanted in fromlist:
        reason = tables.why_missing(f"{name}.{wanted}")
        if reason and wanted != "*" and not hasattr(module, wanted):
            raise ImportError(reason, name=name)
    return module


def old_module(name: str) -> ModuleType:
    try:
        module = facade.resolve(name)
    except AttributeError:
        module = None
    if isinstance(module, ModuleType):
        return module
    if reason := tables.why_missing(name):
        # A function may hide the module that defines it, as `arg_scope` does.
        parent = old_module(name.rpartition(".")[0]) if module is not None else None
        if parent is None:
            raise ModuleNotFoundError(reason, name=name)
        return parent
    return importlib.import_module(name)


def _needs_facade(module_name: str, caller: FrameType, fromlist: Sequence[str]) -> bool:
    restored = tables.children(module_name)
    if not restored:
        return False
    if fromlist:
        return not restored.isdisjoint(fromlist)
    # In a notebook, the cell that will use the name has not been written yet.
    if "__file__" not in caller.f_globals and module_name not in ("sys", "os"):
        return True
    return _mentions(caller.f_code, restored)


def _mentions(code: CodeType, names: set[str]) -> bool:
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return not names.isdisjoint(code.co_names) or any(_mentions(nested, names) for nested in inner)


def _has_sibling(namespace: Mapping[str, Any], name: str) -> bool:
    """Whether Python 2 would have found `name` in the importing module's own package."""
    package = sys.modules.get(namespace.get("__package__") or "")
    spec = package and PathFinder.find_spec(name, list(getattr(package, "__path__", ())))
    return bool(spec and spec.origin and spec.origin != namespace.get("__file__"))
