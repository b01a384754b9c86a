"""Copying the intact records of damaged files."""

from __future__ import annotations

from collections.abc import Sequence

from tf1compat.records import framing, schema
from tf1compat.records.output import split_output
from tf1compat.records.staging import refuse_overwriting, staged


def salvage(paths: Sequence[str], out: str) -> int:
    """Copy the intact records to `out`, and return how many.

    It is compressed as the first file is, and gets the files' schema if they share one.
    """
    refuse_overwriting(out, paths)
    folder, name = split_output(out)
    compression = framing.compression_of(paths[0])
    schemas = {s and (s.features, s.classes, s.label_key) for s in map(schema.load_for, paths)}
    intact = (item.data for path in paths for item in framing.scan(path) if isinstance(item, framing.Record))
    with staged(folder, out) as staging:
        with staging.create(name) as file:
            count = framing.write_records(file, intact, compression)
        if len(schemas) == 1 and (shared := schemas.pop()):
            files = {name: schema.FileEntry(count, schema.first_checksum(staging.draft_of(name)))}
            with staging.create(name + schema.SUFFIX) as file:
                file.write(schema.dumps(compression, files, *shared).encode())
    return count
