"""Keeps a served pipeline's epoch counters as its runners would have, and obeys what the script writes to them."""

from __future__ import annotations

import bisect
import functools
import math
from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from tf1compat.engines.datasets import count_elements
from tf1compat.fast.supply import with_epochs
from tf1compat.graph import ops, steps
from tf1compat.graph.ops import Op
from tf1compat.hooks import sessions
from tf1compat.hooks.sessions import Run, Session
from tf1compat.pipeline.description import Description
from tf1compat.pipeline.stages import Batch, Bucket, Filter, Producer, Queue, Read, Stage, Unbatch

_FAR = 2**62


def demands(stage: Stage, count: int) -> Iterator[tuple[Stage, int]]:
    """How many elements each stage has given, once `stage` has given `count` and the queues have filled up again.

    This stops at a stage that gives an unknown number of elements for each that it takes.
    """
    yield stage, count
    if isinstance(stage, Batch):
        count *= stage.size
    elif isinstance(stage, Queue):
        count = -(-(count + (stage.capacity or _FAR) + stage.threads) // len(stage.sources))
    elif isinstance(stage, Read | Filter | Unbatch | Bucket):
        return
    for source in stage.sources:
        yield from demands(source, count)


def read_variable(session: Session, variable: Op) -> np.ndarray:
    """A variable's value, fetched past every hook."""
    reads = ops.in_order(op for op in ops.users(variable) if op.type == "ReadVariableOp")
    return np.asarray(sessions.execute(Run(session, [(reads or [variable])[0].outputs[0]], [], {}))[0])


class EpochCounters:
    """The local variables in which `num_epochs` is counted."""

    def __init__(self, session: Session, description: Description) -> None:
        self._session, self._description = session, description
        counters = [op for op in description.dequeues if ops.kind(op) in ops.COUNTERS]
        #: Each variable, with its limit.
        self.limits: dict[Op, int] = {ops.origin(op.inputs[0]).op: op.get_attr("limit") for op in counters}
        self._producers: dict[Op, Producer] = {
            ops.origin(op.inputs[0]).op: producer
            for producer in description.stages(Producer)
            for op in ops.ancestors([producer.enqueue], stop_at=ops.ELEMENT_SOURCES)
            if op in counters
        }
        #: For each variable, how many epochs its producer gives in all. The script's writes move this.
        self._totals = dict(self.limits)
        self._one_pass = functools.cache(self._count_one_pass)

    @property
    def can_follow(self) -> bool:
        """Whether each counter belongs to a producer of its own, and a pass can be counted with no side effect."""
        selecting = (s for s in self._description.root.walk() if isinstance(s, Filter | Unbatch | Bucket))
        return len(set(self._producers.values())) == len(self.limits) and not any(s.calls_python for s in selecting)

    @property
    def epochs(self) -> dict[Op, int]:
        """How many epochs each producer now gives in all, by its queue."""
        return {producer.op: self._totals[variable] for variable, producer in self._producers.items()}

    def _count_one_pass(self, stage: Stage) -> int:
        once = with_epochs(stage, {producer.op: 1 for producer in self._description.stages(Producer)})
        return max(count_elements(once, self._description.state, 2**31 - 1), 1)

    def _begun(self, producer: Producer, taken: int) -> int:
        """How many epochs a producer would have begun, were there no limit, once the script has `taken` elements."""
        stage, count = [pair for pair in demands(self._description.root, taken) if producer in pair[0].walk()][-1]
        rows = count if stage is producer else math.ceil(count * producer.rows / self._one_pass(stage))
        return int(rows + producer.op.get_attr("capacity")) // producer.rows + 1

    def update(self, taken: int) -> None:
        """Give each variable the value that it would have once the script has `taken` elements."""
        for variable, producer in self._producers.items():
            left = max(self._totals[variable] - self._begun(producer, taken), 0)
            self._assign(variable, self.limits[variable] - left)

    def set_all(self, to_limits: bool) -> None:
        """Make the variables as they are at the end of the input, or else at its start."""
        for variable, limit in self.limits.items():
            self._assign(variable, limit if to_limits else 0)

    def _assign(self, variable: Op, value: int) -> None:
        initializer = next(op for op in steps.writes_to(variable) if op.type in steps.ASSIGNS)
        sessions.execute(
            Run(self._session, [], [initializer], {initializer.inputs[1].ref(): np.array(value, np.int64)})
        )

    def note_writes(self, taken: int) -> int | None:
        """Read what a run has left in the variables. If that moves the end, return the last element that it spares."""
        places = []
        for variable, producer in self._producers.items():
            begun, before = self._begun(producer, taken), self._totals[variable]
            # A producer that has passed its limit has closed its queue for good.
            if begun <= before:
                self._totals[variable] = begun + max(
                    self.limits[variable] - int(read_variable(self._session, variable)), 0
                )
            if self._totals[variable] != before:
                least, key = min(before, self._totals[variable]), functools.partial(self._begun, producer)
                places.append(bisect.bisect_right(range(_FAR), least, key=key) - 1)
        return min(places, default=None)

    def first_obstacle(self) -> tuple[Op, str] | None:
        """A counter that does not stand at zero, and what is the matter with it."""
        for variable in self.limits:
            try:
                if read_variable(self._session, variable):
                    return variable, "its epoch counter has been used already"
            except (tf.errors.FailedPreconditionError, tf.errors.NotFoundError):
                return variable, "its epoch counter is not initialised yet"
        return None
