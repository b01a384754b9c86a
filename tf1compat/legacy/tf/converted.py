"""Programs that `tf_upgrade_v2` has converted: their queues need graph mode, but a bare `tf.x` is TensorFlow 2's."""

from __future__ import annotations

import functools
from typing import Any

import tensorflow as tf

from tf1compat.legacy.notices import tell_once
from tf1compat.legacy.settings import settings

# The converter leaves these as they are, and they are still TensorFlow 1's.
_LEFT = ("estimator", "flags", "keras")


@functools.cache
def has_all(names: tuple[str, ...]) -> bool:
    """Whether TensorFlow 2 has every one of these dotted names. If not, the program was never converted."""
    paths = [name.split(".")[1:] for name in names]
    try:
        for path in paths:
            if path and path[0] not in _LEFT:
                functools.reduce(getattr, path, tf)
    except AttributeError:
        return False
    return True


@functools.wraps(tf.nn.dropout)
def dropout(*args: Any, **options: Any) -> tf.Tensor:
    if len(args) > 1 and settings.program.tensorflow.has_doubtful_dropout:
        tell_once(
            "dropout",
            "the second argument of tf.nn.dropout is taken for the share to drop, as in TensorFlow 2",
            "The program reaches TensorFlow 1 only through tf.compat.v1, so its bare names are TensorFlow 2's.",
            "If it is the share to keep, write keep_prob= before it. Writing rate= ends this notice.",
        )
    return tf.nn.dropout(*args, **options)
