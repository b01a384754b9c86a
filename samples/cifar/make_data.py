"""Two small files in CIFAR-10's binary layout. Each class has a colour of its own, under noise."""

import os

import numpy as np

FOLDER = "cifar_data"
FILES = [os.path.join(FOLDER, f"data_batch_{number}.bin") for number in (1, 2)]


def write_binaries(per_file=100):
    random = np.random.RandomState(0)
    colours = random.randint(40, 216, (10, 3, 1))
    os.makedirs(FOLDER, exist_ok=True)
    for path in FILES:
        labels = random.randint(0, 10, per_file)
        planes = colours[labels] + random.randint(-40, 40, (per_file, 3, 32 * 32))
        np.column_stack([labels, planes.reshape(per_file, -1)]).astype(np.uint8).tofile(path)
