"""Why a step that waits on a queue will get nothing from it."""

from __future__ import annotations

import linecache
from collections.abc import Sequence
from typing import NamedTuple

from tf1compat._locations import Location
from tf1compat.diagnose import datafiles, rules
from tf1compat.diagnose.activity import activity
from tf1compat.diagnose.finding import Finding, fault, first_fault
from tf1compat.diagnose.input_graph import InputGraph, behind, where
from tf1compat.diagnose.needs import why_needed
from tf1compat.diagnose.observations import is_plain, log_of, ops_after_dequeues, sessions_of, threads_left
from tf1compat.diagnose.rules import paths, unseen
from tf1compat.graph import ops
from tf1compat.graph.internals import notes_on
from tf1compat.graph.ops import Op
from tf1compat.hooks import queue_notes
from tf1compat.hooks.runners import QueueRunner
from tf1compat.hooks.sessions import Run

_SECONDS = 3.0
#: A step may sit in one of these with the process idle, and with no queue to blame.
_MAY_BLOCK = (
    {"ReadFile", "WriteFile", "IteratorGetNext", "Save", "Restore", "Unstage", "MapUnstage"} | ops.READS | ops.PYTHON
)
_START = "tf.train.start_queue_runners(sess=sess, coord=coord)"


class Stall(NamedTuple):
    """Why a step waits, and how sure it is that the wait will last."""

    finding: Finding
    #: Nothing ever entered the queue, and the step cannot do without it. Otherwise it may be busy with an element.
    is_certain: bool
    #: It is the script's own threads that serve this queue, so while one lives there is no fault.
    is_manual: bool = False
    #: Another process could end the wait, by writing a file.
    is_on_disk: bool = False
    #: A runner is known to have died, so an idle step needs no other explanation.
    follows_failure: bool = False


class _StepOps(NamedTuple):
    """What a step could be waiting in. A slow model's every step is looked at, so this is worked out once."""

    input_graph: InputGraph
    members: set[Op]
    dequeues: list[Op]
    enqueues: list[Op]
    #: Those inside a branch or a loop, which may not run at all.
    optional: set[Op]

    @classmethod
    def of(cls, step: Run) -> _StepOps:
        graph = step.session.graph
        known = notes_on(graph, "step_ops")
        key = step.key, len(queue_notes.runners_of(graph))
        if key not in known:
            ordered = ops.in_order(ops_after_dequeues(step))
            dequeues, enqueues = (
                [op for op in ordered if ops.kind(op) in kinds] for kinds in (ops.DEQUEUES_AND_READS, ops.ENQUEUES)
            )
            known[key] = cls(InputGraph(graph, _SECONDS), set(ordered), dequeues, enqueues, ops.guarded(ordered))
        return known[key]


