"""Each run of a dequeue takes an element for good. These are the consumers that nobody meant to have one.

Losing elements of an endless, shuffled input does no harm, as they come round again. That is only a note.
"""

from __future__ import annotations

import collections
from collections.abc import Iterator

from tf1compat._messages import counted
from tf1compat.diagnose.finding import Finding, fault
from tf1compat.diagnose.input_graph import InputGraph, where
from tf1compat.diagnose.uses import History, Use, are_disjoint, fields_of
from tf1compat.graph import ops
from tf1compat.graph.ops import Op

#: In a fixed order, steady losses of this share can hit the same elements in every epoch.
_HARMFUL_SHARE = 0.2


def _dequeue_of(use: Use, queue: Op) -> Op:
    return next(dequeue for dequeue in use.dequeues if ops.queue_of(dequeue) is queue)


def _is_harmless(input_graph: InputGraph, dequeue: Op, use: Use, times: int, of: int) -> bool:
    """Whether losing `times` batches out of `of` to `use` deserves only a note."""
    if times < 2 or use.in_background:
        return True
    return not input_graph.counters(dequeue) and (input_graph.is_shuffled(dequeue) or times < _HARMFUL_SHARE * of)


def extra_step(history: History) -> Iterator[Finding]:
    """A second `sess.run`, often of a summary, takes batches that the main step never sees."""
    for queue, steps in history.by_queue():
        ranked = [use for use, _ in collections.Counter(steps).most_common() if not use.is_summary]
        main = next((use for use in ranked if use.trains), next(iter(ranked), None))
        if not main:
            continue

        def is_main(use: Use, main: Use = main) -> bool:
            return use.trains or (
                not main.trains and not use.is_summary and (use.where == main.where or bool(use.results & main.results))
            )

        places = [index for index, use in enumerate(steps) if is_main(use)]
        between = [use for use in steps[places[0] : places[-1] + 2] if not is_main(use)]
        extras = [use for use in steps if use.is_summary] + [use for use in between if not use.is_summary]
        for place, times in collections.Counter(use.where for use in extras).items():
            use = next(use for use in extras if use.where == place)
            if not use.is_summary and (
                times < 2 or (not main.trains and are_disjoint(use.fields(queue), main.fields(queue)))
            ):
                continue
            yield fault(
                f"{place}: this sess.run {'of a summary ' if use.is_summary else ''}dequeues a batch of its own, "
                f"which {'the training step' if main.trains else 'the step'} at {main.where} never sees",
                f"That was {times} of {counted(len(steps), 'batch')} from the queue at {where(queue)}. "
                "Its values also describe another batch than that step's.",
                f"Fetch both in one call, as in sess.run([step, {'summary' if use.is_summary else 'other'}]).",
                "A Supervisor runs summaries by itself unless it is given summary_op=None."
                if use.in_background
                else "",
                harmless=_is_harmless(history.input_graph, _dequeue_of(use, queue), use, times, len(steps)),
            )


def _destinations(history: History, queue: Op) -> dict[Op, tuple[Op, Op]]:
    """For each queue that a running runner fills from `queue`: the dequeue, and the enqueue."""
    wiring, found = history.input_graph.wiring, {}
    for dequeue in ops.in_order(op for op in ops.users(queue) if ops.kind(op) in ops.DEQUEUES_AND_READS):
        for filled in ops.in_order(wiring.fills.get(dequeue, ())):
            for runner, _, enqueue in wiring.feeds.get(filled, ()):
                if runner in history.running and dequeue in ops.ancestors([enqueue], stop_at=ops.ELEMENT_SOURCES):
                    found[filled] = dequeue, enqueue
    return found


def step_ahead_of_batch(history: History) -> Iterator[Finding]:
    """The script evaluates a tensor from before the batch, and so competes with the batch's runner."""
    input_graph = history.input_graph
    for queue, steps in history.by_queue():
        for filled in _destinations(history, queue):
            use, times = collections.Counter(steps).most_common(1)[0]
            dequeue = _dequeue_of(use, queue)
            batched = [step for step in history.steps if filled in input_graph.queues(step.dequeues)]
            after = ops.descendants([dequeue], use.members)
            summaries = [op for op in ops.in_order(after) if "Summary" in op.type]
            in_results = any(t.op in after for t in use.fetched if t.name in use.results)
            if in_results and use in batched:
                yield fault(
                    f"{use.where}: this sess.run fetches a tensor from before the batch together with the batch",
                    f"It takes a new element at {where(dequeue)}, which no batch holds or will ever get.",
                    f"Put that tensor through the queue at {where(filled)} too, and fetch its batched version.",
                )
                continue
            what = f"the summary made at {where(summaries[0])}" if summaries and not in_results else "a tensor"
            yield fault(
                f"{use.where}: this sess.run evaluates {what}, from before the batch, and so is a second consumer",
                f"It and the runner of the queue at {where(filled)} each take elements that the other never sees. "
                f"It ran {counted(len(steps), 'time')}.",
                "Use the batched tensor instead." if batched else "The batch is never fetched: remove it, or use it.",
                harmless=_is_harmless(input_graph, dequeue, use, times, len(history.steps) * 100),
            )


def two_queues_on_one_source(history: History) -> Iterator[Finding]:
    """Two batching calls split the elements of one reader or queue between them."""
    input_graph = history.input_graph
    for queue in input_graph.queues(dequeue for use in set(history.steps) for dequeue in use.dequeues):
        found = _destinations(history, queue)
        if len(found) < 2:
            continue
        (first, (dequeue, enqueue)), (second, (other_dequeue, other)) = list(found.items())[:2]
        source = input_graph.input(dequeue) if ops.kind(dequeue) in ops.READS else None
        has_own_readers = source and dequeue.inputs[0].op is not other_dequeue.inputs[0].op
        if source and has_own_readers and len(source.files) == 1 and not input_graph.counters(dequeue):
            continue
        headline = (
            f"{where(second)}: this queue and the one at {where(first)} are two consumers "
            f"of one source, at {where(dequeue)}"
        )
        parts = [
            fields_of(t, ops.ancestors([e], stop_at=ops.ELEMENT_SOURCES))
            for t, e in ((dequeue, enqueue), (other_dequeue, other))
        ]
        if are_disjoint(*parts):
            yield fault(
                headline,
                "Each batch call has a thread that takes elements of its own, so their rows do not pair up.",
                "Batch the tensors in one call: tf.train.batch([image, label], ...).",
            )
        elif not any(found.keys() <= set(input_graph.queues(use.dequeues)) for use in set(history.steps)):
            yield fault(
                headline,
                "Each gets only some of the elements. A second batch takes its share even if it is never fetched.",
                "Remove one, or give each a producer and a reader of its own.",
                harmless=not input_graph.counters(dequeue),
            )


def dequeued_for_a_branch(history: History) -> Iterator[Finding]:
    """A `tf.cond` chooses between two batches, both of which are dequeued at every step."""
    for use, times in collections.Counter(history.steps).items():
        for dequeue in use.dequeues:
            if switch := use.branch_after(dequeue):
                yield fault(
                    f"{where(switch)}: tf.cond chooses between batches that are made outside it, so every step "
                    "dequeues from both queues",
                    "The batch not chosen is lost. Dequeue inside the branches, or use tf.QueueBase.from_list.",
                    harmless=times < 2 or not any(map(history.input_graph.counters, use.dequeues)),
                )
                break
