"""Tells the user, once and at their own line, where a result may not be the old one."""

from __future__ import annotations

from collections.abc import Hashable

from tf1compat._locations import Location, current_user_line
from tf1compat._messages import say

_told: set[Hashable] = set()


def tell_once(topic: Hashable, headline: str, *details: str, where: Location | None = None) -> None:
    """Print a message unless one on this `topic` has been printed. `where` defaults to the line that is running."""
    if topic not in _told:
        _told.add(topic)
        where = where or current_user_line()
        say(f"{where}: {headline}" if where else headline, *details)
