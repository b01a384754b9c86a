"""How `contrib.learn` read `x` and `y`: arrays, data frames, or dicts of those."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf

from tf1compat.legacy.contrib.aliases import Function, Nest
from tf1compat.legacy.contrib.layers.column_makers import infer_real_valued_columns
from tf1compat.legacy.tf.estimator import v1 as core


def _as_arrays(data: Any) -> Nest:
    if isinstance(data, dict):
        return {key: _as_arrays(value) for key, value in data.items()}
    if isinstance(data, Iterator):
        raise NotImplementedError("An iterator as x or y is not restored. Give an array, or an input_fn.")
    if tf.is_tensor(data):
        raise ValueError("x and y can't be tensors. Give an input_fn that makes them.")
    return np.asarray(data)


def _as_labels(labels: np.ndarray) -> np.ndarray:
    return labels[:, 0] if labels.shape[1:] == (1,) else labels


def array_input_fn(x: Any, y: Any, batch_size: int | None, shuffle: bool) -> Function:
    """Shuffled input never ends, and has the order that it always had. A pass may end with a short batch."""
    data = _as_arrays(x) if y is None else (_as_arrays(x), tf.nest.map_structure(_as_labels, _as_arrays(y)))
    count = len(tf.nest.flatten(data)[0])
    size = count if batch_size in (None, -1) else batch_size

    def batches() -> Iterator[Nest]:
        chance = np.random.RandomState(42)
        for _ in itertools.count() if shuffle else range(1):
            order = chance.permutation(count) if shuffle else np.arange(count)
            for start in range(0, count, size):
                rows = order[start : start + size]
                yield tf.nest.pack_sequence_as(data, [array[rows] for array in tf.nest.flatten(data)])

    def spec(array: np.ndarray) -> tf.TensorSpec:
        return tf.TensorSpec([None, *array.shape[1:]], tf.string if array.dtype.kind in "OSU" else array.dtype)

    def input_fn() -> tuple[Nest, Nest]:
        dataset = tf.data.Dataset.from_generator(batches, output_signature=tf.nest.map_structure(spec, data))
        batch = tf.data.make_one_shot_iterator(dataset).get_next()
        return (batch, None) if y is None else batch

    return input_fn


def chosen_input_fn(x: Any, y: Any, input_fn: Function | None, batch_size: int | None, shuffle: bool) -> Function:
    if input_fn is None:
        if x is None:
            raise ValueError("Give either x or input_fn.")
        return array_input_fn(x, y, batch_size, shuffle)
    if x is not None or y is not None or batch_size is not None:
        raise ValueError("input_fn can't be given together with x, y or batch_size.")
    return input_fn


def infer_real_valued_columns_from_input_fn(input_fn: Function) -> list[Any]:
    with tf.Graph().as_default():
        return infer_real_valued_columns(input_fn()[0])


def infer_real_valued_columns_from_input(x: Any) -> list[Any]:
    return infer_real_valued_columns_from_input_fn(array_input_fn(x, None, None, False))


def _shuffling(make_input_fn: Function) -> Function:
    """The successor has no default for `shuffle`."""

    def make(
        x: Any,
        y: Any = None,
        batch_size: int = 128,
        num_epochs: Any = 1,
        shuffle: bool = True,
        *args: Any,
        **options: Any,
    ) -> Function:
        return make_input_fn(x, y, batch_size, num_epochs, shuffle, *args, **options)

    return make


numpy_input_fn, pandas_input_fn = _shuffling(core.inputs.numpy_input_fn), _shuffling(core.inputs.pandas_input_fn)
