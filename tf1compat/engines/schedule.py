"""Cuts a decoder into segments, and decides how each may run without changing a value.

In order, and each possibly empty: the seeded draws that need no record; what can be vectorised from the front;
the per-record ops before, among and after those that must see records in order; what can be vectorised at the end.
"""

from __future__ import annotations

import enum
from collections.abc import Iterable
from dataclasses import dataclass

import tensorflow as tf

from tf1compat.engines import rounding, vector_rules
from tf1compat.graph import ops
from tf1compat.graph.ops import Op
from tf1compat.pipeline import fragments
from tf1compat.pipeline.fragments import Fragment

#: With fewer ops than this, and no parser or cast among them, stacking records costs more than it saves.
_WORTH_VECTORISING = 4
_COSTLY_PER_RECORD = {"ParseExampleV2", "DecodeCSV", "DecodeRaw", "Cast"}
#: A chunk is flipped whole and then chosen from, which for larger images costs more than it saves.
_LARGEST_FLIP = 1 << 14
_KEEPS_LENGTH = {"Cast", "Identity"}


class Mode(enum.Enum):
    """How a segment runs."""

    VECTOR = "on whole chunks"
    PARALLEL = "on each record, in parallel"
    SERIAL = "on each record, in order"


@dataclass(frozen=True)
class Segment:
    """A part of a decoder that becomes one `Dataset.map`."""

    mode: Mode
    #: Its inputs and outputs are dense: the values that are live before it and after it.
    fragment: Fragment


def needs_order(op: Op) -> bool:
    """Whether running `op` on records out of order could change a result."""
    if ops.is_random(op):
        return ops.seeds_of(op) is not None
    return ops.kind(op) in ops.PYTHON or op.type in ops.FUNCTIONAL or op.type.startswith("Print")


def varying_ops(fragment: Fragment) -> set[Op]:
    """The ops whose results differ from record to record."""
    given = {tensor.name for tensor in fragment.input_tensors}
    starts = (
        op
        for op in fragment.ops
        if ops.is_random(op) or needs_order(op) or any(tensor.name in given for tensor in op.inputs)
    )
    return ops.descendants(starts, fragment.ops)


def split(fragment: Fragment, *, vector_front: bool, vector_end: bool, equal_lengths: bool = False) -> list[Segment]:
    """Cut a decoder into segments, with a vectorised one at the front or the end where that is allowed.

    `equal_lengths` says that the incoming strings all have one length, as a fixed-length reader's do.
    """
    return _Splitter(fragment, equal_lengths).split(vector_front, vector_end)


