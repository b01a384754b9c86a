"""Records what a script's first training steps are given, and stops the script when it has seen enough."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from typing import NoReturn

import numpy as np
import tensorflow as tf

from tf1compat._locations import current_user_line
from tf1compat._messages import Unsupported
from tf1compat.graph import ops, steps
from tf1compat.hooks import Layer, sessions
from tf1compat.hooks.sessions import Session
from tf1compat.program.looking import Looking
from tf1compat.training import lifting, notes
from tf1compat.training.description import Call, Optimizer, Run, Training

#: (steps, seconds of processor time). The script is stopped once it has reached both numbers of any pair.
_ENOUGH = ((24, 3.0), (6, 30.0), (2, 120.0))
#: While an optimizer has yet to run, the loop may not have shown all of its runs.
_SECONDS_FOR_IDLE_OPTIMIZERS = 15.0
#: A rate that Python feeds or assigns is known only as far as it is seen, so such a script is watched for longer.
_SECONDS_FOR_FED_RATES = 10.0
_MOST_CALLS = 3000
_MOST_CALLS_WITH_FED_RATES = 30_000
_MOST_CALLS_WITH_BATCHES = 500
_MOST_BATCH_BYTES = 128 << 20
_LEAST_CALLS_WITH_BATCHES = 12
_MOST_EVALUATIONS = 8
_MOST_CALLS_BEFORE_TRAINING = 32


def _is_rate_from_python(optimizer: Optimizer) -> bool:
    """Whether its rate depends on a placeholder, or on a variable that is no step count."""
    rate = optimizer.settings.get("learning_rate")
    behind = ops.reachable([] if rate is None else [rate.op], lambda op: [tensor.op for tensor in op.inputs])
    return any(
        op.type.startswith("Placeholder") or (lifting.may_be_assigned(op) and op.get_attr("dtype").is_floating)
        for op in behind
    )


def _values_of(
    variables: list[tf.Variable], proceed: Callable[[sessions.Run], list[np.ndarray]], session: Session
) -> dict[str, np.ndarray]:
    """Those that have a value, by name, in few runs: each new kind of run takes a pass over the whole graph."""
    try:
        values = proceed(sessions.Run(session, list(map(session.graph.as_graph_element, variables)), [], {}))
    except tf.errors.OpError:
        if not (half := len(variables) // 2):
            return {}
        return _values_of(variables[:half], proceed, session) | _values_of(variables[half:], proceed, session)
    return {variable.op.name: np.array(value) for variable, value in zip(variables, values, strict=True)}


class StepRecorder:
    """Records the runs of the first session and thread that train. Runs of any other pass untouched."""

    def __init__(self, looking: Looking, finish: Callable[[], NoReturn]) -> None:
        self._looking, self._finish = looking, finish
        self._session: Session | None = None
        self._thread: int | None = None
        self._kinds: dict[object, Run] = {}
        self._calls: list[Call] = []
        self._evaluations: dict[Run, Call] = {}
        self._start: dict[str, np.ndarray] = {}
        self._started_at = self._checked_at = 0.0
        self._bytes = 0
        self._has_fed_rate: bool | None = None
        self._refusal: Unsupported | None = None
        notes.install()
        sessions.on_run.add(Layer.PROGRAM, self._record)
        sessions.on_close.add(Layer.PROGRAM, self._stop_before_closing)

    def training(self) -> Training | None:
        """Lift what was recorded. None if no training step was finished."""
        if self._refusal:
            raise self._refusal
        if not (self._session and self._has_trained()):
            return None
        graph = self._session.graph
        calls = [call for call in self._calls if call.run.fetches[0].graph is graph]
        evaluations = [call for call in self._evaluations.values() if call.run.fetches[0].graph is graph]
        return lifting.lift(self._session, calls, evaluations, self._start)

    def _has_trained(self) -> bool:
        return any(call.run.updates for call in self._calls)

    def _stop_before_closing(self, proceed: Callable[[Session], None], session: Session) -> None:
        """Do the job before the session that trained is closed, since the job needs it."""
        if session is self._session and self._has_trained() and not self._looking.is_finishing:
            self._finish()
        proceed(session)

    def _record(self, proceed: Callable[[sessions.Run], list[np.ndarray]], event: sessions.Run) -> list[np.ndarray]:
        """The hook on `sess.run`: keep what the run is fed, and fetch the batch that it dequeues too."""
        is_other = self._session and (event.session is not self._session or threading.get_ident() != self._thread)
        if self._looking.is_finishing or is_other or not (run := event.once(self._describe)):
            return proceed(event)
        if not run.writes and (run in self._evaluations or len(self._evaluations) >= _MOST_EVALUATIONS):
            return proceed(event)
        if run.updates and not self._session:
            self._begin(proceed, event)
        keeps_batch = not run.writes or self._has_room()
        taken = [each.tensor for each in run.inputs if each.source and keeps_batch]
        if taken and event.is_fixed:
            return proceed(event) if not run.writes else self._refuse(run, "a Keras function or a partial_run")
        if not all(map(event.session.graph.is_fetchable, taken)):
            return proceed(event) if not run.writes else self._refuse(run, "a tf.cond or a tf.while_loop")
        extra = [tensor for tensor in taken if not any(tensor is fetched for fetched in event.fetched)]
        fetched = [*event.fetched, *extra]
        results = proceed(event.changed(fetched, event.targets, event.feeds) if extra else event)
        values = {ref.deref().name: value for ref, value in event.feeds.items() if keeps_batch or not np.ndim(value)}
        if taken:
            names = {tensor.name for tensor in taken}
            values |= {
                tensor.name: value for tensor, value in zip(fetched, results, strict=True) if tensor.name in names
            }
        # Copies, since a script may fill the same array for every batch.
        self._keep(Call(run, {name: np.array(value) for name, value in values.items()}))
        return results[: len(event.fetched)] if extra else results

    def _describe(self, event: sessions.Run) -> Run | None:
        """The kind of a run that writes or evaluates the model; None for any other."""
        needed = event.needed_ops()
        kinds = set(map(ops.kind, needed))
        if not kinds & ops.VARIABLES or "Restore" in kinds or "Save" in kinds:
            return None
        writes = frozenset(filter(steps.writes_variable, needed))
        is_training = steps.is_training_step(needed)
        initializers = {each.initializer for each in lifting.variables_of(event.session.graph)}
        if not is_training and (kinds & ops.ENQUEUES or (writes and writes <= initializers)):
            return None
        feeds = [(reference.deref(), np.ndim(value)) for reference, value in event.feeds.items()]
        run = lifting.lift_run([*event.fetched, *event.targets], feeds, current_user_line())
        if not run.writes:
            return run if any(each.is_used and not each.is_setting for each in run.inputs) else None
        used = frozenset(each.tensor.name for each in run.inputs if each.is_used)
        return self._kinds.setdefault((run.updates or run.writes, used), run)

    def _begin(self, proceed: Callable[[sessions.Run], list[np.ndarray]], event: sessions.Run) -> None:
        """Read every variable that has a value, just before the first training run."""
        self._session, self._thread = event.session, threading.get_ident()
        self._start = _values_of(lifting.variables_of(event.session.graph), proceed, event.session)
        self._started_at = time.process_time()

    def _has_room(self) -> bool:
        """Whether another call's batch may be kept. Later calls keep only their scalar feeds."""
        count = len(self._calls)
        return count < _LEAST_CALLS_WITH_BATCHES or (
            count < _MOST_CALLS_WITH_BATCHES and self._bytes < _MOST_BATCH_BYTES
        )

    def _keep(self, call: Call) -> None:
        """Store a call, and stop the script if it was the last one needed."""
        if not call.run.writes:
            self._evaluations[call.run] = call
            return
        self._calls.append(call)
        if not self._session:
            del self._calls[:-_MOST_CALLS_BEFORE_TRAINING]
            return
        self._bytes += sum(value.nbytes for value in call.values.values())
        if self._has_seen_enough():
            self._finish()

    def _has_seen_enough(self) -> bool:
        """Whether the loop has shown its pattern of runs, for long enough."""
        assert self._session
        if self._has_fed_rate is None:
            self._has_fed_rate = any(map(_is_rate_from_python, notes.of(self._session.graph).optimizers))
        if len(self._calls) >= (_MOST_CALLS_WITH_FED_RATES if self._has_fed_rate else _MOST_CALLS):
            return True
        seconds = time.process_time() - self._started_at
        if seconds < max(_SECONDS_FOR_FED_RATES if self._has_fed_rate else _ENOUGH[0][1], self._checked_at + 0.5):
            return False
        self._checked_at = seconds
        rhythm = lifting.training_rhythm(self._calls)
        written = {write for run in self._kinds.values() for write in run.writes}
        is_one_idle = any(written.isdisjoint(each.writes) for each in notes.of(self._session.graph).optimizers)
        if not rhythm or (is_one_idle and seconds < _SECONDS_FOR_IDLE_OPTIMIZERS):
            return False
        return any(rhythm.steps >= count and seconds >= least for count, least in _ENOUGH)

    def _refuse(self, run: Run, place: str) -> NoReturn:
        """Stop the script, and have `training` raise, because the batch is dequeued inside `place`."""
        self._refusal = Unsupported(
            f"{run.location}: the training step takes its batch inside {place}, where it can't be recorded",
            "Take the batch outside, or feed it.",
        )
        self._finish()
