"""What a pipeline's queues become in tf.data. The engine builds this plan, and `migrate` writes it as source."""

from __future__ import annotations

import enum
from collections.abc import Callable
from dataclasses import dataclass

from tf1compat.engines import schedule, sizes
from tf1compat.pipeline.stages import Batch, Map, Queue, Read, Stage

#: A queue starts giving at `min_after_dequeue`, but `shuffle` first fills up. This bounds the wait.
_MOST_POOL_OVER_MINIMUM = 100_000
#: Counts the elements of a stage, up to a limit.
Counter = Callable[[Stage, int], int]


class Order(enum.Enum):
    """The order in which a queue's elements come out."""

    AS_THEY_CAME = enum.auto()
    #: The seed leaves the queue only one order, which can be reproduced.
    THE_QUEUES_OWN = enum.auto()
    #: `Dataset.shuffle` will do.
    ANY = enum.auto()


@dataclass(frozen=True)
class QueuePlan:
    """What stands in for one queue."""

    #: Whether there are several sources, which then take turns.
    merges: bool
    order: Order
    #: How many elements the shuffle draws from.
    pool: int = 0
    #: Stages that give the same, with the shuffle ahead of the queue's source, where elements are cheaper to hold.
    earlier: Stage | None = None


def for_queue(queue: Queue, count: Counter | None) -> QueuePlan:
    """Decide how tf.data will stand in for a queue. Without `count`, its own seeded order is not reproduced."""
    merges = len(queue.sources) > 1
    if not queue.shuffle:
        return QueuePlan(merges, Order.AS_THEY_CAME)
    earlier = None
    if not merges and _can_shuffle_first(queue):
        earlier = queue.source.on(queue.on(queue.source.source))
    if count and _seed_fixes_order(queue, count):
        return QueuePlan(merges, Order.THE_QUEUES_OWN, queue.min_after_dequeue + 1, earlier)
    most = queue.min_after_dequeue + _MOST_POOL_OVER_MINIMUM
    return QueuePlan(merges, Order.ANY, min(queue.capacity or most, most), earlier)


def pads(batch: Batch) -> bool:
    """Whether a batch needs `padded_batch`: the script allowed padding, and some size does vary."""
    return batch.pad and isinstance(batch.source, Queue) and any(None in (shape or ()) for shape in batch.source.shapes)


def decodes_in_order(stage: Map) -> bool:
    """Whether a decoder must see one record at a time, in order, as seeded draws and Python functions must."""
    return any(schedule.needs_order(op) for branch in stage.branches for op in branch.ops)


def _seed_fixes_order(queue: Queue, count: Counter) -> bool:
    """Whether a shuffling queue holds the same elements at each draw, however its threads are timed."""
    if not queue.seeds or queue.threads > 1 or len(queue.sources) > 1 or not queue.source.ordered:
        return False
    least = queue.min_after_dequeue
    if queue.capacity == least + 1:
        return True
    return not queue.endless and count(queue.source, least + 1) <= least


def _can_shuffle_first(queue: Queue) -> bool:
    """Whether the shuffle can move ahead of the queue's source, and would hold little there."""
    stage = queue.source
    if isinstance(stage, Read):
        return stage.format.kind == "whole" and not stage.up_to
    if not isinstance(stage, Map):
        return False
    if decodes_in_order(stage) and queue.threads == 1 and stage.ordered:
        return False
    before = stage.source
    names_only = isinstance(before, Read) and before.format.kind == "whole"
    decoded = sizes.static_bytes(stage.element)
    return names_only or sizes.element_bytes(before) <= max(2 * (decoded or 0), 2048)
