"""`contrib.data` transformations that became arguments of `Dataset`'s methods."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tensorflow.compat.v1 as tf
from tensorflow.python.util import nest

from tf1compat.legacy.contrib.aliases import Function, Nest


def batch_and_drop_remainder(batch_size: Any) -> Callable[[Any], Any]:
    return lambda dataset: dataset.batch(batch_size, drop_remainder=True)


def padded_batch_and_drop_remainder(batch_size: Any, padded_shapes: Any, padding_values: Any = None) -> Any:
    return lambda dataset: dataset.padded_batch(batch_size, padded_shapes, padding_values, drop_remainder=True)


def sloppy_interleave(map_func: Function, cycle_length: int, block_length: int = 1) -> Function:
    return tf.data.experimental.parallel_interleave(map_func, cycle_length, block_length, sloppy=True)


def sliding_window_batch(
    window_size: int, stride: int | None = None, window_shift: int | None = None, window_stride: int = 1
) -> Function:
    """`stride` is the older name of `window_shift`."""

    def batched(*window: Any) -> tf.data.Dataset:
        return tf.data.Dataset.zip(window if len(window) > 1 else window[0]).batch(window_size)

    shift = next((each for each in (stride, window_shift) if each is not None), 1)
    return lambda dataset: dataset.window(window_size, shift, window_stride, drop_remainder=True).flat_map(batched)


def assert_element_shape(expected_shapes: Nest) -> Function:
    def checked(*parts: Any) -> Nest:
        element = parts if len(parts) > 1 else parts[0]
        return nest.map_structure_up_to(element, tf.ensure_shape, element, expected_shapes)

    return lambda dataset: dataset.map(checked)


def reduce_dataset(dataset: tf.data.Dataset, reducer: tf.data.experimental.Reducer) -> Nest:
    """The reducer's `finalize_func` was never applied."""
    return dataset.reduce(reducer.init_func(tf.constant(0, tf.int64)), reducer.reduce_func)


def read_batch_features(
    file_pattern: Any,
    batch_size: int,
    features: dict[str, Any],
    reader: Function = tf.data.TFRecordDataset,
    reader_args: list[Any] | None = None,
    randomize_input: bool = True,
    num_epochs: int | None = None,
    capacity: int = 10_000,
) -> dict[str, Any]:
    order = {"shuffle": randomize_input, "num_epochs": num_epochs, "shuffle_buffer_size": capacity}
    dataset = tf.data.experimental.make_batched_features_dataset(
        file_pattern, batch_size, features, reader, reader_args=reader_args, **order
    )
    return tf.data.make_one_shot_iterator(dataset).get_next()
