"""How to run one op on a whole chunk of records at once.

A rule exists only where the result is the same bit for bit. That leaves out transcendental functions and most
float sums, whose rounding depends on how a kernel divides its input.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from tf1compat.engines import rounding
from tf1compat.graph import ops
from tf1compat.graph.ops import Op


@dataclass(frozen=True)
class Call:
    """An op of the script, with its inputs for a chunk. A stacked input has one more dimension, in front."""

    op: Op
    inputs: list[tf.Tensor]
    stacked: list[bool]
    rows: tf.Tensor

    def again(self, *inputs: Any, **attributes: int) -> list[tf.Tensor]:
        """The same op on other leading inputs, with some integer attributes changed."""
        kept = {name: value for name, value in self.op.node_def.attr.items() if not name.startswith("_")}
        kept |= {name: tf.compat.v1.AttrValue(i=value) for name, value in attributes.items()}
        given = [tf.convert_to_tensor(new, old.dtype) for new, old in zip(inputs, self.inputs, strict=False)]
        graph = tf.compat.v1.get_default_graph()
        return list(graph.create_op(self.op.type, [*given, *self.inputs[len(given) :]], attrs=kept).outputs)

    def stack(self, index: int) -> tf.Tensor:
        """An input, repeated for each row unless it is stacked already."""
        value = self.inputs[index]
        return value if self.stacked[index] else tf.broadcast_to(value, self.with_rows(tf.shape(value)))

    def with_rows(self, shape: tf.Tensor) -> tf.Tensor:
        """A shape with the chunk's number of rows put in front."""
        return tf.concat([[tf.cast(self.rows, shape.dtype)], tf.reshape(shape, [-1])], 0)


_Test = Callable[[Op, list[bool]], bool]
_Build = Callable[[Call], Sequence[tf.Tensor]]
_RULES: dict[str, list[tuple[_Test, _Build]]] = {}


def find(op: Op, stacked: list[bool]) -> _Build | None:
    """The rule for an op, given which of its inputs differ from record to record."""
    if any(tensor.shape.rank is None for tensor in (*op.inputs, *op.outputs) if tensor.dtype != tf.resource):
        return None
    return next((build for test, build in _RULES.get(op.type, ()) if test(op, stacked)), None)


def _first_only(op: Op, stacked: list[bool]) -> bool:
    """Whether only the first input varies from record to record."""
    return stacked[0] and not any(stacked[1:])


def _rule(types: str, when: _Test = _first_only) -> Callable[[_Build], _Build]:
    """Register a rule for the op types named in `types`, to be used where `when` holds."""

    def register(build: _Build) -> _Build:
        for name in types.split():
            _RULES.setdefault(name, []).append((when, build))
        return build

    return register


def _shifted(axis: Any) -> Any:
    """An axis of one record, as an axis of the chunk. Negative ones stay as they are."""
    return axis + (tf.cast(axis >= 0, axis.dtype) if tf.is_tensor(axis) else axis >= 0)


def _prepend(value: Any, vector: tf.Tensor) -> tf.Tensor:
    return tf.concat([tf.constant([value], vector.dtype), vector], 0)


def _scalar_settings(op: Op, stacked: list[bool]) -> bool:
    """Whether only the first input varies, and the others are scalars."""
    return _first_only(op, stacked) and all(tensor.shape.rank == 0 for tensor in op.inputs[1:])


@_rule(
    """Identity Snapshot StopGradient Cast Bitcast Neg Abs Floor Ceil Round Rint Sign Square Relu Relu6 LogicalNot
    Invert IsNan IsInf IsFinite ZerosLike OnesLike StringToNumber AsString StringLength StringLower StringUpper
    StringStrip StringToHashBucket StringToHashBucketFast StringToHashBucketStrong StaticRegexReplace
    StaticRegexFullMatch DecodeBase64 DecodeCompressed DecodeCSV DecodePaddedRaw Bucketize CheckNumerics DecodeRaw"""
)
@_rule("ClipByValue Substr", _scalar_settings)
@_rule("LookupTableFindV2", lambda op, stacked: stacked == [False, True, False] and op.inputs[2].shape.rank == 0)
def _elementwise(call: Call) -> Sequence[tf.Tensor]:
    return call.again()


def _aligned(call: Call) -> list[tf.Tensor]:
    """Give stacked inputs the output's rank, so that broadcasting leaves the rows apart."""
    rank = call.op.outputs[0].shape.rank
    return [
        value[(slice(None), *[None] * (rank - old.shape.rank))] if stacked and old.shape.rank < rank else value
        for value, old, stacked in zip(call.inputs, call.op.inputs, call.stacked, strict=True)
    ]


@_rule(
    """Add AddV2 Sub Mul Div RealDiv DivNoNan FloorDiv FloorMod TruncateDiv Mod Maximum Minimum SquaredDifference
    Less LessEqual Greater GreaterEqual Equal NotEqual LogicalAnd LogicalOr BitwiseAnd BitwiseOr BitwiseXor
    LeftShift RightShift SelectV2""",
    lambda op, stacked: True,
)
def _broadcasting(call: Call) -> Sequence[tf.Tensor]:
    return call.again(*_aligned(call))


