"""The record reader."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterable, Iterator
from typing import Any

from tf1compat._messages import BadInput
from tf1compat.records import codec, framing, protos, schema
from tf1compat.records.streams import Path
from tf1compat.records.summary import count_damage


def read(paths: Path | Iterable[Path]) -> Iterator[dict[str, Any]]:
    """Yield each record of some files, folders or patterns as a dict, verifying every checksum.

    With a schema file, each value comes back as it was written: pictures still encoded, and a missing feature as None.
    Without one, a feature is an int64 array, a float32 array or a list of bytes, and a feature list is a list of those.
    """
    for path in record_files(paths):
        described = schema.load_for(path)
        for number, example in examples(path, described):
            yield decoded(example, described, f"{path}: record {number:,}")


def examples(path: str, described: schema.Schema | None) -> Iterator[tuple[int, protos.Example]]:
    number = end = 0
    for number, offset, data in framing.read_records(path):
        end = offset + len(data) + framing.OVERHEAD_BYTES
        try:
            yield number, protos.parse(data)
        except protos.NotAnExample:
            raise BadInput(f"{path}: record {number:,} is not an Example or a SequenceExample") from None
    if damage := count_damage(path, described, number, end):
        raise framing.Damaged(damage)


def decoded(example: protos.Example, described: schema.Schema | None, where: str) -> dict[str, Any]:
    if described is None:
        lists = {f"{key}/list" if key in example.features else key: v for key, v in example.feature_lists.items()}
        return {**dict(sorted(example.features.items())), **dict(sorted(lists.items()))}
    record = {}
    for field in described.features:
        try:
            record[field.key] = codec.decode(field, example.features)
        except (ValueError, TypeError) as error:
            raise BadInput(f"{where}: {field.key!r} is not as the schema file says: {error}") from None
    return record


def record_files(paths: Path | Iterable[Path]) -> list[str]:
    """Expand patterns, folders and the name of a sharded set, in sorted order and without schema files."""
    files = []
    for named in [paths] if isinstance(paths, str | os.PathLike) else paths:
        path = os.fspath(named)
        if os.path.isdir(path):
            found = [f for f in glob.glob(os.path.join(glob.escape(path), "*")) if _seems_records(f)]
            if not found:
                raise BadInput(f"there are no TFRecord files in the folder {path}")
        elif os.path.lexists(path):
            found = [path]
        elif not (found := glob.glob(path) or glob.glob(schema.shard_pattern(path))):
            raise BadInput(f"cannot read {path}: no such file")
        files += sorted(file for file in found if not file.endswith(schema.SUFFIX))
    if not files:
        raise BadInput("no record files were named", "Name the records themselves, not their schema file.")
    return files


def _seems_records(path: str) -> bool:
    return os.path.isfile(path) and (".tfrec" in os.path.basename(path) or framing.starts_with_record(path))
