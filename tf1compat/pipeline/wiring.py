"""Which runner threads fill which queue, and from where."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

import tensorflow as tf

from tf1compat.graph import ops
from tf1compat.graph.ops import Op
from tf1compat.hooks import queue_notes
from tf1compat.hooks.runners import QueueRunner
from tf1compat.pipeline.feeding import Feeding, feedings_of


def queues_of(dequeue: Op) -> list[Op]:
    """The queue that a dequeue or read takes from, or all those among which `QueueBase.from_list` chooses."""
    queue = ops.queue_of(dequeue)
    if ops.kind(queue) == "Gather" and queue.inputs[0].op.type == "Pack":
        return [ops.origin(handle).op for handle in queue.inputs[0].op.inputs]
    return [queue]


class Wiring:
    """The threads of some QueueRunners, and the dequeues and enqueues that each of them runs."""

    def __init__(self, runners: Iterable[QueueRunner], feedings: Iterable[Feeding] = ()) -> None:
        """Each of `feedings` counts as one thread with no runner, unless a runner runs its enqueue."""
        self.runners = list(runners)
        #: For each queue, one (runner, the op that a thread runs, the enqueue within it) for each thread.
        self.feeds: dict[Op, list[tuple[QueueRunner | None, Op, Op]]] = defaultdict(list)
        #: For each dequeue, the queues that runners fill from it.
        self.fills: dict[Op, set[Op]] = defaultdict(set)
        for runner in self.runners:
            for step in runner.enqueue_ops:
                root = ops.op_of(step)
                self._add_thread(runner, root, ops.ancestors([root], stop_at=ops.ELEMENT_SOURCES))
        by_runners = {enqueue for threads in self.feeds.values() for _, _, enqueue in threads}
        for feeding in feedings:
            if feeding.enqueue not in by_runners:
                self._add_thread(None, feeding.enqueue, feeding.needed_ops())

    @classmethod
    def of(cls, graph: tf.Graph) -> Wiring:
        """All of a graph's runners, and whatever was recorded of the script's own threads."""
        return cls(queue_notes.runners_of(graph), feedings_of(graph).values())

    def _add_thread(self, runner: QueueRunner | None, root: Op, members: set[Op]) -> None:
        """Note the enqueues and dequeues among `members`, the ops that a thread runs for `root`."""
        enqueues = ops.in_order(op for op in members if ops.kind(op) in ops.ENQUEUES)
        for enqueue in enqueues:
            self.feeds[ops.queue_of(enqueue)].append((runner, root, enqueue))
        for dequeue in (op for op in members if ops.kind(op) in ops.ELEMENT_SOURCES):
            self.fills[dequeue].add(ops.queue_of(enqueues[0]) if enqueues else root)

    def dequeues_behind(self, dequeue: Op) -> set[Op]:
        """`dequeue`, and every dequeue that runners make to keep it supplied."""

        def earlier(op: Op) -> list[Op]:
            queues = [] if ops.kind(op) in ops.COUNTERS else queues_of(op)
            roots = {root for queue in queues for _, root, _ in self.feeds.get(queue, [])}
            members = ops.ancestors(roots, stop_at=ops.ELEMENT_SOURCES)
            return [member for member in members if ops.kind(member) in ops.ELEMENT_SOURCES]

        return ops.reachable([dequeue], earlier)

    def queues_behind(self, dequeue: Op) -> set[Op]:
        """Every queue that an element passes through on its way to `dequeue`."""
        dequeues = (op for op in self.dequeues_behind(dequeue) if ops.kind(op) not in ops.COUNTERS)
        return {queue for op in dequeues for queue in queues_of(op)}

    def runners_behind(self, dequeue: Op) -> list[QueueRunner]:
        """The runners that must run for `dequeue` to get anything."""
        needed = {id(runner) for queue in self.queues_behind(dequeue) for runner, _, _ in self.feeds.get(queue, [])}
        return [runner for runner in self.runners if id(runner) in needed]
