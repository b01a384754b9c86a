"""Calling a user's function whose signature says what it wants."""

from __future__ import annotations

import inspect
from typing import Any

from tf1compat.legacy.contrib.aliases import Function


def call_with_wanted(function: Function, *args: Any, **offered: Any) -> Any:
    """Call `function` with those of the `offered` keywords that it names."""
    wanted = inspect.signature(function).parameters
    return function(*args, **{name: value for name, value in offered.items() if name in wanted})
