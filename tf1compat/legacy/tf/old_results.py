"""Functions that 1.x kept under the same name and arguments, with the results that they had in 0.12."""

from __future__ import annotations

from typing import Any

import tensorflow.compat.v1 as tf

from tf1compat.legacy.notices import tell_once


def div(x: Any, y: Any, name: str | None = None) -> tf.Tensor:
    """Integers were rounded toward zero, and not down."""
    x = tf.convert_to_tensor(x, dtype_hint=getattr(y, "dtype", None))
    return tf.truncatediv(x, y, name) if x.dtype.is_integer else tf.div(x, y, name)


def floordiv(x: Any, y: Any, name: str | None = None) -> tf.Tensor:
    """The same for integers, whatever the name says."""
    x = tf.convert_to_tensor(x, dtype_hint=getattr(y, "dtype", None))
    return div(x, y, name) if x.dtype.is_integer else tf.floordiv(x, y, name)


def central_crop(image: Any, central_fraction: float) -> tf.Tensor:
    """The margin was a whole fraction of the side, such as a third where 0.3 was asked for."""
    if not 0 < central_fraction <= 1:
        raise ValueError("central_fraction must be within (0, 1]")
    image = tf.convert_to_tensor(image)
    if central_fraction == 1:
        return image
    size = tf.shape(image)[:2]
    margin = size // int(1 / ((1 - central_fraction) / 2))
    return image[margin[0] : size[0] - margin[0], margin[1] : size[1] - margin[1]]


def weighted_cross_entropy_with_logits(
    logits: Any, targets: Any, pos_weight: Any, name: str | None = None
) -> tf.Tensor:
    return tf.nn.weighted_cross_entropy_with_logits(targets, logits, pos_weight, name)


def log_poisson_loss(
    log_input: Any, targets: Any, compute_full_loss: bool = False, name: str | None = None
) -> tf.Tensor:
    return tf.nn.log_poisson_loss(targets, log_input, compute_full_loss, name)


def AdadeltaOptimizer(*args: Any, **options: Any) -> tf.train.AdadeltaOptimizer:
    tell_once(
        "adadelta",
        "Adadelta takes the steps of its paper here, as in 1.15; those of TensorFlow 0.12 were larger",
        "Expect another loss curve than the old one, or raise the learning rate.",
    )
    return tf.train.AdadeltaOptimizer(*args, **options)


def ProximalGradientDescentOptimizer(*args: Any, **options: Any) -> tf.train.ProximalGradientDescentOptimizer:
    optimizer = tf.train.ProximalGradientDescentOptimizer(*args, **options)
    if tf.is_tensor(strength := optimizer._l1_regularization_strength) or strength:
        tell_once("proximal", "with an L1 strength, this takes the steps of TensorFlow 1.15; 0.12 took other ones")
    return optimizer
