"""The binary versions of CIFAR-10 and CIFAR-100: one or two label bytes, then three planes of 32x32 pixels."""

from __future__ import annotations

import os

import numpy as np

from tf1compat._messages import BadInput, counted
from tf1compat.records import codec, content
from tf1compat.records.schema import Field
from tf1compat.records.source import Columns, Source
from tf1compat.records.sources.files import Rows, listing, size_of, unzipped
from tf1compat.records.staging import Staging
from tf1compat.records.streams import open_input

_PIXELS = 3 * 32 * 32
# For each variant, its label bytes in order, with their numbers of classes.
_LABELS = {10: {"label": 10}, 100: {"coarse_label": 20, "label": 100}}
_CLASS_FILES = {10: "batches.meta.txt", 100: "fine_label_names.txt"}


def load(
    paths: list[str], staging: Staging, notes: list[str], *, variant: int | None = None, split: str | None = None
) -> Source:
    """The records of some batch files or their folder, with each image as height, width and channels."""
    if variant not in (None, *_LABELS) or split not in (None, "train", "test"):
        raise BadInput("the variant of CIFAR is 10 or 100, and the split is train or test")
    names = [name for path in paths for name in (_batch_files(path, split, notes) if os.path.isdir(path) else [path])]
    files = {name: unzipped(name, staging) for name in names}
    for name, file in files.items():
        found = content.of_file(file.read(4096)) if size_of(file) else "nothing"
        if found and not (size_of(file) and _variants_of(size_of(file))):
            raise BadInput(f"{name} is not a CIFAR binary: it holds {found}", "Unpack the data set's binary version.")
    variant = variant or _variant(names[0], size_of(files[names[0]]))
    labels = _LABELS[variant]
    width = len(labels) + _PIXELS
    for name, file in files.items():
        if extra := size_of(file) % width:
            raise BadInput(f"{name} is truncated, or not CIFAR-{variant}: {extra:,} bytes follow its last whole record")
    batches = [Rows(files[name], 0, np.dtype(np.uint8), (size_of(files[name]) // width, width)) for name in names]
    starts = np.cumsum([0, *map(len, batches)])
    image = Field("image", "raw", "uint8", "uint8", (32, 32, 3))

    def columns(indices: np.ndarray) -> Columns:
        rows = np.empty((len(indices), width), np.uint8)
        owners = np.searchsorted(starts, indices, "right") - 1
        for owner in set(owners.tolist()):
            rows[owners == owner] = batches[owner][indices[owners == owner] - starts[owner]]
        for place, (key, classes) in enumerate(labels.items()):
            if rows[:, place].max() >= classes:
                bad = int(rows[:, place].argmax())
                where = f"{names[owners[bad]]}: record {indices[bad] - starts[owners[bad]] + 1:,}"
                raise BadInput(f"{where} has the {key} {rows[bad, place]}, but CIFAR-{variant} has {classes} of them")
        pixels = rows[:, len(labels) :].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1)
        return {
            "image": codec.cells_of(image, pixels),
            **dict(zip(labels, rows[:, : len(labels)].T.tolist(), strict=True)),
        }

    fields = [image, *(Field(key, "int64", "int64", "int64") for key in labels)]
    classes = _class_names(os.path.join(os.path.dirname(names[0]), _CLASS_FILES[variant]))
    return Source(fields, int(starts[-1]), columns, width, classes, "label")


def _batch_files(folder: str, split: str | None, notes: list[str]) -> list[str]:
    """A folder's .bin files for one split; by default the training ones."""
    names = [name for name in listing(folder) if name.lower().endswith((".bin", ".bin.gz"))]
    if not names:
        raise BadInput(f"{folder} has no .bin files", "Name the folder of CIFAR's binary version, not its Python one.")
    test = [name for name in names if name.lower().startswith("test")]
    train = [name for name in names if name not in test]
    if split is None and train and test:
        notes.append(f"read {counted(len(train), 'training file')}; convert {test[0]} apart, with --split test")
    if not (chosen := {"train": train, "test": test, None: train or test}[split]):
        raise BadInput(f"{folder} has no {split} files")
    return [os.path.join(folder, name) for name in chosen]


def _variants_of(size: int) -> list[int]:
    """The variants, of 10 and 100, whose records fill a file of this size exactly."""
    return [variant for variant, labels in _LABELS.items() if size % (len(labels) + _PIXELS) == 0]


def _variant(name: str, size: int) -> int:
    """The one variant that fits a file's size. Raises BadInput if none does, or both."""
    fitting = _variants_of(size)
    if not fitting:
        raise BadInput(
            f"{name} is truncated, or not CIFAR: {size:,} bytes are no whole number of records",
            "A record has 3,073 bytes in CIFAR-10, and 3,074 in CIFAR-100.",
        )
    if len(fitting) > 1:
        raise BadInput(f"by its size, {name} could be either CIFAR-10 or CIFAR-100", "Say which with --variant.")
    return fitting[0]


def _class_names(path: str) -> list[str]:
    if not os.path.isfile(path):
        return []
    with open_input(path) as file:
        return file.read().decode("utf-8-sig", "replace").split()
