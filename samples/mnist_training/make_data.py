"""MNIST's three splits as arrays: from real idx files, or made up."""

import gzip
import os

import numpy as np

FOLDER = "mnist_splits"


def records_path(split):
    return os.path.join(FOLDER, split + ".tfrecords")


def load(idx_dir=None, validation_size=None):
    """Return the images, of shape [N, 28, 28, 1], and labels of each split. Validation is the start of training."""
    if idx_dir:
        train, test = (
            (_idx(idx_dir, f"{name}-images-idx3"), _idx(idx_dir, f"{name}-labels-idx1")) for name in ("train", "t10k")
        )
    else:
        train, test = _made_up(1200, seed=1), _made_up(200, seed=2)
    if validation_size is None:
        validation_size = 5000 if idx_dir else 200
    images, labels = train
    splits = {
        "train": (images[validation_size:], labels[validation_size:]),
        "validation": (images[:validation_size], labels[:validation_size]),
        "test": test,
    }
    return {name: (x.reshape(-1, 28, 28, 1), y.astype(np.int32)) for name, (x, y) in splits.items() if len(y)}


def _idx(folder, name):
    path = os.path.join(folder, name + "-ubyte")
    with open(path, "rb") if os.path.exists(path) else gzip.open(path + ".gz") as file:
        data = file.read()
    return np.frombuffer(data, np.uint8, offset=4 + 4 * data[3])


def _made_up(count, seed):
    """Each class is a fixed pattern of blocks, under noise."""
    patterns = np.kron(np.random.RandomState(0).rand(10, 7, 7) < 0.3, np.ones((4, 4)))
    random = np.random.RandomState(seed)
    labels = random.randint(0, 10, count)
    images = 120 * patterns[labels] + random.normal(40, 60, (count, 28, 28))
    return images.clip(0, 255).astype(np.uint8), labels
