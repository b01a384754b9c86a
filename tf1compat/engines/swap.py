"""`run --fast`: feeds a script's dequeue tensors from tf.data, and leaves its runners unstarted.

The script's graph is never changed, so checkpoints, meta graphs and finalised graphs are as they were. Each
`sess.run` is looked at once for what it needs. Whatever only the real queues can give hands the pipeline back.
"""

from __future__ import annotations

import atexit
import functools
from collections.abc import Collection, Sequence
from typing import Any

import tensorflow as tf

from tf1compat.engines import allocator
from tf1compat.engines.served import failure_listeners
from tf1compat.engines.service_address import check_reachable
from tf1compat.engines.session_swaps import Swaps, open_feeders
from tf1compat.pipeline import hooks, ops
from tf1compat.pipeline.internals import BaseSession, wrap
from tf1compat.pipeline.ops import Op

__all__ = ["failure_listeners", "install", "is_swapped"]

_service: str | None = None


def _swaps_of(session: Any) -> Swaps | None:
    swaps = session.__dict__.get("_tf1compat_swaps")
    if swaps is None and not getattr(session, "is_private", False):
        swaps = session.__dict__.setdefault("_tf1compat_swaps", Swaps(session))
    return swaps


def is_swapped(session: Any, op: Op) -> bool:
    """Whether a queue, dequeue or read is served by tf.data, and so has no runner to wait for."""
    swaps = getattr(session, "_tf1compat_swaps", None)
    queue = op if ops.kind(op) in ops.QUEUES else ops.queue_of(op)
    return any(served.active and queue in served.description.queues for served in (swaps.served if swaps else ()))


def _run(original: Any, session: Any, handle: Any, targets: Any, fetched: Any, feeds: Any, *rest: Any) -> Any:
    swaps = _swaps_of(session)
    if swaps is None or handle is not None:
        return original(session, handle, targets, fetched, feeds, *rest)
    plan = swaps.plan(fetched, targets, feeds)
    if plan.early:
        plan = swaps.plan_once_started(fetched, targets, feeds)
    for served in plan.closes:
        served.stop()
    feeds = plan.feeds | feeds
    if not plan.taps and not plan.sizes:
        return original(session, handle, targets, fetched, feeds, *rest)
    ours = {op.outputs[0].ref(): served.size_of(ops.queue_of(op)) for served, op in plan.sizes}
    for served, tap, muting in plan.taps:
        if (values := served.take()) is not None:
            feeds |= muting
            ours.update(zip((tensor.ref() for tensor in served.taps[tap]), values, strict=True))
    given: list[Any] = [ours.get(tensor.ref()) for tensor in fetched]
    remaining = [tensor for tensor, value in zip(fetched, given, strict=True) if value is None]
    if not remaining and not targets:
        return [value if value.ndim else value[()] for value in given]
    results = iter(original(session, handle, targets, remaining, ours | feeds, *rest))
    # The graph may keep what it was fed, in a variable, so the script gets a copy to do as it likes with.
    return [next(results) if value is None else value.copy()[()] for value in given]


def install(service: str | None = None) -> None:
    """Call once TensorFlow is imported; safe to repeat. `service` is the address of a tf.data service dispatcher."""
    global _service
    _service = service and check_reachable(service)
    _hook_sessions()


@functools.cache
def _hook_sessions() -> None:
    hooks.install()
    allocator.keep_freed_memory()
    wrap(BaseSession, "_do_run")(_run)

    @atexit.register
    def stop_reading() -> None:
        for feeder in list(open_feeders):
            feeder.close()

    @wrap(tf.compat.v1.train.QueueRunner, "create_threads")
    def create_threads(
        original: Any, runner: Any, sess: Any, coord: Any = None, daemon: bool = False, start: bool = False
    ) -> Any:
        swaps = _swaps_of(sess) if isinstance(sess, BaseSession) else None
        served = swaps.decide(runner, original, _service) if swaps else None
        if served and served.active:
            return served.watch(coord, daemon, start)
        return original(runner, sess, coord, daemon, start)

    @wrap(BaseSession, "close")
    def close(original: Any, session: Any) -> None:
        for served in getattr(session.__dict__.pop("_tf1compat_swaps", None), "served", ()):
            served.feeder.close()
        original(session)

    @wrap(BaseSession, "make_callable")
    def make_callable(
        original: Any, session: Any, fetches: Any, feed_list: Any = None, accept_options: bool = False
    ) -> Any:
        is_runner_step = any(fetches is step for r in hooks.runners_of(session.graph) for step in r.enqueue_ops)
        if feed_list or is_runner_step or not _swaps_of(session):
            return original(session, fetches, feed_list, accept_options)
        # Without a feed list, the callable would go around `_do_run`.
        return functools.partial(session.run, fetches)

    @wrap(BaseSession, "_make_callable_from_options")
    def keras_function(original: Any, session: Any, options: Any) -> Any:
        _bypass(session, [*options.fetch, *options.target], options.feed)
        return original(session, options)

    @wrap(BaseSession, "partial_run_setup")
    def partial_run_setup(original: Any, session: Any, fetches: Any, feeds: Any = None) -> Any:
        _bypass(session, tf.nest.flatten(fetches, expand_composites=True), ())
        return original(session, fetches, feeds)


def _bypass(session: Any, fetches: Sequence[Any], fed: Collection[str]) -> None:
    if swaps := _swaps_of(session):
        roots = [getattr(found, "op", found) for found in map(session.graph.as_graph_element, fetches)]
        swaps.bypass(
            ops.reachable(roots, lambda op: [t.op for t in op.inputs if t.name not in fed] + op.control_inputs)
        )
