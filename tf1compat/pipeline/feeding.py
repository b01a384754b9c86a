"""What a script's own Python code puts into its queues. The graph does not hold that, so a sample is recorded."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Callable, Iterator
from types import CodeType
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tf1compat.graph import internals, ops, steps
from tf1compat.graph.ops import Op

Call = tuple[np.ndarray, ...]


class FeedingThread(NamedTuple):
    """How the script started a thread, and where that runs its enqueue."""

    target: Callable[..., object]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    code: CodeType | None = None
    line: int = 0

    def is_like(self, other: FeedingThread) -> bool:
        """Whether both were started with the very same function and arguments."""
        mine, theirs = ([*map(id, (*each.args, *each.kwargs.values()))] for each in (self, other))
        return self.target == other.target and mine == theirs


@dataclasses.dataclass(eq=False)
class Feeding:
    """One enqueue op whose values come from Python, and the values that it was seen to get."""

    enqueue: Op
    #: The placeholders that were fed, or a py_func's outputs. Empty if a thread only repeats the op, as a runner does.
    tensors: tuple[tf.Tensor, ...]
    #: For each time that the op was run, one value for each of `tensors`.
    calls: list[Call] = dataclasses.field(default_factory=list)
    #: Other ops that do the same, which a script makes if it calls `queue.enqueue` in its loop.
    twins: set[Op] = dataclasses.field(default_factory=set)
    #: Whether the script closed the queue, so that `calls` is the whole input.
    is_complete: bool = False
    #: How many times to go through `calls`. Only a changed copy has more than one.
    epochs: int = 1
    #: The threads that run the op, if the main thread never does.
    threads: list[FeedingThread] = dataclasses.field(default_factory=list)
    #: Runs the feeding code afresh, and returns up to so many of its calls.
    again: Callable[[int], list[Call]] | None = None

    def replay(self) -> Iterator[Call]:
        """The recorded values, in order."""
        return itertools.chain.from_iterable(itertools.repeat(self.calls, self.epochs))

    def needed_ops(self) -> set[Op]:
        """The ops between the fed tensors and the queue."""
        return steps.needed_ops([self.enqueue], {tensor.name for tensor in self.tensors}, ops.ELEMENT_SOURCES)


def feedings_of(graph: tf.Graph) -> dict[Op, Feeding]:
    """The feedings that were recorded for a graph, by their enqueue ops."""
    return internals.notes_on(graph, "feedings")


def step_feeds(graph: tf.Graph) -> dict[str, np.ndarray]:
    """By tensor name, what the script fed to the first step that took from a queue. A batch size may be among it."""
    return internals.notes_on(graph, "step_feeds")


def replay_in_copy(feeding: Feeding, copy: tf.Graph, epochs: int | None) -> None:
    """Rewire `copy`, the default graph, so that each run of the enqueue op takes the next recorded values."""
    copied = dataclasses.replace(
        feeding, enqueue=copy.get_operation_by_name(feeding.enqueue.name), twins=set(), epochs=epochs or feeding.epochs
    )
    feedings_of(copy)[copied.enqueue] = copied
    if not feeding.tensors:
        return
    # StopIteration reaches a runner as the end of its input.
    values = tf.compat.v1.py_func(copied.replay().__next__, [], [t.dtype.base_dtype for t in feeding.tensors])
    readers = {copy.get_operation_by_name(op.name) for op in feeding.needed_ops()}
    for tensor, value in zip(feeding.tensors, values, strict=True):
        value.set_shape(tensor.shape)
        internals.reroute(copy.get_tensor_by_name(tensor.name), value, among=readers)
    copied.tensors = tuple(values)
