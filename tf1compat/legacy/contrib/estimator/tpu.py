"""`TPUEstimator` as it ran without a TPU, which is how BERT and its relatives train on a CPU or a GPU."""

from __future__ import annotations

import copy
from typing import Any, NamedTuple

import tensorflow.compat.v1 as tf

from tf1compat._locations import current_user_line
from tf1compat._messages import say
from tf1compat.legacy.contrib.aliases import Function, Nest
from tf1compat.legacy.contrib.calling import call_with_wanted
from tf1compat.legacy.tf.estimator import v1 as core


class _RunEachStep(tf.train.SessionRunHook):
    def __init__(self, fetches: Nest) -> None:
        self._fetches = fetches

    def begin(self) -> None:
        self._writers = tf.get_collection("_SUMMARY_WRITER_V2")

    def after_create_session(self, session: tf.Session, coord: tf.train.Coordinator) -> None:
        session.run(self._writers)

    def before_run(self, run_context: tf.train.SessionRunContext) -> tf.train.SessionRunArgs:
        return tf.train.SessionRunArgs(self._fetches)


def _apply(function: Function, tensors: Nest) -> Any:
    return function(**tensors) if isinstance(tensors, dict) else function(*tensors)


class TPUEstimatorSpec(NamedTuple):
    """`eval_metrics` and `host_call` are each a function and its arguments."""

    mode: str
    predictions: Any = None
    loss: Any = None
    train_op: Any = None
    eval_metrics: Any = None
    export_outputs: Any = None
    scaffold_fn: Any = None
    host_call: Any = None
    training_hooks: Any = None
    evaluation_hooks: Any = None
    prediction_hooks: Any = None

    def as_estimator_spec(self) -> Any:
        extra = [_RunEachStep(_apply(*self.host_call))] if self.host_call else []
        return core.EstimatorSpec(
            self.mode,
            self.predictions,
            self.loss,
            self.train_op,
            _apply(*self.eval_metrics) if self.eval_metrics else None,
            self.export_outputs,
            scaffold=self.scaffold_fn() if self.scaffold_fn else None,
            training_hooks=[*(self.training_hooks or ()), *extra],
            evaluation_hooks=[*(self.evaluation_hooks or ()), *extra],
            prediction_hooks=[*(self.prediction_hooks or ()), *extra],
        )


class CrossShardOptimizer(tf.tpu.CrossShardOptimizer):
    """There is one shard, so nothing to sum, and the op that sums runs only on a TPU."""

    def apply_gradients(self, grads_and_vars: Any, global_step: Any = None, name: str | None = None) -> tf.Operation:
        return self._opt.apply_gradients(grads_and_vars, global_step, name)


def _with(params: Any, **values: Any) -> Any:
    """A copy of a dict or an `HParams`, with more in it."""
    params = copy.deepcopy({} if params is None else params)
    for name, value in values.items():
        if isinstance(params, dict):
            params[name] = value
        else:
            (params.set_hparam if name in params else params.add_hparam)(name, value)
    return params


class TPUEstimator(core.Estimator):
    """Tells the input and model functions each mode's batch size, in `params`."""

    def __init__(
        self,
        model_fn: Function,
        model_dir: str | None = None,
        config: Any = None,
        params: Any = None,
        use_tpu: bool = True,
        train_batch_size: int | None = None,
        eval_batch_size: int | None = None,
        predict_batch_size: int | None = None,
        batch_axis: Any = None,
        eval_on_tpu: bool = True,
        export_to_tpu: bool = True,
        export_to_cpu: bool = True,
        warm_start_from: Any = None,
        embedding_config_spec: None = None,
        export_saved_model_api_version: Any = None,
    ) -> None:
        if use_tpu:
            say(
                f"{current_user_line()}: this TPUEstimator runs on the CPU or GPU, with the whole batch on one device",
                "Training on a TPU is not restored. Pass use_tpu=False, or move to tf.distribute.TPUStrategy.",
            )
        self._batch_sizes = {"train": train_batch_size, "eval": eval_batch_size, "infer": predict_batch_size}

        def model(features: Nest, labels: Nest, mode: str, config: Any, params: Any) -> Any:
            params = _with(self._sized(params, mode), use_tpu=False)
            spec = call_with_wanted(model_fn, features=features, labels=labels, mode=mode, config=config, params=params)
            return spec.as_estimator_spec() if isinstance(spec, TPUEstimatorSpec) else spec

        super().__init__(model, model_dir, config, params, warm_start_from)

    def _sized(self, params: Any, mode: str) -> Any:
        return params if self._batch_sizes[mode] is None else _with(params, batch_size=self._batch_sizes[mode])

    def _call_input_fn(self, input_fn: Function, mode: str, input_context: None = None) -> Any:
        with tf.device("/cpu:0"):
            return call_with_wanted(input_fn, params=self._sized(self.params, mode), config=self.config, mode=mode)

    def _assert_members_are_not_overridden(self) -> None:
        pass
