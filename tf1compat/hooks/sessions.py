"""Hooks on the script's sessions: `on_open`, `on_run` and `on_close`. Our own sessions pass through none of them.

Every way to run a graph arrives at `on_run`: `sess.run`, `eval`, `make_callable`, a Keras function and `partial_run`.
The one exception is the enqueue op that a QueueRunner's thread repeats, which `runners.on_thread` covers as a whole.
"""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np
import tensorflow as tf

from tf1compat.graph import steps
from tf1compat.graph.internals import BaseSession, TensorReference, run_options
from tf1compat.graph.ops import Op
from tf1compat.hooks import enqueue_calls, large_constants
from tf1compat.hooks.hook import Hook, wrap

Session: TypeAlias = tf.compat.v1.Session
Feeds: TypeAlias = Mapping[TensorReference, np.ndarray]
T = TypeVar("T")
#: A script that adds ops in its loop makes a new kind of run at every step.
MOST_KINDS_OF_RUN = 1024
#: The threads that are inside a QueueRunner's loop.
runner_threads: set[int] = set()
#: In a runner's thread, in our own sessions too, `count` is how many threads its runner has.
runner_size = threading.local()


class Run:
    """One `sess.run`, with its fetches flattened. A handler of `on_run` returns one value for each of `fetched`.

    A run that `is_fixed` was set up in advance, as a Keras function's or a `partial_run` is. Changes to it have no
    effect, and what `proceed` returns must be returned as it is.
    """

    __slots__ = (
        "_key", "_options", "feeds", "fetched", "has_options", "is_fixed", "metadata", "session", "targets",
        "timeout_ms",
    )  # fmt: skip

    def __init__(
        self,
        session: Session,
        fetched: Sequence[tf.Tensor],
        targets: Sequence[Op],
        feeds: Feeds,
        options: object = None,
        metadata: object = None,
        is_fixed: bool = False,
    ) -> None:
        self.session, self.fetched, self.targets, self.feeds = session, fetched, targets, feeds
        self._options, self.metadata, self.is_fixed = options, metadata, is_fixed
        # Read now, since TensorFlow frees the options when the run ends.
        given = run_options(options) if options else None
        self.timeout_ms: int = given.timeout_in_ms if given else 0
        #: Whether it asks for a trace, a timeout or the like. A MonitoredSession gives options that ask for nothing.
        self.has_options = bool(given and given.ByteSize())
        self._key: tuple[int | None, ...] | None = None

    def changed(self, fetched: Sequence[tf.Tensor], targets: Sequence[Op], feeds: Feeds) -> Run:
        """The same call with other fetches and feeds."""
        return Run(self.session, fetched, targets, feeds, self._options, self.metadata, self.is_fixed)

    @property
    def key(self) -> tuple[int | None, ...]:
        """Equal for runs of one session that fetch and feed the same tensors."""
        if self._key is None:
            self._key = (*map(id, self.fetched), *map(id, self.targets), None, *map(hash, self.feeds))
        return self._key

    @property
    def fed_names(self) -> frozenset[str]:
        """The names of the tensors that are fed."""
        return frozenset(reference.deref().name for reference in self.feeds)

    def needed_ops(self) -> set[Op]:
        """Every op that this run executes."""
        return self.once(_needed_ops)

    def once(self, work_out: Callable[[Run], T]) -> T:
        """Return `work_out(self)`, remembered for all later runs with the same `key`."""
        known = vars(self.session).setdefault("_tf1compat_runs", {})
        key = work_out, self.key
        if key not in known:
            if len(known) > MOST_KINDS_OF_RUN:
                known.clear()
            return known.setdefault(key, work_out(self))
        return known[key]


def _needed_ops(run: Run) -> set[Op]:
    return steps.needed_ops([*run.fetched, *run.targets], run.fed_names)


class PrivateSession(tf.compat.v1.Session):
    """A session of our own. It is on the CPU alone, which leaves the GPU's memory and settings to the script."""

    def __init__(self, graph: tf.Graph, config: tf.compat.v1.ConfigProto | None = None) -> None:
        config = config or tf.compat.v1.ConfigProto()
        config.device_count["GPU"] = 0
        large_constants.skip_idle_passes(config, graph)
        super().__init__(graph=graph, config=config)


