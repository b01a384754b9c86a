"""What is noted about sessions, runners and writers, and TensorFlow's own private notes on them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import tensorflow as tf

from tf1compat._locations import Location
from tf1compat.graph import ops, steps
from tf1compat.graph.ops import Op
from tf1compat.hooks.runners import Coordinator, QueueRunner
from tf1compat.hooks.sessions import Run, Session

if TYPE_CHECKING:
    from tf1compat.diagnose.uses import History

v1 = tf.compat.v1


def ops_after_dequeues(run: Run) -> set[Op]:
    """The ops that a run needs, up to and including its dequeues and reads."""
    return steps.needed_ops([*run.fetched, *run.targets], run.fed_names, stop_at=ops.ELEMENT_SOURCES)


@dataclass(frozen=True, eq=False)
class Failure:
    """An error in a runner's thread, or in a step of the script's own."""

    graph: tf.Graph
    #: What was being run. Upstream first, where it is not known which of several failed.
    roots: tuple[Op, ...]
    error: BaseException
    in_runner: bool
    has_coordinator: bool = True
    open_files: frozenset[str] = frozenset()
    #: The line that started the runner, if it had run and ended in that session before.
    restarted_at: str | None = None


@dataclass
class SessionLog:
    """What the script has done with one session and its queue runners."""

    #: The script's lines that started runners, or tried to.
    starts: list[Location] = field(default_factory=list)
    #: Whether one of them called start_queue_runners, and not only a runner's own create_threads.
    has_started_all: bool = False
    coordinators: list[Coordinator] = field(default_factory=list)
    #: The runners of which a thread has begun, each with its Coordinator.
    begun: dict[QueueRunner, Coordinator | None] = field(default_factory=dict)
    #: The runners of which a thread has died with no Coordinator to close the queue.
    dead: set[QueueRunner] = field(default_factory=set)
    #: The runners that were started again after they had ended, each with the line that did it.
    restarted: dict[QueueRunner, str] = field(default_factory=dict)
    #: By the name of each op that has found its input at an end, how many runners had been restarted by then.
    ran_out: dict[str, int] = field(default_factory=dict)
    #: The ops that the script's own steps have run for their effect.
    targets: set[Op] = field(default_factory=set)
    #: Kept by `doctor` alone.
    history: History | None = None


@dataclass
class OpenWriter:
    """A TFRecordWriter: its file, the line that made it, and its counts of records."""

    path: str
    location: Location | None
    written: int = 0
    flushed: int = 0


def log_of(session: Session) -> SessionLog:
    """The session's log, which is kept on the session and made on first use."""
    return vars(session).get("_tf1compat_log") or vars(session).setdefault("_tf1compat_log", SessionLog())


def timeout_of(session: Session) -> int:
    """The session's `operation_timeout_in_ms`; 0 for none."""
    return int(getattr(session._config, "operation_timeout_in_ms", 0))


def threads_left(runner: QueueRunner, session: Session) -> int | None:
    """How many of a runner's threads have been made for a session and not ended; None if none ever was."""
    return runner._runs_per_session.get(session)


def sessions_of(runner: QueueRunner) -> list[Session]:
    """The sessions for which a runner has made threads."""
    return list(runner._runs_per_session)


def is_plain(runner: QueueRunner) -> bool:
    """Whether a runner has QueueRunner's own loop. A subclass with another may well feed from Python."""
    return type(runner)._run is v1.train.QueueRunner._run
