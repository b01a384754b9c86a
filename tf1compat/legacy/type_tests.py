"""`type(x)` as old code saw it, where today an object is of a subclass that did not exist."""

from __future__ import annotations

#: Filled in as each such subclass is loaded.
OLD_TYPES: dict[type, type] = {}


def type_of(value: object) -> type:
    """What adapted source calls in place of `type(value)`."""
    kind = type(value)
    return OLD_TYPES.get(kind, kind)
