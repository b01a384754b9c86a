"""A shuffle queue mixes only what it holds at one time, which for data sorted by class is one class."""

from __future__ import annotations

import collections
import contextlib
import itertools
import random
import statistics
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tf1compat.diagnose.datafiles import Record
from tf1compat.diagnose.features import key_behind
from tf1compat.diagnose.finding import Finding, fault
from tf1compat.diagnose.input_graph import BATCHES, InputGraph, batch_size, where
from tf1compat.diagnose.tracing import Culprit, Element, Tracer
from tf1compat.diagnose.uses import Use
from tf1compat.graph import ops
from tf1compat.graph.ops import Op
from tf1compat.records import protos

_SAMPLES, _FEWEST_ROWS, _SMALLEST_WINDOW = 600, 30, 8
#: Of the variety that a full shuffle would give a pool.
_POORLY_MIXED = 0.35


def sorted_data(use: Use) -> Iterator[Finding]:
    """The data is sorted by class, and is not shuffled enough to mix the classes."""
    for dequeue in use.dequeues:
        with contextlib.suppress(Culprit):
            yield from _sorted_data(use.input_graph, dequeue, use.trains)


def _sorted_data(input_graph: InputGraph, dequeue: Op, trains: bool) -> Iterator[Finding]:
    """Apply the rule to one dequeue, by sampling its labels in the order of the files."""
    pools = [queue for queue in input_graph.queues([dequeue]) if ops.kind(queue) == "RandomShuffleQueue"]
    producers, sources = input_graph.producers([dequeue]), input_graph.inputs([dequeue])
    batch = next((op for op in input_graph.upstream([dequeue]) if ops.kind(op) in BATCHES), dequeue)
    enqueues = input_graph.distinct(input_graph.enqueues(ops.queue_of(batch)))
    if not (pools or trains) or len(producers) != 1 or len(enqueues) != 1 or input_graph.producer(ops.queue_of(batch)):
        return
    lengths = input_graph.records_in(sources[0]) if sources else (1,) * producers[0].rows
    capacities = [pool.get_attr("capacity") for pool in pools] or [batch_size(batch) or 1]
    readers = {op.inputs[0].op for op in input_graph.upstream([dequeue]) if ops.kind(op) in ops.READS}
    total, most = sum(lengths), sum(capacities)
    mixes_files = (producers[0].shuffle and 2 * statistics.mean(lengths) <= most) or min(len(readers), len(lengths)) > 1
    if total < _FEWEST_ROWS or min(capacities) < 0 or mixes_files:
        return
    share = min(1, _SAMPLES / total)
    least = sum(pool.get_attr("min_after_dequeue") for pool in pools) + (batch_size(batch) or 1)
    for name, labels in _labels(input_graph, enqueues[0], share).items():
        if not _is_poorly_mixed(labels, min(least, most) * share):
            continue
        run = round(total / sum(1 for _ in itertools.groupby(labels)))
        subject = f"{sources[0].files[0] if sources else 'the data'} is sorted by {name}, in runs of about {run:,}"
        if not pools:
            yield fault(
                f"{where(batch)}: {subject}, and nothing shuffles it for training",
                "So most batches hold one class. Shuffle the data before writing it, or use tf.train.shuffle_batch "
                f"with min_after_dequeue near {total:,}.",
            )
        else:
            yield fault(
                f"{where(pools[-1])}: {subject}, and the shuffle pool is too small to mix it: "
                f"min_after_dequeue={pools[-1].get_attr('min_after_dequeue')}, capacity={capacities[-1]}",
                f"So a batch holds few of the {len(set(labels))} classes. Shuffle the data before writing it, "
                f"or raise min_after_dequeue and capacity towards {total:,}.",
                # The pool grows to its capacity whenever the model is slower than the input.
                harmless=not _is_poorly_mixed(labels, most * share),
            )
        return


def _labels(input_graph: InputGraph, enqueue: Op, share: float) -> dict[str, list[Any]]:
    """A sample, in order, of each part of the element that could be a class."""
    chance = random.Random(0)
    tracer = Tracer(input_graph, lambda items: (item for item in items if chance.random() < share))
    many = int(ops.kind(enqueue) == "QueueEnqueueMany")
    parts = {i: t for i, t in enumerate(enqueue.inputs[1:]) if t.shape.rank is not None and t.shape.rank - many < 2}
    names = {i: repr(key) if (key := key_behind(t)) else "its label" + " " * i for i, t in parts.items()}
    columns = collections.defaultdict(list)
    for element in itertools.islice(tracer.enqueued(enqueue, parts), 4 * _SAMPLES):
        for name, label in _candidates(element, names):
            columns[name].append(label)
    longest = max(map(len, columns.values()), default=0)
    return {
        name.rstrip(): labels
        for name, labels in columns.items()
        if len(labels) == longest and 1 < len(set(labels)) <= len(labels) / 2
    }


def _candidates(element: Element, names: dict[int, str]) -> Iterator[tuple[str, Any]]:
    """The values in an element that could be a class, each with a name: scalars, and one-hot vectors."""
    for index, value in element.values.items():
        value = np.asarray(value, object if isinstance(value, bytes) else None).ravel()
        if isinstance(element.origin, Record) and value.dtype == object and list(value) == [element.origin.data]:
            # The records are batched first, and parsed afterwards.
            with contextlib.suppress(protos.NotAnExample):
                features = protos.parse(element.origin.data).features.items()
                yield from ((repr(key), v[0]) for key, v in features if len(v) == 1 and protos.kind_of(v) == "int64")
        elif value.size == 1:
            yield names[index], value[0]
        elif value.dtype != object and np.count_nonzero(value) == 1:
            yield names[index], int(value.argmax())


def _is_poorly_mixed(labels: Sequence[Any], pool: float) -> bool:
    """Whether windows of `pool` labels hold far fewer classes than they would after a full shuffle."""
    size = max(round(pool), _SMALLEST_WINDOW)
    if len(labels) < 2 * size:
        return False

    def variety(order: Sequence[Any]) -> float:
        return statistics.mean(len(set(order[at : at + size])) - 1 for at in range(0, len(order) - size + 1, size))

    mixed = variety(random.Random(0).sample(labels, len(labels)))
    return mixed >= 0.7 and variety(labels) < _POORLY_MIXED * mixed
