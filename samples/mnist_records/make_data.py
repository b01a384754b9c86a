"""MNIST's four idx files in miniature. The digit is the height of a bright bar."""

import gzip
import os
import struct

import numpy as np

FOLDER = "mnist_idx"


def write_idx_files():
    random = np.random.RandomState(0)
    os.makedirs(FOLDER, exist_ok=True)
    for split, count in ("train", 50), ("t10k", 10):
        labels = random.randint(0, 10, count).astype(np.uint8)
        images = random.randint(0, 60, (count, 28, 28)).astype(np.uint8)
        images[np.arange(count), 4 + 2 * labels] = 255
        for part, array in ("images", images), ("labels", labels):
            with gzip.open(os.path.join(FOLDER, f"{split}-{part}-idx{array.ndim}-ubyte.gz"), "wb") as out:
                out.write(struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape) + array.tobytes())
    return FOLDER
