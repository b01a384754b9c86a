"""The losses of `contrib.gan`, over tensors. `model_losses` offers the same over a model."""

from __future__ import annotations

from typing import Any

import tensorflow.compat.v1 as tf

from tf1compat.legacy.contrib.aliases import Function, Nest, Scope, TensorLike

_LOSSES = tf.GraphKeys.LOSSES
_MEAN = tf.losses.Reduction.SUM_BY_NONZERO_WEIGHTS


def _total(
    title: str,
    terms: list[tuple[tf.Tensor, TensorLike]],
    scope: str | None,
    collection: str | None,
    reduction: str,
    add_summaries: bool,
) -> tf.Tensor:
    """Reduce each term under its weights, and add them up."""
    with tf.name_scope(scope, title):
        loss = tf.add_n([tf.losses.compute_weighted_loss(*term, None, None, reduction) for term in terms])
        tf.losses.add_loss(loss, collection)
        if add_summaries:
            tf.summary.scalar(title, loss)
        return loss


def _surprise(logits: tf.Tensor, truth: float, smoothing: float = 0.0) -> tf.Tensor:
    label = truth * (1 - smoothing) + smoothing / 2
    return tf.nn.sigmoid_cross_entropy_with_logits(labels=label * tf.ones_like(logits), logits=logits)


def wasserstein_generator_loss(
    discriminator_gen_outputs: tf.Tensor,
    weights: TensorLike = 1.0,
    scope: str | None = None,
    loss_collection: str = _LOSSES,
    reduction: str = _MEAN,
    add_summaries: bool = False,
) -> tf.Tensor:
    terms = [(-discriminator_gen_outputs, weights)]
    return _total("generator_wass_loss", terms, scope, loss_collection, reduction, add_summaries)


def wasserstein_discriminator_loss(
    discriminator_real_outputs: tf.Tensor,
    discriminator_gen_outputs: tf.Tensor,
    real_weights: TensorLike = 1.0,
    generated_weights: TensorLike = 1.0,
    scope: str | None = None,
    loss_collection: str = _LOSSES,
    reduction: str = _MEAN,
    add_summaries: bool = False,
) -> tf.Tensor:
    terms = [(discriminator_gen_outputs, generated_weights), (-discriminator_real_outputs, real_weights)]
    return _total("discriminator_wass_loss", terms, scope, loss_collection, reduction, add_summaries)


def minimax_discriminator_loss(
    discriminator_real_outputs: tf.Tensor,
    discriminator_gen_outputs: tf.Tensor,
    label_smoothing: float = 0.25,
    real_weights: TensorLike = 1.0,
    generated_weights: TensorLike = 1.0,
    scope: str | None = None,
    loss_collection: str | None = _LOSSES,
    reduction: str = _MEAN,
    add_summaries: bool = False,
) -> tf.Tensor:
    """Only the real data's label is smoothed."""
    real = _surprise(discriminator_real_outputs, 1, label_smoothing), real_weights
    terms = [real, (_surprise(discriminator_gen_outputs, 0), generated_weights)]
    return _total("discriminator_minimax_loss", terms, scope, loss_collection, reduction, add_summaries)


modified_discriminator_loss = minimax_discriminator_loss


def minimax_generator_loss(
    discriminator_gen_outputs: tf.Tensor,
    label_smoothing: float = 0.0,
    weights: TensorLike = 1.0,
    scope: str | None = None,
    loss_collection: str = _LOSSES,
    reduction: str = _MEAN,
    add_summaries: bool = False,
) -> tf.Tensor:
    """The discriminator's loss, negated, with a constant 1 for its scores of the real data."""
    scores = tf.ones_like(discriminator_gen_outputs), discriminator_gen_outputs
    loss = -minimax_discriminator_loss(*scores, label_smoothing, weights, weights, scope, loss_collection, reduction)
    if add_summaries:
        tf.summary.scalar("generator_minimax_loss", loss)
    return loss


def modified_generator_loss(
    discriminator_gen_outputs: tf.Tensor,
    label_smoothing: float = 0.0,
    weights: TensorLike = 1.0,
    scope: str | None = None,
    loss_collection: str = _LOSSES,
    reduction: str = _MEAN,
    add_summaries: bool = False,
) -> tf.Tensor:
    terms = [(_surprise(discriminator_gen_outputs, 1, label_smoothing), weights)]
    return _total("generator_modified_loss", terms, scope, loss_collection, reduction, add_summaries)


def least_squares_generator_loss(
    discriminator_gen_outputs: tf.Tensor,
    real_label: float = 1,
    weights: TensorLike = 1.0,
    scope: str | None = None,
    loss_collection: str = _LOSSES,
    reduction: str = _MEAN,
    add_summaries: bool = False,
) -> tf.Tensor:
    terms = [(tf.square(discriminator_gen_outputs - real_label) / 2, weights)]
    return _total("generator_lsq_loss", terms, scope, loss_collection, reduction, add_summaries)


def least_squares_discriminator_loss(
    discriminator_real_outputs: tf.Tensor,
    discriminator_gen_outputs: tf.Tensor,
    real_label: float = 1,
    fake_label: float = 0,
    real_weights: TensorLike = 1.0,
    generated_weights: TensorLike = 1.0,
    scope: str | None = None,
    loss_collection: str = _LOSSES,
    reduction: str = _MEAN,
    add_summaries: bool = False,
) -> tf.Tensor:
    terms = [
        (tf.square(discriminator_real_outputs - real_label) / 2, real_weights),
        (tf.square(discriminator_gen_outputs - fake_label) / 2, generated_weights),
    ]
    return _total("discriminator_lsq_loss", terms, scope, loss_collection, reduction, add_summaries)


