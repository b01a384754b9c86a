"""The grammar of a pipeline. Each stage is a stream of elements, and an element is a flat tuple of values.

    stage := Producer                 rows of some arrays, epoch after epoch
           | Steps                    0, 1, 2, ... for a queue that is filled from no other
           | Fed                      what the script's Python code enqueues; a recorded sample of it
           | Read(stage)              file names to records
           | Map(stage, fragment)     the ops between taking an element and enqueueing the result
           | Zip(stage, ...)          one element of each, side by side
           | Filter(stage)            keeps an element if its last component says so, and drops that component
           | Unbatch(stage)           enqueue_many
           | Queue(stage, ...)        merges its sources, and may shuffle
           | Batch(queue)             dequeue_many or dequeue_up_to
           | Bucket(stage)            batches elements that agree on their last component

Stages point into the script's own graph, which they never change.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import tensorflow as tf

from tf1compat._locations import Location
from tf1compat._messages import counted
from tf1compat.graph import ops
from tf1compat.pipeline.feeding import Feeding
from tf1compat.pipeline.formats import Format
from tf1compat.pipeline.fragments import Fragment

Shape = tuple[int | None, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Stage:
    """One step of a pipeline, with the stages that it takes its elements from."""

    #: The op that stands for this stage in the script's graph.
    op: tf.Operation
    sources: tuple[Stage, ...]
    #: The script's tensors for each component. They give the dtypes; their static shapes are those of one element,
    #: except where the script only ever holds many at once (a Producer or Queue that is read or batched, an Unbatch).
    element: tuple[ops.Value, ...]
    title: ClassVar[str]

    @property
    def source(self) -> Stage:
        """The source of a stage that has exactly one."""
        (only,) = self.sources
        return only

    @property
    def location(self) -> Location | None:
        return ops.location(self.op)

    def walk(self) -> Iterator[Stage]:
        """Every stage up to this one, sources first."""
        for source in self.sources:
            yield from source.walk()
        yield self

    def decoder_ops(self) -> Iterator[tf.Operation]:
        """The ops of every decoder up to this stage."""
        maps = (stage for stage in self.walk() if isinstance(stage, Map))
        return (op for stage in maps for branch in stage.branches for op in branch.ops)

    @property
    def calls_python(self) -> bool:
        """Whether a decoder up to this stage has a py_func."""
        return any(ops.kind(op) in ops.PYTHON for op in self.decoder_ops())

    @property
    def random_ops(self) -> list[tf.Operation]:
        """The ops that draw random numbers, in every decoder up to this stage."""
        return list(filter(ops.is_random, self.decoder_ops()))

    def looking_through(self, *types: type[Stage]) -> Stage:
        """This stage, or the nearest one before it, that is of none of these types or has several sources."""
        stage = self
        while isinstance(stage, types) and len(stage.sources) == 1:
            stage = stage.source
        return stage

    def on(self, *sources: Stage) -> Stage:
        """A copy of this stage that takes from other sources."""
        return dataclasses.replace(self, sources=sources)

    @property
    def endless(self) -> bool:
        """Whether the stream never ends."""
        return all(source.endless for source in self.sources)

    @property
    def reorders(self) -> bool:
        """Whether timing, or an unseeded shuffle, decides the order at this very stage."""
        return False

    @property
    def ordered(self) -> bool:
        """Whether the queues deliver this stage's elements in the same order on every run."""
        return not any(stage.reorders for stage in self.walk())

    def settings(self) -> list[str]:
        """The phrases that follow the title when the stage is printed."""
        return []

    def __repr__(self) -> str:
        return " ".join([self.title, ", ".join(self.settings())]).strip()


@dataclass(frozen=True, eq=False, repr=False)
class Producer(Stage):
    """`string_input_producer` and its kin. `op` is the queue."""

    #: One array for each component, all of one length, and the script's tensors that they were computed from.
    columns: tuple[np.ndarray, ...]
    tensors: tuple[tf.Tensor, ...]
    epochs: int | None
    #: The RandomShuffle op that reorders the rows in each epoch.
    shuffler: tf.Operation | None
    enqueue: tf.Operation
    title = "produce"

    @property
    def rows(self) -> int:
        return len(self.columns[0])

    @property
    def shuffle(self) -> bool:
        return self.shuffler is not None and self.rows > 1

    @property
    def seeds(self) -> tuple[int, int] | None:
        return ops.seeds_of(self.shuffler) if self.shuffler else None

    @property
    def endless(self) -> bool:
        return self.epochs is None

    @property
    def reorders(self) -> bool:
        return self.shuffle and not self.seeds

    def settings(self) -> list[str]:
        order = ("shuffled with a seed" if self.seeds else "shuffled") if self.shuffle else "in order"
        return [counted(self.rows, "row"), order, counted(self.epochs, "epoch") if self.epochs else "for ever"]


@dataclass(frozen=True, eq=False, repr=False)
class Steps(Stage):
    """Counts 0, 1, 2, ... in one int64 component, for a queue that is filled from no other.

    `op` is the enqueue, and `element` is empty unless `limit_epochs` does the counting.
    """

    count: int | None
    title = "repeat"

    @property
    def endless(self) -> bool:
        return self.count is None

    def settings(self) -> list[str]:
        return ["for ever" if self.count is None else counted(self.count, "time")]