@_rule("Select", lambda op, stacked: op.inputs[0].shape.rank in (0, op.inputs[1].shape.rank))
def _select(call: Call) -> Sequence[tf.Tensor]:
    return [tf.where(*_aligned(call))]


@_rule("AddN StringJoin", lambda op, stacked: len({tensor.shape.rank for tensor in op.inputs}) == 1)
def _stack_all_inputs(call: Call) -> Sequence[tf.Tensor]:
    return call.again(*map(call.stack, range(len(call.inputs))))


def _parses_fixed_shapes(op: Op, stacked: list[bool]) -> bool:
    """Whether a parser takes one record, and gives only dense features of defined shapes."""
    fixed = len(op.outputs) == len(op.get_attr("Tdense")) and all(t.shape.is_fully_defined() for t in op.outputs)
    return _first_only(op, stacked) and op.inputs[0].shape.rank == 0 and fixed


@_rule("ParseExampleV2", _parses_fixed_shapes)
def _parse(call: Call) -> Sequence[tf.Tensor]:
    return call.again()


@_rule("EnsureShape")
def _ensure_shape(call: Call) -> Sequence[tf.Tensor]:
    return [tf.ensure_shape(call.inputs[0], [None, *call.op.outputs[0].shape.as_list()])]


@_rule("Reshape")
def _reshape(call: Call) -> Sequence[tf.Tensor]:
    if rounding.changes_nothing(call.op) and call.inputs[0].shape[1:] == call.op.outputs[0].shape:
        return call.inputs[:1]
    return call.again(call.inputs[0], call.with_rows(call.inputs[1]))


def _sums_in_one_run(op: Op, stacked: list[bool]) -> bool:
    """Whether each sum is of a few floats that lie side by side. The kernel adds those up alike in any row."""
    shape, axes = op.inputs[0].shape, tf.get_static_value(op.inputs[1])
    if not _first_only(op, stacked) or axes is None or op.inputs[0].dtype != tf.float32 or not shape.rank:
        return False
    summed = sorted(np.ravel(axes) % shape.rank)
    is_last = summed == list(range(shape.rank - len(summed), shape.rank))
    return is_last and bool(shape.num_elements()) and not rounding.is_long_sum(op)


@_rule("Sum Mean", _sums_in_one_run)
@_rule("ExpandDims ReverseV2 Max Min All Any ArgMax ArgMin")
@_rule("Sum Prod Cumsum", lambda op, stacked: _first_only(op, stacked) and op.inputs[0].dtype.is_integer)
def _along_axes(call: Call) -> Sequence[tf.Tensor]:
    return call.again(call.inputs[0], _shifted(call.inputs[1]))


@_rule("Sqrt", lambda op, stacked: op.inputs[0].dtype == tf.float32 and op.inputs[0].shape.num_elements() == 1)
def _root(call: Call) -> Sequence[tf.Tensor]:
    """One number's root is rounded correctly, and some processors only approximate those of a vector."""
    return [tf.cast(tf.sqrt(tf.cast(call.inputs[0], tf.float64)), tf.float32)]


@_rule("Squeeze", lambda op, stacked: bool(op.get_attr("squeeze_dims")) or op.inputs[0].shape.is_fully_defined())
def _squeeze(call: Call) -> Sequence[tf.Tensor]:
    axes = call.op.get_attr("squeeze_dims") or [i for i, n in enumerate(call.op.inputs[0].shape.as_list()) if n == 1]
    return [tf.squeeze(call.inputs[0], list(map(_shifted, axes))) if axes else call.inputs[0]]


@_rule("Transpose")
def _transpose(call: Call) -> Sequence[tf.Tensor]:
    return call.again(call.inputs[0], _prepend(0, _shifted(call.inputs[1])))


@_rule("Tile")
def _tile(call: Call) -> Sequence[tf.Tensor]:
    return call.again(call.inputs[0], _prepend(1, call.inputs[1]))


@_rule("Pad PadV2 MirrorPad", lambda op, stacked: _first_only(op, stacked) and op.inputs[0].shape.rank < 5)
def _pad(call: Call) -> Sequence[tf.Tensor]:
    return call.again(call.inputs[0], _prepend([0, 0], call.inputs[1]))


@_rule("Slice")
def _slice(call: Call) -> Sequence[tf.Tensor]:
    return call.again(call.inputs[0], _prepend(0, call.inputs[1]), _prepend(-1, call.inputs[2]))


def _is_crop(op: Op, stacked: list[bool]) -> bool:
    """Whether a Slice has a fixed size, and a start that varies from record to record."""
    sizes = tf.get_static_value(op.inputs[2])
    return stacked == [True, True, False] and sizes is not None and bool(np.all(sizes > 0))


