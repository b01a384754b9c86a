"""Decides which of one session's pipelines tf.data serves, and what each `sess.run` needs from them."""

from __future__ import annotations

import dataclasses
import threading
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from tf1compat._messages import Error, say
from tf1compat.engines import files
from tf1compat.engines.datasets import Options, count_elements
from tf1compat.engines.feeder import Feeder
from tf1compat.fast import report
from tf1compat.fast.served import Served, dequeued_tensors, stays_on_queues
from tf1compat.graph import ops, steps
from tf1compat.graph.ops import Op
from tf1compat.hooks import queue_notes
from tf1compat.hooks.sessions import Run
from tf1compat.pipeline import survey
from tf1compat.pipeline.description import Description
from tf1compat.pipeline.stages import Filter
from tf1compat.pipeline.state import is_constant, plain_message
from tf1compat.pipeline.variants import variant
from tf1compat.pipeline.wiring import Wiring

_MOST_PLANS = 1024
_START_SECONDS = 30
_READER_STATE = ("ReaderNum", "ReaderSerializeState", "ReaderRestoreState", "ReaderReset")
_Feeds = dict[Any, np.ndarray]
open_feeders: weakref.WeakSet[Feeder] = weakref.WeakSet()


@dataclasses.dataclass
class Plan:
    """What to feed into one kind of `sess.run`."""

    #: Each with what to feed beside its values.
    last_dequeues: list[tuple[Served, Op, _Feeds]] = dataclasses.field(default_factory=list)
    feeds: _Feeds = dataclasses.field(default_factory=dict)
    sizes: list[tuple[Served, Op]] = dataclasses.field(default_factory=list)
    closes: list[Served] = dataclasses.field(default_factory=list)
    #: Dequeues whose runners have not been started yet.
    early: list[Op] = dataclasses.field(default_factory=list)


