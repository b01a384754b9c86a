"""Where record files spend more bytes than their content needs. Savings are estimated from the summary's samples."""

from __future__ import annotations

import zlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tf1compat.records import framing
from tf1compat.records.narrowing import narrowest
from tf1compat.records.schema import Field
from tf1compat.records.summary import FeatureSummary, Summary

_WORTH_MENTIONING = 0.1  # of the uncompressed size
_WORTH_COMPRESSING = 0.25
_SHORTEST_ARRAY = 8  # values; a label or a shape belongs in a list


@dataclass(frozen=True)
class Waste:
    """One way to store the records in fewer bytes, with nothing lost."""

    key: str | None  # None for the files as a whole, which is about compression
    cause: str
    fix: str
    saved_bytes: int  # before any compression; the savings of different findings overlap

    def __str__(self) -> str:
        return f"{self.cause}; {self.fix} would save about {in_units(self.saved_bytes)}"


def in_units(size: float) -> str:
    """A size for people, such as '1.5 MB'."""
    for unit in ("bytes", "kB", "MB", "GB"):
        if size < 1000 or unit == "GB":
            break
        size /= 1000
    return f"{size:.0f} {unit}" if unit == "bytes" else f"{size:.1f} {unit}"


def find_waste(summary: Summary) -> list[Waste]:
    """Return the lossless savings of a tenth or more, the largest first."""
    found = [*_uncompressed(summary)]
    for feature in (*summary.features.values(), *summary.feature_lists.values()):
        if feature.sample:
            found += _too_wide(feature, summary.fields.get(feature.key))
    worthwhile = [waste for waste in found if waste.saved_bytes >= _WORTH_MENTIONING * summary.uncompressed_bytes > 0]
    return sorted(worthwhile, key=lambda waste: (waste.key is None, -waste.saved_bytes))


def _uncompressed(summary: Summary) -> Iterator[Waste]:
    """The saving from GZIP, if a sample compresses well."""
    plain_bytes = sum(file.size for file in summary.files if not file.compression)
    if plain_bytes and (sample := b"".join(map(framing.framed, summary.payloads.items))[: 1 << 20]):
        share = 1 - len(zlib.compress(sample)) / len(sample)
        if share >= _WORTH_COMPRESSING:
            yield Waste(None, "the records are not compressed", "GZIP", int(share * plain_bytes))


def _too_wide(feature: FeatureSummary, field: Field | None) -> Iterator[Waste]:
    """The saving from storing a feature's arrays in a smaller type."""
    if feature.kind == "bytes":
        name = field.stored_dtype if field and field.storage == "raw" else feature.holds
        if name not in ("float64", "float32", "int64", "int32", "int16", "uint16"):
            return
        dtype, stored_as = np.dtype(name), f"raw {name}"
        arrays = [np.frombuffer(value, dtype, len(value) // dtype.itemsize) for value in feature.sample]
        count = sum(size * seen.count for size, seen in feature.sizes.items()) // dtype.itemsize
    else:
        arrays, stored_as = feature.sample, {"int64": "an Int64List", "float": "a FloatList (float32)"}[feature.kind]
        count = sum(length * seen.count for length, seen in feature.lengths.items())
    values = np.concatenate(arrays)
    if len(values) < _SHORTEST_ARRAY * len(arrays):
        return
    bytes_each = _varint_bytes(values) if feature.kind == "int64" else values.itemsize
    small = narrowest(values.dtype, [values])
    if small.itemsize > 1 and _are_scaled_bytes(values):
        cause = f"{feature.key!r} holds 8-bit values divided by 255, as {stored_as}"
        yield Waste(feature.key, cause, "raw uint8, divided after reading,", int(count * (bytes_each - 1)))
    elif small.itemsize < bytes_each:
        cause = f"{feature.key!r} is stored as {stored_as}, but its values fit {small} exactly"
        yield Waste(feature.key, cause, f"raw {small}", int(count * (bytes_each - small.itemsize)))


def _varint_bytes(values: np.ndarray) -> float:
    """The mean size of an Int64List's values: seven bits a byte, and ten bytes for any negative number."""
    unsigned = values.view(np.uint64)
    return 1 + sum(float(np.mean(unsigned >= np.uint64(1 << bits))) for bits in range(7, 64, 7))


def _are_scaled_bytes(values: np.ndarray) -> bool:
    """Whether floats are 8-bit values divided by 255."""
    if values.dtype.kind != "f" or not (np.isfinite(values).all() and values.min() >= 0 and values.max() <= 1):
        return False
    levels = values.astype(np.float64) * 255
    return bool(np.abs(levels - np.rint(levels)).max() < 1e-4)
