"""Finds the numbers that a port keeps in Python and not in a variable, such as `count += 1` in its step."""

from __future__ import annotations

import contextlib
import functools
import inspect
import operator
import types
from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

import keras

from tf1compat._locations import is_user_file

_MOST_OBJECTS = 20_000
_LONGEST_CONTAINER = 1000


class Number(NamedTuple):
    """A place that holds an int or a float."""

    get: Callable[[], Any]
    set: Callable[[Any], object]


class PythonState:
    """What can be reached from a step through closures, containers and the user's own objects and modules."""

    def __init__(self, step: object) -> None:
        self.numbers: list[Number] = []
        self._containers: list[list[Any] | dict[Any, Any]] = []
        self._has_iterator = False
        seen: dict[int, object] = {}
        pending = [step]
        while pending and len(seen) < _MOST_OBJECTS:
            if id(value := pending.pop()) not in seen:
                seen[id(value)] = value
                pending += self._inside(value)

    def sizes(self) -> list[int]:
        return [len(container) for container in self._containers]

    def is_opaque(self, earlier_sizes: list[int], has_counter: bool) -> bool:
        """Whether steps may be counted in a way that can't be set: by an iterator, or by a list that grows.

        Beside a counter, such a list is taken for a log.
        """
        return self._has_iterator or (self.sizes() != earlier_sizes and not has_counter)

    def _inside(self, value: Any) -> list[Any]:
        if isinstance(value, types.CellType):
            with contextlib.suppress(ValueError):
                if isinstance(value.cell_contents, int | float):
                    get, set_ = (functools.partial(each, value, "cell_contents") for each in (getattr, setattr))
                    self.numbers.append(Number(get, set_))
                return [value.cell_contents]
            return []
        if isinstance(value, list | dict):
            return self._items(value)
        if isinstance(value, tuple):
            return list(value[:_LONGEST_CONTAINER])
        if isinstance(value, types.FunctionType):
            if not is_user_file(value.__code__.co_filename):
                return []
            return [*(value.__closure__ or ()), value.__defaults__, vars(value), value.__globals__]
        if isinstance(value, types.MethodType):
            return [value.__self__, value.__func__]
        if isinstance(value, functools.partial):
            return [value.func, value.args, value.keywords]
        self._has_iterator |= isinstance(value, Iterator) and not hasattr(value, "fileno")
        kind: type = type(value)
        if isinstance(value, types.SimpleNamespace) or _is_users_class(kind):
            methods = [each for each in vars(kind).values() if isinstance(each, types.FunctionType)]
            if isinstance(value, keras.Layer | keras.Optimizer | keras.Metric):
                # With `built` set back, Keras would make its variables a second time.
                flags = [key for key, item in vars(value).items() if isinstance(item, bool) and key.startswith("_")]
                return [*self._items(vars(value), but=["built", *flags]), *methods]
            return [getattr(value, "__dict__", None), *methods]
        return []

    def _items(self, container: list[Any] | dict[Any, Any], but: Collection[str] = ()) -> list[Any]:
        self._containers.append(container)
        items = list(container.items() if isinstance(container, dict) else enumerate(container))[:_LONGEST_CONTAINER]
        items = [(key, item) for key, item in items if not str(key).startswith("__") and str(key) not in but]
        for key, item in items:
            if isinstance(item, int | float):
                get, set_ = (functools.partial(each, container, key) for each in (operator.getitem, operator.setitem))
                self.numbers.append(Number(get, set_))
        return [item for _, item in items]


@functools.cache
def _is_users_class(kind: type) -> bool:
    try:
        return is_user_file(inspect.getfile(kind))
    except (TypeError, OSError):
        return False