def _class_losses(labels: TensorLike, logits: tf.Tensor, smoothing: float = 0.0) -> tf.Tensor:
    each = tf.losses.Reduction.NONE
    return tf.losses.softmax_cross_entropy(labels, logits, 1.0, smoothing, loss_collection=None, reduction=each)


def acgan_discriminator_loss(
    discriminator_real_classification_logits: tf.Tensor,
    discriminator_gen_classification_logits: tf.Tensor,
    one_hot_labels: TensorLike,
    label_smoothing: float = 0.0,
    real_weights: TensorLike = 1.0,
    generated_weights: TensorLike = 1.0,
    scope: str | None = None,
    loss_collection: str = _LOSSES,
    reduction: str = _MEAN,
    add_summaries: bool = False,
) -> tf.Tensor:
    terms = [
        (_class_losses(one_hot_labels, discriminator_gen_classification_logits), generated_weights),
        (_class_losses(one_hot_labels, discriminator_real_classification_logits, label_smoothing), real_weights),
    ]
    return _total("discriminator_ac_loss", terms, scope, loss_collection, reduction, add_summaries)


def acgan_generator_loss(
    discriminator_gen_classification_logits: tf.Tensor,
    one_hot_labels: TensorLike,
    weights: TensorLike = 1.0,
    scope: str | None = None,
    loss_collection: str = _LOSSES,
    reduction: str = _MEAN,
    add_summaries: bool = False,
) -> tf.Tensor:
    terms = [(_class_losses(one_hot_labels, discriminator_gen_classification_logits), weights)]
    return _total("generator_ac_loss", terms, scope, loss_collection, reduction, add_summaries)


def wasserstein_gradient_penalty(
    real_data: tf.Tensor,
    generated_data: tf.Tensor,
    generator_inputs: Nest,
    discriminator_fn: Function,
    discriminator_scope: Scope,
    epsilon: float = 1e-10,
    target: float = 1.0,
    one_sided: bool = False,
    weights: TensorLike = 1.0,
    scope: str | None = None,
    loss_collection: str = _LOSSES,
    reduction: str = _MEAN,
    add_summaries: bool = False,
) -> tf.Tensor:
    """How far the discriminator's slope is from `target`, at a random point between each real and made example."""
    real = tf.convert_to_tensor(real_data)
    inner = list(range(1, real.shape.rank))
    count = tf.dimension_value(real.shape[0]) or tf.shape(real)[0]
    between = real + tf.random.uniform([count] + [1] * len(inner), dtype=real.dtype) * (generated_data - real)
    # Under a name of its own, so that this pass's update ops are not taken for the discriminator's.
    with tf.name_scope(None), tf.variable_scope(discriminator_scope, "gpenalty_dscope", reuse=tf.AUTO_REUSE):
        scores = discriminator_fn(between, generator_inputs)
    (gradient,) = tf.gradients(scores[0] if isinstance(scores, tuple) else scores, between)
    excess = tf.sqrt(tf.reduce_sum(tf.square(gradient), inner) + epsilon) / target - 1
    terms = [(tf.square(tf.nn.relu(excess) if one_sided else excess), weights)]
    return _total("gradient_penalty_loss", terms, scope, loss_collection, reduction, add_summaries)


def mutual_information_penalty(
    structured_generator_inputs: list[tf.Tensor],
    predicted_distributions: list[Any],
    weights: TensorLike = 1.0,
    scope: str | None = None,
    loss_collection: str = _LOSSES,
    reduction: str = _MEAN,
    add_summaries: bool = False,
) -> tf.Tensor:
    pairs = zip(predicted_distributions, structured_generator_inputs, strict=True)
    surprises = tf.stack([-tf.reduce_mean(guess.log_prob(code)) for guess, code in pairs])
    terms = [(surprises, weights)]
    return _total("mutual_information_penalty", terms, scope, loss_collection, reduction, add_summaries)


def cycle_consistency_loss(
    data_x: tf.Tensor,
    reconstructed_data_x: tf.Tensor,
    data_y: tf.Tensor,
    reconstructed_data_y: tf.Tensor,
    scope: str | None = None,
    add_summaries: bool = False,
) -> tf.Tensor:
    with tf.name_scope(scope, "cycle_consistency_loss"):
        errors = map(tf.losses.absolute_difference, (data_x, data_y), (reconstructed_data_x, reconstructed_data_y))
        loss = tf.add_n(list(errors)) / 2
        if add_summaries:
            tf.summary.scalar("cycle_consistency_loss", loss)
        return loss


def combine_adversarial_loss(
    main_loss: tf.Tensor,
    adversarial_loss: tf.Tensor,
    weight_factor: TensorLike = None,
    gradient_ratio: TensorLike = None,
    gradient_ratio_epsilon: float = 1e-6,
    variables: list[tf.Variable] | None = None,
    scalar_summaries: bool = True,
    gradient_summaries: bool = True,
    scope: str | None = None,
) -> tf.Tensor:
    """The adversarial loss has a fixed weight, or the one that keeps the two gradients' norms in a ratio."""
    if (weight_factor is None) == (gradient_ratio is None):
        raise ValueError("Give one of weight_factor and gradient_ratio.")
    with tf.name_scope(scope, "adversarial_loss"):
        if scalar_summaries:
            tf.summary.scalar("main_loss", main_loss)
            tf.summary.scalar("adversarial_loss", adversarial_loss)
        if weight_factor is None:
            trained = variables or tf.trainable_variables()
            main, other = (tf.global_norm(tf.gradients(loss, trained)) for loss in (main_loss, adversarial_loss))
            weight_factor = tf.div_no_nan(main / (other + gradient_ratio_epsilon), tf.cast(gradient_ratio, main.dtype))
        return main_loss + tf.stop_gradient(tf.cast(weight_factor, main_loss.dtype)) * adversarial_loss
