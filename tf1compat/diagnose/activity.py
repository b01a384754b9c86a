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

import numpy as np
import tensorflow as tf

from tf1compat._locations import Location, current_user_line
from tf1compat.diagnose.observations import Failure, OpenWriter, log_of, threads_left
from tf1compat.graph import ops
from tf1compat.graph.internals import file_io
from tf1compat.graph.ops import Op
from tf1compat.hooks import Layer, queue_notes, runners, sessions, wrap
from tf1compat.hooks.runners import Coordinator, CreateThreads, RunnerThread, Start, Threads
from tf1compat.hooks.sessions import Opening, Run, Session, runner_threads

_RUNNER_EXIT_SECONDS = 2.0


def _open_files() -> frozenset[str]:
    """The files that this process has open, on Linux. A failing reader's file is among them."""
    with contextlib.suppress(OSError):
        return frozenset(os.path.realpath(entry.path) for entry in os.scandir("/proc/self/fd"))
    return frozenset()


class _ListeningCoordinator:
    """Stands in for the Coordinator in one runner's thread, to hear of the error that stops it."""

    def __init__(self, coordinator: Coordinator, on_error: Callable[[BaseException], None]) -> None:
        self._coordinator, self._on_error = coordinator, on_error
        self.should_stop = coordinator.should_stop

    def request_stop(self, error: BaseException) -> None:
        if not self.should_stop():
            self._on_error(error)
        self._coordinator.request_stop(error)


