"""A summary as plain data, which is what `inspect --json` prints."""

from __future__ import annotations

import base64
import collections
import dataclasses
import math
import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np

from tf1compat._messages import BadInput, counted
from tf1compat.records import content, feature_dict, framing, protos
from tf1compat.records.summary import MAX_FEATURES, FeatureSummary, Summary
from tf1compat.records.waste import find_waste

VERSION = 1
_LABEL_LIKE = re.compile(r"label|class|target|categor|^y$", re.IGNORECASE)


def of_summary(summary: Summary) -> dict[str, Any]:
    """The report on a summary, in the format of `VERSION`."""
    return {
        "version": VERSION,
        "records": summary.records,
        "bytes": sum(file.size for file in summary.files),
        "uncompressed_bytes": summary.uncompressed_bytes,
        "intact": not any(damage.loses_data for damage in summary.damage),
        "files": [
            {"path": file.path, "bytes": file.size, "compression": file.compression, "records": file.records}
            for file in summary.files
        ],
        "features": {key: _feature(feature, summary) for key, feature in sorted(summary.features.items())},
        "feature_lists": {key: _feature(feature, summary) for key, feature in sorted(summary.feature_lists.items())},
        "labels": dict(_labels(summary)),
        "feature_dict": feature_dict.source(summary),
        "waste": [{**dataclasses.asdict(waste), "message": str(waste)} for waste in find_waste(summary)],
        "damage": [
            {"file": d.file, "record": d.number, "offset": d.offset, "kind": d.kind, "message": str(d)}
            for d in summary.damage
            if d.loses_data
        ],
        "notes": list(_notes(summary)),
    }


def of_records(paths: Sequence[str], numbers: Sequence[int]) -> list[dict[str, Any]]:
    """Return the records of those numbers, counted from 1 through all the files."""
    if min(numbers) < 1:
        raise BadInput("records are counted from 1")
    found, before, last = {}, 0, 0
    for path in paths:
        for item in framing.scan(path):
            if isinstance(item, framing.Damage) and not item.kind.endswith("checksum"):
                if item.loses_data:
                    raise framing.Damaged(item)
                continue
            if (last := before + item.number) in numbers:
                if isinstance(item, framing.Damage):
                    raise framing.Damaged(item)
                found[last] = {"file": path, "record": item.number, "offset": item.offset, **_payload(item.data)}
            if last >= max(numbers):
                return [found[number] for number in numbers]
        before = last
    raise BadInput(f"there is no record {max(numbers):,}: the input has {counted(last, 'record')}")


def _payload(data: bytes) -> dict[str, Any]:
    """A record's features as JSON values, or its bytes if it is no Example."""
    try:
        example = protos.parse(data)
    except protos.NotAnExample:
        return {"payload": _bytes(data)}
    features = {key: _values(values) for key, values in sorted(example.features.items())}
    lists = {key: list(map(_values, steps)) for key, steps in sorted(example.feature_lists.items())}
    return {"features": features, "feature_lists": lists} if lists else {"features": features}


def _values(values: protos.Values) -> list[Any]:
    if isinstance(values, list):
        return list(map(_bytes, values))
    if values.dtype.kind == "i":
        return list(values.tolist())
    # JSON has no NaN or infinity. Going through str gives 0.1 and not 0.10000000149011612.
    return [float(str(value)) if math.isfinite(value) else str(value) for value in values]


def _bytes(value: bytes) -> str | dict[str, str]:
    """Text as it is, and other bytes in base64."""
    return value.decode() if content.is_text(value) else {"base64": base64.b64encode(value).decode()}


def _feature(feature: FeatureSummary, summary: Summary) -> dict[str, Any]:
    """One feature's entry in the report."""
    entry: dict[str, Any] = {
        "type": feature.kind,
        "records": feature.records,
        "values": _span(feature.lengths),
        "bytes": feature.stored_bytes,
        "share": round(feature.stored_bytes / max(1, summary.uncompressed_bytes), 4),
    }
    field = None if feature.is_list else summary.fields.get(feature.key)
    if feature.kind == "bytes":
        holds = field.stored_dtype if field and field.storage == "raw" else feature.holds
        entry.update(value_bytes=_span(feature.sizes), holds=holds)
    elif feature.values and feature.kind == "int64":
        entry["range"] = _span([value for value in feature.values if isinstance(value, int)])
    if field:
        entry.update(dtype=field.numpy_dtype or field.dtype, shape=list(field.shape))
    return entry


def _span(numbers: Collection[int]) -> dict[str, int]:
    return {"min": min(numbers, default=0), "max": max(numbers, default=0)}


def _labels(summary: Summary) -> Iterator[tuple[str, list[dict[str, Any]]]]:
    """Each feature that looks like a label, with the number of records in each of its classes."""
    described = next((file.schema for file in summary.files if file.schema), None)
    for key, feature in sorted(summary.features.items()):
        names = described.classes if described and described.label_key == key else ()
        if not (feature.values and len(feature.kinds) == 1 and (names or _LABEL_LIKE.search(key))):
            continue
        counts = collections.Counter(dict.fromkeys(range(len(names)), 0))
        for value, count in feature.values.items():
            if isinstance(value, bytes):
                value = value.decode(errors="replace") if feature.holds == "text" else _raw_label(value, feature)
            counts[value] += count
        if None not in counts:
            name_of = dict(enumerate(names))
            yield key, [{"value": v, "name": name_of.get(v), "records": n} for v, n in sorted(counts.items())]


def _raw_label(value: bytes, feature: FeatureSummary) -> int | None:
    """The integer in a label that is stored as raw bytes; None if it holds something else."""
    if feature.holds not in ("uint8", "int32", "int64") or len(value) != np.dtype(feature.holds).itemsize:
        return None
    return int(np.frombuffer(value, feature.holds)[0])


def _notes(summary: Summary) -> Iterator[str]:
    """What is odd about the files, short of damage."""
    yield from (str(damage) for damage in summary.damage if not damage.loses_data)
    yield from (f"{file.path} has no records" for file in summary.files if not file.records and not file.damage)
    if len({file.compression for file in summary.files if file.size}) > 1:
        yield "the files differ in compression, so one reader cannot read them all"
    if len({file.schema.classes for file in summary.files if file.schema}) > 1:
        yield "the files number their classes differently"
    if odd := summary.not_examples:
        yield f"not an Example: {counted(odd.count, 'record')}, the first being {odd.first}"
    if summary.too_many_features:
        yield f"only the first {MAX_FEATURES:,} features are described"
    for key, feature in sorted({**summary.feature_lists, **summary.features}.items()):
        for kind, seen in feature.kinds.items():
            if kind != feature.kind:
                yield f"{key!r} is mostly {feature.kind}, but {kind} in {seen.count:,}, the first being {seen.first}"
        if feature.kind == "bytes" and 1 < len(feature.sizes) <= 4 and key not in summary.fields:
            usual, *others = sorted(feature.sizes, key=lambda size: -feature.sizes[size].count)
            is_raw = feature.holds != "text" and not feature.holds_pictures
            if is_raw and feature.sizes[usual].count > summary.records / 2:
                first = feature.sizes[others[0]].first
                yield f"{key!r} mostly has {counted(usual, 'byte')}, but {others[0]:,} in {first}"
