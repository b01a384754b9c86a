"""A folder of MNIST's idx files, or of any data set published like them."""

from __future__ import annotations

import math
import os
import re
import struct

import numpy as np

from tf1compat._messages import BadInput
from tf1compat.records import codec, content
from tf1compat.records.schema import Field
from tf1compat.records.source import Columns, Source
from tf1compat.records.sources.files import Rows, listing, only_one, size_of, unzipped
from tf1compat.records.staging import Staging

_NAME = re.compile(r"(train|t10k|test)[-_.](images|labels)[-_.]idx\d[-_.]ubyte(\.gz)?$", re.IGNORECASE)


def load(paths: list[str], staging: Staging, notes: list[str], *, validation_size: int = 5000) -> dict[str, Source]:
    """The training, validation and test sets, each by the name of the file to write."""
    folder = only_one(paths, "folder of idx files")
    if not os.path.isdir(folder):
        raise BadInput(f"{folder} is not a folder", "Name the folder that holds train-images-idx3-ubyte and the rest.")
    found = _idx_files(folder)
    train, test = (_pair(folder, found, split, staging) for split in ("train", "t10k"))
    if not 0 <= validation_size < max(1, len(train[0])):
        raise BadInput(
            f"cannot set aside {validation_size:,} of {len(train[0]):,} training images for validation",
            "Give a smaller --validation-size.",
        )
    sources = {"train.tfrecords": _source(*train, validation_size, len(train[0]))}
    if validation_size:
        sources["validation.tfrecords"] = _source(*train, 0, validation_size)
    elif os.path.exists(os.path.join(staging.folder, "validation.tfrecords")):
        notes.append(
            "validation.tfrecords is left from an earlier conversion; its images are now in train.tfrecords too"
        )
    return {**sources, "test.tfrecords": _source(*test, 0, len(test[0]))}


def _idx_files(folder: str) -> dict[tuple[str, str], str]:
    """The path of each (split, 'images' or 'labels') in a folder."""
    found: dict[tuple[str, str], str] = {}
    for name in listing(folder):
        path = os.path.join(folder, name)
        if not (match := _NAME.search(name)):
            continue
        if os.path.isdir(path):  # Some archivers unpack each file into a folder of the same name.
            found.update(_idx_files(path))
            continue
        key = match[1].lower().replace("test", "t10k"), match[2].lower()
        earlier = os.path.basename(found.setdefault(key, path))
        if _NAME.sub("", earlier) != _NAME.sub("", name):
            raise BadInput(f"{folder} holds two data sets: {earlier} and {name}", "Put each in a folder of its own.")
    return found


def _pair(folder: str, found: dict[tuple[str, str], str], split: str, staging: Staging) -> tuple[Rows, Rows]:
    """One split's images and labels."""
    for part, rank in ("images", 3), ("labels", 1):
        if (split, part) not in found:
            raise BadInput(f"{folder} has no {split}-{part}-idx{rank}-ubyte, gzipped or not")
    images, labels = _idx(found[split, "images"], (3, 4), staging), _idx(found[split, "labels"], (1,), staging)
    if len(images) != len(labels):
        raise BadInput(f"{found[split, 'images']} has {len(images):,} images, but there are {len(labels):,} labels")
    return images, labels


def _idx(path: str, ranks: tuple[int, ...], staging: Staging) -> Rows:
    """The array in an idx file of bytes, whose rank must be among `ranks`."""
    file = unzipped(path, staging)
    start = file.read(4096)
    rank = start[3] if len(start) > 3 else 0
    if not start.startswith(b"\0\0\x08") or rank not in ranks or len(start) < 4 + 4 * rank:
        found = content.of_file(start) if start else "nothing"
        raise BadInput(
            f"{path} is not an idx file of bytes in {ranks[0]} dimensions" + (f": it holds {found}" if found else "")
        )
    shape, offset = struct.unpack_from(f">{rank}I", start, 4), 4 + 4 * rank
    if size_of(file) - offset != math.prod(shape):
        cause = "is truncated" if size_of(file) - offset < math.prod(shape) else "is too long"
        raise BadInput(
            f"{path} {cause}: its header gives the shape {shape}, and {size_of(file) - offset:,} bytes follow"
        )
    return Rows(file, offset, np.dtype(np.uint8), shape)


def _source(images: Rows, labels: Rows, start: int, stop: int) -> Source:
    """The examples from `start` to `stop`, with the features of TensorFlow's own convert_to_records."""
    shape = (*images.shape[1:], 1)[:3]
    sizes = dict(zip(("height", "width", "depth"), shape, strict=True))
    pixels = Field("image_raw", "raw", "uint8", "uint8", shape)

    def columns(indices: np.ndarray) -> Columns:
        return {
            **{key: [size] * len(indices) for key, size in sizes.items()},
            "label": labels[indices + start].tolist(),
            "image_raw": codec.cells_of(pixels, images[indices + start]),
        }

    fields = [Field(key, "int64", "int64", "int64") for key in (*sizes, "label")]
    return Source([*fields, pixels], stop - start, columns, images.row_bytes)
