"""A fragment is the piece of a graph between some input tensors and some outputs: a decoder."""

from __future__ import annotations

import functools
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import tensorflow as tf

from tf1compat.graph import ops, steps
from tf1compat.graph.internals import is_stateful
from tf1compat.graph.ops import Op, Value

#: Marked stateful by TensorFlow, yet the same whenever and however often they run on an element.
_REPEATABLE = {
    "Assert", "Print", "HashTable", "LookupTableFind", "LookupTableSize", "ReadFile", "MatchingFiles",
    "ReadVariableOp", "ResourceGather", "DecodeCSV", "EnsureShape", "CheckNumerics",
} | ops.VARIABLES | ops.FUNCTIONAL  # fmt: skip


@dataclass(frozen=True, eq=False)
class Fragment:
    """The ops that compute `outputs` from `inputs`, in the script's own graph."""

    #: One for each component of the incoming element; None where it is ignored.
    inputs: tuple[Value | None, ...]
    outputs: tuple[Value, ...]
    #: Inputs first. Constants, variables and tables are among them.
    ops: tuple[Op, ...]
    #: Ops that must run though no output needs them, such as an assertion ahead of the enqueue.
    effects: tuple[Op, ...] = ()

    @property
    def input_tensors(self) -> list[tf.Tensor]:
        """The inputs that are used, as dense tensors."""
        return ops.tensors_of(value for value in self.inputs if value is not None)

    @property
    def is_identity(self) -> bool:
        """Whether it only passes its inputs on, in their order."""
        return (
            not self.effects
            and len(self.inputs) == len(self.outputs)
            and all(mine is theirs for mine, theirs in zip(self.inputs, self.outputs, strict=True))
        )

    def only(self, index: int) -> Fragment:
        """The part that computes one output."""
        return between(self.inputs, [self.outputs[index]])

    @functools.cached_property
    def random_ops(self) -> tuple[Op, ...]:
        """The ops that draw numbers. A stateful TF2 `If` or `While` may hide some, and so counts."""
        return tuple(op for op in self.ops if ops.is_random(op) or op.type in ops.FUNCTIONAL)

    @functools.cached_property
    def signature(self) -> tuple[object, ...]:
        """Equal for fragments that compute the same function, whatever their ops are named or seeded with."""
        places: dict[object, object] = {t.name: index for index, t in enumerate(self.input_tensors)}
        rows: list[object] = []
        for position, op in enumerate(self.ops):
            places |= {tensor.name: (position, tensor.value_index) for tensor in op.outputs} | {op: position}
            attributes = sorted(
                (name, value.SerializeToString(deterministic=True))
                for name, value in op.node_def.attr.items()
                if not name.startswith("_") and name not in ("seed", "seed2")
            )
            identity = op.name if ops.kind(op) in {"HashTable", *ops.VARIABLES} else op.type
            edges = [places.get(t.name) for t in op.inputs] + [places.get(p) for p in op.control_inputs]
            rows.append((identity, tuple(attributes), tuple(edges)))
        return (*rows, tuple(places[tensor.name] for tensor in ops.tensors_of(self.outputs)))


def between(
    inputs: Sequence[Value | None], outputs: Sequence[Value], effects: Iterable[Op] = (), finished: Collection[Op] = ()
) -> Fragment:
    """Collect the ops that compute `outputs` from `inputs`. A control edge from a `finished` op is not followed."""
    given = {tensor.name for tensor in ops.tensors_of(value for value in inputs if value is not None)}

    def needs(op: Op) -> list[Op]:
        if ops.kind(op) in ops.ELEMENT_SOURCES:
            return []
        return [t.op for t in op.inputs if t.name not in given] + [p for p in op.control_inputs if not done(p)]

    def done(op: Op) -> bool:
        return (
            ops.kind(op) in ops.ELEMENT_SOURCES or op in finished or any(tensor.name in given for tensor in op.outputs)
        )

    pending = tuple(op for op in effects if not done(op))
    roots = [tensor.op for tensor in ops.tensors_of(outputs) if tensor.name not in given]
    return Fragment(
        tuple(inputs), tuple(outputs), tuple(ops.in_order(ops.reachable([*roots, *pending], needs))), pending
    )


def check_liftable(members: Iterable[Op]) -> None:
    """Raise for the first op that makes these ops more than a function of their element."""
    for op in members:
        kind = ops.kind(op)
        if kind == "Placeholder":
            raise ops.declined(
                op,
                f"the queue is fed from Python, through the placeholder {op.name}",
                "Port the feeding code by hand, with tf.data.Dataset.from_generator.",
            )
        if is_liftable(op):
            continue
        if steps.writes_variable(op):
            raise ops.declined(
                op,
                f"the decoder updates a variable ({op.type})",
                "How often that happens depends on thread timing. Move the update into the training step.",
            )
        raise ops.declined(
            op,
            f"the decoder uses {op.type}, which keeps state between records",
            "Move it behind the batch, or port this pipeline by hand.",
        )


def is_liftable(op: Op) -> bool:
    """Whether `op` needs no feed, and keeps no state between elements other than a random stream."""
    kind = ops.kind(op)
    if kind == "Placeholder" or steps.writes_variable(op):
        return False
    known = kind in _REPEATABLE or kind in ops.RANDOM or kind in ops.PYTHON or kind.startswith(("TensorArray", "Stack"))
    return known or not is_stateful(op)
