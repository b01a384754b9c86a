"""What every converter produces: described features, and their values for any records asked for."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tf1compat._messages import BadInput
from tf1compat.records.narrowing import Narrowing
from tf1compat.records.schema import Field

# The cells of each Example key, for some records. A cell is None where the feature is missing, and else by storage:
# int64, an int; float, raw and image, bytes; bytes, a list of them. Under a `shape_key` it is a tuple of ints.
Columns = dict[str, list[Any]]

_CHUNK_BYTES = 1 << 21


@dataclass
class Source:
    """Records that are ready to be written, in any order."""

    fields: list[Field]  # read again once all the records are written, so a source may refine it meanwhile
    count: int
    columns: Callable[[np.ndarray], Columns]  # given record indices; may leave out records that it skips
    record_bytes: int  # roughly
    classes: Sequence[str] = ()
    label_key: str | None = None
    late_notes: Callable[[], list[str]] = list  # what the user should know once all the records are written
    chunk_records: int = 2048  # at most

    def chunks(self, start: int, stop: int, order: np.ndarray | None = None) -> Iterator[np.ndarray]:
        """Split a range of records, in the given order of all of them, into amounts that fit in memory."""
        step = min(self.chunk_records, max(1, _CHUNK_BYTES // max(1, self.record_bytes)))
        for first in range(start, stop, step):
            last = min(first + step, stop)
            yield np.arange(first, last) if order is None else order[first:last]


def narrowed(source: Source) -> Source:
    """Store each raw feature in the smallest type that holds all its values exactly."""
    wide = {field.key: np.dtype(field.dtype) for field in source.fields if field.storage == "raw"}
    trials = {key: Narrowing(dtype) for key, dtype in wide.items()}
    for indices in source.chunks(0, source.count):
        if not (trials := {key: trial for key, trial in trials.items() if trial.dtype != wide[key]}):
            break
        columns = source.columns(indices)
        for key, trial in trials.items():
            trial.add(np.frombuffer(b"".join(filter(None, columns[key])), wide[key]))
    small = {key: trial.dtype for key, trial in trials.items() if trial.dtype != wide[key]}

    def narrow_columns(indices: np.ndarray) -> Columns:
        columns = source.columns(indices)
        for key, dtype in small.items():
            columns[key] = [cell and np.frombuffer(cell, wide[key]).astype(dtype).tobytes() for cell in columns[key]]
        return columns

    fields = [dataclasses.replace(f, stored_dtype=small[f.key].name) if f.key in small else f for f in source.fields]
    return dataclasses.replace(source, fields=fields, columns=narrow_columns) if small else source


def new_keys(fields: Sequence[Field], rename: Mapping[str, str]) -> dict[str, str]:
    """Map every Example key, those of shapes too, to the name under which it is written."""
    known = [field.key for field in fields]
    for old in rename:
        if old not in known:
            raise BadInput(f"there is no feature {old!r} to rename", f"The features are {', '.join(map(repr, known))}.")
    pairs = [(key, rename.get(key, key)) for key in known]
    pairs += [(f.shape_key, shape_key_for(rename.get(f.key, f.key))) for f in fields if f.shape_key]
    taken: set[str] = set()
    for _, new in pairs:
        if not new or new.encode(errors="replace").decode() != new:
            raise BadInput(f"{new!r} cannot be the name of a feature")
        if new in taken:
            raise BadInput(f"two features would be named {new!r}")
        taken.add(new)
    if len(dict(pairs)) != len(pairs):
        raise BadInput("a feature has the name under which another's shape is stored", "Names ending /shape are taken.")
    return dict(pairs)


def shape_key_for(key: str) -> str:
    """The name of the feature that holds another's shape."""
    return f"{key}/shape"


def common_shape(one: Sequence[int | None], other: Sequence[int | None]) -> tuple[int | None, ...]:
    """The shape that covers both, with None where they differ."""
    return tuple(a if a == b else None for a, b in zip(one, other, strict=True))
