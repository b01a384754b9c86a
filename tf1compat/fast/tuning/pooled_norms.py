"""Pools first in a block of batch norm, ReLU and max pooling, so that the rest works on a fraction of the numbers.

Within a channel the norm and the ReLU keep the order of values, or reverse it if the scale is negative. So the winner
of each window can be picked from the block's input. Only the statistics and the input's gradient need all of it.
"""

from __future__ import annotations

import functools
from collections.abc import Collection, Sequence
from typing import NamedTuple

import tensorflow as tf

from tf1compat.fast.tuning import pooling, xla
from tf1compat.fast.tuning.step import Step
from tf1compat.graph import ops
from tf1compat.graph.internals import reroute
from tf1compat.graph.ops import Op


class _Block(NamedTuple):
    norm: Op
    relu: Op
    pool: Op
    norm_gradient: Op
    relu_gradient: Op
    pool_gradient: Op


def rewrite(step: Step) -> bool:
    """Returns whether anything changed."""
    ordered = step.ops()
    guarded = ops.guarded(ordered)
    blocks = [block for op in ordered if op not in guarded and (block := _block_ending_in(op))]
    # Two losses may go back through one block, as in a GAN. It must still read its weights only once.
    forwards = {block.pool: block for block in blocks}
    saved = {pool: _replace_forward(step, block) for pool, block in forwards.items()}
    gradients = [_replace_backward(step, block, saved[block.pool]) for block in blocks]
    # The norm takes a bias before it away again, so that bias's gradient is a long sum whose result is zero.
    given = {gradient.name for gradient in gradients}
    step.replace_each(lambda op: op.type == "BiasAddGrad" and _is_last_axis_of(op, given), _zeros)
    return bool(blocks)


def _is_last_axis_of(bias_gradient: Op, given: Collection[str]) -> bool:
    tensor = bias_gradient.inputs[0]
    while tensor.op.type == "Identity":
        tensor = tensor.op.inputs[0]
    return tensor.name in given and bias_gradient.get_attr("data_format") == b"NHWC"


def _zeros(bias_gradient: Op) -> tf.Tensor:
    """A NaN in the first of the terms still comes through, and any NaN spoils all the terms of its channel."""
    return bias_gradient.inputs[0][0, 0, 0] * 0


def _source(op: Op, index: int = 0) -> tf.Tensor:
    """An input, from behind any Identity ops that wait for nothing."""
    tensor = op.inputs[index]
    while tensor.op.type == "Identity" and not tensor.op.control_inputs:
        tensor = tensor.op.inputs[0]
    return tensor


def _block_ending_in(norm_gradient: Op) -> _Block | None:
    if ops.kind(norm_gradient) != "FusedBatchNormGrad":
        return None
    norm, relu_gradient = norm_gradient.inputs[3].op, _source(norm_gradient).op
    if not _is_plain_norm(norm) or not norm_gradient.get_attr("is_training") or relu_gradient.type != "ReluGrad":
        return None
    relu, pool_gradient = _source(relu_gradient, 1).op, _source(relu_gradient).op
    if relu.type != "Relu" or pool_gradient.type != "MaxPoolGrad" or _source(relu) is not norm.outputs[0]:
        return None
    pool = _source(pool_gradient, 1).op
    if pool.type != "MaxPool" or not pooling.can_spell_out(pool) or _source(pool) is not relu.outputs[0]:
        return None
    return _Block(norm, relu, pool, norm_gradient, relu_gradient, pool_gradient)


def _is_plain_norm(op: Op) -> bool:
    """Whether it normalises float32 pictures by the batch's own statistics, and gives just those."""
    if ops.kind(op) != "FusedBatchNorm" or op.get_attr("T") != tf.float32 or op.get_attr("data_format") != b"NHWC":
        return False
    return bool(op.get_attr("is_training")) and op.get_attr("exponential_avg_factor") == 1


