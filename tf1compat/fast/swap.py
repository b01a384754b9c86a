"""`run --fast`: feeds a script's dequeue tensors from tf.data, and leaves its runners unstarted.

The script's graph is never changed, so checkpoints, meta graphs and finalised graphs are as they were. Each
`sess.run` is looked at once for what it needs, and for what it may change under a pipeline. Whatever only the real
queues can give hands the pipeline back.
"""

from __future__ import annotations

import atexit
import functools
from collections.abc import Callable

import numpy as np
import tensorflow as tf

from tf1compat.engines.service_address import check_reachable
from tf1compat.fast import allocator
from tf1compat.fast.served import failure_listeners
from tf1compat.fast.session_swaps import Plan, Swaps
from tf1compat.fast.supply import open_feeders
from tf1compat.fast.tuning import tuner
from tf1compat.graph import ops, steps
from tf1compat.graph.ops import Op
from tf1compat.hooks import Layer, queue_notes, runners, sessions
from tf1compat.hooks.runners import CreateThreads, Threads
from tf1compat.hooks.sessions import Run, Session
from tf1compat.pipeline.fragments import is_liftable

__all__ = ["failure_listeners", "install", "is_swapped"]

_service: str | None = None


def install(service: str | None = None, exact: bool = False) -> None:
    """Call once TensorFlow is imported; safe to repeat.

    `service` is the address of a tf.data service dispatcher. With `exact`, training steps are not tuned.
    """
    global _service
    _service = service and check_reachable(service)
    _add_hooks()
    tuner.install(is_on=not exact)


def is_swapped(session: Session, op: Op) -> bool:
    """Whether a queue, dequeue or read is served by tf.data, and so has no runner to wait for."""
    swaps = getattr(session, "_tf1compat_swaps", None)
    queue = op if ops.kind(op) in ops.QUEUES else ops.queue_of(op)
    return any(served.active and queue in served.description.queues for served in (swaps.served if swaps else ()))


@functools.cache
def _add_hooks() -> None:
    queue_notes.install()
    allocator.keep_freed_memory()
    allocator.keep_onednn_kernels()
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
    if not plan.writes and not plan.counter_uses:
        return _fed(proceed, run, plan)
    for served, write in plan.writes:
        if not _leaves_value(write, served.description.state.variables[steps.written_variable(write)], run):
            where = ops.location(write) or write.name
            served.hand_back(f"{where}: the script changes {steps.written_variable(write).name}, which it reads")
    for use in plan.counter_uses:
        use.served.before_counter_use(use.reason, use.writes)
    results = _fed(proceed, run, swaps.plan(run))
    for use in plan.counter_uses:
        if use.writes:
            use.served.after_counter_write(use.reason)
    return results


def _fed(proceed: Callable[[Run], list[np.ndarray]], run: Run, plan: Plan) -> list[np.ndarray]:
    for served in plan.closes:
        served.stop()
    feeds = {**plan.feeds, **run.feeds}
    if not plan.takes and not plan.sizes and not plan.answers:
        return proceed(run.changed(run.fetched, run.targets, feeds) if plan.feeds else run)
    ours = plan.answers | {op.outputs[0].ref(): served.size_of(ops.queue_of(op)) for served, op in plan.sizes}
    for served, tensors, muting, fed_size in plan.takes:
        if (values := served.take(None if fed_size is None else int(_value_of(fed_size, run)))) is not None:
            feeds |= muting
            ours.update(zip(tensors, values, strict=True))
    given = [ours.get(tensor.ref()) for tensor in run.fetched]
    remaining = [tensor for tensor, value in zip(run.fetched, given, strict=True) if value is None]
    if not remaining and not run.targets:
        return [value if value.ndim else value[()] for value in given if value is not None]
    results = iter(proceed(run.changed(remaining, run.targets, ours | feeds)))
    # The graph may keep what it was fed, in a variable, so the script gets a copy to do as it likes with.
    return [next(results) if value is None else value.copy()[()] for value in given]


def _value_of(tensor: tf.Tensor, run: Run) -> np.ndarray:
    """The value that a tensor is going to have in a run."""
    if tensor.ref() in run.feeds:
        return run.feeds[tensor.ref()]
    return sessions.execute(Run(run.session, [tensor], [], run.feeds))[0]


def _leaves_value(write: Op, value: np.ndarray, run: Run) -> bool:
    """Whether a write only assigns the `value` that its variable has, as when a script resets its local variables."""
    if write.type not in steps.ASSIGNS:
        return False
    behind = steps.needed_ops([write.inputs[1]], run.fed_names)
    if not all(ops.kind(op) == "Restore" or is_liftable(op) for op in behind):
        return False
    if any(ops.is_random(op) or ops.kind(op) in ops.PYTHON for op in behind):
        return False
    try:
        return np.array_equal(_value_of(write.inputs[1], run), value)
    except tf.errors.OpError:
        # The run itself is about to fail in the same way.
        return True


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
            served.supply.close()
    proceed(session)
