"""Notes the graphs in which a script builds queues, and stops the script when it first needs one."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Sequence
from typing import NoReturn

import numpy as np
import tensorflow as tf

from tf1compat._locations import current_user_line
from tf1compat.graph import ops, steps
from tf1compat.hooks import Layer, queue_notes, runners, sessions
from tf1compat.hooks.runners import CreateThreads, Threads
from tf1compat.hooks.sessions import Run, Session
from tf1compat.pipeline.description import Description
from tf1compat.pipeline.survey import Declined, survey
from tf1compat.program.looking import Looking

#: How long a helper thread, such as a Supervisor's summary loop, waits for the main thread to stop first.
_MAIN_THREAD_GRACE_SECONDS = 3.0


class PipelineFinder:
    """Starts none of the script's runners, and lets no run through that dequeues or trains."""

    def __init__(self, looking: Looking, finish: Callable[[str], NoReturn]) -> None:
        """`finish` is called, with a sentence that says where, to stop the script."""
        self._looking, self._finish = looking, finish
        #: Each graph that has a queue, with its session once it has one.
        self._graphs: dict[tf.Graph, Session | None] = {}
        self._fetched: Sequence[tf.Tensor] = ()
        queue_notes.install()
        queue_notes.queue_listeners.append(self._note_graph)
        runners.on_create_threads.add(Layer.PROGRAM, self._start_none)
        sessions.on_run.add(Layer.PROGRAM, self._check)

    def pipelines(self) -> list[Description | Declined]:
        """Lift every pipeline that has been built, in the order that the script built them."""
        found: list[Description | Declined] = []
        live = {
            graph: session for graph, session in self._graphs.items() if session and not sessions.is_closed(session)
        }
        for graph in self._graphs:
            # A script that builds a graph only to export and import it has each pipeline twice.
            if graph in live or not any(_is_imported_into(graph, other) for other in live):
                found += survey(graph, live.get(graph), [tensor for tensor in self._fetched if tensor.graph is graph])
        return found

    def _note_graph(self, graph: tf.Graph) -> None:
        if not self._looking.is_finishing:
            self._graphs.setdefault(graph, None)

    def _start_none(self, proceed: Callable[[CreateThreads], Threads], event: CreateThreads) -> Threads:
        if self._looking.in_job():
            return proceed(event)
        self._graphs[event.session.graph] = event.session
        return []

    def _check(self, proceed: Callable[[Run], list[np.ndarray]], run: Run) -> list[np.ndarray]:
        if self._looking.in_job():
            return proceed(run)
        kinds = set(map(ops.kind, run.needed_ops()))
        is_main = threading.current_thread() is threading.main_thread()
        if kinds & ops.DEQUEUES_AND_READS:
            self._stop(run, run.fetched, "where it first takes from a queue")
        if steps.is_training_step(run.needed_ops()):
            self._stop(run, run.fetched, "at its first training step")
        if kinds & ops.ENQUEUES and run.feeds:
            self._stop(run, run.fetched, "where it first feeds a queue")
        if "QueueSize" in kinds and is_main:
            self._stop(run, (), "where it first looks at a queue")
        return proceed(run)

    def _stop(self, run: Run, fetched: Sequence[tf.Tensor], reason: str) -> NoReturn:
        self._graphs[run.session.graph] = run.session
        line = current_user_line()
        if threading.current_thread() is not threading.main_thread():
            time.sleep(_MAIN_THREAD_GRACE_SECONDS)
        if not self._looking.is_finishing:
            self._fetched = fetched
        where = f" at {line}," if line else ""
        self._finish(f"The script was stopped{where} {reason}. A pipeline that it builds later was not seen.")


def _is_imported_into(graph: tf.Graph, other: tf.Graph) -> bool:
    mine, theirs = ({runner.name for runner in queue_notes.runners_of(each)} for each in (graph, other))
    imported = any(not hasattr(runner.queue, "dequeue") for runner in queue_notes.runners_of(other))
    return imported and mine <= theirs
