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
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from tf1compat._locations import Location, current_user_line
from tf1compat.diagnose.observations import Failure, OpenWriter, log_of, threads_left
from tf1compat.graph import ops
from tf1compat.graph.internals import file_io
from tf1compat.graph.ops import Op
from tf1compat.hooks import Layer, queue_notes, runners, sessions, wrap
from tf1compat.hooks.runners import CreateThreads, RunnerThread, Start, Threads
from tf1compat.hooks.sessions import Opening, Run, runner_threads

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


class Activity:
    """What the script has done so far: its sessions, steps, runners, record writers and file patterns."""

    def __init__(self) -> None:
        #: By thread, the step that it is inside.
        self.waiting: dict[int, Run] = {}
        self.has_had_session = False
        self.sessions: weakref.WeakSet[Any] = weakref.WeakSet()
        self.writers: weakref.WeakKeyDictionary[Any, OpenWriter] = weakref.WeakKeyDictionary()
        #: By real path, the files that a writer had not finished when runners started.
        self.unfinished: dict[str, OpenWriter] = {}
        self.patterns: collections.deque[tuple[Any, Location | None]] = collections.deque(maxlen=20)
        self.on_failure: Callable[[Failure], None] = lambda failure: None
        self.on_session: Callable[[], None] = lambda: None
        self.before_step: Callable[[Run], None] | None = None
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
        queue_notes.install()
        sessions.on_open.add(Layer.DIAGNOSE, self._note_session)
        sessions.on_run.add(Layer.DIAGNOSE, self._note_run)
        runners.on_start.add(Layer.DIAGNOSE, self._note_start)
        runners.on_create_threads.add(Layer.DIAGNOSE, self._note_start)
        runners.on_thread.add(Layer.DIAGNOSE, self._note_thread)
        self._watch_writers()
        self._watch_patterns()

    def dismiss_runners(self) -> None:
        """For the very end. A runner that returns from TensorFlow while Python shuts down aborts the process."""
        if not runner_threads & sys._current_frames().keys():
            return
        self._is_exiting = tf.get_logger().disabled = True
        for session in list(self.sessions):
            if log_of(session).begun:
                session.close()
        end = time.monotonic() + _DISMISSAL_SECONDS
        while runner_threads and time.monotonic() < end:
            time.sleep(0.005)

    def _note_run(self, proceed: Callable[[Run], list[np.ndarray]], step: Run) -> list[np.ndarray]:
        if threading.get_ident() in runner_threads:
            return proceed(step)
        if self.before_step:
            self.before_step(step)
        log, thread = log_of(step.session), threading.get_ident()
        log.targets.update(step.targets)
        self.waiting[thread] = step
        try:
            return proceed(step)
        except (tf.errors.OpError, UnicodeDecodeError) as error:
            # By the time that the error is reported, a `finally` block will have asked for a stop.
            vars(error)["_tf1compat_seen"] = step, any(coordinator.should_stop() for coordinator in log.coordinators)
            raise
        finally:
            self.waiting.pop(thread, None)

    @staticmethod
    def circumstances(error: BaseException) -> tuple[Run | None, bool]:
        """The step that raised an error, and whether a Coordinator had been asked to stop by then."""
        return getattr(error, "_tf1compat_seen", (None, False))

    def _note_session(self, proceed: Callable[[Opening], None], opening: Opening) -> None:
        proceed(opening)
        if not getattr(self._ours, "now", False):
            self.has_had_session = True
            self.sessions.add(opening.session)
            self.on_session()

    def _note_thread(self, proceed: Callable[[RunnerThread], None], thread: RunnerThread) -> None:
        runner, session, enqueue_op, coordinator = thread

        def tell(error: BaseException) -> None:
            # Closing a session or a queue cancels the runners, which is how many scripts end.
            restarted_at = log_of(session).restarted.get(runner)
            is_ordinary = isinstance(error, tf.errors.CancelledError) and not restarted_at
            if not sessions.is_closed(session) and not is_ordinary:
                root = ops.op_of(enqueue_op)
                failure = Failure(root.graph, (root,), error, True, bool(coordinator), _open_files(), restarted_at)
                self.on_failure(failure)

        log_of(session).begun[runner] = coordinator
        try:
            proceed(thread._replace(coordinator=coordinator and _Listening(coordinator, tell)))
        except Exception as error:
            if self._is_exiting:
                return
            if not coordinator:
                tell(error)
                log_of(session).dead.add(runner)
            raise

    def _note_start(self, proceed: Callable[..., Threads], start: Start | CreateThreads) -> Threads:
        log, line = log_of(start.session), current_user_line()
        log.has_started_all |= isinstance(start, Start)
        if line and line not in log.starts:
            log.starts.append(line)
        if start.coordinator and start.coordinator not in log.coordinators:
            log.coordinators.append(start.coordinator)
        if isinstance(start, CreateThreads) and start.runner in log.begun:
            # A runner that has ended has closed its queue, unless it died with no Coordinator.
            has_closed = start.runner not in log.dead and not threads_left(start.runner, start.session)
            if has_closed:
                log.restarted[start.runner] = str(line or "the script")
        for writer in list(self.writers.values()):
            if writer.written > writer.flushed:
                self.unfinished[writer.path] = OpenWriter(**vars(writer))
        return proceed(start)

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
activity = Activity()
