"""Hooks on the queue runners of the script's sessions: `on_start`, `on_create_threads` and `on_thread`."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import tensorflow as tf

from tf1compat.graph.internals import modules_with_start_queue_runners
from tf1compat.graph.ops import Op
from tf1compat.hooks import sessions
from tf1compat.hooks.hook import Hook, wrap
from tf1compat.hooks.sessions import Session

v1 = tf.compat.v1
QueueRunner: TypeAlias = tf.compat.v1.train.QueueRunner
Coordinator: TypeAlias = tf.train.Coordinator
Threads: TypeAlias = list[threading.Thread]


class Start(NamedTuple):
    """A call of `start_queue_runners`, which may find no runner to start."""

    session: Session
    coordinator: Coordinator | None


class CreateThreads(NamedTuple):
    """A call of `QueueRunner.create_threads`, with its arguments in order."""

    runner: QueueRunner
    session: Session
    coordinator: Coordinator | None
    daemon: bool
    start: bool


class RunnerThread(NamedTuple):
    """The life of one thread of a QueueRunner, which runs `enqueue_op` until its queue closes."""

    runner: QueueRunner
    session: Session
    enqueue_op: Op | tf.Tensor
    coordinator: Coordinator | None


@functools.cache
def _patch_starting() -> None:
    original = v1.train.start_queue_runners

    @functools.wraps(original)
    def start_queue_runners(
        sess: Session | None = None, coord: Coordinator | None = None, *args: object, **kwargs: object
    ) -> Threads:
        session = sess or v1.get_default_session()
        if not sessions.belongs_to_script(session):
            return original(sess, coord, *args, **kwargs)
        return on_start.call(Start(session, coord), lambda _: original(sess, coord, *args, **kwargs))

    for module in modules_with_start_queue_runners():
        module.start_queue_runners = start_queue_runners  # type: ignore[attr-defined]


@functools.cache
def patch_threads() -> None:
    """Patch QueueRunner. Besides serving the hooks, this keeps `sessions.runner_threads` up to date."""

    @wrap(QueueRunner, "create_threads")
    def create_threads(
        original: Callable[..., Threads],
        runner: QueueRunner,
        sess: Session,
        coord: Coordinator | None = None,
        daemon: bool = False,
        start: bool = False,
    ) -> Threads:
        event = CreateThreads(runner, sess, coord, daemon, start)
        if not sessions.belongs_to_script(sess):
            return original(*event)
        return on_create_threads.call(event, lambda event: original(*event))

    @wrap(QueueRunner, "_run")
    def loop(
        original: Callable[..., None],
        runner: QueueRunner,
        sess: Session,
        enqueue_op: Op,
        coord: Coordinator | None = None,
    ) -> None:
        event = RunnerThread(runner, sess, enqueue_op, coord)
        sessions.runner_size.count = len(runner.enqueue_ops)
        if isinstance(sess, sessions.PrivateSession):
            return original(*event)
        sessions.runner_threads.add(threading.get_ident())
        try:
            return on_thread.call(event, lambda event: original(*event))
        finally:
            sessions.runner_threads.discard(threading.get_ident())


on_start: Hook[Start, Threads] = Hook(_patch_starting)
on_create_threads: Hook[CreateThreads, Threads] = Hook(patch_threads)
on_thread: Hook[RunnerThread, None] = Hook(patch_threads)