def _replace_forward(step: Step, block: _Block) -> list[tf.Tensor]:
    """Returns what the gradient needs. Other users of an old op's results keep that op."""
    norm, pool, members = block.norm, block.pool, block[:3]
    with step.building(), tf.control_dependencies(_awaited(members)):
        pictures, scale, offset = map(tf.convert_to_tensor, norm.inputs[:3])
        pictures = tf.ensure_shape(pictures, pool.inputs[0].shape)
        run = xla.compiled(lambda: _forward(pool, norm.get_attr("epsilon"), pictures, scale, offset))
        pooled, mean, variance, *saved = run()
    for old, new in zip((pool.outputs[0], *norm.outputs[1:3]), (pooled, mean, variance), strict=True):
        reroute(old, new)
    step.wait_instead(dict.fromkeys(members, pooled.op))
    return [pictures, scale, pooled, mean, *saved]


def _replace_backward(step: Step, block: _Block, saved: Sequence[tf.Tensor]) -> tf.Tensor:
    """Returns the gradient of the block's input."""
    members = block[3:]
    with step.building(), tf.control_dependencies(_awaited(members)):
        given = tf.ensure_shape(block.pool_gradient.inputs[2], block.pool.outputs[0].shape)
        gradients = _backward(block.pool, given, *saved)
    for old, new in zip(block.norm_gradient.outputs[:3], gradients, strict=True):
        reroute(old, new)
    step.wait_instead(dict.fromkeys(members, gradients[0].op))
    return gradients[0]


def _awaited(members: Sequence[Op]) -> list[Op]:
    return [before for op in members for before in op.control_inputs if before not in members]


def _total(values: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(tf.reshape(values, [-1, values.shape[-1]]), 0)


def _forward(pool: Op, epsilon: float, pictures: tf.Tensor, scale: tf.Tensor, offset: tf.Tensor) -> list[tf.Tensor]:
    count, places = pictures.shape[:-1].num_elements(), pooling.places(pool, pictures)
    mean = _total(pictures) / count
    variance = _total(tf.square(pictures - mean)) / count
    inverse_deviation = tf.math.rsqrt(variance + epsilon)
    # With a scale of zero all are equal, and the first wins.
    unless_positive = tf.where(scale < 0, functools.reduce(tf.minimum, places), places[0])
    winners = tf.where(scale > 0, functools.reduce(tf.maximum, places), unless_positive)
    pooled = tf.nn.relu((winners - mean) * (inverse_deviation * scale) + offset)
    unbiased = variance * (count / max(count - 1, 1))
    return [tf.reshape(pooled, pool.outputs[0].shape), mean, unbiased, winners, inverse_deviation]


def _backward(
    pool: Op,
    given: tf.Tensor,
    pictures: tf.Tensor,
    scale: tf.Tensor,
    pooled: tf.Tensor,
    mean: tf.Tensor,
    winners: tf.Tensor,
    inverse_deviation: tf.Tensor,
) -> list[tf.Tensor]:
    """The gradients of the pictures, the scale and the offset. As one compiled piece this takes twice as long."""
    count = pictures.shape[:-1].num_elements()

    def at_winners() -> list[tf.Tensor]:
        passed = tf.reshape(tf.where(pooled > 0, given, 0.0), winners.shape)
        d_offset, d_scale = _total(passed), _total(passed * (winners - mean)) * inverse_deviation
        shares = d_offset / count, d_scale * inverse_deviation / count
        return [passed, d_scale, d_offset, scale * inverse_deviation, *shares]

    passed, d_scale, d_offset, factor, through_mean, through_variance = xla.compiled(at_winners)()
    first = xla.compiled(lambda: pooling.first_places(pooling.places(pool, pictures), winners))()

    def everywhere() -> tf.Tensor:
        centred = pooling.windows(pool, pictures) - mean
        whole = pooling.spread(pool, first, passed) - through_mean - centred * through_variance
        return tf.reshape(whole * factor, pictures.shape)

    return [xla.compiled(everywhere)(), d_scale, d_offset]
