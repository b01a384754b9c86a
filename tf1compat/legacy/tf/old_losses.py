"""Losses whose logits came first up to TensorFlow 0.12. Today's would take them for the labels, and say nothing."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import tensorflow.compat.v1 as tf

from tf1compat.legacy.tf.old_arguments import renamed

Loss = Callable[..., tf.Tensor]


def _logits_first(loss: Loss, *later_parameters: str) -> Loss:
    """TensorFlow 1 refused positional arguments here, so any that are given are in 0.x's order."""

    @functools.wraps(loss)
    def wrapper(*args: Any, _sentinel: None = None, **options: Any) -> tf.Tensor:
        options.update(zip(("logits", "labels", *later_parameters), args, strict=False))
        return loss(**renamed(options, targets="labels"))

    return wrapper


sigmoid_cross_entropy_with_logits = _logits_first(tf.nn.sigmoid_cross_entropy_with_logits, "name")
softmax_cross_entropy_with_logits = _logits_first(tf.nn.softmax_cross_entropy_with_logits, "dim", "name")
sparse_softmax_cross_entropy_with_logits = _logits_first(tf.nn.sparse_softmax_cross_entropy_with_logits, "name")


def _in_either_order(loss: Loss, position: int, is_prediction: Callable[[Any], bool]) -> Loss:
    """Both generations took these by position. Labels now go at `position`, and the prediction just after."""

    @functools.wraps(loss)
    def wrapper(*args: Any, **options: Any) -> tf.Tensor:
        pair = args[position : position + 2]
        if len(pair) == 2 and is_prediction(pair[0]) and not is_prediction(pair[1]):
            args = (*args[:position], *reversed(pair), *args[position + 2 :])
        return loss(*args, **options)

    return wrapper


def _is_dense_float(value: Any) -> bool:
    return (
        not isinstance(value, tf.SparseTensor | tf.SparseTensorValue) and tf.convert_to_tensor(value).dtype.is_floating
    )


def _is_learnt(value: Any) -> bool:
    """Whether `value` is computed from a trainable variable."""
    if tf.executing_eagerly() or not tf.is_tensor(value):
        return False
    trainable = {variable.op for variable in tf.trainable_variables()}
    seen, pending = set(), [value.op]
    while pending:
        op = pending.pop()
        if op in trainable:
            return True
        if op not in seen:
            seen.add(op)
            pending += [tensor.op for tensor in op.inputs]
    return False


nce_loss = _in_either_order(tf.nn.nce_loss, 2, _is_dense_float)
sampled_softmax_loss = _in_either_order(tf.nn.sampled_softmax_loss, 2, _is_dense_float)
ctc_loss = _in_either_order(tf.nn.ctc_loss, 0, _is_dense_float)
weighted_cross_entropy_with_logits = _in_either_order(tf.nn.weighted_cross_entropy_with_logits, 0, _is_learnt)
log_poisson_loss = _in_either_order(tf.nn.log_poisson_loss, 0, _is_learnt)
