"""`contrib.gan.estimator.GANEstimator`. Its features are the generator's inputs, and its labels the real data."""

from __future__ import annotations

import enum
import functools
from typing import Any

import tensorflow.compat.v1 as tf

from tf1compat.legacy.contrib.aliases import Function, Nest
from tf1compat.legacy.contrib.calling import call_with_wanted
from tf1compat.legacy.contrib.gan import evaluation, models, training
from tf1compat.legacy.tf.estimator import v1 as core


class SummaryType(enum.IntEnum):
    NONE, VARIABLES, IMAGES, IMAGE_COMPARISON = range(4)


_SUMMARIES: dict[int, Function] = {
    SummaryType.VARIABLES: evaluation.add_gan_model_summaries,
    SummaryType.IMAGES: evaluation.add_gan_model_image_summaries,
    SummaryType.IMAGE_COMPARISON: evaluation.add_image_comparison_summaries,
}


class GANEstimator(core.Estimator):
    def __init__(
        self,
        model_dir: str | None = None,
        generator_fn: Any = None,
        discriminator_fn: Any = None,
        generator_loss_fn: Any = None,
        discriminator_loss_fn: Any = None,
        generator_optimizer: Any = None,
        discriminator_optimizer: Any = None,
        get_hooks_fn: Function | None = None,
        get_eval_metric_ops_fn: Function | None = None,
        add_summaries: Any = None,
        use_loss_summaries: bool = True,
        config: Any = None,
        warm_start_from: Any = None,
        is_chief: bool = True,
    ) -> None:
        if not all(map(callable, (generator_fn, discriminator_fn, generator_loss_fn, discriminator_loss_fn))):
            raise ValueError("A GANEstimator needs a function for each network, and one for each loss.")

        def model_fn(features: Nest, labels: Nest, mode: str) -> Any:
            networks = [functools.partial(call_with_wanted, fn, mode=mode) for fn in (generator_fn, discriminator_fn)]
            if mode == core.ModeKeys.PREDICT:
                with tf.variable_scope("Generator"):
                    return core.EstimatorSpec(mode, networks[0](models.as_tensors(features)))
            model = models.gan_model(networks[0], networks[1], labels, features, check_shapes=False)
            with tf.name_scope(None):
                for kind in filter(None, tf.nest.flatten(add_summaries)):
                    _SUMMARIES[kind](model)
            sides = generator_loss_fn, discriminator_loss_fn
            loss = training.GANLoss(*(side(model, add_summaries=use_loss_summaries) for side in sides))
            if mode == core.ModeKeys.EVAL:
                metrics = {name: tf.metrics.mean(value) for name, value in loss._asdict().items()}
                metrics |= get_eval_metric_ops_fn(model) if get_eval_metric_ops_fn else {}
                return core.EstimatorSpec(mode, model.generated_data, sum(loss), eval_metric_ops=metrics)
            optimizers = [each() if callable(each) else each for each in (generator_optimizer, discriminator_optimizer)]
            ops = training.gan_train_ops(model, loss, *optimizers)
            hooks = (get_hooks_fn or training.get_sequential_train_hooks())(ops)
            return core.EstimatorSpec(mode, loss=sum(loss), train_op=ops.global_step_inc_op, training_hooks=hooks)

        super().__init__(model_fn, model_dir, config, None, warm_start_from)
