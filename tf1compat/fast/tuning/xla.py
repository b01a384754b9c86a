"""Compiles a step's arithmetic with XLA, in as few pieces as the ops between them allow.

Only ops that can't fail are compiled, since XLA would not raise the error: a label or an index that is out of range
is still refused. Only ops whose shapes are the same in every run are compiled, since a new shape compiles anew.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TypeVar

import tensorflow as tf

from tf1compat.fast.tuning import pooling
from tf1compat.fast.tuning.step import Step, distinct
from tf1compat.graph import ops
from tf1compat.graph.internals import reroute
from tf1compat.graph.ops import Op

Result = TypeVar("Result")
_OF_SHAPES = {"Shape", "ShapeN", "Size", "Rank"}
#: These give their input's own memory, which for a variable changes under them. Compiled, they would give a copy.
_VIEWS = {"Identity", "StopGradient", "Reshape", "Squeeze", "ExpandDims", "Slice", "StridedSlice", "Split", "Unpack"}
_ARITHMETIC = set(
    """Abs Add AddN BiasAdd BiasAddGrad BroadcastGradientArgs BroadcastTo Cast Concat ConcatOffset DivNoNan
    DynamicStitch Elu EluGrad Equal Exp Fill FloorDiv FloorMod FusedBatchNorm FusedBatchNormGrad Greater GreaterEqual
    LeakyRelu LeakyReluGrad Less LessEqual Log Log1p LogSoftmax LogicalAnd LogicalNot MatMul Max Maximum Mean Min
    Minimum Mul Neg NotEqual OnesLike Pack Pad Prod Range RealDiv Reciprocal Relu Relu6 Relu6Grad ReluGrad Rsqrt
    RsqrtGrad Select Sigmoid SigmoidGrad Sign Softmax SoftmaxCrossEntropyWithLogits Softplus SoftplusGrad Sqrt SqrtGrad
    Square SquaredDifference Sub Sum Tanh TanhGrad Tile Transpose L2Loss ZerosLike""".split()  # noqa: SIM905
)
_TYPES = (tf.float32, tf.bool, tf.int32, tf.int64)
#: A piece that makes fewer numbers than this is not worth a call.
_LEAST_NUMBERS = 1 << 14
#: Each piece takes a few tenths of a second to compile.
_MOST_PIECES = 128


def compiled(function: Callable[..., Result]) -> Callable[..., Result]:
    """`function` as one op, under a name that no function of the script's has."""
    function.__name__ = "tf1compat_compiled"
    return tf.function(function, autograph=False, jit_compile=True)


def rewrite(step: Step) -> bool:
    """Returns whether anything changed."""
    ordered = step.ops()
    pieces = _pieces(ordered, _compilable(ordered, step.ends), step.awaited)
    pieces = sorted((piece for piece in pieces if _numbers(piece) >= _LEAST_NUMBERS), key=_numbers)[-_MOST_PIECES:]
    alive = set(ordered)
    for piece in pieces:
        alive -= set(piece)
        alive |= _compile(step, piece, alive)
    return bool(pieces)


def _numbers(piece: Sequence[Op]) -> int:
    working = [op for op in piece if ops.kind(op) not in _VIEWS]
    return sum(tensor.shape.num_elements() or 0 for op in working for tensor in op.outputs) if len(working) > 1 else 0


def _compilable(ordered: Sequence[Op], ends: Collection[Op]) -> set[Op]:
    guarded = ops.guarded(ordered)
    chosen: set[Op] = set()
    #: The ops that give the same values in every run.
    constant: set[Op] = set()
    for op in (op for op in ordered if op not in guarded and op not in ends):
        kind, sources = ops.kind(op), [tensor.op for tensor in op.inputs]
        if kind in ("Const", "NoOp"):
            constant.add(op)
            if chosen.intersection(op.control_inputs) and all(tensor.dtype in _TYPES for tensor in op.outputs):
                chosen.add(op)
            continue
        if not (kind in _ARITHMETIC or kind in _VIEWS or kind in _OF_SHAPES or pooling.can_spell_out(op)):
            continue
        if not all(tensor.dtype in _TYPES for tensor in (*op.inputs, *op.outputs)):
            continue
        if not all(t.op in chosen or t.op in constant or t.shape.is_fully_defined() for t in _used_inputs(op)):
            continue
        if kind in _OF_SHAPES or constant.issuperset(sources):
            constant.add(op)
        elif any(tensor.dtype.is_integer and tensor.op not in constant for tensor in op.inputs):
            continue
        is_view_of_outside = kind in _VIEWS and op.inputs[kind == "Split"].op not in chosen
        # What becomes of a float that no integer can hold differs.
        gives_integers = any(tensor.dtype.is_integer for tensor in op.outputs)
        if op in constant or not (is_view_of_outside or gives_integers):
            chosen.add(op)
    return chosen


def _used_inputs(op: Op) -> list[tf.Tensor]:
    """A batch norm's sixth result is scratch space of no known shape."""
    return list(op.inputs[:5] if ops.kind(op) == "FusedBatchNormGrad" else op.inputs)


def _pieces(ordered: Sequence[Op], chosen: Collection[Op], awaited: Mapping[Op, list[Op]]) -> list[list[Op]]:
    """Group ops by how often the way to them leaves the chosen ones, so that no piece waits on its own results."""
    depth = dict.fromkeys(ordered, 0)
    has_changed = True
    # More than one pass is needed for what goes round a loop.
    while has_changed:
        has_changed = False
        for op in ordered:
            for parent in awaited.get(op) or ops.parents(op):
                least = depth[parent] + (parent in chosen and op not in chosen)
                if least > depth[op]:
                    depth[op], has_changed = least, True
    pieces = defaultdict(list)
    for op in (op for op in ordered if op in chosen):
        pieces[depth[op]].append(op)
    return list(pieces.values())


def _compile(step: Step, piece: Sequence[Op], alive: Collection[Op]) -> set[Op]:
    """Put one call in place of `piece`, for the ops that are `alive`. Returns the ops that this adds."""
    members = set(piece)
    outside = distinct(tensor for op in piece for tensor in op.inputs if tensor.op not in members)
    constants = [tensor.op for tensor in outside if tensor.op.type == "Const"]
    inputs = [tensor for tensor in outside if tensor.op.type != "Const"]
    outputs = [tensor for op in piece for tensor in op.outputs if any(user in alive for user in tensor.consumers())]
    awaited = {before for op in (*piece, *constants) for before in op.control_inputs} - members

    def body(*arguments: tf.Tensor) -> list[tf.Tensor]:
        graph = tf.compat.v1.get_default_graph()
        known = dict(zip((tensor.name for tensor in inputs), arguments, strict=True))
        for op in (op for op in (*constants, *piece) if op.outputs):
            values = [known[tensor.name] for tensor in op.inputs]
            if pooling.can_spell_out(op):
                results = [pooling.spelled_out(op, values)]
            else:
                types = [tensor.dtype for tensor in op.outputs]
                results = graph.create_op(op.type, values, types, attrs=dict(op.node_def.attr)).outputs
            known.update(zip((tensor.name for tensor in op.outputs), results, strict=True))
        return [known[tensor.name] for tensor in outputs] or [tf.zeros([])]

    with step.building(), tf.control_dependencies(ops.in_order(awaited)):
        # A function takes values, and no reference to a variable.
        results = compiled(body)(*map(tf.convert_to_tensor, inputs))
    for old, new in zip(outputs, results, strict=False):
        reroute(old, new, among=alive)
    step.wait_instead(dict.fromkeys(piece, results[0].op))
    return {results[0].op, *ops.parents(results[0].op)}
