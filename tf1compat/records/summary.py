"""What each feature of some record files holds, gathered in one pass and in bounded memory."""

from __future__ import annotations

import collections
import functools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from google.protobuf.message import DecodeError

from tf1compat._messages import counted
from tf1compat.records import content, framing, protos, schema
from tf1compat.records.framing import Damage, Record
from tf1compat.records.streams import Path

MAX_DISTINCT_VALUES = 2000
MAX_FEATURES = 10_000
_LONGEST_LABEL = 100
_BATCH_RECORDS, _BATCH_BYTES = 2048, 1 << 22
_SAMPLE_RECORDS, _SAMPLE_BYTES = 256, 1 << 22


class Place(NamedTuple):
    """A record of a file, counted from 1."""

    file: str
    number: int

    def __str__(self) -> str:
        return f"record {self.number:,} of {self.file}"


@dataclass
class Seen:
    """How often something occurs, and the first record in which it does."""

    count: int
    first: Place


class Sample:
    """Items spread evenly over a stream of unknown length."""

    def __init__(self) -> None:
        self.items: list[bytes] = []
        self._stride, self._seen = 1, 0

    def add(self, items: Sequence[bytes]) -> None:
        self.items += items[-self._seen % self._stride :: self._stride]
        self._seen += len(items)
        while len(self.items) > _SAMPLE_RECORDS or (len(self.items) > 2 and sum(map(len, self.items)) > _SAMPLE_BYTES):
            self.items, self._stride = self.items[::2], self._stride * 2


@dataclass
class FeatureSummary:
    """One feature over all the records. In a feature list, every count but `records` is of steps."""

    key: str
    is_list: bool = False  # a SequenceExample's feature list
    records: int = 0  # that have it
    stored_bytes: int = 0  # with its key and the protocol buffer's own bytes
    kinds: dict[str, Seen] = field(default_factory=dict)  # "int64", "float", "bytes"
    lengths: dict[int, Seen] = field(default_factory=dict)  # number of values
    sizes: dict[int, Seen] = field(default_factory=dict)  # bytes in each value of a BytesList
    pictures: dict[str, Seen] = field(default_factory=dict)  # formats, among the values of a BytesList
    # How often each single integer or short string occurs. None if the feature holds anything else, or too many.
    values: collections.Counter[Any] | None = field(default_factory=collections.Counter)
    _sample: Sample = field(default_factory=Sample, repr=False)

    @property
    def kind(self) -> str:
        """The commonest kind."""
        return max(self.kinds, key=lambda kind: self.kinds[kind].count, default="bytes")

    @functools.cached_property
    def sample(self) -> list[Any]:
        """The values of up to 256 records, spread over the input: arrays, or for bytes the strings themselves."""
        parsed = [protos.values_of(protos.FeatureProto.FromString(item)) for item in self._sample.items]
        parsed = [values for values in parsed if protos.kind_of(values) == self.kind]
        return [value for values in parsed for value in values] if self.kind == "bytes" else parsed

    @functools.cached_property
    def holds(self) -> str | None:
        """For bytes, what they seem to be: 'JPEG', 'JPEG or PNG', 'text', or a dtype such as 'float64'."""
        return content.of_values(self.sample) if self.kind == "bytes" else None

    @property
    def holds_pictures(self) -> bool:
        return str(self.holds).split()[0] in content.PICTURE_FORMATS

    def add(self, column: Sequence[bytes], file: str, numbers: Sequence[int]) -> None:
        """Take in serialised Feature messages, from the records of those numbers."""

        def tally(table: dict[Any, Seen], what: Any) -> None:
            if what in table:
                table[what].count += times
            else:
                table[what] = Seen(times, Place(file, numbers[column.index(serialised)]))

        self._sample.add(column)
        for serialised, times in collections.Counter(column).items():
            feature = protos.FeatureProto.FromString(serialised)
            kind = feature.WhichOneof("kind")
            values = getattr(feature, kind or "bytes").value
            tally(self.lengths, len(values))
            if kind:
                tally(self.kinds, kind)
            if kind == "bytes":
                values = values[:]
                for value in values:
                    tally(self.sizes, len(value))
                    if picture := content.picture_format(value):
                        tally(self.pictures, picture)
            if self.values is not None:
                is_label = len(values) == 1 and kind != "float" and len(serialised) <= _LONGEST_LABEL
                if is_label and len(self.values) <= MAX_DISTINCT_VALUES:
                    self.values[values[0]] += times
                else:
                    self.values = None


@dataclass
class FileSummary:
    """One file's size, schema, count of records and damage."""

    path: str
    size: int
    compression: str | None
    schema: schema.Schema | None
    records: int = 0  # intact ones
    damage: list[Damage] = field(default_factory=list)


@dataclass
class Summary:
    """What some record files hold, taken together."""

    files: list[FileSummary] = field(default_factory=list)
    features: dict[str, FeatureSummary] = field(default_factory=dict)  # of an Example, or a SequenceExample's context
    feature_lists: dict[str, FeatureSummary] = field(default_factory=dict)
    records: int = 0  # intact ones
    payload_bytes: int = 0
    not_examples: Seen | None = None
    payloads: Sample = field(default_factory=Sample)
    too_many_features: bool = False

    @property
    def examples(self) -> int:
        """The number of intact records that parse as Examples."""
        return self.records - (self.not_examples.count if self.not_examples else 0)

    @property
    def uncompressed_bytes(self) -> int:
        return self.payload_bytes + framing.OVERHEAD_BYTES * self.records

    @functools.cached_property
    def fields(self) -> dict[str, schema.Field]:
        """What the schema files say of each feature, if every file has one and they agree."""
        described = {file.schema and file.schema.features for file in self.files}
        return {field.key: field for field in described.pop() or ()} if len(described) == 1 else {}

    @property
    def damage(self) -> list[Damage]:
        return [damage for file in self.files for damage in file.damage]


