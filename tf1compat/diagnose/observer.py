"""The hooks through which a script is watched. They change nothing that it does."""

from __future__ import annotations

import collections
import contextlib
import functools
import glob
import os
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import tensorflow as tf
from tensorflow.python.client import pywrap_tf_session
from tensorflow.python.training import queue_runner, queue_runner_impl, training

from tf1compat._locations import Location, current_user_line
from tf1compat.diagnose.observations import (
    Failure,
    OpenWriter,
    Step,
    is_closed,
    log_of,
)
from tf1compat.pipeline import hooks
from tf1compat.pipeline.internals import BaseSession, file_io, wrap
from tf1compat.pipeline.ops import Op

v1 = tf.compat.v1
_DISMISSAL_SECONDS = 2.0


def _open_files() -> frozenset[str]:
    """A reader keeps its current file open, which on Linux shows where to look first."""
    with contextlib.suppress(OSError):
        return frozenset(os.path.realpath(entry.path) for entry in os.scandir("/proc/self/fd"))
    return frozenset()


class _Listening:
    """Stands in for the Coordinator in one runner's loop."""

    def __init__(self, coordinator: Any, tell: Callable[[BaseException], None]) -> None:
        self._coordinator, self._tell = coordinator, tell
        self.should_stop = coordinator.should_stop

    def request_stop(self, error: BaseException) -> None:
        if not self.should_stop():
            self._tell(error)
        self._coordinator.request_stop(error)


