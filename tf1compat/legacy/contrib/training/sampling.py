"""`contrib.training`'s ways to change how often each example is seen."""

from __future__ import annotations

import tensorflow.compat.v1 as tf
from tensorflow.python.training import moving_averages

from tf1compat.legacy.contrib.aliases import Function, Scope, TensorLike


def _one_at_a_time(tensors: list[TensorLike], threads: int, capacity: int, enqueue_many: bool) -> list[tf.Tensor]:
    return [part[0] for part in tf.nest.flatten(tf.train.batch(tensors, 1, threads, capacity, enqueue_many))]


def rejection_sample(
    tensors: list[TensorLike],
    accept_prob_fn: Function,
    batch_size: int,
    queue_threads: int = 1,
    enqueue_many: bool = False,
    prebatch_capacity: int = 16,
    prebatch_threads: int = 1,
    runtime_checks: bool = False,
    name: str | None = None,
) -> list[tf.Tensor]:
    with tf.name_scope(name, "rejection_sample"):
        example = list(map(tf.convert_to_tensor, tensors))
        if enqueue_many:
            example = _one_at_a_time(example, prebatch_threads, prebatch_capacity, True)
        chance = accept_prob_fn(example)
        checks = [tf.assert_non_negative(chance), tf.assert_less_equal(chance, 1.0)] if runtime_checks else []
        with tf.control_dependencies(checks):
            keep = tf.random.uniform([]) < chance
        return tf.nest.flatten(tf.train.maybe_batch(example, keep, batch_size, queue_threads))


def _estimated_shares(labels: tf.Tensor, classes: int) -> tf.Tensor:
    """Each class's share of the labels so far, starting from ten of each."""
    counts = tf.Variable([10] * classes, trainable=False, name="class_count", dtype=tf.int64)
    counts = tf.cast(counts.assign_add(tf.reduce_sum(tf.one_hot(labels, classes, dtype=tf.int64), 0)), tf.float32)
    return counts / tf.reduce_sum(counts)


def _check_shares(name: str, shares: tf.Tensor) -> None:
    known = tf.get_static_value(shares)
    if shares.shape.rank != 1 or (known is not None and (known.min() < 0 or abs(known.sum() - 1) > 1e-5)):
        raise ValueError(f"{name} must be a vector of probabilities that add up to 1.")


def stratified_sample(
    tensors: list[TensorLike],
    labels: TensorLike,
    target_probs: TensorLike,
    batch_size: int,
    init_probs: TensorLike = None,
    enqueue_many: bool = False,
    queue_capacity: int = 16,
    threads_per_queue: int = 1,
    name: str | None = None,
) -> tuple[list[tf.Tensor], tf.Tensor]:
    """Drop examples of the classes that come too often, so that batches have the shares in `target_probs`."""
    with tf.name_scope(name, "stratified_sample"):
        parts = [tf.convert_to_tensor(part) for part in (*tensors, labels)]
        parts = parts if enqueue_many else [part[None] for part in parts]
        wanted = tf.convert_to_tensor(target_probs, tf.float32)
        if init_probs is None:
            found = _estimated_shares(parts[-1], int(wanted.shape[0]))
        else:
            found = tf.convert_to_tensor(init_probs, tf.float32)
        _check_shares("target_probs", wanted)
        _check_shares("init_probs", found)
        problem = "A class that never comes can't have a share of the batches."
        with tf.control_dependencies([tf.Assert(tf.reduce_all((found > 0) | tf.equal(wanted, 0)), [problem])]):
            ratios = tf.div_no_nan(wanted, found)
        chances = tf.gather(ratios / tf.reduce_max(ratios), parts[-1])
        *example, chance = _one_at_a_time([*parts, chances], threads_per_queue, queue_capacity, True)
        *batch, labels = tf.train.maybe_batch(example, tf.random.uniform([]) < chance, batch_size, threads_per_queue)
        return batch, labels


def resample_at_rate(
    inputs: list[TensorLike],
    rates: TensorLike,
    scope: str | None = None,
    seed: int | None = None,
    back_prop: bool = False,
) -> list[tf.Tensor]:
    """Repeat each row a number of times that is drawn from a Poisson distribution."""
    with tf.name_scope(scope, "resample_at_rate"):
        counts = tf.cast(tf.random.poisson(rates, [], seed=seed), tf.int32)
        rows = tf.repeat(tf.range(tf.size(counts)), counts)
        results = [tf.gather(part, rows) for part in inputs]
        return results if back_prop else [tf.stop_gradient(part) for part in results]


def weighted_resample(
    inputs: list[TensorLike],
    weights: TensorLike,
    overall_rate: float,
    scope: Scope = None,
    mean_decay: float = 0.999,
    seed: int | None = None,
) -> tuple[list[tf.Tensor], tf.Tensor]:
    """Resample at rates in proportion to `weights`. Also return the rate of each row that comes out."""
    weights = tf.convert_to_tensor(weights)
    with tf.variable_scope(scope, "estimate_mean"):
        mean = tf.get_local_variable("estimated_mean", (), weights.dtype, tf.zeros_initializer())
        mean = moving_averages.assign_moving_average(mean, tf.reduce_mean(weights), mean_decay, zero_debias=True)
        rates = weights * overall_rate / mean
        rates, *results = resample_at_rate([rates, *inputs], rates, seed=seed)
        return results, rates
