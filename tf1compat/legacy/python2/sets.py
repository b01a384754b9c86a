"""The sets that Python 2 files make. Python 3 orders a set of strings anew in each process; Python 2 never did."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from tf1compat.legacy.python2.dictionaries import STAND_INS, Dict
from tf1compat.legacy.type_tests import OLD_TYPES


def _operator(method: Callable[[Any, Any], Any], *, in_place: bool = False) -> Callable[[Any, Any], Any]:
    def operate(self: Set, other: Any) -> Any:
        if not isinstance(other, set | frozenset):
            return NotImplemented
        result = method(self, other)
        return self if in_place else result

    return operate


class Set(set[Any]):
    """A `set` that also keeps its members as the keys of a `Dict`, since the two were ordered by the same rules."""

    def __init__(self, members: Iterable[Any] = ()) -> None:
        self._order = Dict()
        self.update(members)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._order)

    def __contains__(self, member: object) -> bool:
        return set.__contains__(self, member) or (isinstance(member, (str, bytes)) and member in self._order)

    def add(self, member: Any) -> None:
        if member not in self._order:
            self._order[member] = None
            set.add(self, member)

    def update(self, *others: Iterable[Any]) -> None:
        for other in others:
            if isinstance(other, set | frozenset | dict):
                self._order.table().make_room(len(other))
            for member in dict.fromkeys(iter(other)):
                self.add(member)

    def discard(self, member: Any) -> None:
        set.discard(self, self._order.stored(member))
        self._order.pop(member, None)

    def remove(self, member: Any) -> None:
        if member not in self:
            raise KeyError(member)
        self.discard(member)

    def pop(self) -> Any:
        for member in self:
            self.discard(member)
            return member
        raise KeyError("pop from an empty set")

    def clear(self) -> None:
        set.clear(self)
        self._order.clear()

    def copy(self) -> Set:
        return Set(self)

    def __deepcopy__(self, copies: dict[int, Any]) -> Set:
        return Set(copy.deepcopy(list(self), copies))

    def __copy__(self) -> Set:
        return Set(list(self))

    def union(self, *others: Iterable[Any]) -> Set:
        result = self.copy()
        result.update(*others)
        return result

    def intersection(self, *others: Iterable[Any]) -> Set:
        result: Any = self if others else self.copy()
        for other in others:
            is_larger = isinstance(other, set | frozenset) and len(other) > len(result)
            walked, searched = (result, other) if is_larger else (other, result)
            result = Set(member for member in walked if member in searched)
        return result

    def difference(self, *others: Iterable[Any]) -> Set:
        if others and isinstance(others[0], set | frozenset | dict):
            result = Set(member for member in self if member not in others[0])
            others = others[1:]
        else:
            result = self.copy()
        result.difference_update(*others)
        return result

    def symmetric_difference(self, other: Iterable[Any]) -> Set:
        result = Set(other)
        result.symmetric_difference_update(self)
        return result

    def intersection_update(self, *others: Iterable[Any]) -> None:
        kept = self.intersection(*others)
        set.intersection_update(self, kept)
        self._order = kept._order

    def difference_update(self, *others: Iterable[Any]) -> None:
        for other in others:
            for member in list(other):
                self.discard(member)
            self._order.table().drop_deleted()

    def symmetric_difference_update(self, other: Iterable[Any]) -> None:
        for member in list(other if isinstance(other, set | frozenset) else Set(other)):
            (self.discard if member in self else self.add)(member)

    __or__, __ior__ = _operator(union), _operator(update, in_place=True)
    __and__, __iand__ = _operator(intersection), _operator(intersection_update, in_place=True)
    __sub__, __isub__ = _operator(difference), _operator(difference_update, in_place=True)
    __xor__, __ixor__ = _operator(symmetric_difference), _operator(symmetric_difference_update, in_place=True)

    def __reduce_ex__(self, protocol: Any) -> Any:
        # A pickle must load where tf1compat is not installed.
        return set, (list(self),)

    def __repr__(self) -> str:
        return "{" + ", ".join(map(repr, self)) + "}" if self else "set()"


STAND_INS[set], OLD_TYPES[Set] = Set, set
