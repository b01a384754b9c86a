"""Decides when a diagnosis is made and said: at once, but after the traceback that it explains, and only once."""

from __future__ import annotations

import _thread
import contextlib
import os
import sys
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, NoReturn

import tensorflow as tf

from tf1compat.diagnose.activity import activity
from tf1compat.diagnose.errors import RUNTIME_ERRORS, failing_op
from tf1compat.diagnose.finding import Finding, first_fault
from tf1compat.diagnose.observations import Failure
from tf1compat.graph import ops
from tf1compat.hooks.sessions import Session

if TYPE_CHECKING:
    from tf1compat.pipeline.description import Description

#: How long a diagnosis holds back, so that a script that is about to die prints its traceback first.
_GRACE_SECONDS = 1.0
#: A decoder that is tried again may block, in a py_func for one. Past this, the bare error is said.
_PATIENCE_SECONDS = 30.0
_NO_COORDINATOR = (
    "The runners have no Coordinator, so nothing closes the queue, and a step that needs it waits for ever.\n"
    "Pass coord=tf.train.Coordinator() to start_queue_runners, and call coord.join(threads) at the end."
)
_HIDDEN = "This stopped a queue runner and closed its queue. So an OutOfRangeError is not the true end of the data."


class Reporter:
    """Turns failures into findings, and reports each finding once."""

    def __init__(self) -> None:
        self.report: Callable[[Finding], None] = Finding.show
        #: Called when a hang has been explained, with whether it is certain to last.
        self.on_hang: Callable[[bool], None] = lambda is_hopeless: None
        self.runner_failed = False
        self._lock = threading.Lock()
        self._said: set[str] = set()
        self._failed_roots: set[tuple[int, str, type]] = set()
        self._pending: dict[Failure, threading.Event] = {}
        self._script_ended = threading.Event()

    def tell(self, finding: Finding) -> None:
        """Report a finding, unless one with its headline has been reported."""
        with self._lock:
            if finding.headline not in self._said:
                self._said.add(finding.headline)
                self.report(finding)

    def runner_failure(self, failure: Failure) -> None:
        """Start looking for the cause of a runner's error, on another thread.

        It returns at once, since a delay would change which of the script's threads gets where first.
        """
        if not threading.main_thread().is_alive() and not activity.waiting:
            return  # The script is over, and may have tidied its data away.
        with self._lock:
            self.runner_failed = True
            key = id(failure.graph), failure.roots[0].name, type(failure.error)
            if key in self._failed_roots:
                return
            self._failed_roots.add(key)
            self._pending[failure] = threading.Event()
        # Not a threading.Thread, which a script that counts or joins all threads would notice.
        with contextlib.suppress(RuntimeError):
            _thread.start_new_thread(self._investigate, (failure,))

    def swap_failure(self, session: Session, description: Description, error: BaseException) -> None:
        """Treat an error in a pipeline that `--fast` serves as its runners' error."""
        steps = [step for runner in description.runners for step in runner.enqueue_ops]
        roots = ops.in_order([*(ops.op_of(s) for s in steps), *description.last_dequeues])
        self.runner_failure(Failure(session.graph, tuple(roots), error, in_runner=True))

    def _investigate(self, failure: Failure) -> None:
        """Find the cause of a runner's error, wait for any traceback of the script's, and report it."""
        from tf1compat.diagnose import failures

        started, done = time.monotonic(), self._pending[failure]
        try:
            with activity.unobserved():
                try:
                    finding = failures.explain(failure) or failures.real_error(failure)
                except Exception as error:
                    finding = failures.real_error(failure).adding(f"Looking for the cause failed too: {error!r}")
            self._script_ended.wait(started + _GRACE_SECONDS - time.monotonic())
            if not isinstance(failure.error, tf.errors.CancelledError):
                finding = finding.adding(_HIDDEN if failure.has_coordinator else _NO_COORDINATOR)
            self.tell(finding)
        finally:
            self._pending.pop(failure, None)
            done.set()

    def finish(self) -> None:
        """Say what is still being worked out. Call it when the script, or a notebook's cell, has ended."""
        self._script_ended.set()
        end = time.monotonic() + _PATIENCE_SECONDS
        for failure, done in list(self._pending.items()):
            if not done.wait(end - time.monotonic()):
                from tf1compat.diagnose import failures

                self._pending.pop(failure, None)
                self.tell(failures.real_error(failure))
        self._script_ended.clear()

    def uncaught(self, error: BaseException) -> bool:
        """Explain the error that ended the script, and return whether there was anything to say."""
        self.finish()
        # Whatever goes wrong here, the script's own traceback has been printed, and its status must stand.
        with contextlib.suppress(Exception), activity.unobserved():
            if isinstance(error, Exception) and (finding := self._explain(error)):
                self.tell(finding)
                return True
        return self.runner_failed and isinstance(error, tf.errors.OpError)

    def _explain(self, error: Exception) -> Finding | None:
        """The cause of the script's own error. None if it is unknown, or a runner's failure already tells it."""
        from tf1compat.diagnose import failures, hangs, rules
        from tf1compat.diagnose.needs import why_needed

        if not isinstance(error, RUNTIME_ERRORS):
            return first_fault(rules.BUILDING, error)
        step, _ = activity.circumstances(error)
        if not step or any(graph == id(step.session.graph) for graph, _, _ in self._failed_roots):
            return None
        graph = step.session.graph
        if isinstance(error, tf.errors.DeadlineExceededError):
            stall = hangs.Hangs(step).stall()
            return stall.finding if stall else None
        op = failing_op(error, graph)
        if op and isinstance(error, tf.errors.OutOfRangeError) and ops.kind(op) in ops.DEQUEUES_AND_READS:
            return failures.explain_end(error, op, step).adding(why_needed(step, op))
        roots = (op,) if op else (*(tensor.op for tensor in step.fetched), *step.targets)
        return failures.explain(Failure(graph, roots, error, in_runner=False))

    def ended(self) -> None:
        """After a script that raised nothing, report an empty second pass, or eager code that built a graph."""
        if place := activity.futile_restart:
            from tf1compat.diagnose.rules.endings import closed_for_good

            activity.futile_restart = None
            self.tell(closed_for_good(place))
        if not activity.has_had_session and not tf.executing_eagerly() and tf.compat.v1.get_default_graph().version:
            from tf1compat.diagnose.rules import eager

            if finding := first_fault([eager.never_computed], tf.compat.v1.get_default_graph()):
                self.tell(finding)

    def forget(self) -> None:
        """Forget what was reported. In a notebook the same mistake can be made twice, and is explained each time."""
        with self._lock:
            self._said.clear()
            self._failed_roots.clear()


def end_process(status: int) -> NoReturn:
    """Flush the output and exit at once. A thread that is blocked inside TensorFlow can't be interrupted."""
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):
            stream.flush()
    os._exit(status)


reporter = Reporter()
