"""Modules as old code remembers them: today's module, with the tables' rows laid over it."""

from __future__ import annotations

import contextlib
import importlib
import pkgutil
import sys
from types import ModuleType
from typing import Any

from tf1compat._locations import is_user_file
from tf1compat.legacy import tables
from tf1compat.legacy.tables.rows import OURS


class Facade(ModuleType):
    """Looks each name up on first use: in the tables, then in the modules behind it."""

    __slots__ = ("_facade_bases",)
    _facade_bases: tuple[Any, ...]

    def __init__(self, name: str, bases: tuple[Any, ...]) -> None:
        super().__init__(name)
        object.__setattr__(self, "_facade_bases", bases)
        for inherited in ("__doc__", "__loader__", "__package__", "__spec__"):
            vars(self)[inherited] = vars(bases[0]).get(inherited) if bases else None

    @property
    def __dict__(self) -> dict[str, Any]:  # type: ignore[override]
        """A script that goes through this, as for all of contrib's cells, must find the names it has not used yet."""
        if self.__name__.startswith("tensorflow.contrib.") and is_user_file(sys._getframe(1).f_code.co_filename):
            _star_names(self)
        return vars(ModuleType)["__dict__"].__get__(self)

    def __getattr__(self, name: str) -> Any:
        value = _look_up(self, name)
        # Anything that the real module might rebind, such as sys.excepthook or a setting, is read afresh each time.
        if self.__name__ != "sys" and (callable(value) or isinstance(value, ModuleType) or self.__name__ == "numpy"):
            vars(self)[name] = value
        return value

    def __setattr__(self, name: str, value: Any) -> None:
        # Settings such as Image.MAX_IMAGE_PIXELS, and monkey patches, must reach the real module. A patch over one
        # of our wrappers must not: the wrapper would end up calling itself.
        real = self._facade_bases[0] if self._facade_bases else None
        has_row = f"{self.__name__}.{name}" in tables.names()
        if real is not None and not (has_row and name in vars(real)):
            setattr(real, name, value)
        if real is None or has_row or name in vars(self):
            vars(self)[name] = value

    def __delattr__(self, name: str) -> None:
        vars(self).pop(name, None)
        if self._facade_bases and f"{self.__name__}.{name}" not in tables.names():
            delattr(self._facade_bases[0], name)

    def __dir__(self) -> list[str]:
        inherited = (name for base in self._facade_bases for name in dir(base))
        return sorted({*vars(self), *inherited, *tables.children(self.__name__)})

    def __reduce__(self) -> tuple[Any, ...]:
        return resolve, (self.__name__,)

    def __repr__(self) -> str:
        return f"<module {self.__name__!r}, as restored by tf1compat>"


#: A library's own imports come along with `import *`, and must not put the real modules in place of a script's.
_ALIASES = {"tf": "tensorflow", "np": "numpy"}
_facades: dict[str, Facade] = {}


def resolve(dotted: str) -> Any:
    """Return what a dotted name, such as 'tensorflow.contrib.slim.conv2d', means to old code."""
    root, *rest = dotted.split(".")
    value: Any = _facade(root)
    for name in rest:
        value = getattr(value, name)
    return value


def overlaid(module: ModuleType, rows: dict[str, str]) -> Facade:
    """A facade of `module`, which may be one itself, in which each name of `rows` means its target."""
    overlay = Facade(module.__name__, (module,))
    vars(overlay).update({name: _load(target) for name, target in rows.items()})
    return overlay


def unwrap(module: Any) -> Any:
    """The real module behind a facade; anything else as it is."""
    while isinstance(module, Facade) and module._facade_bases:
        module = module._facade_bases[0]
    return module


def _load(target: str) -> Any:
    return pkgutil.resolve_name(target) if ":" in target else resolve(target)


def _facade(name: str, real: Any = None) -> Facade:
    if name not in _facades:
        if name in tables.modules():
            try:
                bases = tuple(map(_load, tables.modules()[name]))
            except AttributeError as error:
                # Left as it is, this would pass for the name's being missing.
                raise ImportError(f"what {name} stands on failed to load: {error}", name=name) from error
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
    if name == "__all__":
        return _star_names(module)
    for base in module._facade_bases:
        for find in (getattr, _submodule):
            with contextlib.suppress(AttributeError):
                value = find(base, name)
                if name in _ALIASES and isinstance(value, ModuleType):
                    return resolve(_ALIASES[name])
                return _facade(dotted, value) if isinstance(value, ModuleType) and tables.children(dotted) else value
    if tables.children(dotted):
        return _facades.setdefault(dotted, Facade(dotted, ()))
    # An AttributeError even for names that we know were there, so that `hasattr` probes keep working.
    raise AttributeError(tables.why_missing(dotted) or f"module {module.__name__!r} has no attribute {name!r}")


def _submodule(package: Any, name: str) -> ModuleType:
    if name.startswith("__") or isinstance(package, Facade) or not hasattr(package, "__path__"):
        raise AttributeError(name)
    dotted = f"{package.__name__}.{name}"
    try:
        return importlib.import_module(dotted)
    except ModuleNotFoundError as error:
        if error.name and f"{dotted}.".startswith(f"{error.name}."):
            raise AttributeError(name) from None
        raise


def _star_names(module: Facade) -> list[str]:
    names: set[str] = set()
    for base in module._facade_bases:
        names.update(getattr(base, "__all__", None) or _defined_in(base))
    for name in tables.children(module.__name__):
        # A row may stand on a library that is not installed.
        with contextlib.suppress(ImportError):
            getattr(module, name)
            names.add(name)
    return sorted(name for name in names if not name.startswith("_") and hasattr(module, name))


def _defined_in(base: Any) -> list[str]:
    """What one of our own modules imports for itself, such as `utils` or `Any`, is not for the script."""
    if not getattr(base, "__name__", "").startswith(OURS):
        return dir(base)
    imported = (name for name, value in vars(base).items() if isinstance(value, ModuleType) or _is_for_typing(value))
    return sorted(set(dir(base)).difference(imported))


def _is_for_typing(value: Any) -> bool:
    return getattr(value, "__module__", None) in ("typing", "types", "collections.abc", "__future__")
