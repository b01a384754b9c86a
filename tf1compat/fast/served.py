"""One pipeline of a live session, served by tf.data in place of its runners."""

from __future__ import annotations

import contextlib
import dataclasses
import threading
from collections.abc import Callable, Iterable
from typing import NoReturn

import numpy as np
import tensorflow as tf

from tf1compat._messages import Unsupported, say
from tf1compat.engines.datasets import count_elements
from tf1compat.fast import report
from tf1compat.fast.epochs import EpochCounters, demands
from tf1compat.fast.file_watch import FileWatch
from tf1compat.fast.supply import Supply, can_resize, with_epochs
from tf1compat.graph import ops
from tf1compat.graph.ops import Op
from tf1compat.hooks import sessions
from tf1compat.hooks.runners import Coordinator, QueueRunner, Threads
from tf1compat.hooks.sessions import Run, Session
from tf1compat.pipeline import boundary
from tf1compat.pipeline.description import Description
from tf1compat.pipeline.stages import Batch, Read, Stage

StartRunner = Callable[[QueueRunner, Coordinator | None], None]
#: Each is called with (session, description, error) when tf.data fails.
failure_listeners: list[Callable[[Session, Description, BaseException], None]] = []


def stays_on_queues(last_dequeue: Op, reason: str) -> None:
    """Tell the user, and the report."""
    say(f"{last_dequeue.name} stays on its queues: {reason}")
    report.record(last_dequeue, "queue", reason)


def dequeued_tensors(last_dequeue: Op) -> list[tf.Tensor]:
    """The tensors that one element is fed into."""
    return ops.tensors_of(boundary.dequeued_values(last_dequeue))


def has_no_position(root: Stage) -> bool:
    """Whether starting the input afresh is as good as going on: it never ends, and its order is chance."""
    return root.endless and not root.ordered


def can_go_back(root: Stage) -> bool:
    """Whether the queues can be brought to any place that the script has reached."""
    return has_no_position(root) or (root.ordered and not root.calls_python)


