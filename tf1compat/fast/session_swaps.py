"""Decides which of one session's pipelines tf.data serves, and what each `sess.run` needs from them."""

from __future__ import annotations

import dataclasses
import threading
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tf1compat._messages import Error, say
from tf1compat.engines import files
from tf1compat.fast import obstacles, report
from tf1compat.fast.served import Served, StartRunner, dequeued_tensors, stays_on_queues
from tf1compat.graph import ops, steps
from tf1compat.graph.internals import TensorReference
from tf1compat.graph.ops import Op
from tf1compat.hooks import queue_notes
from tf1compat.hooks.runners import QueueRunner
from tf1compat.hooks.sessions import Run, Session
from tf1compat.pipeline import survey
from tf1compat.pipeline.description import Description
from tf1compat.pipeline.wiring import Wiring

_MOST_PLANS = 1024
_START_SECONDS = 30
_ONLY_ASKS_IF_INITIALISED = ("IsVariableInitialized", "VarIsInitializedOp")
_UNFEEDABLE = "it is run through a Keras function or partial_run, which can't be fed"
_Feeds = dict[TensorReference, np.ndarray]


class Take(NamedTuple):
    """One element that a run needs from a served pipeline."""

    served: Served
    #: The tensors that it is fed into.
    tensors: list[TensorReference]
    #: What to feed beside its values.
    muting: _Feeds
    #: The dequeue's batch size, if the run's feeds have a say in it.
    fed_size: tf.Tensor | None


class CounterUse(NamedTuple):
    """A run's use of a served pipeline's epoch counter."""

    served: Served
    reason: str
    writes: bool


@dataclasses.dataclass
class Plan:
    """What to feed into one kind of `sess.run`, and what to watch in it."""

    takes: list[Take] = dataclasses.field(default_factory=list)
    feeds: _Feeds = dataclasses.field(default_factory=dict)
    #: Values that the run may ask for, and that the unused readers would get wrong.
    answers: _Feeds = dataclasses.field(default_factory=dict)
    sizes: list[tuple[Served, Op]] = dataclasses.field(default_factory=list)
    closes: list[Served] = dataclasses.field(default_factory=list)
    #: Writes to variables that a pipeline reads. Each may leave the value as it is.
    writes: list[tuple[Served, Op]] = dataclasses.field(default_factory=list)
    counter_uses: list[CounterUse] = dataclasses.field(default_factory=list)
    #: Dequeues whose runners have not been started yet.
    early: list[Op] = dataclasses.field(default_factory=list)


