"""What the observer notes about steps, sessions, runners and writers, and TensorFlow's own private notes on them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import tensorflow as tf

from tf1compat._locations import Location
from tf1compat.pipeline import ops
from tf1compat.pipeline.ops import Op

v1 = tf.compat.v1


class Step(NamedTuple):
    """One call of `sess.run`."""

    session: Any
    fetched: Sequence[tf.Tensor]
    targets: Sequence[Op]
    fed: Any  # references to tensors
    options: bytes

    def members(self) -> set[Op]:
        """The ops that it needs, up to the dequeues and reads."""
        fed = self.fed_names

        def needs(op: Op) -> list[Op]:
            inputs = [tensor.op for tensor in op.inputs if tensor.name not in fed]
            return [] if ops.kind(op) in ops.PULLS else inputs + list(op.control_inputs)

        return ops.reachable([*(t.op for t in self.fetched if t.name not in fed), *self.targets], needs)

    @property
    def fed_names(self) -> frozenset[str]:
        return frozenset(reference.deref().name for reference in self.fed)

    @property
    def signature(self) -> object:
        """Equal for steps that run the same ops."""
        return tuple(tensor.name for tensor in self.fetched), tuple(op.name for op in self.targets), self.fed_names

    @property
    def has_timeout(self) -> bool:
        return bool(v1.RunOptions.FromString(self.options).timeout_in_ms or timeout_of(self.session))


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


@dataclass
class SessionLog:
    #: The script's lines that started runners, or tried to.
    starts: list[Location] = field(default_factory=list)
    coordinators: list[Any] = field(default_factory=list)
    #: The runners of which a thread has begun, each with its Coordinator.
    begun: dict[Any, Any] = field(default_factory=dict)
    #: The runners of which a thread has died with no Coordinator to close the queue.
    dead: set[Any] = field(default_factory=set)
    targets: set[Op] = field(default_factory=set)
    #: Kept by `doctor` alone.
    history: Any = None


@dataclass
class OpenWriter:
    path: str
    location: Location | None
    written: int = 0
    flushed: int = 0


def log_of(session: Any) -> SessionLog:
    return vars(session).get("_tf1compat_log") or vars(session).setdefault("_tf1compat_log", SessionLog())


def is_closed(session: Any) -> bool:
    return bool(getattr(session, "_closed", False))


def timeout_of(session: Any) -> int:
    return int(getattr(session._config, "operation_timeout_in_ms", 0))


def threads_left(runner: Any, session: Any) -> int | None:
    """How many of a runner's threads have been made for a session and not ended; None if none ever was."""
    return runner._runs_per_session.get(session)


def sessions_of(runner: Any) -> list[Any]:
    return list(runner._runs_per_session)


def is_plain(runner: Any) -> bool:
    """False for a subclass with a loop of its own, which may well feed from Python."""
    return type(runner)._run is v1.train.QueueRunner._run
