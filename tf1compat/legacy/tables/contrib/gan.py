"""`contrib.gan`, as it was in 1.14."""

from tf1compat.legacy.tables.rows import aliases, moved, ours

_GAN = "tensorflow.contrib.gan"
_LOSSES = """acgan_discriminator_loss acgan_generator_loss combine_adversarial_loss cycle_consistency_loss
least_squares_discriminator_loss least_squares_generator_loss minimax_discriminator_loss minimax_generator_loss
modified_discriminator_loss modified_generator_loss mutual_information_penalty wasserstein_discriminator_loss
wasserstein_generator_loss wasserstein_gradient_penalty"""

MODULES = {
    **aliases(f"{_GAN}.python", "namedtuples train", _GAN),
    **aliases(f"{_GAN}.python.losses.python", "losses_impl", f"{_GAN}.losses.wargs"),
    **aliases(f"{_GAN}.python.losses.python", "tuple_losses", f"{_GAN}.losses"),
    **aliases(f"{_GAN}.python.eval.python", "classifier_metrics eval_utils summaries", f"{_GAN}.eval"),
}

NAMES = {
    **ours(
        _GAN,
        "contrib.gan.models",
        "ACGANModel CycleGANModel GANModel InfoGANModel acgan_model cyclegan_model gan_model infogan_model",
    ),
    **ours(
        _GAN,
        "contrib.gan.training",
        """CycleGANLoss GANLoss GANTrainOps GANTrainSteps RunTrainOpsHook cyclegan_loss gan_loss gan_train
        gan_train_ops get_joint_train_hooks get_sequential_train_hooks get_sequential_train_steps""",
    ),
    **ours(f"{_GAN}.losses", "contrib.gan.model_losses", _LOSSES),
    **ours(f"{_GAN}.losses.wargs", "contrib.gan.losses", _LOSSES),
    **ours(
        f"{_GAN}.features",
        "contrib.gan.features",
        "clip_discriminator_weights clip_variables condition_tensor condition_tensor_from_onehot tensor_pool",
    ),
    **ours(
        f"{_GAN}.eval",
        "contrib.gan.evaluation",
        """add_cyclegan_image_summaries add_gan_model_image_summaries add_gan_model_summaries
        add_image_comparison_summaries add_regularization_loss_summaries classifier_score classifier_score_from_logits
        frechet_classifier_distance frechet_classifier_distance_from_activations image_grid image_reshaper""",
    ),
    **moved(f"{_GAN}.eval", _GAN, "eval_utils=eval summaries=eval classifier_metrics=eval"),
    **ours(f"{_GAN}.estimator", "contrib.gan.estimator", "GANEstimator SummaryType"),
}
