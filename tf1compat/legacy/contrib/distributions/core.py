"""The distributions of `tf.distributions` that had other names for their arguments and methods up to 1.0."""

from __future__ import annotations

from typing import Any

import tensorflow.compat.v1 as tf


def _with_old_names(base: Any, **renamed: str) -> type:
    class Distribution(base):
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **{renamed.get(name, name): value for name, value in options.items()})

        pdf = pmf = base.prob
        log_pdf = log_pmf = base.log_prob
        std, sample_n = base.stddev, base.sample

    for old, new in renamed.items():
        setattr(Distribution, old, getattr(base, new))
    Distribution.__name__ = Distribution.__qualname__ = base.__name__
    return Distribution


Normal = _with_old_names(tf.distributions.Normal, mu="loc", sigma="scale")
Bernoulli = _with_old_names(tf.distributions.Bernoulli, p="probs")
Categorical = _with_old_names(tf.distributions.Categorical, p="probs")
Uniform = _with_old_names(tf.distributions.Uniform, a="low", b="high")
Beta = _with_old_names(tf.distributions.Beta, a="concentration1", b="concentration0")
Gamma = _with_old_names(tf.distributions.Gamma, alpha="concentration", beta="rate")
