"""The dictionaries that Python 2 files make: in Python 2's order, and with bytes and text as one key.

The order belongs to the object, so that it is the same whoever iterates, the script or a library.
"""

from __future__ import annotations

import collections
import copy
import itertools
import reprlib
import threading
from collections.abc import Hashable, ItemsView, Iterable, Iterator, KeysView, Mapping, ValuesView
from typing import Any

from tf1compat.legacy.notices import tell_once
from tf1compat.legacy.python2.hash_table import HashTable
from tf1compat.legacy.python2.text import as_bytes, as_text
from tf1compat.legacy.type_tests import OLD_TYPES

_has, _get, _set = dict.__contains__, dict.get, dict.__setitem__
_catching_up = threading.RLock()


class Dict(dict[Any, Any]):
    """A `dict` that replays its insertions into a `HashTable` when its order is first needed."""

    _table: HashTable | None = None

    def __init__(self, /, *sources: Any, **named: Any) -> None:
        self.update(*sources, **named)

    def table(self) -> HashTable:
        """The table, with every key that has been added since it was last asked for."""
        with _catching_up:
            if self._table is None:
                self._table = HashTable()
            newest = itertools.islice(dict.__reversed__(self), max(0, len(self) - len(self._table)))
            for key in reversed(list(newest)):
                self._table.add(key)
            return self._table

    def stored(self, key: Any) -> Any:
        """`key`, or the same string as bytes or as text if that is the one here."""
        if not _has(self, key) and isinstance(key, (str, bytes)):
            twin = as_bytes(key) if isinstance(key, str) else as_text(key)
            if _has(self, twin):
                return twin
        return key

    def __iter__(self) -> Iterator[Any]:
        table = self.table()
        if table.has_text_beyond_ascii and len(table) > 1:
            tell_once(
                "order",
                "the order of these keys is Python 2's only if they were unicode there",
                "Python 2 ordered text beyond ASCII one way as unicode and another as str, and here they are one type.",
                "If ids for an old checkpoint come from this order, load the vocabulary that was saved with it.",
            )
        return iter(table)

    def __contains__(self, key: object) -> bool:
        return _has(self, key) or _has(self, self.stored(key))

    def __missing__(self, key: Any) -> Any:
        stored = self.stored(key)
        return self._default(key) if stored is key else self[stored]

    def _default(self, key: Any) -> Any:
        raise KeyError(key)

    def __setitem__(self, key: Any, value: Any) -> None:
        _set(self, key if _has(self, key) else self.stored(key), value)

    def __delitem__(self, key: Any) -> None:
        with _catching_up:
            table, key = self.table(), self.stored(key)
            dict.__delitem__(self, key)
            table.remove(key)

    def get(self, key: Any, default: Any = None) -> Any:
        return _get(self, self.stored(key), default)

    def setdefault(self, key: Any, default: Any = None) -> Any:
        return dict.setdefault(self, self.stored(key), default)

    def pop(self, key: Any, *default: Any) -> Any:
        if key not in self:
            return dict.pop(self, key, *default)
        value = self[key]
        del self[key]
        return value

    def popitem(self) -> tuple[Any, Any]:
        for key in self:
            return key, self.pop(key)
        raise KeyError("popitem(): dictionary is empty")

    def clear(self) -> None:
        dict.clear(self)
        self._table = None

    def update(self, source: Any = (), /, **named: Any) -> None:
        if isinstance(source, dict) and not isinstance(source, collections.OrderedDict):
            self.table().make_room(len(source))
        pairs = [(key, source[key]) for key in source.keys()] if hasattr(source, "keys") else source  # noqa: SIM118
        for key, value in pairs:
            self[key] = value
        if named:
            # Keyword arguments arrived in a dictionary of their own, which was filled last to first.
            Dict.update(self, Dict(reversed(named.items())))

    @classmethod
    def fromkeys(cls, keys: Iterable[Hashable], value: Any = None) -> Dict:
        made = cls()
        if isinstance(keys, dict | set):
            table = made.table()
            table.resize(len(keys) // 2 * 3)
            for key in keys:
                table.add(key, may_grow=False)
        made.update((key, value) for key in keys)
        return made

    def keys(self) -> KeysView[Any]:  # type: ignore[override]
        return KeysView(self)

    def values(self) -> ValuesView[Any]:  # type: ignore[override]
        return ValuesView(self)

    def items(self) -> ItemsView[Any, Any]:  # type: ignore[override]
        return ItemsView(self)

    def copy(self) -> Dict:
        return Dict(self)

    def __copy__(self) -> Dict:
        return self.copy()

    def __deepcopy__(self, copies: dict[int, Any]) -> Dict:
        made = copies[id(self)] = self.copy()
        made.clear()
        for key, value in self.items():
            made[copy.deepcopy(key, copies)] = copy.deepcopy(value, copies)
        return made

    def __reduce_ex__(self, protocol: Any) -> Any:
        # A pickle must load where tf1compat is not installed.
        return dict, (), None, None, iter(self.items())

    @reprlib.recursive_repr("{...}")
    def __repr__(self) -> str:
        return repr(dict(self.items()))


class DefaultDict(Dict, collections.defaultdict[Any, Any]):
    """`collections.defaultdict`."""

    def __init__(self, default_factory: Any = None, /, *sources: Any, **named: Any) -> None:
        collections.defaultdict.__init__(self, default_factory)
        self.update(*sources, **named)

    def _default(self, key: Any) -> Any:
        if self.default_factory is None:
            raise KeyError(key)
        return self.setdefault(key, STAND_INS.get(self.default_factory, self.default_factory)())

    def copy(self) -> DefaultDict:
        return DefaultDict(self.default_factory, self)

    def __copy__(self) -> DefaultDict:
        return self.copy()

    def __reduce_ex__(self, protocol: Any) -> Any:
        return collections.defaultdict, (self.default_factory,), None, None, iter(self.items())

    def __repr__(self) -> str:
        return f"defaultdict({self.default_factory!r}, {Dict.__repr__(self)})"


class Counter(collections.Counter[Any], Dict):
    """`collections.Counter`. Its order decides the ties of `most_common`, and so the ids of a vocabulary."""

    __missing__ = Dict.__missing__

    def _default(self, key: Any) -> int:
        return 0

    def update(self, items: Any = None, /, **named: int) -> None:
        if items is not None and not isinstance(items, Mapping):
            # Counting in C first is ten times as fast, and the keys still arrive in the same order.
            for key, count in collections.Counter(items).items():
                self[key] += count
            items = None
        super().update(items, **named)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return collections.Counter, (dict(self.items()),)


#: For each built-in type, the type that a Python 2 file makes in its place.
STAND_INS: dict[Any, Any] = {dict: Dict}
OLD_TYPES[Dict] = dict


def dict_display(written: dict[Any, Any]) -> Dict:
    """`{...}`, which began with room for its keys."""
    made = Dict()
    if len(written) > 5:
        made.table().resize(len(written))
    dict.update(made, written)
    return made


def dict_comprehension(built: dict[Any, Any]) -> Dict:
    """`{... for ...}`, or any other dictionary that was filled one key at a time."""
    made = Dict()
    dict.update(made, built)
    return made
