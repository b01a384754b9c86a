"""`run --fast`: feeds a script's dequeue tensors from tf.data, and leaves its runners unstarted.

The script's graph is never changed, so checkpoints, meta graphs and finalised graphs are as they were. Each
`sess.run` is looked at once for what it needs. Whatever only the real queues can give hands the pipeline back.
"""

from __future__ import annotations

import atexit
import functools
from collections.abc import Callable

import numpy as np

from tf1compat.engines.service_address import check_reachable
from tf1compat.fast import allocator
from tf1compat.fast.served import failure_listeners
from tf1compat.fast.session_swaps import Swaps, open_feeders
from tf1compat.graph import ops
from tf1compat.graph.ops import Op
from tf1compat.hooks import Layer, queue_notes, runners, sessions
from tf1compat.hooks.runners import CreateThreads, Threads
from tf1compat.hooks.sessions import Run, Session

__all__ = ["failure_listeners", "install", "is_swapped"]

_service: str | None = None


def install(service: str | None = None) -> None:
    """Call once TensorFlow is imported; safe to repeat. `service` is the address of a tf.data service dispatcher."""
    global _service
    _service = service and check_reachable(service)
    _add_hooks()


def is_swapped(session: Session, op: Op) -> bool:
    """Whether a queue, dequeue or read is served by tf.data, and so has no runner to wait for."""
    swaps = getattr(session, "_tf1compat_swaps", None)
    queue = op if ops.kind(op) in ops.QUEUES else ops.queue_of(op)
    return any(served.active and queue in served.description.queues for served in (swaps.served if swaps else ()))


@functools.cache
def _add_hooks() -> None:
    queue_notes.install()
    allocator.keep_freed_memory()
    sessions.on_run.add(Layer.FAST, _feed_run)
    sessions.on_close.add(Layer.FAST, _close)
    runners.on_create_threads.add(Layer.FAST, _serve_or_start)

    @atexit.register
    def stop_reading() -> None:
        for feeder in list(open_feeders):
            feeder.close()


def _swaps_of(session: Session) -> Swaps:
    return vars(session).get("_tf1compat_swaps") or vars(session).setdefault("_tf1compat_swaps", Swaps(session))


def _feed_run(proceed: Callable[[Run], list[np.ndarray]], run: Run) -> list[np.ndarray]:
    """Feed each served dequeue that the run needs with the next element from tf.data."""
    swaps = _swaps_of(run.session)
    if run.is_fixed:
        swaps.bypass(run)
        return proceed(run)
    plan = swaps.plan(run)
    if plan.early:
        plan = swaps.plan_once_started(run)
    for served in plan.closes:
        served.stop()
    feeds = {**plan.feeds, **run.feeds}
    if not plan.last_dequeues and not plan.sizes:
        return proceed(run.changed(run.fetched, run.targets, feeds) if plan.feeds else run)
    ours = {op.outputs[0].ref(): served.size_of(ops.queue_of(op)) for served, op in plan.sizes}
    for served, dequeue, muting in plan.last_dequeues:
        if (values := served.take()) is not None:
            feeds |= muting
            ours.update(zip((tensor.ref() for tensor in served.last_dequeues[dequeue]), values, strict=True))
    given = [ours.get(tensor.ref()) for tensor in run.fetched]
    remaining = [tensor for tensor, value in zip(run.fetched, given, strict=True) if value is None]
    if not remaining and not run.targets:
        return [value if value.ndim else value[()] for value in given if value is not None]
    results = iter(proceed(run.changed(remaining, run.targets, ours | feeds)))
    # The graph may keep what it was fed, in a variable, so the script gets a copy to do as it likes with.
    return [next(results) if value is None else value.copy()[()] for value in given]


def _serve_or_start(proceed: Callable[[CreateThreads], Threads], event: CreateThreads) -> Threads:
    """Leave a runner unstarted if tf.data can serve its pipeline."""

    def start_runner(runner: runners.QueueRunner, coordinator: runners.Coordinator | None) -> None:
        proceed(CreateThreads(runner, event.session, coordinator, daemon=True, start=True))

    served = _swaps_of(event.session).decide(event.runner, start_runner, _service)
    if served and served.active:
        return served.watch(event.coordinator, event.daemon, event.start)
    return proceed(event)


def _close(proceed: Callable[[Session], None], session: Session) -> None:
    if swaps := vars(session).pop("_tf1compat_swaps", None):
        for served in swaps.served:
            served.feeder.close()
    proceed(session)
