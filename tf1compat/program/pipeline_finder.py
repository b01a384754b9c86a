"""Notes the graphs in which a script builds queues, and stops the script when it first needs one."""

from __future__ import annotations

import functools
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from typing import NoReturn

import numpy as np
import tensorflow as tf

from tf1compat._locations import Location, current_user_line, is_user_file
from tf1compat.graph import ops, steps
from tf1compat.hooks import Layer, queue_notes, runners, sessions
from tf1compat.hooks.runners import CreateThreads, Threads
from tf1compat.hooks.sessions import Run, Session
from tf1compat.pipeline.description import Description
from tf1compat.pipeline.feeding import step_feeds
from tf1compat.pipeline.survey import Declined, survey
from tf1compat.pipeline.wiring import Wiring
from tf1compat.program.feed_recorder import FeedRecorder
from tf1compat.program.looking import Looking

#: How long a helper thread, such as a Supervisor's summary loop, waits for the main thread to stop first.
_MAIN_THREAD_GRACE_SECONDS = 3.0
#: How long a thread that has fed enough waits for that. The main thread may still be building its model.
_FEEDER_GRACE_SECONDS = 90
#: The most runs that may dequeue for the sake of a queue that Python feeds.
_MOST_LET_THROUGH = 2000


class PipelineFinder:
    """Stops the script at its first run that trains or dequeues, and lifts the pipelines built by then.

    A dequeue is let through if Python may feed its result to another queue.
    """

    def __init__(self, looking: Looking, finish: Callable[[str], NoReturn]) -> None:
        """`finish` is called, with a sentence that says where, to stop the script."""
        self._looking, self._finish = looking, finish
        #: Each graph that has a queue, with its session once it has one.
        self._graphs: dict[tf.Graph, Session | None] = {}
        self._recorder = FeedRecorder()
        #: For each runner that the script has started, the call that really starts it.
        self._starters: dict[tuple[Session, runners.QueueRunner], Callable[[], Threads]] = {}
        self._dequeues_let_through = 0
        self._fetched: list[tf.Tensor] = []
        self._steps_left = looking.script.after_steps
        #: Every line of the user's that was running when a queue was made.
        self.reached: set[Location] = set()
        queue_notes.install()
        queue_notes.queue_listeners.append(self._note_graph)
        runners.on_create_threads.add(Layer.PROGRAM, self._hold_back_runner)
        sessions.on_run.add(Layer.PROGRAM, self._on_run)

    def pipelines(self) -> list[Description | Declined]:
        """Lift every pipeline that has been built, in the order that the script built them."""
        found: list[Description | Declined] = []
        live = {
            graph: session for graph, session in self._graphs.items() if session and not sessions.is_closed(session)
        }
        for graph in self._graphs:
            # A script that builds a graph only to export and import it has each pipeline twice.
            if graph in live or not any(_is_imported_into(graph, other) for other in live):
                self._recorder.finish(graph, live.get(graph))
                found += survey(graph, live.get(graph), [tensor for tensor in self._fetched if tensor.graph is graph])
        return found

    def _note_graph(self, graph: tf.Graph) -> None:
        """Note a graph in which a queue is being made, and the user's lines that are making it."""
        if not self._looking.is_finishing:
            self._graphs.setdefault(graph, None)
            stack = (Location(frame.f_code.co_filename, line) for frame, line in traceback.walk_stack(None))
            self.reached.update(place for place in stack if is_user_file(place.file))

    def note_results(self, results: object) -> None:
        """Take the tensors that a function returned for those that the script wants from its pipeline."""
        self._fetched += [t for t in tf.nest.flatten(results, expand_composites=True) if isinstance(t, tf.Tensor)]

    def _hold_back_runner(self, proceed: Callable[[CreateThreads], Threads], event: CreateThreads) -> Threads:
        """Start no runner thread, but keep the means to. With `--after-steps` they start as usual."""
        if self._looking.in_job():
            return proceed(event)
        self._graphs[event.session.graph] = event.session
        if self._steps_left:
            return proceed(event)
        start = functools.partial(proceed, event._replace(coordinator=None, daemon=True, start=True))
        self._starters[event.session, event.runner] = start
        return []

    def _on_run(self, proceed: Callable[[Run], list[np.ndarray]], run: Run) -> list[np.ndarray]:
        """The hook on `sess.run`: record the run, let it through, or stop the script."""
        if self._looking.in_job() or threading.get_ident() in sessions.runner_threads:
            return proceed(run)
        kinds = set(map(ops.kind, run.needed_ops()))
        is_main = threading.current_thread() is threading.main_thread()
        if self._steps_left:
            return self._count_step(proceed, run, is_main, kinds)
        if kinds & ops.ENQUEUES and (results := self._recorder.record(proceed, run)) is not None:
            return results
        if kinds & ops.ENQUEUES and not is_main:
            self._wait_as_on_a_full_queue()
        if "QueueClose" in kinds:
            self._recorder.note_closing(run)
        if kinds & ops.DEQUEUES_AND_READS and not self._start_for_feeding(run):
            self._stop(run, run.fetched, "where it first takes from a queue")
        if steps.is_training_step(run.needed_ops()):
            self._stop(run, run.fetched, "at its first training step")
        if kinds & ops.ENQUEUES:
            self._stop(run, run.fetched, "while it was feeding a queue")
        if "QueueSize" in kinds and is_main:
            self._stop(run, (), "where it first looks at a queue")
        return proceed(run)

    @staticmethod
    def _wait_as_on_a_full_queue() -> None:
        """Let the main thread come to its first step, which shows what it fetches and feeds."""
        time.sleep(_FEEDER_GRACE_SECONDS)

    def _start_for_feeding(self, run: Run) -> bool:
        """Start the runners that a run needs, if Python may feed its results to another queue. False if not."""
        if steps.is_training_step(run.needed_ops()) or not self._recorder.may_feed_from(run):
            return False
        wiring = Wiring(queue_notes.runners_of(run.session.graph))
        dequeues = [op for op in run.needed_ops() if ops.kind(op) in ops.DEQUEUES_AND_READS]
        needed = {(run.session, runner) for dequeue in dequeues for runner in wiring.runners_behind(dequeue)}
        self._dequeues_let_through += 1
        if not needed or not needed <= self._starters.keys() or self._dequeues_let_through > _MOST_LET_THROUGH:
            return False
        for key in needed:
            # TensorFlow ignores this for a runner that is running already.
            self._starters[key]()
        return True

    def _count_step(
        self, proceed: Callable[[Run], list[np.ndarray]], run: Run, is_main: bool, kinds: set[str]
    ) -> list[np.ndarray]:
        """Let a run through while `--after-steps` has steps left, and count it if it is one."""
        is_step = kinds & ops.DEQUEUES_AND_READS or steps.is_training_step(run.needed_ops())
        if is_step and (is_main or not kinds & ops.ENQUEUES):
            self._graphs[run.session.graph] = run.session
            self._steps_left = max(self._steps_left - 1, 0)
            known = set(map(id, self._fetched))
            self._fetched += [tensor for tensor in run.fetched if id(tensor) not in known]
        return proceed(run)

    def _stop(self, run: Run, fetched: Sequence[tf.Tensor], reason: str) -> NoReturn:
        """Note what the run fetches and feeds, and end the script. `reason` tells the user where."""
        self._graphs[run.session.graph] = run.session
        line = current_user_line()
        self._recorder.wait_for_threads(run)
        if threading.current_thread() is not threading.main_thread():
            time.sleep(_MAIN_THREAD_GRACE_SECONDS)
        if not self._looking.is_finishing:
            step_feeds(run.session.graph).update({fed.deref().name: value for fed, value in run.feeds.items()})
            self._fetched += fetched
        where = f" at {line}," if line else ""
        self._finish(f"The script was stopped{where} {reason}. A pipeline that it builds later was not seen.")


def _is_imported_into(graph: tf.Graph, other: tf.Graph) -> bool:
    """Whether `other` has imported queue runners, with one of the same name for each of `graph`'s."""
    mine, theirs = ({runner.name for runner in queue_notes.runners_of(each)} for each in (graph, other))
    imported = any(not hasattr(runner.queue, "dequeue") for runner in queue_notes.runners_of(other))
    return imported and mine <= theirs
