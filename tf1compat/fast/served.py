"""One pipeline of a live session, served by tf.data in place of its runners."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import tensorflow as tf

from tf1compat._messages import Unsupported, say
from tf1compat.engines.feeder import Feeder
from tf1compat.fast import report
from tf1compat.graph import ops
from tf1compat.graph.ops import Op
from tf1compat.pipeline import boundary
from tf1compat.pipeline.description import Description
from tf1compat.pipeline.stages import Batch

#: Each is called with (session, description, error) when tf.data fails.
failure_listeners: list[Callable[[Any, Description, BaseException], None]] = []


def stays_on_queues(last_dequeue: Op, reason: str) -> None:
    say(f"{last_dequeue.name} stays on its queues: {reason}")
    report.record(last_dequeue, "queue", reason)


def dequeued_tensors(last_dequeue: Op) -> list[tf.Tensor]:
    return ops.tensors_of(boundary.dequeued_values(last_dequeue))


class Served:
    def __init__(
        self, session: Any, description: Description, feeder: Feeder, start_runner: Callable[..., Any]
    ) -> None:
        self.session, self.description, self.feeder = session, description, feeder
        self._start_runner = start_runner
        #: For each last dequeue, the tensors that an element is fed into.
        self.last_dequeues: dict[Op, list[tf.Tensor]] = {
            last_dequeue: dequeued_tensors(last_dequeue) for last_dequeue in description.last_dequeues
        }
        first = ops.tensors_of(description.outputs)
        self._positions = [
            [t.name for t in first].index(t.name) for t in self.last_dequeues[description.last_dequeues[0]]
        ]
        self.coordinator: Any = None
        self.active = True
        self._running: set[Any] = set()
        self._lock = threading.RLock()
        #: Once the queues are closed, only what they could have held is still given.
        self._last: int | None = None

    def take(self) -> list[np.ndarray] | None:
        """The next values. At the end, None: the real queue is then closed, and raises the real error."""
        try:
            element = self.feeder.take() if self._last is None or self.feeder.taken < self._last else None
        except tf.errors.OpError as error:
            for listener in failure_listeners:
                listener(self.session, self.description, error)
            self._close_queues()
            if self.coordinator is None:
                raise
            self.coordinator.request_stop(error)
            return None
        if element is None:
            self._close_queues()
            return None
        flat = [part for value in element for part in (value if isinstance(value, tuple) else (value,))]
        return [np.asarray(flat[position]) for position in self._positions]

    def size_of(self, queue: Op) -> np.ndarray:
        """A queue that tf.data stands in for counts as full, until the end of the input is in sight."""
        capacity, root = max(queue.get_attr("capacity"), 1), self.description.root
        left = None if root.endless and self._last is None else self.feeder.left()
        if left is None:
            return np.array(capacity, np.int32)
        is_last = queue is ops.queue_of(self.description.last_dequeues[0])
        return np.array(min(left * (root.size if isinstance(root, Batch) else 1), capacity) * is_last, np.int32)

    def stop(self) -> None:
        """The script has closed the queues, or asked its Coordinator to."""
        if self._last is None:
            root, queue = self.description.root, ops.queue_of(self.description.last_dequeues[0])
            held = max(queue.get_attr("capacity"), 0) // (root.size if isinstance(root, Batch) else 1)
            self._last = self.feeder.taken + held

    def _close_queues(self) -> None:
        self.stop()
        self.feeder.close()
        with contextlib.suppress(tf.errors.OpError, RuntimeError):
            self.session.run([runner.cancel_op for runner in self.description.runners if runner not in self._running])

    def watch(self, coordinator: Any, daemon: bool, start: bool) -> list[threading.Thread]:
        """The threads that a runner's `create_threads` returns: one that waits for the Coordinator, if there is one."""
        if coordinator is None or coordinator is self.coordinator:
            return []
        self.coordinator = coordinator

        def wait() -> None:
            coordinator.wait_for_stop()
            self.stop()

        thread = threading.Thread(target=wait, name=f"tf.data-{self.description.name}", daemon=daemon)
        coordinator.register_thread(thread)
        if start:
            thread.start()
        return [thread]

    @property
    def has_no_position(self) -> bool:
        """Whether starting the input afresh is as good as going on: it never ends, and its order is chance."""
        return self.description.root.endless and not self.description.root.ordered

    def run_beside(self, runners: Iterable[Any]) -> None:
        """Start some of the real runners, for ops that take from the middle of the pipeline."""
        with self._lock:
            for runner in runners:
                if runner not in self._running:
                    self._running.add(runner)
                    self._start_runner(runner, self.coordinator)

    def hand_back(self, reason: str) -> None:
        """Return the pipeline to its queues, at the place that the script has reached."""
        with self._lock:
            if not self.active:
                return
            taken, description = self.feeder.taken, self.description
            if taken and not self.has_no_position and (description.root.calls_python or not description.root.ordered):
                error = Unsupported(
                    f"{description.name} cannot go back to its queues in mid-epoch, and {reason}",
                    "Run this script without --fast.",
                )
                say(*error.args)
                report.record(description.last_dequeues[0], "tf.data", f"failed: {reason}")
                raise error
            self.active = False
            self.feeder.close()
            stays_on_queues(description.last_dequeues[0], reason)
            self.run_beside(description.runners)
            for _ in range(0 if self.has_no_position else taken):
                self.session.run(description.last_dequeues[0])
