"""The records and features to export, decoded as far as the schema, the user or the content allows."""

from __future__ import annotations

import contextlib
import functools
import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tf1compat._messages import BadInput
from tf1compat._progress import progress
from tf1compat.records import reader, schema
from tf1compat.records.summary import Summary, summarise

_RECORDS_TO_JUDGE_BY = 1000


class Exported(NamedTuple):
    records: int
    what: str


class Selection:
    def __init__(
        self,
        paths: Sequence[str],
        only: Collection[str] = (),
        limit: int | None = None,
        dtypes: Mapping[str, str] | None = None,
        shape: tuple[int, ...] | None = None,
        label: str | None = None,
    ) -> None:
        if limit is not None and limit < 1:
            raise BadInput("the limit is a number of records, from 1 up")
        self.paths, self.only, self.limit, self.shape, self.label = paths, only, limit, shape, label
        self.notes: list[str] = []
        self.dtypes = {key: _dtype(name) for key, name in (dtypes or {}).items()}
        self.schemas = {path: schema.load_for(path) for path in paths}
        self._known = {key for s in self.schemas.values() if s for key in (field.key for field in s.features)}
        if not all(self.schemas.values()):
            self._known |= {*self.summary.features, *self.summary.feature_lists}
        for key in (*only, *self.dtypes, *filter(None, [label])):
            if key not in self._known:
                known = ", ".join(map(repr, sorted(self._known)))
                raise BadInput(f"there is no feature {key!r}", f"The features are {known}.")

    @functools.cached_property
    def summary(self) -> Summary:
        return summarise(self.paths, limit=_RECORDS_TO_JUDGE_BY)

    @property
    def is_empty(self) -> bool:
        """Whether the schema files promise no records, and the files agree."""
        return all(s and not s.count for s in self.schemas.values()) and not any(self._all_records())

    def records(self, limit: int | None = None) -> Iterator[tuple[str, dict[str, Any]]]:
        """Yield where each record is, and all its features."""
        limit = self.limit or limit
        counts = [described.count for described in self.schemas.values() if described]
        total = min(sum(counts), limit or sum(counts)) if len(counts) == len(self.schemas) else limit
        count = 0
        with progress("exporting", total) as advance:
            for record in itertools.islice(self._all_records(), limit):
                yield record
                count += 1
                advance(1)
        if not count:
            raise BadInput(f"{', '.join(self.paths)}: there are no records to export")

    def chosen(self, record: dict[str, Any]) -> dict[str, Any]:
        return {key: record.get(key) for key in self.only} if self.only else record

    def _all_records(self) -> Iterator[tuple[str, dict[str, Any]]]:
        for path in self.paths:
            described = self.schemas[path]
            for number, example in reader.examples(path, described):
                where = f"{path}: record {number:,}"
                record = reader.decoded(example, described, where)
                yield where, record if described else {k: self._guessed(k, v, where) for k, v in record.items()}

    def _guessed(self, key: str, values: Any, where: str) -> Any:
        """Without a schema: a list that always has one value is that value, and raw bytes are an array."""
        feature = self.summary.features.get(key)
        if feature is None or feature.kind != "bytes" or not isinstance(values, list):
            if feature and set(feature.lengths) == {1} and len(values) == 1:
                return values[0]
            return values if feature or isinstance(values, np.ndarray) else _stacked(values)
        if key in self.dtypes or not (feature.holds == "text" or feature.holds_pictures):
            if key not in self.dtypes:
                self.dtypes[key] = np.dtype(feature.holds)
                if key in self.only or not self.only:
                    self.notes.append(f"took the bytes of {key!r} for {feature.holds}; --dtype overrides that")
            dtype = self.dtypes[key]
            if any(len(value) % dtype.itemsize for value in values):
                raise BadInput(f"{where}: the bytes of {key!r} are no whole number of {dtype}", "See --dtype.")
            values = [np.frombuffer(value, dtype) for value in values]
            if set(feature.sizes) == {dtype.itemsize} and all(len(value) == 1 for value in values):
                values = [value[0] for value in values]
        elif feature.holds == "text":
            values = [value.decode(errors="backslashreplace") for value in values]
        return values[0] if set(feature.lengths) == {1} and len(values) == 1 else _stacked(values)


def _stacked(items: list[Any]) -> Any:
    """One array, if the items are alike; otherwise the list."""
    with contextlib.suppress(ValueError):
        if items and all(isinstance(item, np.ndarray | np.generic) for item in items):
            return np.stack(items)
    return items


def _dtype(name: str) -> np.dtype:
    with contextlib.suppress(TypeError, ValueError, SyntaxError):
        if (dtype := np.dtype(name)).kind in "biufc":
            return dtype
    raise BadInput(f"{name!r} is not a numeric dtype", "Give one such as uint8 or float32.")
