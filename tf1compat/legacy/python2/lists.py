"""Results that Python 2 gave as lists, for a program that shows no sign of which Python it was written for."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, MappingView
from typing import Any

from tf1compat.legacy.type_tests import OLD_TYPES

#: A longer range was never meant as a list.
_LONGEST = 10_000_000


def _as_sets(operation: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda self, other: operation(set(self), set(other))


class List(list[Any]):
    """A list that also does what Python 3's iterators and dictionary views do, so that code for either can use it."""

    def __next__(self) -> Any:
        if not self:
            raise StopIteration
        return self.pop(0)

    __and__ = __rand__ = _as_sets(operator.and_)
    __or__ = __ror__ = _as_sets(operator.or_)
    __xor__ = __rxor__ = _as_sets(operator.xor)
    __sub__ = _as_sets(operator.sub)
    __rsub__ = _as_sets(lambda own, other: other - own)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return list, (), None, iter(self)


OLD_TYPES[List] = list


def listed(function: Callable[..., Iterable[Any]], *args: Any, **options: Any) -> Any:
    """Call `range`, `zip`, `map`, `filter` or a dictionary's `keys`, and make a list of a result that surely ends."""
    result = function(*args, **options)
    if isinstance(result, range):
        return result if result[_LONGEST:] else list(result)
    sources = args if function is zip else args[1:]
    if isinstance(result, MappingView) or (function in (zip, map, filter) and all(map(_is_in_memory, sources))):
        return List(result)
    return result


def _is_in_memory(source: object) -> bool:
    return isinstance(source, (list, tuple, str, dict, set, range, MappingView)) or type(source).__name__ == "ndarray"