class Observer:
    def __init__(self) -> None:
        #: By thread, the step that it is inside.
        self.waiting: dict[int, Step] = {}
        self.runner_threads: set[int] = set()
        self.has_had_session = False
        self.sessions: weakref.WeakSet[Any] = weakref.WeakSet()
        self.writers: weakref.WeakKeyDictionary[Any, OpenWriter] = weakref.WeakKeyDictionary()
        #: By real path, the files that a writer had not finished when runners started.
        self.unfinished: dict[str, OpenWriter] = {}
        self.patterns: collections.deque[tuple[Any, Location | None]] = collections.deque(maxlen=20)
        self.on_failure: Callable[[Failure], None] = lambda failure: None
        self.on_session: Callable[[], None] = lambda: None
        self.before_step: Callable[[Step], None] | None = None
        #: Whether tf.data serves a queue, dequeue or read in a session.
        self.is_swapped: Callable[[Any, Op], bool] = lambda session, op: False
        self._ours = threading.local()
        self._is_exiting = False

    @contextlib.contextmanager
    def looking_away(self) -> Iterator[None]:
        """What this thread does meanwhile is not the script's doing."""
        before, self._ours.now = getattr(self._ours, "now", False), True
        try:
            yield
        finally:
            self._ours.now = before

    def attach(self) -> None:
        hooks.install()
        self._watch_steps()
        self._watch_runners()
        self._watch_starts()
        self._watch_writers()
        self._watch_patterns()

    def dismiss_runners(self) -> None:
        """For the very end. A runner that returns from TensorFlow while Python shuts down aborts the process."""
        if not self.runner_threads & sys._current_frames().keys():
            return
        self._is_exiting = tf.get_logger().disabled = True
        for session in list(self.sessions):
            if log_of(session).begun:
                session.close()
        end = time.monotonic() + _DISMISSAL_SECONDS
        while self.runner_threads and time.monotonic() < end:
            time.sleep(0.005)

    def _observed(self, step: Step, call: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        if self.before_step:
            self.before_step(step)
        log, thread = log_of(step.session), threading.get_ident()
        log.targets.update(step.targets)
        self.waiting[thread] = step
        try:
            return call(*args, **kwargs)
        except (tf.errors.OpError, UnicodeDecodeError) as error:
            # By the time that the error is reported, a `finally` block will have asked for a stop.
            vars(error)["_tf1compat_seen"] = step, any(coordinator.should_stop() for coordinator in log.coordinators)
            raise
        finally:
            self.waiting.pop(thread, None)

    @staticmethod
    def circumstances(error: BaseException) -> tuple[Step | None, bool]:
        """The step that raised an error, and whether a Coordinator had been asked to stop by then."""
        return getattr(error, "_tf1compat_seen", (None, False))

    def _watch_steps(self) -> None:
        def ignores(session: Any) -> bool:
            return getattr(session, "is_private", False) or threading.get_ident() in self.runner_threads

        @wrap(BaseSession, "__init__")
        def note_session(original: Any, session: Any, *args: Any, **kwargs: Any) -> None:
            original(session, *args, **kwargs)
            if not getattr(self._ours, "now", False):
                self.has_had_session = True
                self.sessions.add(session)
                self.on_session()

        @wrap(BaseSession, "_do_run")
        def run(original: Any, session: Any, *args: Any) -> Any:
            if ignores(session):
                return original(session, *args)
            _, targets, fetched, feeds, options, _ = args
            step = Step(session, fetched, targets, feeds, pywrap_tf_session.TF_GetBuffer(options) if options else b"")
            return self._observed(step, original, session, *args)

        def observing(session: Any, call: Any, fetches: Sequence[Any], fed: Sequence[str] = ()) -> Any:
            found = [session.graph.as_graph_element(fetch) for fetch in fetches]
            targets = [element for element in found if isinstance(element, tf.Operation)]
            fetched = [element for element in found if not isinstance(element, tf.Operation)]
            references = [session.graph.as_graph_element(name).ref() for name in fed]
            return lambda *args, **kwargs: self._observed(
                Step(session, fetched, targets, references, b""), call, *args, **kwargs
            )

        @wrap(BaseSession, "make_callable")
        def make_callable(
            original: Any, session: Any, fetches: Any, feed_list: Any = None, *rest: Any, **more: Any
        ) -> Any:
            call = original(session, fetches, feed_list, *rest, **more)
            # With feeds, the callable goes through `run`.
            if feed_list or ignores(session):
                return call
            try:
                return observing(session, call, tf.nest.flatten(fetches, expand_composites=True))
            except (TypeError, ValueError):  # A kind of fetch that only the session knows how to take apart.
                return call

        @wrap(BaseSession, "_make_callable_from_options")
        def keras_step(original: Any, session: Any, options: Any) -> Any:
            call = original(session, options)
            return (
                call if ignores(session) else observing(session, call, [*options.fetch, *options.target], options.feed)
            )

    def _watch_runners(self) -> None:
        @wrap(v1.train.QueueRunner, "_run")
        def loop(original: Any, runner: Any, session: Any, enqueue_op: Any, coord: Any = None) -> None:
            if getattr(session, "is_private", False):
                return original(runner, session, enqueue_op, coord)

            def tell(error: BaseException) -> None:
                # Closing a session or a queue cancels the runners, which is how many scripts end.
                if not is_closed(session) and not isinstance(error, tf.errors.CancelledError):
                    root = enqueue_op if isinstance(enqueue_op, tf.Operation) else enqueue_op.op
                    self.on_failure(Failure(root.graph, (root,), error, True, bool(coord), _open_files()))

            log_of(session).begun[runner] = coord
            self.runner_threads.add(threading.get_ident())
            try:
                return original(runner, session, enqueue_op, coord and _Listening(coord, tell))
            except Exception as error:
                if self._is_exiting:
                    return None
                if not coord:
                    tell(error)
                    log_of(session).dead.add(runner)
                raise
            finally:
                self.runner_threads.discard(threading.get_ident())

    def _watch_starts(self) -> None:
        def note_start(session: Any, coordinator: Any) -> None:
            if not isinstance(session, BaseSession) or getattr(session, "is_private", False):
                return
            log, line = log_of(session), current_user_line()
            log.starts += [line] if line and line not in log.starts else []
            log.coordinators += [coordinator] if coordinator and coordinator not in log.coordinators else []
            for writer in list(self.writers.values()):
                if writer.written > writer.flushed:
                    self.unfinished[writer.path] = OpenWriter(**vars(writer))

        @wrap(v1.train.QueueRunner, "create_threads")
        def create_threads(original: Any, runner: Any, sess: Any, coord: Any = None, *args: Any, **kwargs: Any) -> Any:
            note_start(sess, coord)
            return original(runner, sess, coord, *args, **kwargs)

        original = queue_runner_impl.start_queue_runners

        @functools.wraps(original)
        def start_queue_runners(sess: Any = None, coord: Any = None, *args: Any, **kwargs: Any) -> Any:
            note_start(sess or v1.get_default_session(), coord)
            return original(sess, coord, *args, **kwargs)

        for module in (queue_runner_impl, queue_runner, training, v1.train, v1.train.queue_runner):
            if getattr(module, "start_queue_runners", None) is original:
                module.start_queue_runners = start_queue_runners

    def _watch_writers(self) -> None:
        writer_class = tf.io.TFRecordWriter

        @wrap(writer_class, "__init__")
        def note_writer(original: Any, writer: Any, path: Any, *args: Any, **kwargs: Any) -> None:
            original(writer, path, *args, **kwargs)
            writer._tf1compat_log = OpenWriter(os.path.realpath(os.fsdecode(path)), current_user_line())
            self.writers[writer] = writer._tf1compat_log

        write = writer_class.write

        @functools.wraps(write)
        def count(writer: Any, record: bytes) -> None:
            write(writer, record)
            writer._tf1compat_log.written += 1

        writer_class.write = count

        def note_flush(original: Any, writer: Any, *args: Any) -> Any:
            writer._tf1compat_log.flushed = writer._tf1compat_log.written
            return original(writer, *args)

        for name in ("flush", "close", "__exit__"):
            wrap(writer_class, name)(note_flush)

    def _watch_patterns(self) -> None:
        def note_pattern(original: Any, *args: Any, **kwargs: Any) -> Any:
            if args and not kwargs.get("root_dir") and not getattr(self._ours, "now", False):
                self.patterns.append((args[0], current_user_line()))
            return original(*args, **kwargs)

        wrap(glob, "iglob")(note_pattern)
        wrap(file_io, "get_matching_files_v2")(note_pattern)


#: There is one, since its hooks are on TensorFlow's classes.
observer = Observer()
