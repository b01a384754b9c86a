"""The tutorials' MNIST loader. It draws on NumPy's global generator in the same order as the original."""

from __future__ import annotations

import gzip
from typing import Any, BinaryIO

import numpy as np
import tensorflow.compat.v1 as tf

from tf1compat.legacy.contrib.learn.datasets import Datasets, maybe_download

DEFAULT_SOURCE_URL = SOURCE_URL = "https://storage.googleapis.com/cvdf-datasets/mnist/"


def _read_idx(file: BinaryIO, dimensions: int) -> np.ndarray:
    print("Extracting", file.name)
    content = gzip.decompress(file.read())
    magic, *shape = np.frombuffer(content, ">u4", dimensions + 1).tolist()
    if magic != 0x800 + dimensions:
        raise ValueError(f"Invalid magic number {magic} in MNIST file: {file.name}")
    return np.frombuffer(content, np.uint8, int(np.prod(shape)), 4 * (dimensions + 1)).reshape(shape)


def extract_images(f: BinaryIO) -> np.ndarray:
    return _read_idx(f, 3)[..., np.newaxis]


def extract_labels(f: BinaryIO, one_hot: bool = False, num_classes: int = 10) -> np.ndarray:
    labels = _read_idx(f, 1)
    return dense_to_one_hot(labels, num_classes) if one_hot else labels


def dense_to_one_hot(labels_dense: np.ndarray, num_classes: int) -> np.ndarray:
    return np.eye(num_classes)[labels_dense.ravel()]


class DataSet:
    """Scripts reach for the underscored attributes, so they keep their names."""

    def __init__(
        self,
        images: Any,
        labels: Any,
        fake_data: bool = False,
        one_hot: bool = False,
        dtype: Any = tf.float32,
        reshape: bool = True,
        seed: int | None = None,
    ) -> None:
        graph_seed, op_seed = tf.random.get_seed(seed)
        np.random.seed(graph_seed if seed is None else op_seed)
        dtype = tf.as_dtype(dtype).base_dtype
        if dtype not in (tf.uint8, tf.float32):
            raise TypeError(f"Invalid image dtype {dtype!r}, expected uint8 or float32")
        self.one_hot = one_hot
        if not fake_data:
            if len(images) != len(labels):
                raise ValueError(f"there are {len(images)} images but {len(labels)} labels")
            if reshape:
                images = images.reshape(len(images), images.shape[1] * images.shape[2])
            if dtype == tf.float32:
                images = images.astype(np.float32) * np.float32(1 / 255)
        self._images, self._labels = images, labels
        self._num_examples = 10_000 if fake_data else len(images)
        self._epochs_completed = self._index_in_epoch = 0

    images = property(lambda self: self._images)
    labels = property(lambda self: self._labels)
    num_examples = property(lambda self: self._num_examples)
    epochs_completed = property(lambda self: self._epochs_completed)

    def next_batch(self, batch_size: int, fake_data: bool = False, shuffle: bool = True) -> tuple[Any, Any]:
        if fake_data:
            return [[1] * 784] * batch_size, [[1] + [0] * 9 if self.one_hot else 0] * batch_size
        if shuffle and not self._epochs_completed and not self._index_in_epoch:
            self._shuffle()
        left = self._num_examples - self._index_in_epoch
        if batch_size <= left:
            return self._take(batch_size)
        end_of_epoch = self._take(left)
        self._epochs_completed += 1
        self._index_in_epoch = 0
        if shuffle:
            self._shuffle()
        images, labels = map(np.concatenate, zip(end_of_epoch, self._take(batch_size - left), strict=True))
        return images, labels

    def _take(self, count: int) -> tuple[Any, Any]:
        rows = slice(self._index_in_epoch, self._index_in_epoch + count)
        self._index_in_epoch += count
        return self._images[rows], self._labels[rows]

    def _shuffle(self) -> None:
        order = np.random.permutation(self._num_examples)
        self._images, self._labels = self._images[order], self._labels[order]


def read_data_sets(
    train_dir: str,
    fake_data: bool = False,
    one_hot: bool = False,
    dtype: Any = tf.float32,
    reshape: bool = True,
    validation_size: int = 5000,
    seed: int | None = None,
    source_url: str = DEFAULT_SOURCE_URL,
) -> Datasets:
    if fake_data:
        return Datasets(*(DataSet([], [], True, one_hot, dtype, seed=seed) for _ in range(3)))

    def fetch(name: str) -> BinaryIO:
        return open(maybe_download(name, train_dir, (source_url or DEFAULT_SOURCE_URL) + name), "rb")

    def read(split: str) -> tuple[np.ndarray, np.ndarray]:
        with fetch(f"{split}-images-idx3-ubyte.gz") as images, fetch(f"{split}-labels-idx1-ubyte.gz") as labels:
            return extract_images(images), extract_labels(labels, one_hot)

    (images, labels), test = read("train"), read("t10k")
    if not 0 <= validation_size <= len(images):
        raise ValueError(f"Validation size should be between 0 and {len(images)}. Received: {validation_size}.")
    train = images[validation_size:], labels[validation_size:]
    validation = images[:validation_size], labels[:validation_size]
    return Datasets(*(DataSet(*part, dtype=dtype, reshape=reshape, seed=seed) for part in (train, validation, test)))


def load_mnist(train_dir: str = "MNIST-data") -> Datasets:
    return read_data_sets(train_dir)


def load_dataset(name: str, size: str = "small", test_with_fake_data: bool = False) -> Datasets:
    if name != "mnist":
        raise NotImplementedError(f"Only 'mnist' is restored, and not {name!r}. Use sklearn.datasets, or a CSV file.")
    return load_mnist()
