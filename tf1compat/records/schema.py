"""The schema file: what the records beside it hold, and how to decode them.

`train.tfrecords`, or its shards `train-00000-of-00004.tfrecords`..., are described by `train.tfrecords.schema.json`.
"""

from __future__ import annotations

import contextlib
import dataclasses
import glob
import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from tf1compat._messages import BadInput
from tf1compat.records import framing
from tf1compat.records.streams import Path, compression_named

VERSION = 1
SUFFIX = ".schema.json"
SHARD = re.compile(r"-(\d{5})-of-(\d{5})(?=\.|$)")

Storage = Literal["int64", "float", "bytes", "raw", "image"]


@dataclass(frozen=True)
class Field:
    """One feature. With TensorFlow, each `storage` is decoded so:

    int64, float
        An Int64List or FloatList of the values. Parse as `stored_dtype`, and `tf.cast` to `dtype`.
    bytes
        A BytesList of the strings, in row-major order: `prod(shape)` of them. Both dtypes are "string".
    raw
        One string of little-endian values: `tf.io.decode_raw(value, stored_dtype)`, `tf.reshape`, then `tf.cast`
        to `dtype`. (uint32 and uint64, which decode_raw lacks, are stored as signed; the cast wraps them back.)
    image
        One JPEG or PNG: `tf.io.decode_image(value, channels=shape[2], expand_animations=False)` gives uint8.

    Attributes
    ----------
    key
        The feature's name in the Example.
    dtype, stored_dtype
        TensorFlow's names for the original type and the type on disk, which narrowing makes smaller.
    shape
        Of one record's value, with None where a dimension varies. Always () for int64 and float.
    shape_key
        The Int64List feature, of `len(shape)` values, that gives each record's shape. Always set when `shape`
        has a None, except for an "image", which knows its own. It is missing wherever the feature itself is.
    optional
        Whether some records lack the feature.
    numpy_dtype
        What NumPy called a type that TensorFlow lacks: "<U5", "|S3", "<M8[ns]", or "str" for text of any length.
    """

    key: str
    storage: Storage
    dtype: str
    stored_dtype: str
    shape: tuple[int | None, ...] = ()
    shape_key: str | None = None
    optional: bool = False
    numpy_dtype: str | None = None


@dataclass(frozen=True)
class Schema:
    """The description of one record file; for a shard, `count` is that shard's."""

    compression: str | None  # "GZIP", "ZLIB" or None
    count: int
    features: tuple[Field, ...]
    classes: tuple[str, ...] = ()  # the name of each label, by number
    label_key: str | None = None  # the feature that `classes` names


class FileEntry(NamedTuple):
    """What a schema file says of one of its record files."""

    records: int
    first_checksum: int | None  # tells this file from another that was later written over it


def path_for(record_path: Path) -> str:
    """The path of the schema file for a record file, or for its set of shards."""
    folder, name = os.path.split(os.fspath(record_path))
    own = os.path.join(folder, name + SUFFIX)
    return own if os.path.exists(own) else os.path.join(folder, SHARD.sub("", name, count=1) + SUFFIX)


def shard_names(name: str, shards: int) -> list[str]:
    if shards == 1:
        return [name]
    stem, dot, extensions = name.partition(".")
    return [f"{stem}-{index:05d}-of-{shards:05d}{dot}{extensions}" for index in range(shards)]


def shard_pattern(path: str) -> str:
    """The glob pattern of the shards of `path`, however many there are."""
    folder, name = os.path.split(glob.escape(path))
    stem, dot, extensions = name.partition(".")
    return os.path.join(folder, f"{stem}-?????-of-?????{dot}{extensions}")


def load_for(record_path: Path) -> Schema | None:
    """Return the schema of a record file: None if it has none, or only one left from a file it has replaced."""
    path = path_for(record_path)
    try:
        with open(path, encoding="utf-8-sig") as file:
            document = json.load(file)
        if document["version"] != VERSION:
            found = document["version"]
            raise BadInput(f"{path} is of version {found}, and this tf1compat reads {VERSION}", "Upgrade tf1compat.")
        if os.path.basename(record_path) not in document["files"]:
            return None
        entry = FileEntry(**document["files"][os.path.basename(record_path)])
        schema = Schema(
            compression_named(document["compression"]),
            int(entry.records),
            tuple(map(_field, document["features"])),
            tuple(map(str, document.get("classes", ()))),
            document.get("label_key"),
        )
    except (FileNotFoundError, NotADirectoryError):
        return None
    except BadInput:
        raise
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise BadInput(
            f"cannot read the schema file {path}: {cause}", "Convert the data again, or delete it."
        ) from None
    return schema if first_checksum(record_path) in (None, entry.first_checksum) else None


def first_checksum(record_path: Path) -> int | None:
    """The checksum of a file's first record; None if it has no intact one."""
    with contextlib.suppress(framing.Damaged):
        for record in framing.read_records(record_path):
            return framing.checksum(record.data)
    return None


def dumps(
    compression: str | None,
    files: Mapping[str, FileEntry],
    features: Sequence[Field],
    classes: Sequence[str] = (),
    label_key: str | None = None,
) -> str:
    """The text of a schema file."""
    document: dict[str, Any] = {
        "version": VERSION,
        "compression": compression,
        "files": {name: entry._asdict() for name, entry in files.items()},
        "features": [dataclasses.asdict(field) for field in features],
    }
    if classes:
        document.update(label_key=label_key, classes=list(classes))
    return json.dumps(document, indent=2) + "\n"


def _field(entry: dict[str, Any]) -> Field:
    """A Field from its JSON. Raises ValueError if it makes no sense."""
    shape = tuple(None if size is None else int(size) for size in entry["shape"])
    field = Field(**{**entry, "shape": shape})
    if field.storage not in get_args(Storage):
        raise ValueError(f"unknown storage {field.storage!r}")
    if field.storage == "image" and (len(shape) != 3 or shape[2] not in (1, 3, 4)):
        raise ValueError(f"{shape} is not the shape of a picture")
    if field.storage != "bytes" and not {np.dtype(field.dtype).kind, np.dtype(field.stored_dtype).kind} <= set("biufc"):
        raise ValueError(f"{field.key!r} has no numeric type")
    if field.numpy_dtype and np.dtype(field.numpy_dtype).kind not in "SUMm":
        raise ValueError(f"unknown numpy_dtype {field.numpy_dtype!r}")
    return field