class _Splitter:
    """Assigns each op whose result varies from record to record to a segment."""

    def __init__(self, fragment: Fragment, equal_lengths: bool) -> None:
        self.fragment, self.equal_lengths = fragment, equal_lengths
        self.given = {tensor.name for tensor in fragment.input_tensors}
        self.results = {tensor.name for tensor in ops.tensors_of(fragment.outputs)}
        self.varying = varying_ops(fragment)
        self.guarded = ops.guarded(fragment.ops)
        self.unstackable = self.guarded | rounding.bound_to_records(self.varying, self.varies)
        # The two sides of a random flip count as the one op that ends them.
        self.flips = {
            op: flip
            for op in self.varying - self.guarded
            if (flip := vector_rules.flip_of(op)) and self.varies(flip[0]) and self.varies(flip[1])
        }
        roots = [tensor.op for tensor in ops.tensors_of(fragment.outputs)] + list(fragment.effects)
        self.nodes = ops.in_order(ops.reachable((op for op in roots if op in self.varying), self.parents))
        self.children: dict[Op, list[Op]] = {op: [] for op in self.nodes}
        for op in self.nodes:
            for parent in self.parents(op):
                self.children[parent].append(op)

    def varies(self, tensor: tf.Tensor) -> bool:
        return tensor.name in self.given or tensor.op in self.varying

    def inputs(self, op: Op) -> list[tf.Tensor]:
        """The inputs of `op` that vary. A flip's are its image and its predicate."""
        return [t for t in (self.flips[op][:2] if op in self.flips else op.inputs) if self.varies(t)]

    def parents(self, op: Op) -> list[Op]:
        """The varying ops that `op` depends on directly."""
        return [p for p in (*(t.op for t in self.inputs(op)), *op.control_inputs) if p in self.varying]

    def split(self, vector_front: bool, vector_end: bool) -> list[Segment]:
        draws = {op for op in self.nodes if self.is_free_draw(op)}
        rest = set(self.nodes) - draws
        front = (
            self.front(rest)
            if vector_front and all(t.shape.is_fully_defined() for op in draws for t in op.outputs)
            else set()
        )
        rest -= front
        end = self.end(rest) if vector_end else set()
        rest -= end
        before, serial = self.around_ordered(rest)
        groups = [
            (Mode.SERIAL, draws),
            (Mode.VECTOR, front),
            (Mode.PARALLEL, before),
            (Mode.SERIAL, serial),
            (Mode.PARALLEL, rest - before - serial),
            (Mode.VECTOR, end),
        ]
        return self.segments([(mode, members) for mode, members in groups if members] or [(Mode.PARALLEL, set())])

    def is_free_draw(self, op: Op) -> bool:
        """Whether `op` is a seeded random op that needs nothing from the record, and always runs."""
        return (
            ops.is_random(op)
            and needs_order(op)
            and not self.parents(op)
            and not self.inputs(op)
            and op not in self.guarded
        )

    def can_vectorise(self, op: Op) -> bool:
        if op in self.unstackable or any(parent in self.varying for parent in op.control_inputs):
            return False
        if op in self.flips:
            return (op.outputs[0].shape.num_elements() or _LARGEST_FLIP + 1) <= _LARGEST_FLIP
        if op.type == "DecodeRaw" and not self.has_one_length(op):
            return False
        return vector_rules.find(op, [self.varies(tensor) for tensor in op.inputs]) is not None

    def has_one_length(self, op: Op) -> bool:
        """Whether records of differing lengths are impossible here, or would have failed one by one too."""
        if self.equal_lengths and op.type == "DecodeRaw" and op.inputs[0].name in self.given:
            return True
        if op.outputs[0].shape.is_fully_defined():
            return True
        return any(
            (child.type == "Reshape" and _is_exact_shape(child.inputs[1]) and child not in self.guarded)
            or (child.type in _KEEPS_LENGTH and self.has_one_length(child))
            for child in self.children[op]
        )

    def front(self, candidates: set[Op]) -> set[Op]:
        """The ops at the start that can run on chunks; none if that would not pay."""
        found: set[Op] = set()
        for op in self.nodes:
            if (
                op in candidates
                and self.can_vectorise(op)
                and all(p in found or p not in candidates for p in self.parents(op))
            ):
                found.add(op)
        return found if found == candidates or _is_worthwhile(found) else set()

    def end(self, candidates: set[Op]) -> set[Op]:
        """The ops at the end that can run on chunks; none if that would not pay."""
        allowed = {op for op in candidates if self.can_vectorise(op)}
        while True:
            # Only tensors of one known shape can be stacked on the way in.
            unfit = {
                op
                for op in allowed
                if any(child not in allowed for child in self.children[op])
                or any(t.op not in allowed and not t.shape.is_fully_defined() for t in self.inputs(op))
            }
            if not unfit:
                break
            allowed -= unfit
        passing = [t for t in ops.tensors_of(self.fragment.outputs) if t.op not in allowed]
        fits = all(tensor.shape.is_fully_defined() for tensor in passing)
        return allowed if fits and _is_worthwhile(allowed) else set()

    def around_ordered(self, members: set[Op]) -> tuple[set[Op], set[Op]]:
        """The ops that come before those that need order, and the smallest closed set around the latter."""

        def up(op: Op) -> list[Op]:
            return [p for p in self.parents(op) if p in members]

        def down(op: Op) -> list[Op]:
            return [c for c in self.children[op] if c in members]

        def same_cond(op: Op) -> list[Op]:
            return [p for p in up(op) if p in self.guarded] + (down(op) if op in self.guarded else [])

        serial = {op for op in members if needs_order(op)}
        while (grown := ops.reachable(ops.reachable(serial, up) & ops.reachable(serial, down), same_cond)) != serial:
            serial = grown
        return ops.reachable(serial, lambda op: up(op) + same_cond(op)) - serial, serial

    def segments(self, groups: list[tuple[Mode, set[Op]]]) -> list[Segment]:
        """Make each group a fragment, whose outputs are the values that later groups need."""
        segments, live, done = [], self.fragment.input_tensors, set()
        for number, (mode, members) in enumerate(groups, 1):
            done |= members
            later = [op for op in self.nodes if op not in done]
            effects = [op for op in self.fragment.effects if op in members or (number == 1 and op not in self.varying)]
            effects += [p for op in later for p in op.control_inputs if p in members]
            outputs = ops.tensors_of(self.fragment.outputs)
            if number < len(groups):
                wanted = [tensor for op in later for tensor in self.inputs(op)] + outputs
                outputs = _distinct(t for t in wanted if t.name in self.given or t.op in done)
            finished = done - members
            piece = fragments.between(live, outputs, dict.fromkeys(effects), finished)
            assert finished.isdisjoint(piece.ops), "an op that ran twice could draw two different numbers"
            segments.append(Segment(mode, piece))
            live = outputs
        return segments


def _distinct(tensors: Iterable[tf.Tensor]) -> list[tf.Tensor]:
    return list({tensor.name: tensor for tensor in tensors}.values())


def _is_exact_shape(shape: tf.Tensor) -> bool:
    """Whether a shape is a constant with no -1 in it."""
    value = tf.get_static_value(shape)
    return value is not None and bool((value >= 0).all())


def _is_worthwhile(members: set[Op]) -> bool:
    return len(members) >= _WORTH_VECTORISING or any(op.type in _COSTLY_PER_RECORD for op in members)
