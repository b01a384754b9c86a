"""How several features share one patch, in an order that does not depend on which came first."""

from __future__ import annotations

import enum
import functools
from collections.abc import Callable
from typing import Any, Generic, TypeVar

Event = TypeVar("Event")
Result = TypeVar("Result")


class Layer(enum.IntEnum):
    """Who sees a call first. The script is above the first of these, and TensorFlow below the last."""

    #: Stops a script that is only being looked at, and keeps it from writing.
    PROGRAM = enum.auto()
    REPORT = enum.auto()
    FAST = enum.auto()
    #: Below FAST, so that a diagnosis knows which tensors tf.data feeds.
    DIAGNOSE = enum.auto()
    #: Runs a faster copy of a training step. The copy has no use for what LEGACY adds.
    TUNE = enum.auto()
    #: Makes today's runtime behave as 1.15's did, whoever fed the tensors.
    LEGACY = enum.auto()


class Hook(Generic[Event, Result]):
    """One patched call of TensorFlow's, and the handlers that it passes through.

    A handler is called as `handler(proceed, event)`. It lets the call go on with `proceed(event)`, perhaps with a
    changed event, or returns a result of its own.
    """

    def __init__(self, patch: Callable[[], None]) -> None:
        """`patch` is called before the first handler is added, so that an unused hook costs nothing."""
        self._patch = patch
        self._innermost_first: list[tuple[Layer, Callable[..., Result]]] = []

    def add(self, layer: Layer, handler: Callable[[Callable[[Event], Result], Event], Result]) -> None:
        """Pass every later call through `handler`. Adding the same one again does nothing."""
        self._patch()
        if (layer, handler) not in self._innermost_first:
            # A new list, since other threads may be going through the old one.
            self._innermost_first = sorted([*self._innermost_first, (layer, handler)], key=lambda pair: -pair[0])

    def call(self, event: Event, tensorflow: Callable[[Event], Result]) -> Result:
        """Pass `event` through the handlers, and on to `tensorflow`, which does the real work."""
        proceed = tensorflow
        for _, handler in self._innermost_first:
            proceed = functools.partial(handler, proceed)
        return proceed(event)


def wrap(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """Decorate `wrapper(original, *args, **kwargs)` to put it in place of `owner.name`."""

    def install(wrapper: Callable[..., Any]) -> None:
        original = getattr(owner, name)

        @functools.wraps(original)
        def wrapped(*args: Any, **kwargs: Any) -> Any:
            return wrapper(original, *args, **kwargs)

        setattr(owner, name, wrapped)

    return install
