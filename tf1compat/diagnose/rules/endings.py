"""Input that ends sooner than its files and its num_epochs would have it end."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from tf1compat.diagnose.finding import Finding, fault
from tf1compat.diagnose.input_graph import where
from tf1compat.diagnose.observations import SessionLog
from tf1compat.diagnose.uses import Use
from tf1compat.graph import ops, steps
from tf1compat.graph.ops import Op


class Ending(NamedTuple):
    """A step whose dequeue found its queue closed and empty."""

    use: Use
    dequeue: Op
    log: SessionLog


def restarted_runners(ending: Ending) -> Iterator[Finding]:
    """The runners were started again after they had closed their queues."""
    for runner in ending.use.input_graph.wiring.runners_behind(ending.dequeue):
        if runner in ending.log.restarted:
            yield closed_for_good(ending.log.restarted[runner])


def closed_for_good(place: str) -> Finding:
    """What is said of runners that were started a second time, at `place`."""
    return fault(
        f"{place}: the runners were restarted here, but their queues are still closed from the first time",
        "A closed queue stays closed for the life of its session, and initialising the epoch counter does not open it.",
        "Make a new session for each pass, or start the runners once, with num_epochs set to the number of passes.",
    )


def restored_counter(ending: Ending) -> Iterator[Finding]:
    """A checkpoint restored the counter of `num_epochs`, with the epochs already used."""
    has_run = steps.needed_ops(list(ending.log.targets))
    for counter in ending.use.input_graph.counters(ending.dequeue):
        variable = ops.origin(counter.inputs[0]).op
        for restore in (op for op in steps.writes_to(variable) if steps.is_restore(op) and op in has_run):
            yield fault(
                f"{where(counter)}: num_epochs={counter.get_attr('limit')} is used up, "
                "and its counter was restored from a checkpoint",
                f"The Saver made at {where(restore)} covers {variable.name}, so the epochs read before the save count.",
                "Leave the local variables out of the Saver, or run tf.local_variables_initializer() after restoring.",
            )


def drained_by_a_branch(ending: Ending) -> Iterator[Finding]:
    """A queue ran out while a `tf.cond` was choosing the other one."""
    if switch := ending.use.branch_after(ending.dequeue):
        yield fault(
            f"{where(switch)}: the queue made at {where(ops.queue_of(ending.dequeue))} ran out, because every step "
            "dequeues from it, whichever branch of this tf.cond or tf.case is chosen",
            "A batch that is made outside a branch is taken before the choice, and lost if it is not chosen.",
            "Dequeue inside the branches, or choose the queue with tf.QueueBase.from_list.",
        )
