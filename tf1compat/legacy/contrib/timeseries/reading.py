"""`contrib.timeseries`' readers and input functions. A series is a dict of [time, ...] tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf

from tf1compat.legacy.contrib.aliases import Function
from tf1compat.legacy.tf.estimator import v1 as core

TIMES, VALUES, STATE = "times", "values", "start_tuple"
Series = dict[str, tf.Tensor]


class NumpyReader:
    def __init__(self, data: dict[str, Any], read_num_records_hint: int = 4096) -> None:
        self._data = {key: np.asarray(value) for key, value in data.items()}
        if self._data[TIMES].ndim == 2:
            if len(self._data[TIMES]) != 1:
                raise ValueError("A NumpyReader holds one series, and its times have more than one row.")
            self._data = {key: value[0] for key, value in self._data.items()}
        if self._data[VALUES].ndim == 1:
            self._data[VALUES] = self._data[VALUES][:, None]
        self._chunk = read_num_records_hint

    def check_dataset_size(self, minimum_dataset_size: int) -> None:
        if len(self._data[TIMES]) < minimum_dataset_size:
            raise ValueError(f"The series has {len(self._data[TIMES])} points, and a window {minimum_dataset_size}.")

    def read(self) -> Series:
        """The next part of the series, which goes round for ever."""
        return core.inputs.numpy_input_fn(self._data, batch_size=self._chunk, num_epochs=None, shuffle=False)()

    def read_full(self) -> Series:
        return self._data


class CSVReader:
    """Columns of the same name are stacked into one feature."""

    def __init__(
        self,
        filenames: str | list[str],
        column_names: Sequence[str] = (TIMES, VALUES),
        column_dtypes: Sequence[tf.DType] | None = None,
        skip_header_lines: int | None = None,
        read_num_records_hint: int = 4096,
    ) -> None:
        if list(column_names).count(TIMES) != 1 or VALUES not in column_names:
            raise ValueError(f"column_names must have {TIMES!r} once, and {VALUES!r} at least once.")
        self._files, self._names = tf.nest.flatten(filenames), column_names
        self._dtypes = column_dtypes or [tf.int64 if name == TIMES else tf.float32 for name in column_names]
        self._skipped, self._chunk = skip_header_lines or 0, read_num_records_hint

    def check_dataset_size(self, minimum_dataset_size: int) -> None:
        """The size is not known until the files are read."""

    def _parse(self, lines: tf.Tensor) -> Series:
        columns = tf.decode_csv(lines, [tf.constant([], dtype) for dtype in self._dtypes])
        series: dict[str, list[tf.Tensor]] = {}
        for name, column in zip(self._names, columns, strict=True):
            series.setdefault(name, []).append(column)
        return {name: parts[0] if name == TIMES else tf.stack(parts, 1) for name, parts in series.items()}

    def read(self) -> Series:
        files = tf.train.string_input_producer(self._files, shuffle=False)
        return self._parse(tf.TextLineReader(self._skipped).read_up_to(files, self._chunk).values)

    def read_full(self) -> Series:
        files = [tf.strings.split([tf.read_file(name)], "\n").values[self._skipped :] for name in self._files]
        lines = tf.strings.strip(tf.concat(files, 0))
        return self._parse(tf.boolean_mask(lines, tf.not_equal(lines, "")))


class WholeDatasetInputFn:
    def __init__(self, time_series_reader: Any) -> None:
        self._reader = time_series_reader

    def create_batch(self) -> tuple[Series, None]:
        return {key: tf.convert_to_tensor(value)[None] for key, value in self._reader.read_full().items()}, None

    def __call__(self) -> tuple[Series, None]:
        return self.create_batch()


class RandomWindowInputFn(WholeDatasetInputFn):
    """Cuts the series into windows and shuffles them. Now and then it skips a point, so that the cuts move."""

    def __init__(
        self,
        time_series_reader: Any,
        window_size: int,
        batch_size: int,
        queue_capacity_multiplier: int = 1000,
        shuffle_min_after_dequeue_multiplier: int = 2,
        discard_out_of_order: bool = True,
        discard_consecutive_batches_limit: int = 1000,
        jitter: bool = True,
        num_threads: int = 2,
        shuffle_seed: int | None = None,
    ) -> None:
        super().__init__(time_series_reader)
        time_series_reader.check_dataset_size(window_size)
        self._window, self._batch, self._threads, self._seed = window_size, batch_size, num_threads, shuffle_seed
        self._capacity = queue_capacity_multiplier * batch_size
        self._pool = shuffle_min_after_dequeue_multiplier * batch_size
        self._discards, self._patience, self._jitter = discard_out_of_order, discard_consecutive_batches_limit, jitter

    def _in_order(self, times: tf.Tensor) -> tf.Tensor:
        """Which windows to keep. It is an error to go on keeping none, since training would wait for ever."""
        keep = tf.reduce_all(times[:, 1:] >= times[:, :-1], 1)
        misses = tf.Variable(0, False, collections=[tf.GraphKeys.LOCAL_VARIABLES], name="discarded_windows_limiter")
        count = tf.assign(misses, tf.where(tf.reduce_any(keep), 0, misses + 1))
        problem = "No window has its times in order. The series may be shorter than a window, or not sorted."
        with tf.control_dependencies([tf.Assert(count <= self._patience, [problem])]):
            return tf.identity(keep)

    def create_batch(self) -> tuple[Series, None]:
        skipped = tf.random.uniform([], maxval=2, dtype=tf.int32) if self._jitter else 0
        size, capacity = self._window * self._batch + skipped, self._capacity * self._window
        points = tf.train.batch(self._reader.read(), size, 1, capacity, enqueue_many=True)
        windows = {
            key: tf.reshape(value[skipped:], [self._batch, self._window, *value.shape.as_list()[1:]])
            for key, value in points.items()
        }
        keep = self._in_order(windows[TIMES]) if self._discards else True
        settings = self._batch, self._capacity, self._pool, keep, self._threads, self._seed
        return tf.train.maybe_shuffle_batch(windows, *settings, enqueue_many=True), None


def predict_continuation_input_fn(
    evaluation: dict[str, Any], steps: int | None = None, times: Any = None, exogenous_features: Any = None
) -> Function:
    """Input for predicting on from where an evaluation ended."""
    if (steps is None) == (times is None):
        raise ValueError("Give one of steps and times.")
    times = evaluation[TIMES][:, -1:] + 1 + np.arange(steps or 0) if times is None else np.atleast_2d(times)
    features = {STATE: evaluation[STATE], TIMES: times, **(exogenous_features or {})}

    def input_fn() -> tuple[Series, None]:
        tensors = tf.nest.map_structure(tf.constant, features)
        return {**tensors, TIMES: tf.train.limit_epochs(tensors[TIMES], 1)}, None

    return input_fn
