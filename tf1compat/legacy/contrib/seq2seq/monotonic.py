"""Monotonic attention (Raffel and others, 2017): scan on from the last item attended to, and stop at each by chance."""

from __future__ import annotations

from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf

from tf1compat.legacy.contrib.aliases import TensorLike


def safe_cumprod(x: TensorLike, *args: Any, **kwargs: Any) -> tf.Tensor:
    """A running product of probabilities whose gradient is finite at zero."""
    x = tf.convert_to_tensor(x)
    return tf.exp(tf.cumsum(tf.log(tf.clip_by_value(x, np.finfo(x.dtype.as_numpy_dtype).tiny, 1)), *args, **kwargs))


def monotonic_attention(p_choose_i: TensorLike, previous_attention: TensorLike, mode: str) -> tf.Tensor:
    stop, start = tf.convert_to_tensor(p_choose_i), tf.convert_to_tensor(previous_attention)
    if mode == "hard":
        stop *= tf.cumsum(start, 1)
        return stop * tf.cumprod(1 - stop, 1, exclusive=True)
    if mode == "parallel":
        passed = safe_cumprod(1 - stop, 1, exclusive=True)
        return stop * passed * tf.cumsum(start / tf.clip_by_value(passed, 1e-10, 1.0), 1)
    if mode == "recursive":
        goes_on = tf.pad(1 - stop[:, :-1], [[0, 0], [1, 0]], constant_values=1)
        items = tf.transpose(goes_on), tf.transpose(start)
        reached = tf.scan(lambda before, item: before * item[0] + item[1], items, tf.zeros_like(stop[:, 0]))
        return stop * tf.transpose(reached)
    raise ValueError(f"mode must be 'recursive', 'parallel' or 'hard', not {mode!r}")


def monotonic_probabilities(
    scores: tf.Tensor, previous: tf.Tensor, noise: float, mode: str, seed: int | None
) -> tf.Tensor:
    if noise > 0:
        scores += tf.random.normal(tf.shape(scores), stddev=noise, dtype=scores.dtype, seed=seed)
    stop = tf.cast(scores > 0, scores.dtype) if mode == "hard" else tf.sigmoid(scores)
    return monotonic_attention(stop, previous, mode)