def belongs_to_script(session: object) -> bool:
    """False for our own sessions, and for whatever else a script passes in a session's place."""
    return isinstance(session, BaseSession) and not isinstance(session, PrivateSession)


def is_closed(session: Session) -> bool:
    """Whether `close` has been called."""
    return bool(getattr(session, "_closed", False))


class Opening:
    """A session that is about to be made. A handler of `on_open` may replace its `config`."""

    def __init__(self, session: Session, graph: tf.Graph, config: tf.compat.v1.ConfigProto | None) -> None:
        self.session, self.graph, self.config = session, graph, config


@functools.cache
def _patch_opening() -> None:
    @wrap(BaseSession, "__init__")
    def open_(
        original: Callable[..., None], session: Session, target: str = "", graph: Any = None, config: Any = None
    ) -> None:
        if not belongs_to_script(session):
            return original(session, target, graph, config)
        event = Opening(session, graph if isinstance(graph, tf.Graph) else tf.compat.v1.get_default_graph(), config)
        return on_open.call(event, lambda opening: original(session, target, graph, opening.config))


@functools.cache
def _patch_closing() -> None:
    @wrap(BaseSession, "close")
    def close(original: Callable[[Session], None], session: Session) -> None:
        return on_close.call(session, original) if belongs_to_script(session) else original(session)


_do_run = BaseSession._do_run


def execute(run: Run) -> list[np.ndarray]:
    """Hand a run to TensorFlow. Call it directly for a run of our own that no handler should take for the script's."""
    return _do_run(run.session, None, run.targets, run.fetched, run.feeds, run._options, run.metadata)


@functools.cache
def _patch_running() -> None:
    do_run = _do_run

    @functools.wraps(do_run)
    def hooked_run(session: Session, handle: str | None, targets: Any, fetched: Any, feeds: Any, *rest: Any) -> Any:
        if isinstance(session, PrivateSession):
            return do_run(session, handle, targets, fetched, feeds, *rest)
        if handle is None:
            return on_run.call(Run(session, fetched, targets, feeds, *rest), execute)
        partial = Run(session, fetched, targets, feeds, is_fixed=True)
        return on_run.call(partial, lambda _: do_run(session, handle, targets, fetched, feeds, *rest))

    BaseSession._do_run = hooked_run
    wrap(BaseSession, "make_callable")(_make_callable)
    wrap(BaseSession, "_make_callable_from_options")(_make_keras_function)


def _make_callable(
    original: Callable[..., Any], session: Session, fetches: Any, feed_list: Any = None, accept_options: bool = False
) -> Callable[..., Any]:
    is_enqueue = hasattr(runner_size, "count") and isinstance(fetches, tf.Operation)
    if is_enqueue and not (feed_list or accept_options or session.sess_str):
        return enqueue_calls.prepared(session, fetches, runner_size.count)
    direct = original(session, fetches, feed_list, accept_options)
    # With a feed list the callable goes through `run`. Without one it would go around the hook.
    if feed_list or not belongs_to_script(session) or threading.get_ident() in runner_threads:
        return direct
    return functools.partial(session.run, fetches, None)


def _make_keras_function(original: Callable[..., Any], session: Session, options: Any) -> Callable[..., Any]:
    direct = original(session, options)
    if not belongs_to_script(session):
        return direct
    find = session.graph.as_graph_element
    fetched, targets = list(map(find, options.fetch)), list(map(find, options.target))
    fed = [find(name).ref() for name in options.feed]

    def call(*values: np.ndarray, **more: object) -> Any:
        run = Run(session, fetched, targets, dict(zip(fed, values, strict=False)), is_fixed=True)
        return on_run.call(run, lambda _: direct(*values, **more))

    return call


on_open: Hook[Opening, None] = Hook(_patch_opening)
on_run: Hook[Run, list[np.ndarray]] = Hook(_patch_running)
on_close: Hook[Session, None] = Hook(_patch_closing)
