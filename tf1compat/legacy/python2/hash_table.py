"""The order of Python 2.7's dictionaries and sets on 64-bit Linux: that of the slots which their keys hashed to."""

from __future__ import annotations

import math
import numbers
from collections.abc import Hashable, Iterator, Sequence
from typing import cast

from tf1compat.legacy.python2.text import as_bytes

_WORD = 2**64
_EMPTY, _DELETED = object(), object()


def old_hash(value: object) -> int | None:
    """Python 2's `hash`, or None where that came from an address, and so was arbitrary."""
    if isinstance(value, str):
        is_raw_bytes = not value.isascii() and any("\udc80" <= letter <= "\udcff" for letter in value)
        unsigned = _hash_of_codes(as_bytes(value) if is_raw_bytes else list(map(ord, value)))
    elif isinstance(value, bytes):
        unsigned = _hash_of_codes(value)
    elif isinstance(value, numbers.Real) and math.isfinite(value):
        unsigned = int(cast(float, value)) if value % 1 == 0 else _hash_of_fraction(float(value))
    elif isinstance(value, tuple):
        parts = [part for part in map(old_hash, value) if part is not None]
        if len(parts) < len(value):
            return None
        unsigned = _hash_of_parts(parts)
    else:
        return None
    signed = (unsigned + _WORD // 2) % _WORD - _WORD // 2
    return -2 if signed == -1 else signed


def _hash_of_codes(codes: Sequence[int]) -> int:
    mixed = codes[0] << 7 if codes else 0
    for code in codes:
        mixed = (mixed * 1_000_003 ^ code) % _WORD
    return mixed ^ len(codes)


def _hash_of_fraction(number: float) -> int:
    mantissa, exponent = math.frexp(number)
    low, high = math.modf(mantissa * 2**31)
    return int(high) + int(low * 2**31) + exponent * 2**15


def _hash_of_parts(parts: list[int]) -> int:
    mixed, factor = 0x345678, 1_000_003
    for later, part in zip(reversed(range(len(parts))), parts, strict=True):
        mixed = (mixed ^ part) * factor % _WORD
        factor += 82_520 + 2 * later
    return mixed + 97_531


class HashTable:
    """Holds only keys. Iterating over it gives them in Python 2's order."""

    def __init__(self) -> None:
        self._slots: list[object] = [_EMPTY] * 8
        self._hashes: dict[object, int] = {}
        self._filled = 0
        """How many slots hold a key, or once did."""
        self.has_text_beyond_ascii = False

    def __len__(self) -> int:
        return len(self._hashes)

    def __iter__(self) -> Iterator[Hashable]:
        return (key for key in self._slots if key is not _EMPTY and key is not _DELETED)

    def add(self, key: Hashable, may_grow: bool = True) -> None:
        """Add a key that is not there yet."""
        hashed = old_hash(key)
        self._hashes[key] = len(self) if hashed is None else hashed % _WORD
        self.has_text_beyond_ascii |= isinstance(key, str) and not key.isascii()
        self._place(key)
        if may_grow and self._is_crowded(self._filled):
            self._grow()

    def remove(self, key: Hashable) -> None:
        slot = next(slot for slot in self._probes(key) if self._slots[slot] is key or {self._slots[slot]} == {key})
        self._slots[slot] = _DELETED
        del self._hashes[key]

    def make_room(self, more: int) -> None:
        """Grow in one step, as before taking the keys of another dictionary or set."""
        if more and self._is_crowded(self._filled + more):
            self.resize((len(self) + more) * 2)

    def drop_deleted(self) -> None:
        """Rebuild the table if a fifth of it is left over from deleted keys, as a set did after a difference."""
        if (self._filled - len(self)) * 5 >= len(self._slots) - 1:
            self._grow()

    def _grow(self) -> None:
        self.resize(len(self) * (2 if len(self) > 50_000 else 4))

    def resize(self, more_than: int) -> None:
        keys = list(self)
        self._slots, self._filled = [_EMPTY] * max(8, 2 ** more_than.bit_length()), 0
        for key in keys:
            self._place(key)

    def _is_crowded(self, filled: int) -> bool:
        return filled * 3 >= len(self._slots) * 2

    def _place(self, key: Hashable) -> None:
        slots = self._slots
        slot = next(slot for slot in self._probes(key) if slots[slot] is _EMPTY or slots[slot] is _DELETED)
        self._filled += slots[slot] is _EMPTY
        slots[slot] = key

    def _probes(self, key: Hashable) -> Iterator[int]:
        slot = rest = self._hashes[key]
        while True:
            slot %= len(self._slots)
            yield slot
            slot, rest = slot * 5 + rest + 1, rest >> 5
