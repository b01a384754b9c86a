"""Special methods that Python 3 renamed or dropped."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

_RENAMED = {"next": "__next__", "__nonzero__": "__bool__", "__div__": "__truediv__", "__rdiv__": "__rtruediv__"}


def adapt_class(cls: Any) -> Any:
    if not isinstance(cls, type):
        return cls
    own = dict(vars(cls))
    for old, new in _RENAMED.items():
        if callable(own.get(old)) and new not in own:
            setattr(cls, new, own[old])
    # Defining equality did not make a class unhashable.
    if "__eq__" in own and own.get("__hash__", ...) is None:
        cls.__hash__ = cls.__mro__[1].__hash__  # type: ignore[method-assign]
    if "__cmp__" in own:
        for name in ("__lt__", "__le__", "__gt__", "__ge__", "__eq__", "__ne__"):
            if name not in own:
                setattr(cls, name, _by_cmp(getattr(operator, name)))
    return cls


def _by_cmp(holds: Callable[[int, int], bool]) -> Callable[[Any, Any], bool]:
    return lambda self, other: holds(self.__cmp__(other), 0)
