"""`contrib.learn`'s monitors, the forerunners of session hooks."""

from __future__ import annotations

import math
import time
from typing import Any

import tensorflow.compat.v1 as tf

from tf1compat.legacy.contrib.aliases import Function
from tf1compat.legacy.contrib.calling import call_with_wanted


class BaseMonitor:
    """`step_begin` returns tensors to fetch. `step_end` is given their values, and returns True to stop training."""

    run_on_all_workers = False
    _estimator: Any = None
    _max_steps: int | None = None

    def set_estimator(self, estimator: Any) -> None:
        self._estimator = estimator

    def begin(self, max_steps: int | None = None) -> None:
        self._max_steps = max_steps

    def end(self, session: tf.Session | None = None) -> None:
        pass

    def epoch_begin(self, epoch: int) -> None:
        pass

    def epoch_end(self, epoch: int) -> None:
        pass

    def step_begin(self, step: int) -> list[Any]:
        return []

    def step_end(self, step: int, output: dict[Any, Any]) -> bool | None:
        return False

    def post_step(self, step: int, session: tf.Session) -> None:
        pass


class EveryN(BaseMonitor):
    """Calls its `every_n_` methods on the first few steps, and then on every so many."""

    def __init__(self, every_n_steps: int = 100, first_n_steps: int = 1) -> None:
        self._every_n_steps, self._first_n_steps = every_n_steps, first_n_steps
        self._last_active_step, self._last_step, self._is_active = 0, 0, False

    def every_n_step_begin(self, step: int) -> list[Any]:
        return []

    def every_n_step_end(self, step: int, outputs: dict[Any, Any]) -> bool | None:
        return False

    def every_n_post_step(self, step: int, session: tf.Session | None) -> None:
        pass

    def step_begin(self, step: int) -> list[Any]:
        is_due = step >= self._last_active_step + self._every_n_steps
        self._is_active = is_due or step <= self._first_n_steps or step == self._max_steps
        return self.every_n_step_begin(step) if self._is_active else []

    def step_end(self, step: int, output: dict[Any, Any]) -> bool | None:
        return self._is_active and self.every_n_step_end(step, output)

    def post_step(self, step: int, session: tf.Session) -> None:
        if self._is_active:
            self.every_n_post_step(step, session)
            self._last_active_step = step
        self._last_step = step

    def end(self, session: tf.Session | None = None) -> None:
        if self._last_step != self._last_active_step:
            self.every_n_post_step(self._last_step, session)


class StopAtStep(BaseMonitor):
    def __init__(self, num_steps: int | None = None, last_step: int | None = None) -> None:
        if (num_steps is None) == (last_step is None):
            raise ValueError("Give one of num_steps and last_step.")
        self._num_steps, self._last_step = num_steps or 0, last_step

    def step_end(self, step: int, output: dict[Any, Any]) -> bool:
        if self._last_step is None:
            self._last_step = step + self._num_steps - 1
        return step >= self._last_step


class PrintTensor(EveryN):
    def __init__(self, tensor_names: dict[str, str] | list[str], every_n: int = 100, first_n: int = 1) -> None:
        super().__init__(every_n, first_n)
        self._tensors = tensor_names if isinstance(tensor_names, dict) else {name: name for name in tensor_names}

    def every_n_step_begin(self, step: int) -> list[Any]:
        return list(self._tensors.values())

    def every_n_step_end(self, step: int, outputs: dict[Any, Any]) -> None:
        values = (f"{tag} = {outputs[tensor]}" for tag, tensor in self._tensors.items())
        tf.logging.info("Step %d: %s", step, ", ".join(values))


class CaptureVariable(EveryN):
    """Keeps a tensor's values in `values`, by step."""

    def __init__(self, var_name: str, every_n: int = 100, first_n: int = 1) -> None:
        super().__init__(every_n, first_n)
        self._name = var_name
        self.values: dict[int, Any] = {}

    def every_n_step_begin(self, step: int) -> list[Any]:
        return [self._name]

    def every_n_step_end(self, step: int, outputs: dict[Any, Any]) -> None:
        self.values[step] = outputs[self._name]


