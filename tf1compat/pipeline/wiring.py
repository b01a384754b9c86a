"""Which runner threads fill which queue, and from where."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from tf1compat.graph import ops
from tf1compat.graph.ops import Op


class Wiring:
    def __init__(self, runners: Iterable[Any]) -> None:
        self.runners = list(runners)
        #: For each queue, one (runner, the op that a thread runs, the enqueue within it) for each thread.
        self.feeds: dict[Op, list[tuple[Any, Op, Op]]] = defaultdict(list)
        #: For each dequeue, the queues that runners fill from it.
        self.fills: dict[Op, set[Op]] = defaultdict(set)
        for runner in self.runners:
            for step in runner.enqueue_ops:
                root = ops.op_of(step)
                members = ops.ancestors([root], stop_at=ops.ELEMENT_SOURCES)
                enqueues = ops.in_order(op for op in members if ops.kind(op) in ops.ENQUEUES)
                for enqueue in enqueues:
                    self.feeds[ops.queue_of(enqueue)].append((runner, root, enqueue))
                for dequeue in (op for op in members if ops.kind(op) in ops.ELEMENT_SOURCES):
                    self.fills[dequeue].add(ops.queue_of(enqueues[0]) if enqueues else root)

    def dequeues_behind(self, dequeue: Op) -> set[Op]:
        """`dequeue`, and every dequeue that runners make to keep it supplied."""

        def earlier(op: Op) -> list[Op]:
            steps = [] if ops.kind(op) in ops.COUNTERS else self.feeds.get(ops.queue_of(op), [])
            members = ops.ancestors({root for _, root, _ in steps}, stop_at=ops.ELEMENT_SOURCES)
            return [member for member in members if ops.kind(member) in ops.ELEMENT_SOURCES]

        return ops.reachable([dequeue], earlier)

    def runners_behind(self, dequeue: Op) -> list[Any]:
        queues = [ops.queue_of(op) for op in self.dequeues_behind(dequeue) if ops.kind(op) not in ops.COUNTERS]
        needed = {id(runner) for queue in queues for runner, _, _ in self.feeds.get(queue, [])}
        return [runner for runner in self.runners if id(runner) in needed]
