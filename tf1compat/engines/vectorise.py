"""Runs a segment of a decoder on a whole chunk, op by op, with the rules of `vector_rules`."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Callable, Sequence

import tensorflow as tf

from tf1compat.engines import schedule, vector_rules
from tf1compat.engines.replay import Replayer
from tf1compat.graph import ops
from tf1compat.graph.ops import Op
from tf1compat.hooks.sessions import PrivateSession
from tf1compat.pipeline import fragments
from tf1compat.pipeline.fragments import Fragment

_Values = dict[str, tf.Tensor]
_MOVES = {"Slice", "StridedSlice", "Reshape", "Transpose", "ReverseV2", "ExpandDims", "Squeeze", "Identity"}
#: A smaller transpose does not repay the tenth of a second that compiling takes.
_WORTH_COMPILING = 1024


def vectorised(replayer: Replayer, fragment: Fragment) -> Callable[[Sequence[tf.Tensor], tf.Tensor], list[tf.Tensor]]:
    """A function from the stacked inputs, and their number of rows, to the stacked outputs."""
    varying = schedule.varying_ops(fragment)
    given = [tensor.name for tensor in fragment.input_tensors]
    inside_flips = ops.guarded(fragment.ops)
    steps = [op for op in fragment.ops if op in varying and op not in inside_flips]
    wanted = [tensor for op in steps for tensor in op.inputs] + list(fragment.outputs)
    constants = list({t.name: t for t in wanted if t.name not in given and t.op not in varying}.values())
    checks = [p for op in steps for p in op.control_inputs if p in fragment.ops] + list(fragment.effects)
    checks = [op for op in dict.fromkeys(checks) if op not in varying]
    computed = [tensor for tensor in constants if checks or not _is_literal(tensor)]
    compute = replayer.function(fragments.between([], computed, checks)) if computed else lambda _: []
    chains = _compiled_chains(fragment, steps)
    inner = {op for chain in chains.values() for op in chain[:-1]}

    def run(inputs: Sequence[tf.Tensor], rows: tf.Tensor) -> list[tf.Tensor]:
        fixed = _literals(constants) | dict(zip((tensor.name for tensor in computed), compute([]), strict=True))
        stacked = dict(zip(given, inputs, strict=True))
        for op in (op for op in steps if op not in inner):
            if op in chains:
                compiled = tf.function(functools.partial(_run_chain, chains[op]), jit_compile=True, autograph=False)
                stacked[op.outputs[0].name] = compiled(stacked[chains[op][0].inputs[0].name])
            else:
                _run_op(op, stacked, fixed, rows)
        for tensor in (tensor for tensor in fragment.outputs if tensor.name not in stacked):
            stacked[tensor.name] = tf.repeat(fixed[tensor.name][None], rows, axis=0)
            stacked[tensor.name].set_shape(tf.TensorShape([None]).concatenate(tensor.shape))
        return [stacked[tensor.name] for tensor in fragment.outputs]

    return run


def _run_op(op: Op, stacked: _Values, fixed: _Values, rows: tf.Tensor) -> None:
    """Build one op for a chunk, taking its inputs from `stacked` and `fixed`, and add its outputs to `stacked`."""
    flags = [tensor.name in stacked for tensor in op.inputs]
    if flip := vector_rules.flip_of(op):
        results: Sequence[tf.Tensor] = [vector_rules.flip(stacked[flip[0].name], stacked[flip[1].name], flip[2])]
    else:
        rule = vector_rules.find(op, flags)
        assert rule, "the schedule vectorises only ops that have a rule"
        results = rule(vector_rules.Call(op, [stacked.get(t.name, fixed.get(t.name)) for t in op.inputs], flags, rows))
    for original, result in zip(op.outputs, results, strict=False):
        shape = [None, *original.shape.as_list()]
        # A length that the script only asserted, with set_shape, may be what made stacking safe.
        stacked[original.name] = tf.ensure_shape(result, shape) if op.type == "DecodeRaw" else result
        stacked[original.name].set_shape(shape)


def _is_literal(tensor: tf.Tensor) -> bool:
    """Whether a tensor is a small constant."""
    return tensor.op.type == "Const" and not tensor.op.control_inputs and tensor.shape.num_elements() <= 1 << 10


def _literals(tensors: Sequence[tf.Tensor]) -> _Values:
    """Small constants, made again in the current function so that shape inference sees their values."""
    return {t.name: tf.constant(tf.make_ndarray(t.op.get_attr("value")), t.dtype) for t in tensors if _is_literal(t)}


def _compiled_chains(fragment: Fragment, steps: list[Op]) -> dict[Op, list[Op]]:
    """Runs of ops around a large transpose, by their last op. XLA does these in one pass, four times as fast.

    They hold only moves and exact casts. XLA would fuse a multiplication with an addition, which rounds differently.
    """
    uses = Counter(tensor.name for op in fragment.ops for tensor in op.inputs)
    uses.update(tensor.name for tensor in fragment.outputs)
    chains: dict[Op, list[Op]] = {}
    for op in filter(_only_moves, steps):
        continues = op.inputs[0].op in chains and uses[op.inputs[0].name] == 1
        chains[op] = [*(chains.pop(op.inputs[0].op) if continues else ()), op]

    def is_costly(op: Op) -> bool:
        return op.type == "Transpose" and (op.outputs[0].shape.num_elements() or 0) >= _WORTH_COMPILING

    return {last: chain for last, chain in chains.items() if any(map(is_costly, chain)) and _has_xla()}


def _only_moves(op: Op) -> bool:
    """Whether `op` only rearranges values, or widens uint8 exactly."""
    if not op.inputs or op.control_inputs or op.inputs[0].dtype not in (tf.uint8, tf.int32, tf.float32):
        return False
    widens = op.type == "Cast" and op.inputs[0].dtype == tf.uint8 and op.outputs[0].dtype in (tf.int32, tf.float32)
    return widens or (op.type in _MOVES and all(map(_is_literal, op.inputs[1:])))


def _run_chain(chain: list[Op], values: tf.Tensor) -> tf.Tensor:
    stacked = {chain[0].inputs[0].name: values}
    for op in chain:
        _run_op(op, stacked, _literals(op.inputs[1:]), tf.shape(values)[0])
    return stacked[chain[-1].outputs[0].name]


@functools.cache
def _has_xla() -> bool:
    """Whether this TensorFlow can compile with XLA."""
    with tf.Graph().as_default() as graph:
        probe = tf.function(tf.negative, jit_compile=True, autograph=False)(tf.constant(1.0))
    try:
        with PrivateSession(graph) as session:
            session.run(probe)
    except tf.errors.OpError:
        return False
    return True
