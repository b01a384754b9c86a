"""Vectors of float64 in two clouds, with the int64 number of each one's cloud."""

import numpy as np

RECORDS = "arrays.tfrecords"
WIDTH = 20


def arrays(count=96):
    random = np.random.RandomState(0)
    labels = random.randint(0, 2, count).astype(np.int64)
    return random.randn(count, WIDTH) + labels[:, np.newaxis], labels
