"""`contrib.gan.losses`: each takes a model, and finds its tensors there by name."""

from __future__ import annotations

import inspect
from typing import Any

import tensorflow.compat.v1 as tf

from tf1compat.legacy.contrib.aliases import Function, TensorLike
from tf1compat.legacy.contrib.gan import losses
from tf1compat.legacy.contrib.gan.models import CycleGANModel


def _over_model(loss: Function) -> Function:
    wanted = inspect.signature(loss).parameters

    def model_loss(gan_model: Any, **kwargs: Any) -> tf.Tensor:
        return loss(**{name: getattr(gan_model, name) for name in wanted if hasattr(gan_model, name)} | kwargs)

    model_loss.__name__, model_loss.__doc__ = loss.__name__, loss.__doc__
    return model_loss


acgan_discriminator_loss = _over_model(losses.acgan_discriminator_loss)
acgan_generator_loss = _over_model(losses.acgan_generator_loss)
least_squares_discriminator_loss = _over_model(losses.least_squares_discriminator_loss)
least_squares_generator_loss = _over_model(losses.least_squares_generator_loss)
minimax_discriminator_loss = modified_discriminator_loss = _over_model(losses.minimax_discriminator_loss)
minimax_generator_loss = _over_model(losses.minimax_generator_loss)
modified_generator_loss = _over_model(losses.modified_generator_loss)
mutual_information_penalty = _over_model(losses.mutual_information_penalty)
wasserstein_discriminator_loss = _over_model(losses.wasserstein_discriminator_loss)
wasserstein_generator_loss = _over_model(losses.wasserstein_generator_loss)
wasserstein_gradient_penalty = _over_model(losses.wasserstein_gradient_penalty)


def cycle_consistency_loss(
    cyclegan_model: CycleGANModel, scope: str | None = None, add_summaries: bool = False
) -> tf.Tensor:
    forth, back, x, y = cyclegan_model
    return losses.cycle_consistency_loss(forth.generator_inputs, x, back.generator_inputs, y, scope, add_summaries)


def combine_adversarial_loss(
    gan_loss: Any,
    gan_model: Any,
    non_adversarial_loss: tf.Tensor,
    weight_factor: TensorLike = None,
    gradient_ratio: TensorLike = None,
    gradient_ratio_epsilon: float = 1e-6,
    scalar_summaries: bool = True,
    gradient_summaries: bool = True,
) -> Any:
    weighting = weight_factor, gradient_ratio, gradient_ratio_epsilon, gan_model.generator_variables
    both = losses.combine_adversarial_loss(non_adversarial_loss, gan_loss.generator_loss, *weighting, scalar_summaries)
    return gan_loss._replace(generator_loss=both)
