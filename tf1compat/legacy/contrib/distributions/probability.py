"""The distributions that moved to TensorFlow Probability, made to mix with those that stayed in `tf.distributions`."""

from __future__ import annotations

from typing import Any

import tensorflow.compat.v1 as tf

from tf1compat.legacy.contrib.aliases import TensorLike

try:
    import tensorflow_probability as tfp
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "this part of tf.contrib.distributions needs TensorFlow Probability: pip install 'tf1compat[probability]'",
        name=error.name,
    ) from None

tfd = tfp.distributions


def _converted(value: Any) -> Any:
    """A distribution of `tf.distributions` as its namesake, and anything else as it is."""
    if isinstance(value, list):
        return [_converted(item) for item in value]
    if not isinstance(value, tf.distributions.Distribution):
        return value
    return getattr(tfd, type(value).__name__)(**value.parameters)


def _converting(base: Any) -> type:
    """A distribution that is made of others, which may be of either library."""

    class Distribution(base):
        def __new__(cls, *args: Any, **options: Any) -> Any:
            return base(*map(_converted, args), **{name: _converted(value) for name, value in options.items()})

    Distribution.__name__ = Distribution.__qualname__ = base.__name__
    return Distribution


Independent = _converting(tfd.Independent)
Mixture = _converting(tfd.Mixture)
MixtureSameFamily = _converting(tfd.MixtureSameFamily)
QuantizedDistribution = _converting(tfd.QuantizedDistribution)
BatchReshape = _converting(tfd.BatchReshape)


@tf.distributions.RegisterKL(tfd.Distribution, tfd.Distribution)
@tf.distributions.RegisterKL(tfd.Distribution, tf.distributions.Distribution)
@tf.distributions.RegisterKL(tf.distributions.Distribution, tfd.Distribution)
def _kl_divergence(first: Any, second: Any, name: str | None = None) -> tf.Tensor:
    return tfd.kl_divergence(_converted(first), _converted(second), name=name)


def TransformedDistribution(
    distribution: Any,
    bijector: Any = None,
    batch_shape: TensorLike = None,
    event_shape: TensorLike = None,
    validate_args: bool = False,
    name: str | None = None,
) -> Any:
    base = _converted(distribution)
    base = base if batch_shape is None else tfd.BatchBroadcast(base, batch_shape)
    base = base if event_shape is None else tfd.Sample(base, event_shape)
    return tfd.TransformedDistribution(
        base, bijector or tfp.bijectors.Identity(), validate_args=validate_args, name=name
    )


class MultivariateNormalDiag(tfd.MultivariateNormalDiag):  # type: ignore[name-defined]
    """Its successor has dropped `scale_identity_multiplier`."""

    def __init__(
        self,
        loc: TensorLike = None,
        scale_diag: TensorLike = None,
        scale_identity_multiplier: TensorLike = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "MultivariateNormalDiag",
        **options: Any,
    ) -> None:
        if scale_identity_multiplier is not None:
            diagonal = tf.zeros_like(loc) if scale_diag is None else tf.convert_to_tensor(scale_diag)
            scale_diag = diagonal + tf.convert_to_tensor(scale_identity_multiplier, diagonal.dtype)[..., None]
        options |= {"validate_args": validate_args, "allow_nan_stats": allow_nan_stats, "name": name}
        super().__init__(loc, scale_diag, **options)


def MultivariateNormalDiagWithSoftplusScale(loc: TensorLike, scale_diag: TensorLike, *args: Any, **options: Any) -> Any:
    return MultivariateNormalDiag(loc, tf.nn.softplus(scale_diag), None, *args, **options)


def InverseGamma(concentration: TensorLike, rate: TensorLike, *args: Any, **options: Any) -> Any:
    """What contrib called the rate is the scale."""
    return tfd.InverseGamma(concentration, rate, *args, **options)


def WishartCholesky(
    df: TensorLike, scale: TensorLike, cholesky_input_output_matrices: bool = False, **options: Any
) -> Any:
    return tfd.WishartTriL(df, scale, cholesky_input_output_matrices, **options)


def WishartFull(df: TensorLike, scale: TensorLike, cholesky_input_output_matrices: bool = False, **options: Any) -> Any:
    return WishartCholesky(df, tf.linalg.cholesky(scale), cholesky_input_output_matrices, **options)


def percentile(
    x: TensorLike,
    q: TensorLike,
    axis: Any = None,
    interpolation: str | None = None,
    keep_dims: bool = False,
    validate_args: bool = False,
    name: str | None = None,
) -> tf.Tensor:
    """contrib sorted downwards, so a point halfway between two values rounds the other way in its successor."""
    opposite = {"lower": "higher", "higher": "lower"}.get(interpolation or "", interpolation)
    upside_down = -tf.convert_to_tensor(x), 100 - tf.cast(q, tf.float64)
    return -tfp.stats.percentile(*upside_down, axis, opposite, keep_dims, validate_args, name=name)
