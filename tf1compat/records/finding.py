"""Which record files a name, folder or pattern stands for, and whether they make whole sets of shards."""

from __future__ import annotations

import collections
import glob
import os
from collections.abc import Iterable, Iterator

from tf1compat._messages import BadInput, Error, counted
from tf1compat.records import framing, schema
from tf1compat.records.streams import Path


def record_files(paths: Path | Iterable[Path], notes: list[str]) -> list[str]:
    """Expand patterns, folders and the name of a sharded set, in sorted order and without schema files."""
    files = []
    for named in [paths] if isinstance(paths, str | os.PathLike) else paths:
        path = os.fspath(named)
        if os.path.isdir(path):
            found = _in_folder(path, notes)
        elif os.path.lexists(path):
            found = [path]
            if shards := _shards_of(path):
                notes.append(f"read {path} itself, and not its shards from another conversion, such as {shards[0]}")
        else:
            found = glob.glob(path) or _whole_set(path, notes)
        files += sorted(file for file in found if not file.endswith(schema.SUFFIX))
    if not files:
        raise BadInput("no record files were named", "Name the records themselves, not their schema file.")
    notes += _doubts(files)
    return files


def _in_folder(folder: str, notes: list[str]) -> list[str]:
    """The record files in a folder, known by their names or their content."""
    found: list[str] = []
    unknown: list[str] = []
    for path in filter(os.path.isfile, sorted(glob.glob(os.path.join(glob.escape(folder), "*")))):
        name = os.path.basename(path)
        if ".tfrec" in name or framing.starts_with_record(path):
            found.append(path)
        elif not framing.other_content(path):
            # Damage at its very start hides a record file, so its name has to speak for it.
            is_named_so = schema.SHARD.search(name) or name.endswith((".record", ".records"))
            (found if is_named_so else unknown).append(path)
    if not found:
        raise BadInput(f"there are no TFRecord files in the folder {folder}")
    if unknown:
        notes.append(
            f"left out {counted(len(unknown), 'file')} of unknown content, such as {unknown[0]}; "
            "name it if it should hold records"
        )
    return found


def _shards_of(name: str) -> list[str]:
    return sorted(path for path in glob.glob(schema.shard_pattern(name)) if not path.endswith(schema.SUFFIX))


def _whole_set(name: str, notes: list[str]) -> list[str]:
    """The shards that `name` stands for. Of several conversions, the schema file describes the latest."""
    if not (shards := _shards_of(name)):
        raise BadInput(f"cannot read {name}: no such file")
    sets = _sets(shards)
    if len(sets) > 1:
        described = [files for files in sets.values() if schema.load_for(files[0])]
        if len(described) != 1:
            firsts = " and ".join(files[0] for files in sets.values())
            raise BadInput(f"{name} stands for more than one set of shards: {firsts}", "Name one with a pattern.")
        earlier = sorted(set(shards) - set(described[0]))
        notes.append(f"left out {counted(len(earlier), 'shard')} of an earlier conversion, such as {earlier[0]}")
        shards = described[0]
    if missing := _missing(shards[0]):
        raise Error(
            f"{name} is missing {counted(len(missing), 'shard')}, such as {missing[0]}",
            "To read the others all the same, name them with a pattern.",
        )
    return shards


def _doubts(files: list[str]) -> Iterator[str]:
    """Notes on missing shards, mixed conversions and repeated files.

    The user may have meant them, so none is an error.
    """
    seen = {path: path for path in files}
    for (name, _), shards in _sets(files).items():
        if missing := _missing(shards[0]):
            yield f"the set of {shards[0]} is missing {counted(len(missing), 'shard')}, such as {missing[0]}"
        if seen.setdefault(name, shards[0]) != shards[0]:
            yield f"{seen[name]} and {shards[0]} are of different conversions, so records may come twice"
    if repeated := [path for path, times in collections.Counter(map(os.path.abspath, files)).items() if times > 1]:
        yield f"{repeated[0]} is named more than once, and is read each time"


def _sets(files: list[str]) -> dict[tuple[str, int], list[str]]:
    """Group the shards by their set's name and size."""
    sets = collections.defaultdict(list)
    for path in files:
        folder, name = os.path.split(path)
        if match := schema.SHARD.search(name):
            sets[os.path.join(folder, name.replace(match[0], "", 1)), int(match[2])].append(path)
    return sets


def _missing(shard: str) -> list[str]:
    """The other shards of this one's set that do not exist. Some programs number them from 1."""
    folder, name = os.path.split(shard)
    before, _, count, after = schema.SHARD.split(name, maxsplit=1)
    paths = [os.path.join(folder, f"{before}-{index:05d}-of-{count}{after}") for index in range(int(count) + 1)]
    return [path for path in (paths[1:] if os.path.exists(paths[-1]) else paths[:-1]) if not os.path.exists(path)]
