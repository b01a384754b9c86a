"""Runs a script only until its pipelines are known, then hands them to a job.

The script is never unwound: its `finally` blocks, which often save a model, do not run, and a bare `except`
cannot swallow the stop. The job runs while the script waits inside `sess.run`, and then the process ends.
"""

from __future__ import annotations

import os
import sys
import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NoReturn

from tf1compat._locations import Location, current_user_line
from tf1compat._messages import BadInput
from tf1compat.pipeline import safeguards

if TYPE_CHECKING:
    from tf1compat.pipeline.description import Description
    from tf1compat.pipeline.survey import Declined

#: How long a helper thread, such as a Supervisor's summary loop, waits for the main thread to stop first.
_MAIN_THREAD_GRACE_SECONDS = 3.0


@dataclass(frozen=True)
class Captured:
    #: Never empty.
    pipelines: list[Description | Declined]
    #: How far the script got, as a sentence for the user; None if it ran to its end.
    stop: str | None


class Capture:
    """`job` returns the exit status. It may raise nothing, and runs on a thread with no default graph."""

    def __init__(self, job: Callable[[Callable[[], Captured]], int]) -> None:
        self._job = job
        self._graphs: dict[Any, Any] = {}
        self._finishing = threading.Lock()
        self._stdout = os.dup(1)
        self._streams = sys.stdout, sys.stderr
        # The script's own printing goes to stderr, which leaves stdout to the job.
        sys.stdout.flush()
        os.dup2(2, 1)
        safeguards.spare_checkpoints()

    def attach(self) -> None:
        """Call once TensorFlow is imported."""
        import tensorflow as tf

        from tf1compat.pipeline import hooks, ops
        from tf1compat.pipeline.internals import BaseSession, data_flow_ops, wrap

        hooks.install()
        safeguards.suppress_training_output()

        @wrap(data_flow_ops.QueueBase, "__init__")
        def note_graph(original: Callable[..., None], queue: Any, *args: Any, **kwargs: Any) -> None:
            original(queue, *args, **kwargs)
            if not tf.executing_eagerly() and not self._finishing.locked():
                self._graphs.setdefault(queue.queue_ref.graph, None)

        @wrap(tf.compat.v1.train.QueueRunner, "create_threads")
        def start_none(original: Callable[..., Any], runner: Any, sess: Any, *args: Any, **kwargs: Any) -> Any:
            if self._is_ours(sess):
                return original(runner, sess, *args, **kwargs)
            self._graphs[sess.graph] = sess
            return []

        def check(session: Any, fetched: list[Any], targets: list[Any], fed: set[str]) -> None:
            if self._is_ours(session):
                return
            needed = ops.reachable(
                [*(tensor.op for tensor in fetched), *targets],
                lambda op: [t.op for t in op.inputs if t.name not in fed] + list(op.control_inputs),
            )
            kinds = {ops.kind(op) for op in needed}
            if kinds & (ops.DEQUEUES | ops.READS):
                self._stop(session, fetched, "where it first takes from a queue")
            elif any("Apply" in kind for kind in kinds):
                self._stop(session, fetched, "at its first training step")
            elif kinds & ops.ENQUEUES and fed:
                self._stop(session, fetched, "where it first feeds a queue")
            elif "QueueSize" in kinds and threading.current_thread() is threading.main_thread():
                self._stop(session, [], "where it first looks at a queue")

        @wrap(BaseSession, "_do_run")
        def run(original: Any, session: Any, handle: Any, targets: Any, fetched: Any, feeds: Any, *rest: Any) -> Any:
            check(session, fetched, targets, {key.deref().name for key in feeds})
            return original(session, handle, targets, fetched, feeds, *rest)

        @wrap(BaseSession, "make_callable")
        def through_run(original: Any, session: Any, fetches: Any, feed_list: Any = None, **options: Any) -> Any:
            if self._is_ours(session) or feed_list:
                return original(session, fetches, feed_list, **options)
            return lambda **run_options: session.run(fetches, **run_options)

        @wrap(BaseSession, "_make_callable_from_options")
        def keras_step(original: Any, session: Any, options: Any) -> Any:
            find = session.graph.as_graph_element
            check(session, [find(name) for name in options.fetch], list(map(find, options.target)), set(options.feed))
            return original(session, options)

    def _is_ours(self, session: Any) -> bool:
        return threading.current_thread().name == _JOB or getattr(session, "is_private", False)

    def _stop(self, session: Any, fetched: list[Any], reason: str) -> NoReturn:
        self._graphs[session.graph] = session
        line: Location | None = current_user_line()
        if threading.current_thread() is not threading.main_thread():
            time.sleep(_MAIN_THREAD_GRACE_SECONDS)
        where = f" at {line}," if line else ""
        self.finish(f"The script was stopped{where} {reason}. A pipeline that it builds later was not seen.", fetched)

    def finish(self, stop: str | None, fetched: list[Any] | None = None) -> NoReturn:
        """Do the job and end the process. Any other thread that gets here waits for ever."""
        self._finishing.acquire()
        status = 1

        def work() -> None:
            nonlocal status
            status = self._job(lambda: self._captured(stop, fetched or []))

        try:
            sys.stdout.flush()
            sys.stdout, sys.stderr = self._streams
            sys.stdout.flush()
            os.dup2(self._stdout, 1)
            worker = threading.Thread(target=work, name=_JOB, daemon=True)
            worker.start()
            worker.join()
            sys.stdout.flush()
        except KeyboardInterrupt:
            status = 130
        except OSError:
            traceback.print_exc(limit=0)
        finally:
            os._exit(status)

    def _captured(self, stop: str | None, fetched: list[Any]) -> Captured:
        found: list[Description | Declined] = []
        if self._graphs:
            from tf1compat.pipeline.survey import survey

            live = {graph: s if s is not None and not s._closed else None for graph, s in self._graphs.items()}
            for graph, session in live.items():
                # A script that builds a graph only to export and import it has each pipeline twice.
                if session is not None or not any(_repeats(graph, other) for other in live if live[other]):
                    found += survey(graph, session, [tensor for tensor in fetched if tensor.graph is graph])
        if not found:
            raise BadInput(
                "the script built no queue pipeline",
                stop or "It ran to its end without taking from a queue or a reader.",
                "A pipeline starts at a producer, such as tf.train.string_input_producer. "
                "feed_dict and tf.data input need no translation.",
            )
        return Captured(found, stop)


_JOB = "tf1compat job"


def _repeats(graph: Any, other: Any) -> bool:
    from tf1compat.pipeline import hooks

    mine, theirs = ({runner.name for runner in hooks.runners_of(g)} for g in (graph, other))
    imported = any(not hasattr(runner.queue, "dequeue") for runner in hooks.runners_of(other))
    return imported and mine <= theirs
