"""The parts of `contrib.eager` that did not move into TensorFlow."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import tensorflow.compat.v1 as tf
import tf_keras
from tensorflow.python.eager import context


class DatasetIterator:
    """`Iterator`, with Python 2's method and `tf.data`'s."""

    def __init__(self, dataset: tf.data.Dataset) -> None:
        self._elements = iter(dataset)
        self.output_types, self.output_shapes = tf.data.get_output_types(dataset), tf.data.get_output_shapes(dataset)

    def __iter__(self) -> DatasetIterator:
        return self

    def __next__(self) -> Any:
        return next(self._elements)

    next = __next__

    def get_next(self, name: str | None = None) -> Any:
        return self._elements.get_next()


class Saver:
    """`tf.train.Saver` with no session."""

    def __init__(self, var_list: list[tf.Variable] | dict[str, tf.Variable]) -> None:
        self._saver = tf.train.Saver(var_list)

    def save(self, file_prefix: str, global_step: Any = None) -> str:
        return self._saver.save(None, file_prefix, global_step, write_meta_graph=False)

    def restore(self, file_prefix: str) -> None:
        self._saver.restore(None, file_prefix)


def get_optimizer_variables(optimizer: tf.train.Optimizer) -> list[tf.Variable]:
    return optimizer.variables()


@contextlib.contextmanager
def restore_variables_on_create(save_path: str | None, map_func: Callable[[str], str] | None = None) -> Iterator[None]:
    """Variables that are made in this block start from the checkpoint, if it has them."""
    reader = tf.train.load_checkpoint(save_path) if save_path else None

    def create(make: Callable[..., tf.Variable], **options: Any) -> tf.Variable:
        variable = make(**options)
        name = variable.name.removesuffix(":0")
        name = map_func(name) if map_func else name
        if reader and reader.has_tensor(name):
            variable.assign(reader.get_tensor(name))
        return variable

    with tf.variable_creator_scope(create):
        yield


def list_devices() -> list[str]:
    return context.context().devices()


class _Metric:
    """A Keras metric, whose call returns its inputs."""

    def __init__(self, metric: tf_keras.metrics.Metric) -> None:
        self._metric, self.name = metric, metric.name

    def result(self, write_summary: bool = True) -> tf.Tensor:
        return self._metric.result()

    value = result

    def init_variables(self) -> None:
        self._metric.reset_state()


class Mean(_Metric):
    def __init__(self, name: str | None = None, dtype: tf.DType = tf.float64) -> None:
        super().__init__(tf_keras.metrics.Mean(name or "Mean", dtype))

    def __call__(self, values: Any, weights: Any = None) -> Any:
        self._metric.update_state(values, weights)
        return values if weights is None else (values, weights)


class Accuracy(_Metric):
    def __init__(self, name: str | None = None, dtype: tf.DType = tf.float64) -> None:
        super().__init__(tf_keras.metrics.Accuracy(name or "Accuracy", dtype))

    def __call__(self, labels: Any, predictions: Any, weights: Any = None) -> Any:
        self._metric.update_state(labels, predictions, weights)
        return (labels, predictions) if weights is None else (labels, predictions, weights)