class Served:
    """Gives a pipeline's elements for as long as what was lifted holds, and otherwise follows or hands back."""

    def __init__(self, session: Session, description: Description, service: str | None, start: StartRunner) -> None:
        self.session, self.description, self._start_runner = session, description, start
        self._files = FileWatch(description)
        self.supply = Supply(description, service)
        self.counters = EpochCounters(session, description)
        #: For each last dequeue, the tensors that an element is fed into.
        self.last_dequeues: dict[Op, list[tf.Tensor]] = {op: dequeued_tensors(op) for op in description.last_dequeues}
        names = [tensor.name for tensor in ops.tensors_of(description.outputs)]
        self._positions = [names.index(tensor.name) for tensor in self.last_dequeues[description.last_dequeues[0]]]
        root = description.root
        self._batch_size = root.size if isinstance(root, Batch) else getattr(root, "up_to", None) or 1
        self.coordinator: Coordinator | None = None
        self.active = True
        self.on_hand_back: Callable[[], None] = lambda: None
        self._running: set[QueueRunner] = set()
        self._lock = threading.RLock()
        #: Once the queues are closed, only what they could have held is still given.
        self._last: int | None = None
        self._has_ended = False
        #: Whether epochs or files have changed on the way, after which the queues cannot retrace it.
        self._has_followed = False
        #: How many elements the dataset has in common with one for the epochs that the script now wants.
        self._rebuild_at: int | None = None

    @property
    def _taken(self) -> int:
        return self.supply.feeder.taken

    @property
    def is_over(self) -> bool:
        """Whether the input has ended, or the script has stopped it."""
        return self._last is not None or bool(self.coordinator and self.coordinator.should_stop())

    def take(self, size: int | None = None) -> list[np.ndarray] | None:
        """The next values, or None if the real queue must answer: it then runs, or is closed and raises the error."""
        if size is not None and size != self._batch_size and not (can_resize(self.description.root) and size >= 0):
            self.hand_back(f"the script feeds a batch size of {size}")
        elif self._last is None and (file := self._files.changed()):
            self._follow_files(file)
        if not self.active:
            return None
        if self._rebuild_at is not None and self._taken + (size or 1) > self._rebuild_at:
            self._rebuild_at = None
            self.supply.rebuild(self.counters.epochs, {})
        try:
            element = self.supply.take(size) if self._last is None or self._taken < self._last else None
        except tf.errors.OpError as error:
            for listener in failure_listeners:
                listener(self.session, self.description, error)
            self._close_queues()
            if self.coordinator is None:
                raise
            self.coordinator.request_stop(error)
            return None
        if element is None:
            if self.active:
                self._end()
            return None
        flat = [part for value in element for part in (value if isinstance(value, tuple) else (value,))]
        return [np.asarray(flat[position]) for position in self._positions]

    def _end(self) -> None:
        if self._last is None:
            self._has_ended = True
            self.counters.set_all(to_limits=True)
        self._close_queues()

    def _follow_files(self, file: str) -> None:
        reason, root = f"{file} has changed", self.description.root
        if has_no_position(root):
            self.hand_back(reason)
        elif not self._files.is_small or root.calls_python:
            if self._files.has_wrong_size:
                self._fail(f"{reason} in length")
            say(f"{reason}. The few examples that {self.description.name} had read ahead are from before that")
        elif self.supply.is_repeatable and (opened := self._files.opened(self._taken, self.supply.options)) is not None:
            if not self.supply.is_rebuilt:
                say(f"{reason}, so {self.description.name} reads its files again from where the script is")
            self._has_followed = True
            self.supply.rebuild(self.counters.epochs, opened)
        else:
            self._fail(reason)

    def before_counter_use(self, reason: str, writes: bool) -> None:
        """A run is about to read an epoch counter, or to write it."""
        if self._has_ended:
            return
        if not self.counters.can_follow or (writes and not self.supply.is_repeatable and self._can_go_back):
            self.hand_back(reason)
        else:
            self.counters.update(self._taken)

    def after_counter_write(self, reason: str) -> None:
        """Give as many epochs as the counters now allow."""
        if self.active and not self.is_over and (place := self.counters.note_writes(self._taken)) is not None:
            if not self.supply.is_repeatable:
                self._fail(reason)
            self._has_followed = True
            self._rebuild_at = place if self._rebuild_at is None else min(place, self._rebuild_at)

    def size_of(self, queue: Op) -> np.ndarray:
        """A queue that tf.data stands in for counts as full, until the end of the input is in sight."""
        capacity, root = max(queue.get_attr("capacity"), 1), self.description.root
        left = None if root.endless and self._last is None else self.supply.feeder.left()
        if left is None:
            return np.array(capacity, np.int32)
        if queue is not ops.queue_of(self.description.last_dequeues[0]):
            return np.array(0, np.int32)
        rows = sum(len(element[0]) for element in left) if can_resize(root) else len(left) * self._batch_size
        return np.array(min(rows + self.supply.spare_rows, capacity), np.int32)

    def final_count(self, op: Op) -> np.ndarray:
        """What `num_records_produced` or `num_work_units_completed` says once the input is over."""
        reader, root = ops.origin(op.inputs[0]).op, with_epochs(self.description.root, self.counters.epochs)
        reads = [s for s in root.walk() if isinstance(s, Read) and ops.origin(s.op.inputs[0]).op is reader]
        counts_records = ops.kind(op) == "ReaderNumRecordsProduced"
        wanted = dict(demands(root, self._taken)) if counts_records else {}
        if not reads or reads[0].readers > 1 or not (self._has_ended or reads[0] in wanted):
            self._fail(f"{ops.location(op) or op.name}: the script runs {op.type}")
        stage = dataclasses.replace(reads[0], up_to=None) if counts_records else reads[0].source
        most = 2**31 - 1 if self._has_ended else wanted[reads[0]] * (reads[0].up_to or 1)
        return np.array(count_elements(stage, self.description.state, most), np.int64)

    def stop(self) -> None:
        """The script has closed the queues, or asked its Coordinator to."""
        if self._last is None:
            queue = ops.queue_of(self.description.last_dequeues[0])
            self._last = self._taken + max(queue.get_attr("capacity"), 0) // self._batch_size

    def _close_queues(self) -> None:
        self.stop()
        self.supply.close()
        with contextlib.suppress(tf.errors.OpError, RuntimeError):
            self.session.run([runner.cancel_op for runner in self.description.runners if runner not in self._running])

    def watch(self, coordinator: Coordinator | None, daemon: bool, start: bool) -> Threads:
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

    def run_beside(self, runners: Iterable[QueueRunner]) -> None:
        """Start some of the real runners, for ops that take from the middle of the pipeline."""
        with self._lock:
            for runner in runners:
                if runner not in self._running:
                    self._running.add(runner)
                    self._start_runner(runner, self.coordinator)

    @property
    def _can_go_back(self) -> bool:
        return not self._has_followed and (not self._taken or can_go_back(self.description.root))

    def hand_back(self, reason: str) -> None:
        """Return the pipeline to its queues, at the place that the script has reached."""
        with self._lock:
            if not self.active:
                return
            is_over, description = self.is_over, self.description
            if not is_over and not self._can_go_back:
                self._fail(reason)
            self.active = False
            self.on_hand_back()
            if is_over:
                self._close_queues()
                return
            self.supply.close()
            stays_on_queues(description.last_dequeues[0], reason)
            self.counters.set_all(to_limits=False)
            self.run_beside(description.runners)
            if not has_no_position(description.root):
                self._dequeue_what_was_given()

    def _dequeue_what_was_given(self) -> None:
        dequeue = self.description.last_dequeues[0]
        batches, rows = self._taken, 0
        if can_resize(self.description.root):
            batches, rows = divmod(self.supply.rows_given, self._batch_size)
        for _ in range(batches):
            sessions.execute(Run(self.session, [], [dequeue], {}))
        if rows:
            sessions.execute(Run(self.session, [], [dequeue], {dequeue.inputs[1].ref(): np.array(rows, np.int32)}))

    def _fail(self, reason: str) -> NoReturn:
        error = Unsupported(
            f"{self.description.name} cannot go back to its queues in mid-epoch, and {reason}",
            "Run this script without --fast.",
        )
        say(*error.args)
        report.record(self.description.last_dequeues[0], "tf.data", f"failed: {reason}")
        raise error
