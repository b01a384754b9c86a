"""Follows a script's steps, stops it after enough of them, and gives the verdict.

The data is examined when a step first draws on it, since a script may well delete it or change folder at its end.
A stopped script is not unwound, so its `finally` blocks, which often save a model, do not run.
"""

from __future__ import annotations

import _thread
import contextlib
import sys
import threading
import time
import traceback
from collections.abc import Callable
from typing import NoReturn

import tensorflow as tf

from tf1compat._locations import current_user_line
from tf1compat._messages import counted, say
from tf1compat.diagnose.activity import activity
from tf1compat.diagnose.examination import Examination
from tf1compat.diagnose.finding import Finding, listed, note
from tf1compat.diagnose.observations import log_of, ops_after_dequeues, threads_left, timeout_of
from tf1compat.diagnose.reporter import reporter
from tf1compat.diagnose.rules.loops import Growth
from tf1compat.diagnose.uses import History, Use
from tf1compat.hooks import Layer, queue_notes, sessions
from tf1compat.hooks.sessions import Run, Session
from tf1compat.program.looking import Looking

#: A slow model is stopped after this long, once it has made a few steps.
_SECONDS, _FEWEST_STEPS = 20.0, 6
_LONGEST_STEP_SECONDS = 180.0


class Doctor:
    """Examines each pipeline as the script first uses it. Make one once the hooks of `activity` are in place."""

    def __init__(self, looking: Looking, most_steps: int) -> None:
        self._looking, self._most_steps = looking, most_steps
        self._findings: list[Finding] = []
        self._examinations: dict[tf.Graph, Examination] = {}
        self._histories: list[History] = []
        self._growths: dict[tf.Graph, Growth] = {}
        self._uses: dict[object, Use] = {}
        self._steps, self._written = 0, 0
        self._started = 0.0
        self._lock = threading.RLock()
        reporter.report, reporter.on_hang = self._findings.append, lambda is_hopeless: self._stop("where it hung")
        activity.before_step = self._before_step
        sessions.on_close.add(Layer.PROGRAM, self._on_close)

    def _on_close(self, proceed: Callable[[Session], None], session: Session) -> None:
        """The hook on `Session.close`."""
        # A session is also closed when it is collected, which can happen anywhere.
        is_collected = any(frame.f_code.co_name == "__del__" for frame, _ in traceback.walk_stack(None))
        if not sessions.is_closed(session) and not is_collected:
            self._note_live_runners(session)
        proceed(session)

    def _before_step(self, step: Run) -> None:
        """Record a run that dequeues or trains, or stop the script if enough have been seen."""
        if self._looking.in_job():
            return
        with self._lock, activity.unobserved():
            use = self._use(step)
            if not use.dequeues and not use.trains:
                return
            if self._has_seen_enough():
                self._stop(f"at {current_user_line() or 'a step'}")
            self._steps += 1
            if self._steps == 1:
                _thread.start_new_thread(self._stop_on_endless_step, ())
            if self._steps <= 2:
                self._started = time.monotonic()
            self._growths.setdefault(step.session.graph, Growth(step.session.graph)).note_step()
            if use.dequeues:
                self._history(step.session).steps.append(use)

    def _use(self, step: Run) -> Use:
        """The Use for this run's line, fetches and feeds. A new one has its pipelines examined."""
        graph, line = step.session.graph, current_user_line()
        key = graph, line, step.key
        if key not in self._uses:
            examination = self._examination(graph)
            in_background = line is None and threading.current_thread() is not threading.main_thread()
            place = str(line or "a background thread, such as a Supervisor's")
            use = Use(
                examination.input_graph,
                place,
                frozenset(ops_after_dequeues(step)),
                tuple(step.fetched),
                step.fed_names,
                in_background,
            )
            self._uses[key] = use
            if use.dequeues:
                began = time.monotonic()
                self._examine(examination, use, step.session)
                self._started += time.monotonic() - began
        return self._uses[key]

    def _examine(self, examination: Examination, use: Use, session: Session) -> None:
        """Apply the rules to the pipelines behind `use`, and to the others whose runners have started."""
        try:
            examination.of_use(use)
            examination.of_unused(lambda runner: threads_left(runner, session) is not None)
        except Exception as error:
            reporter.tell(note(f"{use.where}: the pipeline could not be examined: {type(error).__name__}: {error}"))
        if (timeout := timeout_of(session)) and use.enqueues:
            reporter.tell(
                note(
                    f"the session has operation_timeout_in_ms={timeout}, which also applies to its queue runners",
                    "One that waits that long on a full queue dies, and the input seems to end early.",
                )
            )

    def _examination(self, graph: tf.Graph) -> Examination:
        if graph not in self._examinations:
            self._examinations[graph] = Examination(graph, reporter.tell)
        return self._examinations[graph]

    def _history(self, session: Session) -> History:
        """The session's History, brought up to date with the graph and its running runners."""
        log = log_of(session)
        if log.history is None:
            log.history = History(self._examination(session.graph).input_graph)
            self._histories.append(log.history)
        log.history.input_graph = self._examination(session.graph).input_graph
        log.history.running |= {
            r for r in log.history.input_graph.wiring.runners if threads_left(r, session) is not None
        }
        return log.history

    def _has_seen_enough(self) -> bool:
        """Whether the limit of steps or of time is reached, and no record was written since the last step."""
        # A script that is writing records would be left with half a file.
        before, self._written = self._written, sum(writer.written for writer in list(activity.writers.values()))
        is_late = self._steps >= _FEWEST_STEPS and time.monotonic() - self._started > _SECONDS
        return self._written <= before and (self._steps >= self._most_steps or is_late)

    def _note_live_runners(self, session: Session) -> None:
        """Add a note if a session is closed before its runners were asked to stop."""
        log = log_of(session)
        stopped = any(coordinator.should_stop() for coordinator in log.coordinators)
        alive = sum(threads_left(runner, session) or 0 for runner in queue_notes.runners_of(session.graph))
        line = current_user_line()
        if alive and log.starts and not stopped and line:
            reporter.tell(
                note(
                    f"{line}: the session is closed with {counted(alive, 'queue runner thread')} still alive",
                    'That is harmless, but they may print "Enqueue operation was cancelled". To end quietly, start '
                    "them with a Coordinator, and call coord.request_stop() and coord.join(threads) first.",
                )
            )

    def _stop_on_endless_step(self) -> None:
        """On a thread of its own, stop the script if one step takes too long."""
        steps, since = 0, 0.0
        while True:
            time.sleep(1)
            if steps != self._steps or not activity.waiting:
                steps, since = self._steps, time.monotonic()
            elif time.monotonic() - since > _LONGEST_STEP_SECONDS:
                self._stop(f"in a step that had taken {_LONGEST_STEP_SECONDS:.0f} s", is_undecided=True)

    def _stop(self, where: str, is_undecided: bool = False) -> NoReturn:
        """Hold the script where it is, print the verdict and exit."""
        self._lock.acquire()  # Never released, so that every other thread stops at its next step.
        self._looking.finish(lambda: self._verdict(f"The script was stopped {where}.", is_undecided))

    def after_script(self) -> NoReturn:
        """Print the verdict and exit, once the script has ended and any traceback is printed."""
        error, failure = self._looking.error, self._looking.failure
        if not failure:
            reporter.ended()
        elif error and not isinstance(error, SystemExit):
            reporter.uncaught(error)
        self._lock.acquire()
        self._looking.finish(lambda: self._verdict(f"The script {failure or 'ran to its end'}.", bool(failure)))

    def _verdict(self, ending: str, is_undecided: bool) -> int:
        """Print the findings, faults first, and return the exit status. `ending` says how the script ended."""
        with activity.unobserved():
            reporter.finish()
            for graph, examination in self._examinations.items():
                if not self._histories:
                    with contextlib.suppress(Exception):
                        examination.of_unused(lambda runner: True)
                for history in (history for history in self._histories if history.input_graph.graph is graph):
                    examination.of_history(history)
            self._findings += [finding for growth in self._growths.values() for finding in growth.findings()]
            found = sorted(self._findings, key=lambda finding: finding.is_note)
            for finding in found:
                finding.show(sys.stdout)
            faults = sum(not finding.is_note for finding in found)
            if faults:
                headline, status = f"{counted(faults, 'fault')} found", 1
            elif is_undecided:
                headline, status = "undecided", 3
            else:
                headline, status = "no fault found", 0
            say(headline, *self._coverage(ending), file=sys.stdout)
            return status

    def _coverage(self, ending: str) -> list[str]:
        """The lines that say what was examined, and what was not."""
        examinations = self._examinations.values()
        pipelines = sum(len(e.last_dequeues) for e in examinations)
        files = set().union(*(e.files for e in examinations))
        if not pipelines:
            return [ending, "It drew on no queue pipeline, so there was nothing to examine."]
        lines = [
            f"{ending} Examined: {counted(self._steps, 'step')}, {counted(pipelines, 'queue')} that it takes from, "
            f"{counted(len(files), 'listed file')}."
        ]
        if unread := [place for e in examinations for place in e.unread]:
            lines.append(f"The files behind {listed(unread)} are remote or chosen as it runs, and were not read.")
        if any(e.was_cut_short for e in examinations):
            lines.append(
                "There was time for only the first part of the data. `tf1compat inspect` reads records in full."
            )
        return lines