@_rule("Slice", _is_crop)
def _crop(call: Call) -> Sequence[tf.Tensor]:
    """Slice each row at a corner of its own, as `random_crop` needs."""
    values, corners = call.inputs[:2]
    sizes, limits = tf.get_static_value(call.op.inputs[2]), call.op.inputs[0].shape.as_list()
    for axis, (size, limit) in enumerate(zip(sizes, limits, strict=True)):
        if size == limit:
            # Slice would refuse any other start, so we must too.
            with tf.control_dependencies([tf.debugging.assert_equal(corners[:, axis], tf.zeros([], corners.dtype))]):
                values = tf.identity(values)
        else:
            picks = corners[:, axis, None] + tf.range(size, dtype=corners.dtype)
            values = tf.gather(values, picks, axis=axis + 1, batch_dims=1)
    return [values]


@_rule("StridedSlice")
def _strided_slice(call: Call) -> Sequence[tf.Tensor]:
    values, begin, end, strides = call.inputs
    masks = {
        f"{name}_mask": call.op.get_attr(f"{name}_mask") << 1 | (name in ("begin", "end"))
        for name in ("begin", "end", "ellipsis", "new_axis", "shrink_axis")
    }
    return call.again(values, _prepend(0, begin), _prepend(0, end), _prepend(1, strides), **masks)


@_rule("Pack", lambda op, stacked: True)
@_rule("Unpack")
def _pack(call: Call) -> Sequence[tf.Tensor]:
    return call.again(*map(call.stack, range(len(call.inputs))), axis=_shifted(call.op.get_attr("axis")))


@_rule("ConcatV2", lambda op, stacked: not stacked[-1])
def _concat(call: Call) -> Sequence[tf.Tensor]:
    return call.again(*map(call.stack, range(len(call.inputs) - 1)), _shifted(call.inputs[-1]))


@_rule("Split", lambda op, stacked: stacked == [False, True])
def _split(call: Call) -> Sequence[tf.Tensor]:
    return call.again(_shifted(call.inputs[0]))


@_rule("SplitV")
@_rule("GatherV2", lambda op, stacked: _first_only(op, stacked) and not op.get_attr("batch_dims"))
def _axis_comes_third(call: Call) -> Sequence[tf.Tensor]:
    return call.again(*call.inputs[:2], _shifted(call.inputs[2]))


def _looks_up_rows(op: Op, stacked: list[bool]) -> bool:
    """Whether a gather takes rows of a constant, by indices that vary."""
    return stacked == [False, True, False] and tf.get_static_value(op.inputs[2]) == 0 and not op.get_attr("batch_dims")


@_rule("GatherV2", _looks_up_rows)
def _gather_rows(call: Call) -> Sequence[tf.Tensor]:
    return call.again()


@_rule("OneHot")
def _one_hot(call: Call) -> Sequence[tf.Tensor]:
    return call.again(axis=_shifted(call.op.get_attr("axis")))


@_rule(
    "RandomUniform RandomUniformInt RandomStandardNormal TruncatedNormal",
    lambda op, stacked: not any(stacked) and ops.seeds_of(op) is None,
)
def _draw(call: Call) -> Sequence[tf.Tensor]:
    return call.again(call.with_rows(call.inputs[0]))


def flip_of(merge: Op) -> tuple[tf.Tensor, tf.Tensor, list[int]] | None:
    """The image, the predicate and the axes, if a Merge ends `cond(predicate, reverse(image), image)`."""
    if merge.type != "Merge" or len(merge.inputs) != 2 or merge.outputs[1].consumers():
        return None
    kept, reverse = merge.inputs[0], merge.inputs[1].op
    if reverse.type != "ReverseV2" or reverse.control_inputs:
        return None
    flipped, axes = reverse.inputs[0], tf.get_static_value(reverse.inputs[1])
    if not (kept.op.type == flipped.op.type == "Switch" and (kept.value_index, flipped.value_index) == (0, 1)):
        return None
    if (
        axes is None
        or kept.shape.rank is None
        or any(a is not b for a, b in zip(kept.op.inputs, flipped.op.inputs, strict=True))
    ):
        return None
    image, predicate = kept.op.inputs
    if predicate.op.type != "Identity":
        return None
    # `cond` switches its data on a copy of the predicate, and its constants on the original.
    predicate = predicate.op.inputs[0]
    return (image, predicate, axes.tolist()) if predicate.shape.rank == 0 else None


def flip(images: tf.Tensor, predicates: tf.Tensor, axes: list[int]) -> tf.Tensor:
    """Reverse the images of a chunk whose predicate is true."""
    flipped, shape = images, images.shape.as_list()[1:]
    for axis in (axis % len(shape) for axis in axes):
        # The kernel has a quick way for the middle one of three axes.
        flipped = tf.reverse(tf.reshape(flipped, [-1, shape[axis], math.prod(shape[axis + 1 :])]), [1])
    return tf.raw_ops.Select(condition=predicates, x=tf.reshape(flipped, tf.shape(images)), y=images)
