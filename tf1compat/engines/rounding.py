"""Makes a decoder round in tf.data as it does in a session.

A session rewrites float arithmetic, in TensorFlow 1.15 too: `x / 255` runs as `x * (1 / 255)`, `x * a * b` as
`x * (a * b)`, and `log(1 + x)` as `log1p(x)`. The same ops give other last bits unless they get the same rewrites.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection

import tensorflow as tf

from tf1compat.graph import ops
from tf1compat.graph.ops import Op

_SUMS = {"Add", "AddV2", "AddN", "Sub"}
_DIVISIONS = {"Div", "RealDiv"}
_PRODUCTS = {"Mul", *_DIVISIONS}
_REDUCTIONS = {"Sum", "Mean", "Max", "Min"}
#: An op of the first kind that feeds one of the second may be merged or regrouped with it.
_REWRITTEN_TOGETHER = [(_SUMS, _SUMS | {"Log"}), (_PRODUCTS, _PRODUCTS), ({"Exp"}, _SUMS), ({"Sqrt"}, _DIVISIONS)]
_LONGEST_SUM_ON_ONE_THREAD = 1 << 12
_Run = Callable[..., list[tf.Tensor]]


def as_in_a_session(run: _Run, members: Collection[Op]) -> _Run:
    """Wrap `run`, which computes `members`, so that it is rewritten as a session would rewrite it.

    tf.data folds no constants, but a call that is not inlined gets every rewrite.
    """
    divides = any(op.type in _DIVISIONS and _is_float(op) for op in members)
    if not divides and not _rewritten_together(members):
        return run
    return tf.function(run, autograph=False, experimental_attributes={"_noinline": True})


def bound_to_records(members: Collection[Op], varies: Callable[[tf.Tensor], bool]) -> set[Op]:
    """The ops whose rewrite depends on the shapes of one record, or takes in an op that can't run on chunks."""
    ties = _rewritten_together(members)

    def is_bound(op: Op) -> bool:
        broadcasts = any(varies(t) and not t.shape.is_compatible_with(op.outputs[0].shape) for t in op.inputs)
        return broadcasts or op.type not in _SUMS | _PRODUCTS

    def is_settled(op: Op) -> bool:
        """Whether a lone pair works out one number and then applies it to a record. No regrouping is cheaper."""
        pair = {op, *ties[op]}
        if len(pair) != 2 or any(len(ties[each]) > 1 for each in pair):
            return False
        first, second = ops.in_order(pair)
        is_arithmetic = {first.type, second.type} <= _SUMS - {"AddN"}
        return is_arithmetic and first.outputs[0].shape.rank == 0 and all(map(varies, second.inputs))

    return ops.reachable((op for op in ties if is_bound(op) and not is_settled(op)), ties.__getitem__)


def is_long_sum(op: Op) -> bool:
    """Whether the order in which `op` adds up floats may depend on how many threads it can use."""
    if op.type not in ("Sum", "Mean") or not _is_float(op):
        return False
    count = op.inputs[0].shape.num_elements()
    return count is None or count > _LONGEST_SUM_ON_ONE_THREAD


def changes_nothing(op: Op) -> bool:
    """Whether `op` is an Identity or a Reshape to the same shape, which a session drops before it rewrites."""
    if op.type != "Reshape":
        return op.type == "Identity"
    return op.outputs[0].shape.is_fully_defined() and op.inputs[0].shape == op.outputs[0].shape


def _rewritten_together(members: Collection[Op]) -> dict[Op, list[Op]]:
    """For each float op, the neighbours with which a session may merge or regroup it."""
    ties = defaultdict(list)
    # A sum or a product is regrouped only if nothing else needs its value.
    reduced = {_maker(op.inputs[0]) for op in members if op.type in _REDUCTIONS}
    for op in filter(_is_float, members):
        for parent in map(_maker, op.inputs):
            if parent in reduced and {parent.type, op.type} <= _SUMS | _PRODUCTS:
                continue
            if parent in members and any(parent.type in a and op.type in b for a, b in _REWRITTEN_TOGETHER):
                ties[op].append(parent)
                ties[parent].append(op)
    return ties


def _maker(tensor: tf.Tensor) -> Op:
    op = tensor.op
    while changes_nothing(op):
        op = op.inputs[0].op
    return op


def _is_float(op: Op) -> bool:
    return bool(op.outputs) and op.outputs[0].dtype.is_floating