def summarise(paths: Iterable[Path], limit: int | None = None, advance: Callable[[int], None] | None = None) -> Summary:
    """Read the files through, or the first `limit` records of each. Damage is noted and passed over."""
    summary = Summary()
    for path in [os.fspath(path) for path in paths]:
        compression = framing.compression_of(path)
        file = FileSummary(path, os.path.getsize(path), compression, schema.load_for(path))
        summary.files.append(file)
        for batch in _batches(file, limit):
            numbers, _, payloads = zip(*batch, strict=True)
            summary.records += len(batch)
            summary.payload_bytes += sum(map(len, payloads))
            summary.payloads.add(payloads)
            if not _add_alike(summary, path, numbers, payloads):
                _add_each(summary, path, numbers, payloads)
            if advance:
                advance(len(batch))
    return summary


def count_damage(path: Path, described: schema.Schema | None, records: int, end: int) -> Damage | None:
    """The damage if a file's count of records is not its schema's. A cut between two records shows no other way."""
    if described is None or described.count == records:
        return None
    cause = "truncated between records" if records < described.count else "records were added"
    detail = f"{cause}: the file has {counted(records, 'record')}, and its schema file says {described.count:,}"
    return Damage(os.fspath(path), records + 1, end, "count", detail)


def _batches(file: FileSummary, limit: int | None) -> Iterator[list[Record]]:
    """A file's intact records, many at a time. Its count and its damage are noted in `file`."""
    batch: list[Record] = []
    last = None
    for item in framing.scan(file.path):
        if isinstance(item, Damage):
            file.damage.append(item)
            continue
        if file.records == limit:
            break
        last = item
        batch.append(item)
        file.records += 1
        if len(batch) == _BATCH_RECORDS or item.offset - batch[0].offset > _BATCH_BYTES:
            yield batch
            batch = []
    else:
        end = last.offset + len(last.data) + framing.OVERHEAD_BYTES if last else 0
        miscount = count_damage(file.path, file.schema, file.records, end)
        if miscount and not any(damage.loses_data for damage in file.damage):
            file.damage.append(miscount)
    if batch:
        yield batch


def _add_alike(summary: Summary, file: str, numbers: Sequence[int], payloads: Sequence[bytes]) -> bool:
    """Take in, a column at a time, Examples that all have the same keys in the same order. False if they don't."""
    merged = protos.MergedProto()
    try:
        # Parsing in full is cheap while no field is touched, and shows that every feature below is well formed.
        collections.deque(map(protos.ExampleProto.FromString, payloads), maxlen=0)
        collections.deque(map(merged.MergeFromString, payloads), maxlen=0)
    except DecodeError:
        return False
    keys, values = merged.features.entry.keys[:], merged.features.entry.values[:]
    first = list(dict.fromkeys(keys))
    if merged.HasField("lists") or not first or len(values) != len(keys) or keys != first * len(payloads):
        return False
    for index, key in enumerate(first):
        _add_column(summary, key, values[index :: len(first)], file, numbers)
    return True


def _add_each(summary: Summary, file: str, numbers: Sequence[int], payloads: Sequence[bytes]) -> None:
    """Take in records one by one, whatever they hold."""
    columns: dict[str, dict[int, bytes]] = collections.defaultdict(dict)
    for number, payload in zip(numbers, payloads, strict=True):
        try:
            message = protos.parse_message(payload)
        except protos.NotAnExample:
            summary.not_examples = summary.not_examples or Seen(0, Place(file, number))
            summary.not_examples.count += 1
            continue
        for entry in message.features.entry:
            columns[entry.key][number] = entry.value.SerializeToString()
        for key, entry in {entry.key: entry for entry in message.lists.entry}.items():
            if feature := _feature(summary, key, is_list=True):
                steps = [step.SerializeToString() for step in entry.value.feature]
                feature.records += 1
                feature.stored_bytes += entry.ByteSize() + 2
                feature.add(steps, file, [number] * len(steps))
    for key, column in columns.items():
        _add_column(summary, key, list(column.values()), file, list(column))


def _add_column(summary: Summary, key: str, column: Sequence[bytes], file: str, numbers: Sequence[int]) -> None:
    """Take in one feature's serialised values, from the records of those numbers."""
    if feature := _feature(summary, key, is_list=False):
        feature.records += len(column)
        for size, times in collections.Counter(map(len, column)).items():
            feature.stored_bytes += times * _field_bytes(_field_bytes(len(key.encode())) + _field_bytes(size))
        feature.add(column, file, numbers)


def _feature(summary: Summary, key: str, is_list: bool) -> FeatureSummary | None:
    """A feature's summary, made on first use; None once there are too many features."""
    table = summary.feature_lists if is_list else summary.features
    if key not in table:
        if len(table) >= MAX_FEATURES:
            summary.too_many_features = True
            return None
        table[key] = FeatureSummary(key, is_list)
    return table[key]


def _field_bytes(size: int) -> int:
    """The bytes that a field of `size` bytes takes with its tag and length."""
    return 1 + max(1, -(-size.bit_length() // 7)) + size
