"""Modules as old code remembers them: today's module, with the tables' rows laid over it."""

from __future__ import annotations

import importlib
import pkgutil
from types import ModuleType
from typing import Any

from tf1compat.legacy import tables


class MissingName(AttributeError):
    """An old name that is not restored. An AttributeError, so that `hasattr` probes still work."""


class Facade(ModuleType):
    """Looks each name up on first use: in the tables, then in the real modules behind it."""

    __slots__ = ("_facade_bases",)

    def __init__(self, name: str, bases: tuple[Any, ...]) -> None:
        super().__init__(name)
        object.__setattr__(self, "_facade_bases", bases)
        for inherited in ("__doc__", "__loader__", "__package__", "__spec__"):
            vars(self)[inherited] = vars(bases[0]).get(inherited) if bases else None

    def __getattr__(self, name: str) -> Any:
        if name == "__all__":
            return _star_names(self)
        value = _look_up(self, name)
        # Plain values are read afresh each time, since the real module may rebind them.
        if callable(value) or isinstance(value, ModuleType):
            vars(self)[name] = value
        return value

    def __setattr__(self, name: str, value: Any) -> None:
        # Settings such as Image.MAX_IMAGE_PIXELS, and monkey patches, must reach the real module.
        if self._facade_bases and f"{self.__name__}.{name}" not in tables.names():
            setattr(self._facade_bases[0], name, value)
        vars(self)[name] = value

    def __dir__(self) -> list[str]:
        inherited = (name for base in self._facade_bases for name in dir(base))
        return sorted({*vars(self), *inherited, *tables.children(self.__name__)})

    def __reduce__(self) -> tuple[Any, ...]:
        return resolve, (self.__name__,)

    def __repr__(self) -> str:
        return f"<module {self.__name__!r}, as restored by tf1compat>"


_facades: dict[str, Facade] = {}


def resolve(dotted: str) -> Any:
    """Return what a dotted name, such as 'tensorflow.contrib.slim.conv2d', means to old code."""
    root, *rest = dotted.split(".")
    value: Any = _facades.get(root) or _facade(root)
    for name in rest:
        value = getattr(value, name)
    return value


def _load(target: str) -> Any:
    """A row's target is 'module:attribute' in today's libraries, or else another old name."""
    return pkgutil.resolve_name(target) if ":" in target else resolve(target)


def _facade(name: str, real: Any = None) -> Facade:
    if name not in _facades:
        if name in tables.modules():
            bases = tuple(map(_load, tables.modules()[name]))
        else:
            bases = (real or importlib.import_module(name),)
        _facades.setdefault(name, Facade(name, bases))
    return _facades[name]


def _look_up(module: Facade, name: str) -> Any:
    dotted = f"{module.__name__}.{name}"
    if dotted in tables.names():
        return _load(tables.names()[dotted])
    if dotted in tables.modules():
        return _facade(dotted)
    for base in module._facade_bases:
        try:
            value = getattr(base, name)
        except AttributeError:
            value = _submodule(base, name)
            if value is None:
                continue
        return _facade(dotted, value) if isinstance(value, ModuleType) and tables.children(dotted) else value
    if tables.children(dotted):
        return _facades.setdefault(dotted, Facade(dotted, ()))
    raise MissingName(tables.why_missing(dotted), name=name, obj=module)


def _submodule(package: Any, name: str) -> ModuleType | None:
    if name.startswith("__") or isinstance(package, Facade) or not hasattr(package, "__path__"):
        return None
    dotted = f"{package.__name__}.{name}"
    try:
        return importlib.import_module(dotted)
    except ModuleNotFoundError as error:
        if error.name and f"{dotted}.".startswith(f"{error.name}."):
            return None
        raise


def _star_names(module: Facade) -> list[str]:
    names = set(tables.children(module.__name__))
    for base in module._facade_bases:
        names.update(getattr(base, "__all__", None) or dir(base))
    return sorted(name for name in names if not name.startswith("_"))
