"""The records and features to export, decoded as far as the schema, the user or the content allows."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tf1compat._messages import BadInput
from tf1compat._progress import progress
from tf1compat.records import protos, reader, schema
from tf1compat.records.exports import shapes
from tf1compat.records.summary import FeatureSummary, summarise

_RECORDS_TO_JUDGE_BY = 1000


class Exported(NamedTuple):
    """How many records were written, and as what."""

    records: int
    what: str


class Selection:
    """What the user asked to export. Each guess that decoding needs is added to `notes`."""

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
        self._undescribed = [path for path in paths if not self.schemas[path]]
        self._features: dict[str, FeatureSummary] = {}  # of the files without a schema
        self._is_all_surveyed = False
        self._texts: set[str] = set()  # the features found to be text and not pixels
        self._survey(_RECORDS_TO_JUDGE_BY)
        described = {field.key for s in self.schemas.values() if s for field in s.features}
        for key in (*only, *self.dtypes, *filter(None, [label])):
            if key not in described and not self._feature(key):
                known = ", ".join(map(repr, sorted({*described, *self._features})))
                raise BadInput(f"there is no feature {key!r}", f"The features are {known}.")
        for key, dtype in self.dtypes.items():
            if not (feature := self._feature(key)):
                self.note(f"--dtype {key}={dtype} is not used, since the schema file says what {key!r} holds")
            elif feature.kind != "bytes":
                raise BadInput(f"--dtype is for raw bytes, and {key!r} is a list of {feature.kind}")

    def note(self, note: str) -> None:
        """Add a note, unless it is there already."""
        if note not in self.notes:
            self.notes.append(note)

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
        """The features of a record that `--only` names, or all of them."""
        return {key: record.get(key) for key in self.only} if self.only else record

    def _all_records(self) -> Iterator[tuple[str, dict[str, Any]]]:
        for path in self.paths:
            described = self.schemas[path]
            for number, example in reader.examples(path, described):
                where = f"{path}: record {number:,}"
                record = reader.decoded(example, described, where)
                if not described:
                    record = {key: self._guessed(key, record, where) for key in record}
                yield where, record

    def _survey(self, limit: int | None) -> None:
        """Learn of further features. Those already known stay as they were judged, so that all records agree."""
        summary = summarise(self._undescribed, limit)
        lists = {f"{key}/list" if key in summary.features else key: f for key, f in summary.feature_lists.items()}
        self._features = {**summary.features, **lists, **self._features}
        self._is_all_surveyed = limit is None

    def _feature(self, key: str) -> FeatureSummary | None:
        """The summary of a feature that has no schema. One that is not known yet makes it read all the records."""
        if key not in self._features and not self._is_all_surveyed:
            self._survey(None)
        return self._features.get(key)

    def _guessed(self, key: str, record: dict[str, Any], where: str) -> Any:
        """Without a schema: a list that always has one value is that value, and raw bytes are an array."""
        values, feature = record[key], self._feature(key)
        if feature is None:
            return values
        is_steps = isinstance(values, list) and bool(values) and not isinstance(values[0], bytes)
        is_single = set(feature.lengths) == {1}
        if feature.kind != "bytes":
            dtype = np.float32 if feature.kind == "float" else np.int64
            if is_steps:
                return _stacked([step if len(step) else np.empty(0, dtype) for step in values])
            if not len(values):
                step_shape = tuple(feature.lengths) if feature.is_list and len(feature.lengths) == 1 else ()
                return np.empty((0, *step_shape), dtype)
            return values[0] if is_single and len(values) == 1 else values

        is_raw = self._is_raw(key, feature, record)
        if is_raw and not len(values):
            return np.empty(0, self.dtypes[key])

        def decoded(strings: protos.Values) -> Any:
            if not isinstance(strings, list):
                return strings  # This record has numbers where the others have bytes.
            items: list[Any] = strings
            if is_raw:
                items = self._arrays(key, feature, strings, where)
            elif feature.holds == "text":
                items = [self._text(key, string) for string in strings]
            return items[0] if is_single and len(items) == 1 and (is_raw or not is_steps) else _stacked(items)

        return _stacked(list(map(decoded, values))) if is_steps else decoded(values)

    def _is_raw(self, key: str, feature: FeatureSummary, record: dict[str, Any]) -> bool:
        """Whether a bytes feature holds arrays. If so, `dtypes` then has their type."""
        if key in self.dtypes:
            return True
        if feature.holds_pictures or key in self._texts:
            return False
        holds = feature.holds
        if holds == "text":
            # Shades from 32 to 126 are all letters, so only its size tells a dim picture from a sentence.
            size = len(record[key][0]) if len(record[key]) == 1 else 0
            stated = [self.shape] if self.shape else shapes.stated(record, key, size)
            if size < 4 or not any(shapes.fits(shape, size) for shape in stated):
                self._texts.add(key)
                return False
            holds = "uint8"
        self.dtypes[key] = np.dtype(holds)
        if key in self.only or not self.only:
            self.note(f"took the bytes of {key!r} for {holds}; --dtype overrides that")
        return True

    def _arrays(self, key: str, feature: FeatureSummary, strings: list[bytes], where: str) -> list[Any]:
        """Raw strings as arrays, or as scalars if each always holds one value."""
        dtype = self.dtypes[key]
        if any(len(string) % dtype.itemsize for string in strings):
            raise BadInput(f"{where}: the bytes of {key!r} are no whole number of {dtype}", "See --dtype.")
        arrays = [np.frombuffer(string, dtype) for string in strings]
        if set(feature.sizes) == {dtype.itemsize} and all(len(array) == 1 for array in arrays):
            return [array[0] for array in arrays]
        return arrays

    def _text(self, key: str, string: bytes) -> str:
        text = string.decode(errors="backslashreplace")
        if text.encode() != string and (key in self.only or not self.only):
            self.note(f"bytes of {key!r} that are not UTF-8 are written as \\xNN; --dtype {key}=uint8 keeps them")
        return text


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