class Activity:
    """What the script has done so far: its sessions, steps, runners, record writers and file patterns."""

    def __init__(self) -> None:
        #: By thread, the step that it is inside.
        self.waiting: dict[int, Run] = {}
        self.has_had_session = False
        #: Where runners were started again for input that had run out, and that then ran out again.
        self.futile_restart: str | None = None
        self.sessions: weakref.WeakSet[Session] = weakref.WeakSet()
        self.writers: weakref.WeakKeyDictionary[tf.io.TFRecordWriter, OpenWriter] = weakref.WeakKeyDictionary()
        #: By real path, the files that a writer had not finished when runners started.
        self.unfinished: dict[str, OpenWriter] = {}
        self.patterns: collections.deque[tuple[object, Location | None]] = collections.deque(maxlen=20)
        self.on_failure: Callable[[Failure], None] = lambda failure: None
        self.on_session: Callable[[], None] = lambda: None
        self.before_step: Callable[[Run], None] | None = None
        #: Whether tf.data serves a queue, dequeue or read in a session.
        self.is_swapped: Callable[[Session, Op], bool] = lambda session, op: False
        self._thread_state = threading.local()
        self._is_exiting = False

    @contextlib.contextmanager
    def unobserved(self) -> Iterator[None]:
        """Don't count the sessions and file patterns that this thread uses meanwhile as the script's."""
        before, self._thread_state.is_unobserved = getattr(self._thread_state, "is_unobserved", False), True
        try:
            yield
        finally:
            self._thread_state.is_unobserved = before

    def attach(self) -> None:
        """Install the hooks. Call it once."""
        queue_notes.install()
        sessions.on_open.add(Layer.DIAGNOSE, self._note_session)
        sessions.on_run.add(Layer.DIAGNOSE, self._note_run)
        runners.on_start.add(Layer.DIAGNOSE, self._note_start)
        runners.on_create_threads.add(Layer.DIAGNOSE, self._note_start)
        runners.on_thread.add(Layer.DIAGNOSE, self._note_thread)
        self._watch_writers()
        self._watch_patterns()

    def stop_runners(self) -> None:
        """At exit, close the sessions whose runners are still alive, and wait briefly for those to end.

        A runner that returns from TensorFlow while Python shuts down would abort the process.
        """
        if not runner_threads & sys._current_frames().keys():
            return
        self._is_exiting = tf.get_logger().disabled = True
        for session in list(self.sessions):
            if log_of(session).begun:
                session.close()
        end = time.monotonic() + _RUNNER_EXIT_SECONDS
        while runner_threads and time.monotonic() < end:
            time.sleep(0.005)

    def _note_run(self, proceed: Callable[[Run], list[np.ndarray]], step: Run) -> list[np.ndarray]:
        """Keep `waiting` up to date, and attach the step to any error that it raises."""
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
            if isinstance(error, tf.errors.OutOfRangeError) and (name := getattr(error.node_def, "name", None)):
                places = list(log.restarted.values())
                if log.ran_out.setdefault(name, len(places)) < len(places):
                    self.futile_restart = places[-1]
            raise
        finally:
            self.waiting.pop(thread, None)

    @staticmethod
    def circumstances(error: BaseException) -> tuple[Run | None, bool]:
        """The step that raised an error, and whether a Coordinator had been asked to stop by then."""
        return getattr(error, "_tf1compat_seen", (None, False))

    def _note_session(self, proceed: Callable[[Opening], None], opening: Opening) -> None:
        proceed(opening)
        if not getattr(self._thread_state, "is_unobserved", False):
            self.has_had_session = True
            self.sessions.add(opening.session)
            self.on_session()

    def _note_thread(self, proceed: Callable[[RunnerThread], None], thread: RunnerThread) -> None:
        """Run one thread of a queue runner, and pass its error to `on_failure`."""
        runner, session, enqueue_op, coordinator = thread

        def on_error(error: BaseException) -> None:
            # Closing a session or a queue cancels the runners, which is how many scripts end.
            restarted_at = log_of(session).restarted.get(runner)
            is_ordinary = isinstance(error, tf.errors.CancelledError) and not restarted_at
            if not sessions.is_closed(session) and not is_ordinary:
                root = ops.op_of(enqueue_op)
                failure = Failure(root.graph, (root,), error, True, bool(coordinator), _open_files(), restarted_at)
                self.on_failure(failure)

        log_of(session).begun[runner] = coordinator
        try:
            proceed(thread._replace(coordinator=coordinator and _ListeningCoordinator(coordinator, on_error)))
        except Exception as error:
            if self._is_exiting:
                return
            if not coordinator:
                on_error(error)
                log_of(session).dead.add(runner)
            raise

    def _note_start(self, proceed: Callable[..., Threads], start: Start | CreateThreads) -> Threads:
        """Note the line that starts runners, its Coordinator, and the writers that are still unflushed."""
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
        """Patch TFRecordWriter to count the records that are written and flushed."""
        writer_class = tf.io.TFRecordWriter

        @wrap(writer_class, "__init__")
        def note_writer(
            original: Callable[..., object],
            writer: tf.io.TFRecordWriter,
            path: str | bytes,
            *args: object,
            **kwargs: object,
        ) -> None:
            original(writer, path, *args, **kwargs)
            writer._tf1compat_log = OpenWriter(os.path.realpath(os.fsdecode(path)), current_user_line())
            self.writers[writer] = writer._tf1compat_log

        write = writer_class.write

        @functools.wraps(write)
        def count(writer: tf.io.TFRecordWriter, record: bytes) -> None:
            write(writer, record)
            writer._tf1compat_log.written += 1

        writer_class.write = count

        def note_flush(original: Callable[..., object], writer: tf.io.TFRecordWriter, *args: object) -> object:
            writer._tf1compat_log.flushed = writer._tf1compat_log.written
            return original(writer, *args)

        for name in ("flush", "close", "__exit__"):
            wrap(writer_class, name)(note_flush)

    def _watch_patterns(self) -> None:
        """Patch glob and gfile to keep the latest patterns, which may explain an empty list of files."""

        def note_pattern(original: Callable[..., object], *args: object, **kwargs: object) -> object:
            if args and not kwargs.get("root_dir") and not getattr(self._thread_state, "is_unobserved", False):
                self.patterns.append((args[0], current_user_line()))
            return original(*args, **kwargs)

        wrap(glob, "iglob")(note_pattern)
        wrap(file_io, "get_matching_files_v2")(note_pattern)


#: There is one, since its hooks are on TensorFlow's classes.
activity = Activity()
