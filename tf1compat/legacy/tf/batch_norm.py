"""Fused batch norm, which raised a tiny epsilon to the least that cuDNN took. Today's uses it as given."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tensorflow.python.ops import gen_nn_ops

from tf1compat.graph.ops import LEAST_FUSED_EPSILON
from tf1compat.hooks import wrap
from tf1compat.legacy.settings import settings


def restore() -> None:
    """Wrap the generated function, through which `tf.nn`, `tf.layers`, slim and Keras all make the op."""
    wrap(gen_nn_ops, "fused_batch_norm_v3")(_with_least_epsilon)


def _with_least_epsilon(make: Callable[..., Any], *args: Any, **options: Any) -> Any:
    if "epsilon" in options and not settings.program.tensorflow.is_0:
        options["epsilon"] = max(options["epsilon"], LEAST_FUSED_EPSILON)
    return make(*args, **options)
