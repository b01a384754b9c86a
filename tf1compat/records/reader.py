"""The record reader."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from tf1compat._messages import BadInput, say
from tf1compat.records import codec, framing, protos, schema
from tf1compat.records.finding import record_files
from tf1compat.records.streams import Path
from tf1compat.records.summary import count_damage


def read(paths: Path | Iterable[Path]) -> Iterator[dict[str, Any]]:
    """Yield each record of some files, folders or patterns as a dict, verifying every checksum.

    With a schema file, each value comes back as it was written: pictures still encoded, and a missing feature as None.
    Without one, a feature is an int64 array, a float32 array or a list of bytes, and a feature list is a list of those.
    """
    notes: list[str] = []
    files = record_files(paths, notes)
    for note in notes:
        say(note)
    for path in files:
        described = schema.load_for(path)
        for number, example in examples(path, described):
            yield decoded(example, described, f"{path}: record {number:,}")


def examples(path: str, described: schema.Schema | None) -> Iterator[tuple[int, protos.Example]]:
    """Each record's number and parsed Example. Raises at damage, or if the count differs from the schema's."""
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
    """An Example as `read` yields it. `where` names the record in an error."""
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