@dataclass(frozen=True, eq=False, repr=False)
class Fed(Stage):
    """One element for each time that the script ran `op`, its enqueue. `element` is the tensors that it fed."""

    feeding: Feeding
    #: What is known of each component, from its tensor and from the queue.
    specs: tuple[tf.TensorSpec, ...]
    title = "feed"

    @property
    def endless(self) -> bool:
        return False

    def settings(self) -> list[str]:
        calls = counted(len(self.feeding.calls), "call")
        return ["from Python", f"all {calls}" if self.feeding.is_complete else f"the first {calls}"]


@dataclass(frozen=True, eq=False, repr=False)
class Read(Stage):
    """A reader, which yields (key, record) if `keys`, else (record,). `op` is the first read."""

    format: Format
    keys: bool
    #: How many readers share the queue of file names, each with a file of its own.
    readers: int
    #: With `read_up_to`, an element is a vector of at most this many records from one file.
    up_to: int | None
    title = "read"

    @property
    def files(self) -> list[str] | None:
        """The files of one epoch, where a producer lists them."""
        if not isinstance(self.source, Producer):
            return None
        return [name.decode(errors="surrogateescape") for name in self.source.columns[0]]

    def settings(self) -> list[str]:
        options = dataclasses.asdict(self.format) | {"read_up_to": self.up_to}
        words = [str(options.pop("kind")), *(f"{name}={value}" for name, value in options.items() if value)]
        return words + ([counted(self.readers, "reader")] if self.readers > 1 else [])


@dataclass(frozen=True, eq=False, repr=False)
class Map(Stage):
    """A decoder: the ops between taking an element and enqueueing the result."""

    #: One for each branch of a `_join` that shares the source. Timing decides which of them gets an element.
    branches: tuple[Fragment, ...]
    #: What the receiving queue insists on, for each output.
    shapes: tuple[Shape | None, ...]
    title = "decode"

    @property
    def fragment(self) -> Fragment:
        """The first branch's ops."""
        return self.branches[0]

    @property
    def uniform(self) -> bool:
        """Whether every branch computes the same function, so that `fragment` speaks for all."""
        return len(self.branches) == 1 or len({branch.signature for branch in self.branches}) == 1

    def settings(self) -> list[str]:
        words = [counted(sum(op.type != "Const" for op in self.fragment.ops), "op")]
        if self.fragment.random_ops:
            words.append("random")
        if not self.uniform:
            words.append(f"{len(self.branches)} differing branches")
        return words


@dataclass(frozen=True, eq=False, repr=False)
class Zip(Stage):
    """One element of each source, side by side, as when a step dequeues from several queues."""

    title = "zip"


@dataclass(frozen=True, eq=False, repr=False)
class Filter(Stage):
    """Keeps an element if its last component equals `keep_when`, and drops that component."""

    keep_when: bool = True
    title = "filter"


@dataclass(frozen=True, eq=False, repr=False)
class Unbatch(Stage):
    """`enqueue_many`: each row of an element becomes an element."""

    title = "unbatch"


@dataclass(frozen=True, eq=False, repr=False)
class Queue(Stage):
    """A queue, which merges its sources and may shuffle them. `op` is the queue.

    `shapes` are those of one element, with None where `dynamic_pad` allows any size.
    """

    threads: int
    shapes: tuple[Shape | None, ...]
    #: The ops run by threads that only repeat another branch's work on the same source.
    spare_steps: tuple[tf.Operation, ...]
    title = "queue"

    @property
    def capacity(self) -> int | None:
        return capacity if (capacity := self.op.get_attr("capacity")) > 0 else None

    @property
    def shuffle(self) -> bool:
        return ops.kind(self.op) == "RandomShuffleQueue"

    @property
    def min_after_dequeue(self) -> int:
        return self.op.get_attr("min_after_dequeue") if self.shuffle else 0

    @property
    def seeds(self) -> tuple[int, int] | None:
        return ops.seeds_of(self.op) if self.shuffle else None

    @property
    def endless(self) -> bool:
        return any(source.endless for source in self.sources)

    @property
    def reorders(self) -> bool:
        return self.shuffle or self.threads > 1

    def settings(self) -> list[str]:
        order = f"shuffled, min_after_dequeue={self.min_after_dequeue}" if self.shuffle else "first in, first out"
        return [order, f"capacity={self.capacity}", counted(self.threads, "thread")]


@dataclass(frozen=True, eq=False, repr=False)
class Batch(Stage):
    """`dequeue_many` or `dequeue_up_to`. `op` is the dequeue, and the source is its Queue or Producer."""

    size: int
    keep_remainder: bool
    pad: bool
    title = "batch"

    def settings(self) -> list[str]:
        remainder = "remainder kept" if self.keep_remainder else "remainder dropped"
        return [f"of {self.size}", remainder, *(["padded"] if self.pad else [])]


@dataclass(frozen=True, eq=False, repr=False)
class Bucket(Stage):
    """`contrib.training.bucket`, which yields the bucket's number and then the batched components.

    `op` is the queue that collects the batches.
    """

    sizes: tuple[int, ...]
    keep_remainder: bool
    shapes: tuple[Shape | None, ...]
    title = "bucket"

    @property
    def reorders(self) -> bool:
        return True

    def settings(self) -> list[str]:
        sizes = "/".join(map(str, dict.fromkeys(self.sizes)))
        remainder = "remainders kept" if self.keep_remainder else "remainders dropped"
        return [counted(len(self.sizes), "bucket"), f"batches of {sizes}", remainder]