class Hangs:
    """Finds the queue that one step is blocked on, and the reason."""

    def __init__(self, step: Run, stack: Sequence[Location] = ()) -> None:
        """`stack` holds the user's lines that led to the step, innermost first."""
        self._step, self._session, self._stack = step, step.session, stack
        self._log = log_of(step.session)
        self._step_ops = _StepOps.of(step)
        self._input_graph, self._members = self._step_ops.input_graph, self._step_ops.members

    @property
    def may_block_elsewhere(self) -> bool:
        """Whether the step has an op that can wait on something other than a queue."""
        return any(ops.kind(op) in _MAY_BLOCK for op in self._members)

    def stall(self) -> Stall | None:
        """The first dequeue of the step that can get nothing, or else an enqueue that finds no room."""
        for dequeue in self._step_ops.dequeues:
            if not activity.is_swapped(self._session, dequeue):
                stall = self._empty_queue(dequeue, set()) or self._no_records(dequeue)
                if stall:
                    is_certain = stall.is_certain and dequeue not in self._step_ops.optional
                    finding = stall.finding.adding(why_needed(self._step, dequeue))
                    return stall._replace(finding=finding, is_certain=is_certain)
        return next(filter(None, map(self._full_queue, self._step_ops.enqueues)), None)

    def _place(self, op: Op) -> str:
        """The user's line that runs the step, or failing that the one that made `op`."""
        return str(self._stack[0]) if self._stack else where(op)

    def _empty_queue(self, dequeue: Op, visited: set[Op]) -> Stall | None:
        """Why nothing enters the queue of `dequeue`; None if one of its runners may still deliver."""
        queue = ops.queue_of(dequeue)
        if queue in visited or ops.kind(queue) not in ops.QUEUES or activity.is_swapped(self._session, queue):
            return None
        if queue.get_attr("shared_name") and self._session.sess_str:
            return None  # Another task of the cluster may be the one that feeds it.
        feeds = [feed for feed in self._input_graph.wiring.feeds.get(queue, ()) if is_plain(feed[0])]
        by_hand = {op for op in ops.users(queue) if ops.kind(op) in ops.ENQUEUES} - {enqueue for *_, enqueue in feeds}
        if not feeds:
            return self._no_runner(queue, by_hand)
        stalls = [self._idle_runner(queue, runner, root, visited | {queue}) for runner, root, _ in dict.fromkeys(feeds)]
        if None in stalls:
            return None
        stall = next(filter(None, stalls))
        was_fed = by_hand or any(root in self._log.targets or root in self._members for _, root, _ in feeds)
        is_certain = not was_fed and all(stall and stall.is_certain for stall in stalls)
        return stall._replace(is_certain=is_certain, is_manual=stall.is_manual or bool(by_hand))

    def _idle_runner(self, queue: Op, runner: QueueRunner, root: Op, visited: set[Op]) -> Stall | None:
        """Why `runner` enqueues nothing when it runs `root`: it is not running, or is itself starved."""
        start = f"{self._place(queue)}: this step waits for ever on the queue made at {where(queue)}"
        left = threads_left(runner, self._session)
        if left is None:
            return Stall(fault(f"{start}, whose runners are not running", *self._not_started(runner)), is_certain=True)
        if runner not in self._log.begun:
            fix = "Pass start=True to create_threads or tf.train.start_queue_runners, or call start() on each thread."
            return Stall(fault(f"{start}: its runner's threads were made, but never started", fix), is_certain=True)
        if not left:
            cause = "Its error is above. With a Coordinator, the queue would have been closed."
            stall = Stall(fault(f"{start}, whose runner has died", cause), is_certain=False, follows_failure=True)
            return stall if runner in self._log.dead else None
        if found := paths.empty_producer(self._input_graph, queue):
            return Stall(
                found.adding("The producer goes over it again and again, so the script hangs."), is_certain=True
            )
        dequeues = behind([root], ops.DEQUEUES_AND_READS)
        upstream = (self._empty_queue(dequeue, visited) or self._no_records(dequeue) for dequeue in dequeues)
        return next(filter(None, upstream), None) or self._all_filtered(root, dequeues)

    def _all_filtered(self, root: Op, dequeues: list[Op]) -> Stall | None:
        """The stall of an endless input whose `keep_input` rejects every element."""
        known = notes_on(root.graph, "filters")
        if root not in known:
            enqueues = behind([root], ops.ENQUEUES)
            is_endless = len(enqueues) == 1 and not any(map(self._input_graph.counters, dequeues))
            checks = [lambda enqueue: unseen.keeps_nothing(self._input_graph, enqueue)]
            known[root] = first_fault(checks, enqueues[0]) if is_endless else None
        cycle = "Without num_epochs the data is read for ever, so the script hangs."
        return known[root] and Stall(known[root].adding(cycle), is_certain=True, is_on_disk=True)

    def _no_records(self, dequeue: Op) -> Stall | None:
        """The stall of a reader that goes round a list of empty files for ever."""
        source = self._input_graph.input(dequeue) if ops.kind(dequeue) in ops.READS else None
        if not source or self._input_graph.counters(dequeue) or not self._input_graph.producer(ops.queue_of(dequeue)):
            return None
        if not all(datafiles.has_no_record(name, source.layout) for name in source.files):
            return None
        found = first_fault(rules.ENDS_EARLY, source)
        cycle = (
            "No file in the list has a record, and without num_epochs they are opened for ever, so the script hangs."
        )
        return Stall(found.adding(cycle), is_certain=True, is_on_disk=True) if found else None

    def _not_started(self, runner: QueueRunner) -> list[str]:
        """Why a runner was not started in this session, and the fix."""
        if runner not in self._input_graph.graph.get_collection("queue_runners"):
            return [
                "Its QueueRunner is not in the collection that tf.train.start_queue_runners starts.",
                "Call tf.train.add_queue_runner(runner) before that, or runner.create_threads(sess, start=True).",
            ]
        if self._log.starts and not self._log.has_started_all:
            return [
                f"Only some runners were started, by create_threads at {self._log.starts[-1]}. "
                "Each producer and batch call has a runner of its own.",
                f"Also call {_START}, which starts all of those.",
            ]
        if self._log.starts:
            return [
                f"start_queue_runners ran too early, at {self._log.starts[-1]}, before this queue was built.",
                "It starts only the runners that exist by then. Call it after the whole pipeline is built.",
            ]
        if sessions_of(runner) or any(log_of(other).starts for other in list(activity.sessions)):
            return [
                "Runners were started for another session, and each session has queues of its own.",
                f"Call {_START} with this session.",
            ]
        for file, line in self._stack:
            for number, text in enumerate(linecache.getlines(file)[line:], line + 1):
                if "start_queue_runners" in text.partition("#")[0]:
                    return [
                        f"start_queue_runners comes too late: it is at {Location(file, number)}, after this step.",
                        "Move it before the first sess.run or eval that needs data.",
                    ]
        return [
            "tf.train.start_queue_runners was never called for this session.",
            f"After the initialisers, add: coord = tf.train.Coordinator(); threads = {_START}",
        ]

    def _no_runner(self, queue: Op, enqueues: set[Op]) -> Stall | None:
        """The stall of a queue that only the script's own `enqueues` can fill."""
        if any(op.type in ops.FUNCTIONAL for op in ops.users(queue)):
            return None
        least = queue.get_attr("min_after_dequeue") if ops.kind(queue) == "RandomShuffleQueue" else 0
        finding = fault(
            f"{self._place(queue)}: this step waits for ever on the queue made at {where(queue)}, which nothing feeds",
            "It has too few elements and no QueueRunner, and no thread is left that could enqueue more.",
            f"Until it is closed, it keeps min_after_dequeue={least} elements back." if least else "",
            "Enqueue enough first, or start a feeder thread or a QueueRunner. When the data ends, run queue.close(), "
            "so that a dequeue raises OutOfRangeError.",
        )
        return Stall(finding, is_certain=not enqueues, is_manual=True)

    def _full_queue(self, enqueue: Op) -> Stall | None:
        """The stall of an enqueue whose queue is bounded, and that nothing may be draining."""
        queue = ops.queue_of(enqueue)
        if ops.kind(queue) not in ops.QUEUES or queue.get_attr("capacity") <= 0 or self._session.sess_str:
            return None
        # A runner that takes from it may be slow, and is then at work in an op that is none of this step's.
        drains = [op for op in ops.users(queue) if op in self._input_graph.wiring.fills]
        if any(ops.kind(op) in _MAY_BLOCK - ops.READS for op in ops.reachable(drains, ops.consumers)):
            return None
        finding = fault(
            f"{self._place(queue)}: this step waits for ever to enqueue: the queue made at {where(queue)} is full, "
            f"at capacity={queue.get_attr('capacity')}",
            "No thread is left that could dequeue. Raise the capacity, or enqueue from a thread or a QueueRunner.",
        )
        return Stall(finding, is_certain=False, is_manual=True)