class Swaps:
    """The pipelines of one session."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.served: list[Served] = []
        #: For each runner that has been started, who serves it; None if it runs for real.
        self.by_runner: dict[tuple[str, ...], Served | None] = {}
        self.decided: set[Op] = set()
        #: The ops behind calls that bypass `sess.run`, which nothing can be fed into.
        self.unfeedable: set[Op] = set()
        self._bypassed: set[object] = set()
        self.plans: dict[object, Plan] = {}
        self.lock = threading.Condition()
        #: Dequeues that some run is already waiting on, in the real queues.
        self.awaited: set[Op] = set()

    def decide(self, runner: QueueRunner, start_runner: StartRunner, service: str | None) -> Served | None:
        """Who serves the pipeline of a runner that the script starts. None if the runner must really run."""
        with self.lock:
            key = queue_notes.runner_key(runner)
            if key not in self.by_runner:
                wiring, groups = survey.pipelines_fed_by(runner, self.session.graph)
                for last_dequeues in (
                    last_dequeues for last_dequeues in groups if ops.queue_of(last_dequeues[0]) not in self.decided
                ):
                    self.decided.add(ops.queue_of(last_dequeues[0]))
                    served = self._serve(last_dequeues, wiring, start_runner, service)
                    for behind in wiring.runners_behind(last_dequeues[0]):
                        self.by_runner.setdefault(queue_notes.runner_key(behind), served)
                    self.served += [served] if served else []
                self.by_runner.setdefault(key, None)
                self.plans.clear()
                self.lock.notify_all()
            return self.by_runner[key]

    def _serve(
        self, last_dequeues: tuple[Op, ...], wiring: Wiring, start_runner: StartRunner, service: str | None
    ) -> Served | None:
        try:
            description = survey.lift_from(last_dequeues, wiring, self.session, with_decoding=False)
            if isinstance(description, survey.Declined):
                raise description.error
            if obstacle := self._obstacle(description):
                raise Error(obstacle)
            files.forget(description.root)
            files.check_all(description.root)
            if obstacles.is_filtered_empty(description):
                raise Error("its keep_input let no example through in a whole pass")
            served = Served(self.session, description, service, start_runner)
        except Error as error:
            reason = error.args[0]
        except Exception as error:
            # The queues are always there to fall back on, so no fault of ours need stop the script.
            reason = f"its tf.data form could not be built ({report.in_brief(error)})"
        else:
            served.on_hand_back = self.plans.clear
            report.record(last_dequeues[0], "tf.data", "lifted and swapped" + (f", on {service}" if service else ""))
            return served
        stays_on_queues(last_dequeues[0], reason)
        return None

    def _obstacle(self, description: Description) -> str | None:
        if any(queue_notes.runner_key(runner) in self.by_runner for runner in description.runners):
            return "some of its runners were started before the rest of it was built"
        if self.awaited.intersection(description.dequeues):
            return "a step was already waiting on it when its runners started"
        if self.unfeedable.intersection(description.last_dequeues):
            return _UNFEEDABLE
        return obstacles.first_obstacle(description, self.session)

    def plan(self, run: Run) -> Plan:
        """What to feed into this run, and into every later one of its kind."""
        plan = self.plans.get(run.key)
        if plan is None:
            with self.lock:
                if len(self.plans) > _MOST_PLANS:
                    self.plans.clear()
                plan = self.plans[run.key] = self._new_plan(run)
        return plan

    def plan_once_started(self, run: Run) -> Plan:
        """For a run that is ahead of its runners, as a Supervisor's summary thread is. It can't be fed once begun."""
        patience = 0 if threading.current_thread() is threading.main_thread() else _START_SECONDS
        with self.lock:
            self.lock.wait_for(lambda: not self.plan(run).early, patience)
            plan = self.plan(run)
            self.awaited.update(plan.early)
            return plan

    def _new_plan(self, run: Run) -> Plan:
        active, fed = [served for served in self.served if served.active], run.fed_names
        owners = {
            tensor.name: (served, dequeue)
            for served in active
            for dequeue, tensors in served.last_dequeues.items()
            for tensor in tensors
        }
        needed = steps.needed_ops([*run.fetched, *run.targets], fed | owners.keys())
        used = {tensor.name for tensor in run.fetched} | {tensor.name for op in needed for tensor in op.inputs}
        last_dequeues = dict.fromkeys(owner for name, owner in owners.items() if name in used and name not in fed)
        plan = Plan([_take(served, last_dequeue, run) for served, last_dequeue in last_dequeues])
        plan.counter_uses = [use for served in active if (use := _counter_use(served, needed, run))]
        for _, last_dequeue in {owners[name] for name in fed & owners.keys()} - last_dequeues.keys():
            plan.feeds |= _taking_nothing(last_dequeue, run)
        for op in ops.in_order(op for op in needed if op.inputs and _is_handle(op.inputs[0])):
            if any(self._changes_plan(served, op, plan) for served in active):
                self.plans.clear()
                return self._new_plan(run)
            if survey.dequeues_data(op) and not any(ops.queue_of(op) in s.description.queues for s in self.served):
                self._note_unswapped(op, plan)
        return plan

    def _note_unswapped(self, dequeue: Op, plan: Plan) -> None:
        queue = ops.queue_of(dequeue)
        wiring = Wiring(queue_notes.runners_of(dequeue.graph))
        is_inner = any(ops.queue_of(op) is queue for op in wiring.fills if ops.kind(op) not in ops.COUNTERS)
        runners = wiring.runners_behind(dequeue)
        if not all(queue_notes.runner_key(runner) in self.by_runner for runner in runners):
            plan.early.append(dequeue)
        elif queue not in self.decided and not is_inner:
            self.decided.add(queue)
            stays_on_queues(
                dequeue, "it was built after its runners had started" if runners else "no QueueRunner fills it"
            )

    def _changes_plan(self, served: Served, op: Op, plan: Plan) -> bool:
        """Deal with an op that works on a queue, reader or variable. True if the plan must be made again."""
        description, kind, target = served.description, ops.kind(op), ops.origin(op.inputs[0]).op
        where = ops.location(op) or op.name
        if survey.dequeues_data(op) and ops.queue_of(op) in description.queues:
            if ops.queue_of(op) is not ops.queue_of(description.last_dequeues[0]) and not description.root.ordered:
                if not description.root.endless:
                    say(f"{where}: {op.name} is fetched beside the batches. Under --fast it takes no example from them")
                served.run_beside(Wiring(description.runners).runners_behind(op))
                return False
            is_plain = not ops.guarded(ops.in_order(ops.ancestors([op]))).intersection([op])
            if (
                op not in served.last_dequeues
                and is_plain
                and survey.manner_of(op) == survey.manner_of(description.last_dequeues[0])
            ):
                served.last_dequeues[op] = dequeued_tensors(op)
            else:
                served.hand_back(f"{where}: the script runs {op.name} itself, and not for a batch's values")
            return True
        if target in description.queues and kind == "QueueSize":
            plan.sizes.append((served, op))
        elif target in description.queues and kind == "QueueClose":
            plan.closes.append(served)
        elif target in description.state.variables and steps.writes_variable(op):
            plan.writes.append((served, op))
        elif kind.startswith("ReaderNum") and target in obstacles.readers_of(description) and served.is_over:
            plan.answers[op.outputs[0].ref()] = served.final_count(op)
        elif (target in description.queues and kind in ops.ENQUEUES) or (
            target in obstacles.readers_of(description) and kind.startswith(obstacles.READER_STATE)
        ):
            served.hand_back(f"{where}: the script runs {op.type} on {target.name}")
            return True
        return False

    def bypass(self, run: Run) -> None:
        """Hand back the pipelines that a run needs, since nothing can be fed into it."""
        if run.key in self._bypassed:
            return
        needed = run.needed_ops()
        with self.lock:
            self._bypassed.add(run.key)
            self.unfeedable |= needed
            for served in self.served:
                if any(survey.dequeues_data(op) and ops.queue_of(op) in served.description.queues for op in needed):
                    served.hand_back(_UNFEEDABLE)
                for variable in served.description.state.variables:
                    if not needed.isdisjoint(steps.writes_to(variable)):
                        served.hand_back(f"a Keras function or partial_run changes {variable.name}")
            self.plans.clear()


def _take(served: Served, last_dequeue: Op, run: Run) -> Take:
    size = last_dequeue.inputs[-1]
    behind = {tensor.name for op in ops.ancestors([size.op]) for tensor in op.outputs}
    is_fed = not _is_handle(size) and not behind.isdisjoint(run.fed_names)
    tensors = [tensor.ref() for tensor in served.last_dequeues[last_dequeue]]
    return Take(served, tensors, _taking_nothing(last_dequeue, run), size if is_fed else None)


def _taking_nothing(last_dequeue: Op, run: Run) -> _Feeds:
    """Should the optimiser leave a control edge on a fed dequeue, one of no elements at least returns at once."""
    if ops.kind(last_dequeue) not in ("QueueDequeueMany", "QueueDequeueUpTo"):
        return {}
    size = last_dequeue.inputs[1]
    is_used = len(size.consumers()) > 1 or any(tensor is size for tensor in run.fetched)
    return {} if is_used else {size.ref(): np.zeros((), np.int32)}


def _counter_use(served: Served, needed: set[Op], run: Run) -> CounterUse | None:
    for variable in served.counters.limits.keys() & needed:
        users = [op for op in ops.users(variable) if op in needed and op.type not in _ONLY_ASKS_IF_INITIALISED]
        if users or any(ops.origin(tensor).op is variable for tensor in run.fetched):
            writes = any(map(steps.writes_variable, users))
            reason = f"the script {'sets' if writes else 'reads'} its epoch counter, {variable.name}"
            return CounterUse(served, reason, writes)
    return None


def _is_handle(tensor: tf.Tensor) -> bool:
    return tensor.dtype == tf.resource or tensor.dtype.name.endswith("_ref")
