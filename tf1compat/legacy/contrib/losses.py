"""contrib's losses, which up to 0.12 took `weight` for `weights`, and `targets` for `labels`."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from tf_slim import losses

from tf1compat.legacy.tf.old_arguments import renamed


def _in_any_version(loss: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(loss)
    def wrapper(*args: Any, **options: Any) -> Any:
        return loss(*args, **renamed(options, weight="weights", targets="labels", target="labels"))

    return wrapper


absolute_difference = _in_any_version(losses.absolute_difference)
compute_weighted_loss = _in_any_version(losses.compute_weighted_loss)
cosine_distance = _in_any_version(losses.cosine_distance)
hinge_loss = _in_any_version(losses.hinge_loss)
log_loss = _in_any_version(losses.log_loss)
mean_pairwise_squared_error = _in_any_version(losses.mean_pairwise_squared_error)
mean_squared_error = _in_any_version(losses.mean_squared_error)
sigmoid_cross_entropy = _in_any_version(losses.sigmoid_cross_entropy)
softmax_cross_entropy = _in_any_version(losses.softmax_cross_entropy)
sparse_softmax_cross_entropy = _in_any_version(losses.sparse_softmax_cross_entropy)
