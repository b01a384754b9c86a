"""A lifted pipeline: its stages, and where they meet the rest of the script."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import tensorflow as tf

from tf1compat._locations import Location
from tf1compat.graph import ops
from tf1compat.graph.ops import Op, Value
from tf1compat.hooks.runners import QueueRunner
from tf1compat.pipeline.feeding import Feeding
from tf1compat.pipeline.stages import Stage
from tf1compat.pipeline.state import State

S = TypeVar("S", bound=Stage)


@dataclass(frozen=True, eq=False, repr=False)
class Description:
    """One input pipeline. `root` is its last stage, from which the others are reached."""

    name: str
    root: Stage
    #: The script's tensors that `root` stands for, flat.
    outputs: tuple[Value, ...]
    #: The nest that the script sees, with an index into `outputs` at each leaf: 0, (0, 1) or {"image": 0}.
    structure: Any
    #: The dequeues or reads that the script's own steps run. Several towers on one queue make several.
    last_dequeues: tuple[Op, ...]
    #: Every dequeue, read, queue and QueueRunner of the pipeline.
    dequeues: tuple[Op, ...]
    queues: tuple[Op, ...]
    runners: tuple[QueueRunner, ...]
    state: State
    #: Summaries and spare dequeues that take an element away whenever the script runs them.
    side_consumers: tuple[Op, ...] = ()
    #: What a user should know about this translation, each a sentence that starts with a file and line.
    notes: tuple[str, ...] = ()
    #: The enqueues that get their values from Python, or that the script's own threads run.
    feedings: tuple[Feeding, ...] = ()
    #: What the script asked its first `sess.run` for, if that is known.
    fetched: tuple[tf.Tensor, ...] = ()

    @property
    def graph(self) -> tf.Graph:
        return self.last_dequeues[0].graph

    @property
    def location(self) -> Location | None:
        return ops.location(self.last_dequeues[0])

    def stages(self, of_type: type[S]) -> list[S]:
        """The stages of one type, sources first."""
        return [stage for stage in self.root.walk() if isinstance(stage, of_type)]

    def pack(self, flat: Sequence[Any]) -> Any:
        """Arrange one value for each output as the script has them."""
        return tf.nest.map_structure(flat.__getitem__, self.structure)

    def __repr__(self) -> str:
        rows = list(_rows(self.root, ""))
        width = max(len(text) for text, _ in rows)
        lines = [f"  {text:<{width}}  {where or ''}".rstrip() for text, where in rows]
        yields = ", ".join(map(type_of, self.outputs))
        return "\n".join([f"pipeline {self.name}", *lines, f"  -> {yields}"])


def _rows(stage: Stage, indent: str) -> Iterator[tuple[str, Location | None]]:
    """Each stage's text and line for printing, sources first."""
    for source in stage.sources:
        yield from _rows(source, indent + ("| " if len(stage.sources) > 1 else ""))
    yield f"{indent}{stage!r}", stage.location


def type_of(value: Value) -> str:
    """A value's dtype and shape as text, such as `float32[8,?,3]`."""
    shape = value.shape
    dimensions = "..." if shape.rank is None else ",".join("?" if n is None else str(n) for n in shape.as_list())
    return f"{'sparse ' if isinstance(value, tf.SparseTensor) else ''}{value.dtype.base_dtype.name}[{dimensions}]"
