"""Names that `keras.utils` and `keras.losses` have lost, or changed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from tf_keras.src import losses
from tf_keras.src.applications import imagenet_utils

from tf1compat.legacy.notices import tell_once


class HDF5Matrix:
    """Rows `start` to `end` of a dataset in an HDF5 file, read only as they are indexed."""

    def __init__(
        self,
        datapath: str,
        dataset: str,
        start: int = 0,
        end: int | None = None,
        normalizer: Callable[[np.ndarray], np.ndarray] | None = None,
    ) -> None:
        import h5py

        self.data = h5py.File(datapath, "r")[dataset]
        self.start, self.end, self.normalizer = start, len(self.data) if end is None else end, normalizer
        first = self[0:1]
        self.shape, self.dtype = (len(self), *first.shape[1:]), first.dtype
        self.ndim, self.size = len(self.shape), int(np.prod(self.shape))

    def __len__(self) -> int:
        return self.end - self.start

    def __getitem__(self, key: int | slice | Sequence[int]) -> np.ndarray:
        rows = range(self.start, self.end)
        if isinstance(key, slice):
            values = self.data[rows[key].start : rows[key].stop : rows[key].step]
        elif isinstance(key, int | np.integer):
            values = self.data[rows[key]]
        else:
            # HDF5 reads rows only in increasing order.
            wanted, places = np.unique([rows[index] for index in key], return_inverse=True)
            values = self.data[wanted][places]
        return self.normalizer(values) if self.normalizer else values


def multi_gpu_model(model: Any, gpus: Any = None, cpu_merge: bool = True, cpu_relocation: bool = False) -> Any:
    """A model that splits each batch between copies of `model`, one for each GPU. They share its weights."""
    from tf_keras.src import layers, models

    devices = (
        list(gpus) if isinstance(gpus, list | tuple) else range(gpus or len(tf.config.get_visible_devices("GPU")) or 1)
    )
    towers = []
    for place, device in enumerate(devices):
        with tf.device(f"/gpu:{device}"):
            share = layers.Lambda(_share, arguments={"place": place, "count": len(devices)})
            inputs = tf.nest.map_structure(share, model.input)
            towers.append(tf.nest.flatten(model(inputs)))
    with tf.device("/cpu:0" if cpu_merge else f"/gpu:{devices[0]}"):
        parts = zip(model.output_names, zip(*towers, strict=True), strict=True)
        outputs = [layers.Concatenate(0, name=name)(list(part)) if len(part) > 1 else part[0] for name, part in parts]
    return models.Model(model.input, outputs)


def _share(batch: tf.Tensor, place: int, count: int) -> tf.Tensor:
    """One tower's rows. The last tower also takes the remainder."""
    size = tf.shape(batch)[0] // count
    return batch[place * size :] if place == count - 1 else batch[place * size : (place + 1) * size]


def cosine_loss(y_true: Any, y_pred: Any, axis: int = -1) -> tf.Tensor:
    tell_once(
        "cosine",
        "this loss is minus the cosine similarity, as in Keras and in TensorFlow up to 1.13",
        "In 1.15's tf.keras it had the other sign. If the script negates it for that reason, remove the minus.",
    )
    return losses.cosine_similarity(y_true, y_pred, axis)


class CosineSimilarity(losses.CosineSimilarity):
    """Only 1.14 and 1.15 had this class, and there it was the similarity itself. Today it is minus that."""

    def call(self, y_true: Any, y_pred: Any) -> tf.Tensor:
        return -super().call(y_true, y_pred)


def obtain_input_shape(*args: Any, include_top: bool | None = None, **options: Any) -> tuple[int | None, ...]:
    """Up to Keras 2.0.8, `require_flatten` was called `include_top`."""
    if include_top is not None:
        options["require_flatten"] = include_top
    return imagenet_utils.obtain_input_shape(*args, **options)


def probas_to_classes(scores: np.ndarray) -> np.ndarray:
    return scores.argmax(1) if scores.ndim > 1 and scores.shape[1] > 1 else (scores.ravel() > 0.5).astype(int)
