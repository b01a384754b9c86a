"""Follows the user's call stack as the script makes ops, to learn which call of which function made each."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from types import CodeType, FrameType
from typing import NamedTuple

import tensorflow as tf

from tf1compat._locations import is_user_file

Scalar = bool | int | float | str | None
_SCALARS = (bool, int, float, str, type(None))
_MOST_ATTRIBUTES_SEARCHED = 200
#: Is given a variable's name and the tensor that it holds.
OnTensor = Callable[[str, tf.Tensor], None]


@dataclass(eq=False)
class Invocation:
    """One call of a function of the user's, or the run of one of their modules."""

    code: CodeType
    globals: dict[str, object]
    #: The user's line that made the call, perhaps through a library.
    caller: Place | None
    #: The first variable that held each tensor, by the tensor's name.
    variables: dict[str, str] = field(default_factory=dict)
    #: The latest value of each variable that held a number or a text, and of attributes such as "self.size".
    values: dict[str, Scalar] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.code.co_name

    @property
    def parameters(self) -> tuple[str, ...]:
        return self.code.co_varnames[: self.code.co_argcount + self.code.co_kwonlyargcount]


class Place(NamedTuple):
    """A line of the user's, during one invocation."""

    invocation: Invocation
    line: int

    def stack(self) -> Iterator[Place]:
        """This place, then those that it was called from."""
        place: Place | None = self
        while place:
            yield place
            place = place.invocation.caller


class Follower:
    """Keeps the invocations that were running when the last op was made."""

    def __init__(self) -> None:
        # The frames are held, since the address of a freed one is used again by the very next call.
        self._running: dict[FrameType, Invocation] = {}
        self._last: Place | None = None

    def follow(self, start: FrameType, on_tensor: OnTensor) -> Place | None:
        """The place that the user's code has reached. Its variables are looked through once for each line."""
        frames = user_frames(start)
        first = next(frames, None)
        if first and self._last == (self._running.get(first), first.f_lineno):
            return self._last
        stack = [first, *frames] if first else []
        returned, self._running, self._last = self._running, {}, None
        for frame in reversed(stack):
            invocation = returned.pop(frame, None) or Invocation(frame.f_code, frame.f_globals, self._last)
            self._running[frame], self._last = invocation, Place(invocation, frame.f_lineno)
        # A function that has returned made its last value after it was last looked at. Its caller's name is better.
        _look_through([*reversed(self._running.items()), *returned.items()], on_tensor)
        return self._last

    def finish(self, on_tensor: OnTensor) -> None:
        """Look through the variables once more, and let the frames go."""
        _look_through(list(reversed(self._running.items())), on_tensor)
        self._running, self._last = {}, None


def user_frames(frame: FrameType | None) -> Iterator[FrameType]:
    """The frames of a stack that run the user's code, innermost first."""
    while frame:
        if is_user_file(frame.f_code.co_filename):
            yield frame
        frame = frame.f_back


def _look_through(frames: list[tuple[FrameType, Invocation]], on_tensor: OnTensor) -> None:
    """Note the scalars and tensors that these frames' variables hold, in each one's Invocation."""
    variables = [(invocation, *item) for frame, invocation in frames for item in list(frame.f_locals.items())]
    # An attribute such as `result.label` is looked at last, since a plain variable is the likelier name.
    attributes = [
        (invocation, f"{name}.{attribute}", value)
        for invocation, name, owner in variables
        for attribute, value in _attributes(owner)
    ]
    for invocation, dotted, value in variables + attributes:
        name = str(dotted).rpartition(".")[2]
        if type(value) in _SCALARS:
            invocation.values[dotted] = value
        elif (tensor := _graph_tensor(value)) is not None and name.strip("_").isidentifier():
            invocation.variables.setdefault(tensor.name, name)
            on_tensor(name, tensor)


def _graph_tensor(value: object) -> tf.Tensor | None:
    """The tensor that a value is, or a SparseTensor's values; None unless it is of a graph, and no function."""
    # isinstance would consult `__class__`, which the script's lazy proxies may compute.
    tensor: tf.Tensor = value.values if issubclass(type(value), tf.SparseTensor) else value  # type: ignore[attr-defined]
    in_graph = issubclass(type(tensor), tf.Tensor) and tf.is_symbolic_tensor(tensor)
    return tensor if in_graph and not tensor.graph.building_function else None


def _attributes(value: object) -> list[tuple[object, object]]:
    """The attributes of an object whose class the user wrote."""
    module = sys.modules.get(getattr(type(value), "__module__", ""))
    if not is_user_file(getattr(module, "__dict__", {}).get("__file__") or "<frozen>"):
        return []
    try:
        return list(itertools.islice(object.__getattribute__(value, "__dict__").items(), _MOST_ATTRIBUTES_SEARCHED))
    except AttributeError:
        return []
