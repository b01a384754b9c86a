"""Writing a Source as shards of records, with their schema file."""

from __future__ import annotations

import dataclasses
import glob
import hashlib
import math
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from tf1compat._messages import BadInput, counted
from tf1compat._progress import progress
from tf1compat.records import codec, framing, schema
from tf1compat.records.source import Source, narrowed, new_keys
from tf1compat.records.staging import Staging, refuse_special
from tf1compat.records.streams import Path, compression_named
from tf1compat.records.waste import in_units

MAX_SHARDS = 10_000


@dataclass
class Layout:
    """The options that every kind of conversion has."""

    compression: str | None = None
    shards: int = 1
    shuffle: int | None = None  # the seed
    rename: Mapping[str, str] = field(default_factory=dict)
    narrow: bool = False

    def __post_init__(self) -> None:
        self.compression = compression_named(self.compression)
        if not 1 <= self.shards <= MAX_SHARDS:
            raise BadInput(f"cannot write {self.shards} shards", f"Choose from 1 to {MAX_SHARDS:,}.")
        if isinstance(self.shuffle, bool):
            self.shuffle = 0 if self.shuffle else None


@dataclass
class Written:
    """What a conversion wrote, and what the user should know about it."""

    files: dict[str, int] = field(default_factory=dict)  # the number of records in each
    size: int = 0
    features: tuple[schema.Field, ...] = ()
    classes: tuple[str, ...] = ()
    notes: list[str] = field(default_factory=list)

    @property
    def records(self) -> int:
        return sum(self.files.values())


def split_output(out: Path) -> tuple[str, str]:
    """Return the folder and name of a record file to write."""
    refuse_special(out)
    folder, name = os.path.split(os.fspath(out))
    if not name:
        raise BadInput(f"{os.fspath(out)!r} names no file to write", "Give a name such as train.tfrecords.")
    return folder, name


def write(source: Source, staging: Staging, name: str, layout: Layout, written: Written) -> None:
    """Write the source as `name`, or as its shards, and add the outcome to `written`."""
    keys = new_keys(source.fields, layout.rename)
    if layout.narrow:
        source = narrowed(source)
        written.notes += [_narrowing_note(f, source.count) for f in source.fields if _is_narrowed(f)] or [
            "narrowing saved nothing: every array needs the type that it has"
        ]
    order = None if layout.shuffle is None else _permutation(source.count, layout.shuffle)
    names = schema.shard_names(name, layout.shards)
    entries, size, plain_size = {}, 0, 0

    def payloads(shard: int, advance: Callable[[int], None]) -> Iterator[bytes]:
        nonlocal plain_size
        start, stop = (-(-source.count * index // len(names)) for index in (shard, shard + 1))
        for indices in source.chunks(start, stop, order):
            chunk = list(codec.serialise(source.fields, source.columns(indices), keys))
            if (largest := max(map(len, chunk), default=0)) > framing.MAX_RECORD_BYTES:
                raise BadInput(f"a record of {largest:,} bytes is past the limit of 2 GiB")
            plain_size += sum(map(len, chunk)) + framing.OVERHEAD_BYTES * len(chunk)
            yield from chunk
            advance(len(indices))

    with progress(name, source.count) as advance:
        for shard, shard_name in enumerate(names):
            with staging.create(shard_name) as out:
                count = framing.write_records(out, payloads(shard, advance), layout.compression)
                size += out.tell()
            entries[shard_name] = schema.FileEntry(count, schema.first_checksum(staging.draft_of(shard_name)))
            written.files[os.path.join(staging.folder, shard_name)] = count

    written.size += size
    written.classes = tuple(source.classes)
    written.features = tuple(
        dataclasses.replace(f, key=keys[f.key], shape_key=f.shape_key and keys[f.shape_key]) for f in source.fields
    )
    label_key = source.label_key and keys[source.label_key]
    with staging.create(name + schema.SUFFIX) as out:
        out.write(schema.dumps(layout.compression, entries, written.features, source.classes, label_key).encode())
    if layout.compression and plain_size:
        change = f"saved {1 - size / plain_size:.0%}" if size < plain_size else "saved nothing"
        written.notes.append(f"{layout.compression} {change} on {name}: {in_units(plain_size)} to {in_units(size)}")
    if empty := sum(not entry.records for entry in entries.values()):
        written.notes.append(f"{name}: {counted(empty, 'file')} without any record")
    written.notes += _leftovers(staging.folder, name, names)


def _permutation(count: int, seed: int) -> np.ndarray:
    # RandomState's stream is frozen, so a seed gives the same order with every NumPy.
    words = np.frombuffer(hashlib.sha256(str(seed).encode()).digest(), "<u4")
    return np.random.RandomState(words).permutation(count)


def _is_narrowed(feature: schema.Field) -> bool:
    return feature.storage == "raw" and np.dtype(feature.stored_dtype).itemsize < np.dtype(feature.dtype).itemsize


def _narrowing_note(feature: schema.Field, count: int) -> str:
    wide, small = np.dtype(feature.dtype).itemsize, np.dtype(feature.stored_dtype).itemsize
    note = (
        f"narrowed {feature.key!r} from {feature.dtype} to {feature.stored_dtype}, saving {1 - small / wide:.0%} of it"
    )
    if feature.shape_key or feature.optional:
        return note
    return f"{note} ({in_units(count * math.prod(filter(None, feature.shape)) * (wide - small))})"


def _leftovers(folder: str, name: str, names: list[str]) -> list[str]:
    """A note on the files of an earlier conversion with other shards, which a reader's pattern would match too."""
    patterns = glob.escape(name), schema.shard_pattern(name)
    found = {match for pattern in patterns for match in glob.glob(pattern, root_dir=folder or None)}
    if not (old := sorted(found - set(names))):
        return []
    return [f"left in place from an earlier conversion: {counted(len(old), 'file')}, such as {old[0]}"]
