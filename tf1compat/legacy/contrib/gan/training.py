"""From a model to its two losses, to their train ops, to a loop that runs them in turn."""

from __future__ import annotations

import collections
import inspect
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from tf_slim import learning
from tf_slim.training import training

from tf1compat.legacy.contrib.aliases import Function, TensorLike
from tf1compat.legacy.contrib.gan import model_losses
from tf1compat.legacy.contrib.gan.models import ACGANModel, CycleGANModel, GANModel, InfoGANModel

GANLoss = collections.namedtuple("GANLoss", "generator_loss discriminator_loss")
CycleGANLoss = collections.namedtuple("CycleGANLoss", "loss_x2y loss_y2x")
GANTrainSteps = collections.namedtuple("GANTrainSteps", "generator_train_steps discriminator_train_steps")
GANTrainOps = collections.namedtuple(
    "GANTrainOps", "generator_train_op discriminator_train_op global_step_inc_op train_hooks", defaults=[()]
)
_ONE_EACH = GANTrainSteps(1, 1)


def _is_used(name: str, weight: TensorLike) -> bool:
    if weight is None or tf.is_tensor(weight):
        return weight is not None
    if weight < 0:
        raise ValueError(f"{name} can't be negative, and is {weight}.")
    return weight > 0


def _pooled(model: Any, tensor_pool_fn: Function) -> GANModel:
    """The model with the discriminator shown some of the generator's earlier outputs."""
    if not isinstance(model, GANModel):
        raise NotImplementedError("tensor_pool_fn is restored only for gan_model and cyclegan_model. Leave it out.")
    inputs, made = tensor_pool_fn((model.generator_inputs, model.generated_data))
    with tf.variable_scope(model.discriminator_scope, reuse=True):
        scores = model.discriminator_fn(made, inputs)
    return model._replace(generator_inputs=inputs, generated_data=made, discriminator_gen_outputs=scores)


def gan_loss(
    model: Any,
    generator_loss_fn: Function = model_losses.wasserstein_generator_loss,
    discriminator_loss_fn: Function = model_losses.wasserstein_discriminator_loss,
    gradient_penalty_weight: TensorLike = None,
    gradient_penalty_epsilon: float = 1e-10,
    gradient_penalty_target: float = 1.0,
    gradient_penalty_one_sided: bool = False,
    mutual_information_penalty_weight: TensorLike = None,
    aux_cond_generator_weight: TensorLike = None,
    aux_cond_discriminator_weight: TensorLike = None,
    tensor_pool_fn: Function | None = None,
    reduction: str = tf.losses.Reduction.SUM_BY_NONZERO_WEIGHTS,
    add_summaries: bool = True,
) -> GANLoss:
    """Each side's loss, with the penalties that have a weight and with its scope's regularization."""
    offered = {"reduction": reduction, "add_summaries": add_summaries}

    def apply(loss: Function, to: Any) -> tf.Tensor:
        wanted = inspect.signature(loss).parameters
        takes_any = any(each.kind is each.VAR_KEYWORD for each in wanted.values())
        return loss(to, **{name: value for name, value in offered.items() if takes_any or name in wanted})

    def extra(name: str, weight: TensorLike, kind: type, loss: Function, to: Any) -> TensorLike:
        if not _is_used(name, weight):
            return 0.0
        if not isinstance(model, kind):
            raise ValueError(f"{name} needs an {kind.__name__}, and the model is a {type(model).__name__}.")
        return weight * apply(loss, to)

    judged = _pooled(model, tensor_pool_fn) if tensor_pool_fn else model
    maker, judge = apply(generator_loss_fn, model), apply(discriminator_loss_fn, judged)
    if _is_used("gradient_penalty_weight", gradient_penalty_weight):
        shape = {"epsilon": gradient_penalty_epsilon, "target": gradient_penalty_target}
        shape["one_sided"] = gradient_penalty_one_sided
        judge += gradient_penalty_weight * model_losses.wasserstein_gradient_penalty(judged, **shape, **offered)
    information = InfoGANModel, model_losses.mutual_information_penalty, model
    shared = extra("mutual_information_penalty_weight", mutual_information_penalty_weight, *information)
    maker += shared + extra(
        "aux_cond_generator_weight", aux_cond_generator_weight, ACGANModel, model_losses.acgan_generator_loss, model
    )
    classes = ACGANModel, model_losses.acgan_discriminator_loss, judged
    judge += shared + extra("aux_cond_discriminator_weight", aux_cond_discriminator_weight, *classes)
    return GANLoss(maker + _regularization(model.generator_scope), judge + _regularization(model.discriminator_scope))


def _regularization(scope: tf.VariableScope | None) -> TensorLike:
    return tf.losses.get_regularization_loss(scope.name) if scope else 0.0


