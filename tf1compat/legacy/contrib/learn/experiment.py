"""`contrib.learn.Experiment` and `learn_runner`. Subclasses read the private attributes."""

from __future__ import annotations

import math
import os
import time
from typing import Any

import tensorflow.compat.v1 as tf

from tf1compat.legacy.contrib.aliases import Function
from tf1compat.legacy.contrib.calling import call_with_wanted
from tf1compat.legacy.contrib.learn import monitors
from tf1compat.legacy.contrib.learn.config import TaskType
from tf1compat.legacy.contrib.learn.serving import ExportStrategy

Scores = dict[str, Any]


class _AfterSave(tf.train.CheckpointSaverListener):
    def __init__(self, job: Function) -> None:
        self._job = job

    def after_save(self, session: tf.Session, global_step_value: int) -> None:
        self._job()


class Experiment:
    """An estimator, of `contrib.learn` or of `tf.estimator`, with its inputs. Each public method is a schedule."""

    def __init__(
        self,
        estimator: Any,
        train_input_fn: Function,
        eval_input_fn: Function,
        eval_metrics: dict[Any, Any] | None = None,
        train_steps: int | None = None,
        eval_steps: int | None = 100,
        train_monitors: list[Any] | None = None,
        eval_hooks: list[tf.train.SessionRunHook] | None = None,
        local_eval_frequency: int | None = None,
        eval_delay_secs: float = 120,
        continuous_eval_throttle_secs: float = 60,
        min_eval_frequency: int | None = None,
        delay_workers_by_global_step: bool = False,
        export_strategies: ExportStrategy | list[ExportStrategy] | None = None,
        train_steps_per_iteration: int | None = None,
        checkpoint_and_export: bool = False,
        saving_listeners: list[tf.train.CheckpointSaverListener] | None = None,
        check_interval_secs: float = 5,
    ) -> None:
        self._is_learn = hasattr(estimator, "fit")
        if eval_metrics is not None and not self._is_learn:
            raise ValueError("eval_metrics must be None for an estimator of tf.estimator. Use its eval_metric_ops.")
        self._estimator, self._train_input_fn, self._eval_input_fn = estimator, train_input_fn, eval_input_fn
        self._eval_metrics, self._train_steps, self._eval_steps = eval_metrics, train_steps, eval_steps
        self._train_monitors, self._eval_hooks = list(train_monitors or ()), eval_hooks
        self._local_eval_frequency, self._eval_delay_secs = local_eval_frequency, eval_delay_secs
        self._continuous_eval_throttle_secs = continuous_eval_throttle_secs
        self._min_eval_frequency = 1 if min_eval_frequency is None else min_eval_frequency
        self._delay_workers_by_global_step = delay_workers_by_global_step
        self._train_steps_per_iteration = train_steps_per_iteration
        self._checkpoint_and_export, self._saving_listeners = checkpoint_and_export, list(saving_listeners or ())
        self._export_strategies: list[ExportStrategy] = []
        self.reset_export_strategies(export_strategies)

    estimator = property(lambda self: self._estimator)
    eval_metrics = property(lambda self: self._eval_metrics)
    train_steps = property(lambda self: self._train_steps)
    eval_steps = property(lambda self: self._eval_steps)

    def extend_train_hooks(self, additional_hooks: list[Any]) -> None:
        self._train_monitors.extend(additional_hooks)

    def reset_export_strategies(self, new_export_strategies: Any = None) -> list[ExportStrategy]:
        old, new = self._export_strategies, new_export_strategies or []
        self._export_strategies = [new] if isinstance(new, ExportStrategy) else list(new)
        return old

    def _train(self, extra: list[Any], listeners: list[Any], **length: int | None) -> Any:
        hooks = [*self._train_monitors, *extra]
        if self._is_learn:
            return self._estimator.fit(input_fn=self._train_input_fn, monitors=hooks, **length)
        hooks = monitors.replace_monitors_with_hooks(hooks, self._estimator)
        listeners = [*self._saving_listeners, *listeners]
        return self._estimator.train(self._train_input_fn, hooks, saving_listeners=listeners, **length)

    def _evaluate(self, input_fn: Function, steps: int | None, name: str | None, **options: Any) -> Scores:
        if self._is_learn:
            options["metrics"] = self._eval_metrics
        return self._estimator.evaluate(input_fn=input_fn, steps=steps, name=name, hooks=self._eval_hooks, **options)

    def _maybe_export(self, eval_result: Scores, checkpoint_path: str | None = None) -> list[Any]:
        folder = os.path.join(self._estimator.model_dir, "export")
        return [
            strategy.export(self._estimator, os.path.join(folder, strategy.name), checkpoint_path, eval_result)
            for strategy in self._export_strategies
        ]

    def _has_training_stopped(self, eval_result: Scores | None) -> bool:
        return bool(eval_result and self._train_steps and eval_result["global_step"] >= self._train_steps)

    def _start_server(self) -> tf.train.Server:
        config = self._estimator.config
        if not config.cluster_spec:
            raise ValueError("A server needs a cluster, and TF_CONFIG gives none.")
        return tf.train.Server(config.cluster_spec, config.task_type, config.task_id, config=config.session_config)

    def run_std_server(self) -> None:
        self._start_server().join()

    def _join_and_train(self, delay_secs: float | None, extra: list[Any], listeners: list[Any]) -> Any:
        config = self._estimator.config
        if config.cluster_spec and config.master:
            self._start_server()
        if delay_secs is None and self._delay_workers_by_global_step:
            extra = [*extra, tf.train.GlobalStepWaiterHook(int(8000 * math.log(config.task_id + 1)))]
        else:
            time.sleep(min(60, 5 * config.task_id) if delay_secs is None else delay_secs)
        return self._train(extra, listeners, max_steps=self._train_steps)

    def train(self, delay_secs: float | None = None) -> Any:
        return self._join_and_train(delay_secs, [], [])

    def evaluate(self, delay_secs: float | None = None, name: str | None = None) -> Scores:
        time.sleep(self._eval_delay_secs if delay_secs is None else delay_secs)
        return self._evaluate(self._eval_input_fn, self._eval_steps, name or "one_pass")

    def train_and_evaluate(self) -> tuple[Scores, list[Any]]:
        def finish() -> tuple[Scores, list[Any]]:
            scores = self._evaluate(self._eval_input_fn, self._eval_steps, None)
            return scores, self._maybe_export(scores)

        extra, listeners, results = [], [], []
        if self._checkpoint_and_export and not self._is_learn:
            listeners.append(_AfterSave(lambda: results.append(finish())))
        elif self._min_eval_frequency:
            extra.append(
                monitors.ValidationMonitor(
                    input_fn=self._eval_input_fn,
                    eval_steps=self._eval_steps,
                    every_n_steps=self._min_eval_frequency,
                    metrics=self._eval_metrics,
                    hooks=self._eval_hooks,
                )
            )
        self._join_and_train(0, extra, listeners)
        return results[-1] if results else finish()

    def local_run(self) -> tuple[Scores, list[Any]]:
        self._min_eval_frequency = self._local_eval_frequency or 0
        return self.train_and_evaluate()

    def continuous_train_and_eval(self, continuous_eval_predicate_fn: Function | None = None) -> Any:
        steps = self._train_steps_per_iteration or (self._train_steps // 10 if self._train_steps else 1000)
        scores, exports = None, None
        while not self._has_training_stopped(scores):
            if not _goes_on(continuous_eval_predicate_fn, scores, self._estimator):
                break
            self._train([], [], steps=max(steps, 1))
            scores = self._evaluate(self._eval_input_fn, self._eval_steps, "one_pass")
            exports = self._maybe_export(scores)
        return scores, exports

    def _keep_evaluating(
        self, input_fn: Function, name: str, delay: Any, pause: Any, only_once: bool, predicate: Function | None
    ) -> None:
        time.sleep(self._eval_delay_secs if delay is None else delay)
        pause = self._continuous_eval_throttle_secs if pause is None else pause
        scores, evaluated = None, None
        while _goes_on(predicate, scores, self._estimator) and not self._has_training_stopped(scores):
            started, latest = time.monotonic(), tf.train.latest_checkpoint(self._estimator.model_dir)
            scores = {}
            if latest and not (only_once and latest == evaluated):
                scores, evaluated = self._evaluate(input_fn, self._eval_steps, name, checkpoint_path=latest), latest
                if input_fn is self._eval_input_fn:
                    self._maybe_export(scores, latest)
            if not self._has_training_stopped(scores):
                time.sleep(max(0, started + pause - time.monotonic()))

    def continuous_eval(
        self,
        delay_secs: float | None = None,
        throttle_delay_secs: float | None = None,
        evaluate_checkpoint_only_once: bool = True,
        continuous_eval_predicate_fn: Function | None = None,
        name: str = "continuous",
    ) -> None:
        settings = delay_secs, throttle_delay_secs, evaluate_checkpoint_only_once, continuous_eval_predicate_fn
        self._keep_evaluating(self._eval_input_fn, name, *settings)

    def continuous_eval_on_train_data(
        self,
        delay_secs: float | None = None,
        throttle_delay_secs: float | None = None,
        continuous_eval_predicate_fn: Function | None = None,
        name: str = "continuous_on_train_data",
    ) -> None:
        settings = delay_secs, throttle_delay_secs, True, continuous_eval_predicate_fn
        self._keep_evaluating(self._train_input_fn, name, *settings)

    def test(self) -> Scores:
        """Train, evaluate and export, for one step each."""
        self._train([], [], steps=1)
        scores = self._evaluate(self._eval_input_fn, 1, "one_pass")
        self._maybe_export(scores)
        return scores


def _goes_on(predicate: Function | None, scores: Scores | None, estimator: Any) -> bool:
    latest = tf.train.latest_checkpoint(estimator.model_dir) if scores else None
    return predicate is None or call_with_wanted(predicate, scores, checkpoint_path=latest)


def run(
    experiment_fn: Function,
    output_dir: str | None = None,
    schedule: str | None = None,
    run_config: Any = None,
    hparams: Any = None,
) -> Any:
    """Make an experiment and follow a schedule: by default, the one for this task of the cluster."""
    if (output_dir is None) == (run_config is None):
        raise ValueError("Give learn_runner.run one of output_dir and run_config.")
    experiment = experiment_fn(output_dir) if run_config is None else experiment_fn(run_config, hparams)
    config = run_config or experiment.estimator.config
    by_task = {TaskType.PS: "run_std_server", TaskType.WORKER: "train"} if config.cluster_spec else {}
    schedule = schedule or by_task.get(config.task_type, "train_and_evaluate")
    if not callable(getattr(experiment, schedule, None)):
        raise ValueError(f"The schedule {schedule!r} is not a method of the experiment.")
    return getattr(experiment, schedule)()