class ValidationMonitor(EveryN):
    """Every so many steps, evaluates the latest checkpoint if it is new. It can stop training that no longer helps."""

    def __init__(
        self,
        x: Any = None,
        y: Any = None,
        input_fn: Function | None = None,
        batch_size: int | None = None,
        eval_steps: int | None = None,
        every_n_steps: int = 100,
        metrics: dict[Any, Any] | None = None,
        hooks: list[tf.train.SessionRunHook] | None = None,
        early_stopping_rounds: int | None = None,
        early_stopping_metric: str = "loss",
        early_stopping_metric_minimize: bool = True,
        name: str | None = None,
        check_interval_secs: float | None = 5,
    ) -> None:
        super().__init__(every_n_steps, first_n_steps=-1)
        if x is None and input_fn is None:
            raise ValueError("Give either x or input_fn.")
        given = {"x": x, "y": y, "batch_size": batch_size, "metrics": metrics}
        self._arguments = {key: value for key, value in given.items() if value is not None}
        self._arguments |= {"input_fn": input_fn, "steps": eval_steps, "hooks": hooks, "name": name}
        self.early_stopping_rounds, self.early_stopping_metric = early_stopping_rounds, early_stopping_metric
        self.early_stopping_metric_minimize = early_stopping_metric_minimize
        self.early_stopped, self.best_step = False, 0
        self.best_value = self.best_metrics = self._evaluated = None
        self._interval, self._next_check = check_interval_secs or 0, -math.inf

    def every_n_step_end(self, step: int, outputs: dict[Any, Any]) -> bool:
        if time.monotonic() < self._next_check:
            return False
        self._next_check = time.monotonic() + self._interval
        latest = tf.train.latest_checkpoint(self._estimator.model_dir)
        if latest in (None, self._evaluated):
            return False
        self._evaluated = latest
        scores = self._estimator.evaluate(**self._arguments)
        tf.logging.info("Validation (step %d): %s", step, ", ".join(f"{key} = {scores[key]}" for key in scores))
        if self.early_stopping_rounds is None:
            return False
        value, best = scores[self.early_stopping_metric], self.best_value
        if best is None or (value < best if self.early_stopping_metric_minimize else value > best):
            self.best_value, self.best_metrics, self.best_step = value, scores, step
        self.early_stopped = bool(step - self.best_step >= self.early_stopping_rounds)
        if self.early_stopped:
            best_so_far = self.best_step, self.early_stopping_metric, self.best_value
            tf.logging.info("Stopping. Best step: %s with %s = %s.", *best_so_far)
        return self.early_stopped


class _MonitorHook(tf.train.SessionRunHook):
    """Drives monitors from a session. They count steps from 1, and each sees what any of them asked for."""

    def __init__(self, monitors: list[BaseMonitor]) -> None:
        self._monitors = monitors

    def begin(self) -> None:
        self._global_step = tf.train.get_global_step()
        for monitor in self._monitors:
            monitor.begin(max_steps=None)

    def after_create_session(self, session: tf.Session, coord: tf.train.Coordinator) -> None:
        self._step = int(session.run(self._global_step)) + 1

    def before_run(self, run_context: tf.train.SessionRunContext) -> tf.train.SessionRunArgs:
        wanted = [name for monitor in self._monitors for name in monitor.step_begin(self._step) or ()]
        find = run_context.session.graph.as_graph_element
        return tf.train.SessionRunArgs({name: find(name) for name in wanted})

    def after_run(self, run_context: tf.train.SessionRunContext, run_values: tf.train.SessionRunValues) -> None:
        for monitor in self._monitors:
            if monitor.step_end(self._step, run_values.results or {}):
                run_context.request_stop()
        for monitor in self._monitors:
            monitor.post_step(self._step, run_context.session)
        self._step = int(run_context.session.run(self._global_step)) + 1

    def end(self, session: tf.Session) -> None:
        for monitor in self._monitors:
            call_with_wanted(monitor.end, session=session)


def replace_monitors_with_hooks(monitors_or_hooks: list[Any] | None, estimator: Any) -> list[tf.train.SessionRunHook]:
    hooks, monitors = [], []
    for each in monitors_or_hooks or ():
        if isinstance(each, tf.train.SessionRunHook):
            hooks.append(each)
        elif estimator.config.is_chief or each.run_on_all_workers:
            each.set_estimator(estimator)
            monitors.append(each)
    return [*hooks, _MonitorHook(monitors)] if monitors else hooks


class SummarySaver(EveryN):
    """Writes to the estimator's folder, unless it is given another or a writer."""

    def __init__(
        self,
        summary_op: Any,
        save_steps: int = 100,
        output_dir: str | None = None,
        summary_writer: Any = None,
        scaffold: tf.train.Scaffold | None = None,
    ) -> None:
        super().__init__(save_steps)
        self._summary, self._folder, self._writer, self._scaffold = summary_op, output_dir, summary_writer, scaffold

    def every_n_step_begin(self, step: int) -> list[Any]:
        if self._summary is None and self._scaffold:
            self._summary = self._scaffold.summary_op
        return [] if self._summary is None else [self._summary]

    def every_n_step_end(self, step: int, outputs: dict[Any, Any]) -> None:
        writer = self._writer or tf.summary.FileWriterCache.get(self._folder or self._estimator.model_dir)
        if self._summary is not None:
            writer.add_summary(outputs[self._summary], step)
            writer.flush()


class NanLoss(EveryN):
    def __init__(self, loss_tensor: Any, every_n_steps: int = 100, fail_on_nan_loss: bool = True) -> None:
        super().__init__(every_n_steps)
        self._loss, self._fails = loss_tensor, fail_on_nan_loss

    def every_n_step_begin(self, step: int) -> list[Any]:
        return [self._loss]

    def every_n_step_end(self, step: int, outputs: dict[Any, Any]) -> bool:
        has_diverged = math.isnan(outputs[self._loss])
        if has_diverged and self._fails:
            raise tf.train.NanLossDuringTrainingError
        return has_diverged