def cyclegan_loss(
    model: CycleGANModel,
    generator_loss_fn: Function = model_losses.least_squares_generator_loss,
    discriminator_loss_fn: Function = model_losses.least_squares_discriminator_loss,
    cycle_consistency_loss_fn: Function = model_losses.cycle_consistency_loss,
    cycle_consistency_loss_weight: TensorLike = 10.0,
    **kwargs: Any,
) -> CycleGANLoss:
    cycle = cycle_consistency_loss_fn(model, add_summaries=kwargs.get("add_summaries", True))
    parts = [gan_loss(way, generator_loss_fn, discriminator_loss_fn, **kwargs) for way in model[:2]]
    return CycleGANLoss(*(GANLoss(maker + cycle_consistency_loss_weight * cycle, judge) for maker, judge in parts))


def gan_train_ops(
    model: Any,
    loss: Any,
    generator_optimizer: tf.train.Optimizer,
    discriminator_optimizer: tf.train.Optimizer,
    check_for_unused_update_ops: bool = True,
    is_chief: bool = True,
    **kwargs: Any,
) -> GANTrainOps:
    """Each side's op also runs the update ops of its scope. Neither counts a step: a third op does."""
    optimizers = generator_optimizer, discriminator_optimizer
    if any(isinstance(optimizer, tf.train.SyncReplicasOptimizer) for optimizer in optimizers):
        raise NotImplementedError("SyncReplicasOptimizer is not restored for gan_train_ops. Give the one it wraps.")
    count = tf.train.get_or_create_global_step().assign_add(1)
    if isinstance(model, CycleGANModel):
        ways = zip(model[:2], loss, strict=True)
        forth, back = (gan_train_ops(*way, *optimizers, check_for_unused_update_ops, **kwargs) for way in ways)
        return GANTrainOps((forth[0], back[0]), (forth[1], back[1]), count)

    updates = set(kwargs.pop("update_ops", tf.get_collection(tf.GraphKeys.UPDATE_OPS)))
    scopes = model.generator_scope, model.discriminator_scope
    own = [[op for op in tf.get_collection(tf.GraphKeys.UPDATE_OPS, scope.name) if op in updates] for scope in scopes]
    if check_for_unused_update_ops and (unused := updates.difference(*own)):
        raise ValueError(f"These update ops belong to neither side, and would never run: {unused}")
    sides = zip(loss, optimizers, own, (model.generator_variables, model.discriminator_variables), strict=True)
    maker, judge = (
        training.create_train_op(total, optimizer, None, update_ops, variables, **kwargs)
        for total, optimizer, update_ops, variables in sides
    )
    return GANTrainOps(maker, judge, count)


class RunTrainOpsHook(tf.train.SessionRunHook):
    """Runs some ops several times before each of the session's own runs."""

    def __init__(self, train_ops: Any, train_steps: int) -> None:
        self._train_ops, self._train_steps = train_ops, train_steps

    def before_run(self, run_context: tf.train.SessionRunContext) -> None:
        for _ in range(self._train_steps):
            run_context.session.run(self._train_ops)


def get_sequential_train_hooks(train_steps: GANTrainSteps = _ONE_EACH) -> Function:
    return lambda train_ops: [*map(RunTrainOpsHook, train_ops[:2], train_steps), *train_ops.train_hooks]


def get_joint_train_hooks(train_steps: GANTrainSteps = _ONE_EACH) -> Function:
    """The two sides step in one run, for as many steps as both have."""
    together = min(train_steps)

    def hooks(train_ops: GANTrainOps) -> list[tf.train.SessionRunHook]:
        rest = map(RunTrainOpsHook, train_ops[:2], [count - together for count in train_steps])
        return [RunTrainOpsHook(train_ops[:2], together), *rest, *train_ops.train_hooks]

    return hooks


def gan_train(
    train_ops: GANTrainOps,
    logdir: str | None,
    get_hooks_fn: Function | None = None,
    master: str = "",
    is_chief: bool = True,
    scaffold: tf.train.Scaffold | None = None,
    hooks: list[tf.train.SessionRunHook] | None = None,
    chief_only_hooks: list[tf.train.SessionRunHook] | None = None,
    save_checkpoint_secs: int | None = 600,
    save_summaries_steps: int | None = 100,
    config: tf.ConfigProto | None = None,
) -> Any:
    hooks = [*(hooks or ()), *(get_hooks_fn or get_sequential_train_hooks())(train_ops)]
    settings = chief_only_hooks, save_checkpoint_secs, save_summaries_steps, config
    return training.train(train_ops.global_step_inc_op, logdir, master, is_chief, scaffold, hooks, *settings)


def get_sequential_train_steps(train_steps: GANTrainSteps = _ONE_EACH) -> Function:
    """A `train_step_fn` for `slim.learning.train`. It returns the sum of the losses, and whether to stop."""

    def step(sess: tf.Session, train_ops: GANTrainOps, global_step: Any, train_step_kwargs: dict[str, Any]) -> Any:
        options = {name: value for name, value in train_step_kwargs.items() if name != "should_stop"}
        turns = [op for op, count in zip(train_ops[:2], train_steps, strict=True) for _ in range(count)]
        total = np.sum([learning.train_step(sess, op, global_step, options)[0] for op in turns], dtype=np.float64)
        sess.run(train_ops.global_step_inc_op)
        return total, "should_stop" in train_step_kwargs and sess.run(train_step_kwargs["should_stop"])

    return step
