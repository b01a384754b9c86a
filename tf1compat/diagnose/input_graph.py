"""The input side of a graph: which queue feeds which, from which producers and files.

A description ends where the lifter declines, and a faulty pipeline is often one that it declines. So this view is
put together from the lifter's parts, and asks nothing of the pipeline as a whole.
"""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Collection, Iterable

import tensorflow as tf

from tf1compat._messages import BadInput, Error, Unsupported
from tf1compat.diagnose import datafiles
from tf1compat.diagnose.datafiles import Deadline, Input
from tf1compat.graph import ops
from tf1compat.graph.ops import Op
from tf1compat.hooks import queue_notes
from tf1compat.pipeline import producers
from tf1compat.pipeline.enqueues import parse_enqueue
from tf1compat.pipeline.formats import Format, format_of
from tf1compat.pipeline.stages import Producer
from tf1compat.pipeline.state import State
from tf1compat.pipeline.wiring import Wiring

BATCHES = {"QueueDequeueMany", "QueueDequeueUpTo"}


def where(op: Op) -> str:
    """The user's line that made `op`, or else its name."""
    return str(ops.location(op) or op.name)


def behind(roots: Iterable[Op], kinds: Collection[str]) -> list[Op]:
    """The ops of some kinds that `roots` need within one step, sources first."""
    return ops.in_order(op for op in ops.ancestors(roots, stop_at=ops.ELEMENT_SOURCES) if ops.kind(op) in kinds)


def batch_size(dequeue: Op) -> int | None:
    """How many elements a dequeue or read takes at once; None if the script decides that as it runs."""
    if ops.kind(dequeue) not in (*BATCHES, "ReaderReadUpTo"):
        return 1
    size = tf.get_static_value(dequeue.inputs[-1])
    return None if size is None else int(size)


def layout_of(read: Op) -> Format:
    """The file format of a read op's reader. Raises Unsupported for an unknown reader."""
    layout = format_of(ops.origin(read.inputs[0]).op)
    if not layout:
        raise Unsupported(f"{read.name} uses no known reader")
    return layout


class InputGraph:
    """Answers questions about a graph's queues, runners, producers and files, and caches the slow answers."""

    def __init__(self, graph: tf.Graph, seconds: float, suspects: Collection[str] = ()) -> None:
        """`seconds` limits each pass over the data. Files among `suspects` are looked at first."""
        self.graph, self.seconds, self._suspects = graph, seconds, suspects
        self.wiring = Wiring(queue_notes.runners_of(graph))
        self.state = State()
        self.producer = functools.cache(self._producer)
        self.is_empty_producer = functools.cache(self._is_empty_producer)
        self.input = functools.cache(self._input)
        self.records_in = functools.cache(self._records_in)

    def enqueues(self, queue: Op) -> list[Op]:
        """The enqueue ops that runners run on a queue."""
        return list(dict.fromkeys(enqueue for _, _, enqueue in self.wiring.feeds.get(queue, ())))

    @staticmethod
    def distinct(enqueues: Iterable[Op]) -> list[Op]:
        """One enqueue for each set of source queues, so that the like branches of a `batch_join` count once."""
        first: dict[object, Op] = {}
        for enqueue in enqueues:
            first.setdefault(tuple(map(ops.queue_of, behind([enqueue], ops.DEQUEUES_AND_READS))) or enqueue, enqueue)
        return list(first.values())

    def threads(self, enqueue: Op) -> int:
        """How many runner threads run an enqueue op."""
        return sum(op is enqueue for _, _, op in self.wiring.feeds.get(ops.queue_of(enqueue), ()))

    def upstream(self, dequeues: Iterable[Op]) -> list[Op]:
        """These dequeues and reads, and all those that their elements have passed through, sources first."""
        return ops.in_order(
            op
            for dequeue in dequeues
            for op in self.wiring.dequeues_behind(dequeue)
            if ops.kind(op) in ops.DEQUEUES_AND_READS
        )

    def queues(self, dequeues: Iterable[Op]) -> list[Op]:
        """The queues upstream of these dequeues and reads, their own included, sources first."""
        return list(dict.fromkeys(map(ops.queue_of, self.upstream(dequeues))))

    def producers(self, dequeues: Iterable[Op]) -> list[Producer]:
        """The input producers upstream, such as a `string_input_producer`."""
        return [producer for queue in self.queues(dequeues) if (producer := self.producer(queue))]

    def inputs(self, dequeues: Iterable[Op]) -> list[Input]:
        """The reader and files of each queue of known file names upstream."""
        reads = {ops.queue_of(op): op for op in reversed(self.upstream(dequeues)) if ops.kind(op) in ops.READS}
        return [found for read in reversed(reads.values()) if (found := self.input(read))]

    def counters(self, dequeue: Op) -> list[Op]:
        """The epoch counters upstream, each of which ends the input."""
        return ops.in_order(op for op in self.wiring.dequeues_behind(dequeue) if ops.kind(op) in ops.COUNTERS)

    def is_shuffled(self, dequeue: Op) -> bool:
        """Whether a shuffle queue or a shuffling producer lies upstream."""
        pools = any(ops.kind(queue) == "RandomShuffleQueue" for queue in self.queues([dequeue]))
        return pools or any(producer.shuffle for producer in self.producers([dequeue]))

    def _is_empty_producer(self, queue: Op) -> bool:
        try:
            self._recognise(queue)
        except Error as error:
            return isinstance(error, BadInput) and bool(re.search("is empty|no file matches|non-null", str(error)))
        return False

    def _recognise(self, queue: Op) -> Producer | None:
        """The producer that fills `queue`, if one does. Raises where the lifter declines it."""
        enqueues = self.enqueues(queue)
        return producers.recognise(queue, parse_enqueue(enqueues[0]), self.state) if len(enqueues) == 1 else None

    def _producer(self, queue: Op) -> Producer | None:
        try:
            return self._recognise(queue)
        except Error:
            return None

    def _input(self, read: Op) -> Input | None:
        """A read op with its files, suspects first; None if those are not known."""
        try:
            layout, names = layout_of(read), self._names_in(ops.queue_of(read))
        except Error:
            return None
        files = [os.fsdecode(name) for name in names]
        if self._suspects and layout.kind != "whole":
            files.sort(key=lambda name: "\0" in name or os.path.realpath(name) not in self._suspects)
        return Input(read, layout, tuple(files), self.seconds) if files else None

    def _names_in(self, queue: Op) -> list[bytes]:
        """The file names that a queue is filled with."""
        if producer := self.producer(queue):
            return list(producer.columns[0].ravel())
        # A queue that the script fills itself, with names that are in the graph.
        enqueues = ops.in_order(op for op in ops.users(queue) if ops.kind(op) in ops.ENQUEUES)
        values = [tf.get_static_value(op.inputs[1]) for op in enqueues]
        if any(value is None for value in values):
            raise Unsupported("the file names are not known until the script runs")
        return [name for value in values for name in ([value] if isinstance(value, bytes) else value.ravel())]

    def _records_in(self, source: Input) -> tuple[int, ...]:
        """The number of records in each file."""
        deadline = Deadline(self.seconds)
        return tuple(datafiles.count(name, source.layout, deadline) for name in source.files)