class Swaps:
    """The pipelines of one session."""

    def __init__(self, session: Any) -> None:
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

    def decide(self, runner: Any, start_runner: Callable[..., Any], service: str | None) -> Served | None:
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
        self, last_dequeues: tuple[Op, ...], wiring: Wiring, start_runner: Any, service: str | None
    ) -> Served | None:
        try:
            description = survey.lift_from(last_dequeues, wiring, self.session, with_decoding=False)
            if isinstance(description, survey.Declined):
                raise description.error
            if obstacle := self._obstacle(description):
                raise Error(obstacle)
            files.check_all(description.root)
            if _is_filtered_empty(description):
                raise Error("its keep_input let no example through in a whole pass")
            feeder = Feeder(description, Options(service=service))
        except Error as error:
            reason = error.args[0]
        except Exception as error:
            # The queues are always there to fall back on, so no fault of ours need stop the script.
            words = plain_message(error) if isinstance(error, tf.errors.OpError) else str(error).partition("\n")[0]
            reason = f"its tf.data form could not be built ({type(error).__name__}: {words})"
        else:
            open_feeders.add(feeder)
            report.record(last_dequeues[0], "tf.data", "lifted and swapped" + (f", on {service}" if service else ""))
            return Served(self.session, description, feeder, start_runner)
        stays_on_queues(last_dequeues[0], reason)
        return None

    def _obstacle(self, description: Description) -> str | None:
        def at(op: Op, what: str) -> str:
            return f"{ops.location(op) or op.name}: {what}"

        last_dequeues, root = description.last_dequeues, description.root
        if description.state.chosen:
            return at(last_dequeues[0], "its queue is picked by QueueBase.from_list")
        if self.session.sess_str:
            return "the session is part of a cluster, where another process may hold the queues and the files"
        if any(queue_notes.runner_key(runner) in self.by_runner for runner in description.runners):
            return "some of its runners were started before the rest of it was built"
        if self.awaited.intersection(description.dequeues):
            return "a step was already waiting on it when its runners started"
        if self.unfeedable.intersection(last_dequeues):
            return "it is run through a Keras function or partial_run, which can't be fed"
        if ops.guarded(ops.in_order(ops.ancestors(last_dequeues))).intersection(last_dequeues):
            return at(last_dequeues[0], "it is dequeued inside tf.cond or tf.while_loop")
        if description.side_consumers and (root.ordered or not root.endless):
            return at(description.side_consumers[0], "this op takes elements away from the batches when it runs")
        if not root.ordered and not root.endless:
            # There would be no way back to the queues in mid-epoch, so look ahead for whatever would need them.
            for op in _needing_real_queues(description):
                return at(op, f"{op.name} needs the real queues")
        for variable in description.state.uninitialised:
            return at(variable, f"{variable.name} is not initialised yet")
        for counter in (op for op in description.dequeues if ops.kind(op) in ops.COUNTERS):
            reads = [op for op in ops.users(ops.origin(counter.inputs[0]).op) if op.type == "ReadVariableOp"]
            try:
                if self.session.run(reads[0].outputs[0] if reads else counter.inputs[0]):
                    return at(counter, "its epoch counter has been used already")
            except (tf.errors.FailedPreconditionError, tf.errors.NotFoundError):
                return at(counter, "its epoch counter is not initialised yet")
        return None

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
        plan = Plan([(served, last_dequeue, _taking_nothing(last_dequeue)) for served, last_dequeue in last_dequeues])
        for _, last_dequeue in {owners[name] for name in fed & owners.keys()} - last_dequeues.keys():
            plan.feeds |= _taking_nothing(last_dequeue)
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
        elif (
            (target in description.queues and kind in ops.ENQUEUES)
            or (target in _readers(description) and kind.startswith(_READER_STATE))
            or (target in description.state.variables and self._alters(op))
        ):
            served.hand_back(f"{where}: the script runs {op.type} on {target.name}")
            return True
        return False

    @staticmethod
    def _alters(op: Op) -> bool:
        if op.type in steps.ASSIGNS and is_constant(op.inputs[1]) and not steps.is_restore(op):
            return False  # The initialiser again, as when a script resets its metrics.
        return steps.writes_variable(op)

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
                    served.hand_back("it is run through a Keras function or partial_run, which can't be fed")
            self.plans.clear()


def _is_filtered_empty(description: Description) -> bool:
    """tf.data would look for ever, where no diagnosis can see it."""
    root = description.root
    if not root.endless or not description.stages(Filter) or root.calls_python or root.random_ops:
        return False
    once = variant(description, epochs=1, in_order=True, keep_remainder=True)
    return any(not count_elements(stage, once.state, 1) for stage in once.stages(Filter))


def _taking_nothing(last_dequeue: Op) -> _Feeds:
    """Should the optimiser leave a control edge on a fed dequeue, one of no elements at least returns at once."""
    if (
        ops.kind(last_dequeue) in ("QueueDequeueMany", "QueueDequeueUpTo")
        and len(last_dequeue.inputs[1].consumers()) == 1
    ):
        return {last_dequeue.inputs[1].ref(): np.zeros((), np.int32)}
    return {}


def _readers(description: Description) -> set[Op]:
    return {ops.origin(dequeue.inputs[0]).op for dequeue in description.dequeues if ops.kind(dequeue) in ops.READS}


def _needing_real_queues(description: Description) -> list[Op]:
    fed = {tensor.op for last_dequeue in description.last_dequeues for tensor in dequeued_tensors(last_dequeue)}
    waiting = [op for op in description.graph.get_operations() if op not in fed and fed.intersection(op.control_inputs)]
    counting = [op for reader in _readers(description) for op in ops.users(reader) if op.type.startswith(_READER_STATE)]
    return waiting + counting


def _is_handle(tensor: tf.Tensor) -> bool:
    return tensor.dtype == tf.resource or tensor.dtype.name.endswith("_ref")
