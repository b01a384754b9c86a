"""Source code that parses the summarised records, ready to paste into TensorFlow 1.15 or 2."""

from __future__ import annotations

from collections.abc import Mapping

from tf1compat.records.schema import Field
from tf1compat.records.summary import FeatureSummary, Summary

_DTYPES = {"int64": "tf.int64", "float": "tf.float32", "bytes": "tf.string"}


def source(summary: Summary) -> str:
    """Return `features = {...}`, and for SequenceExamples `sequence_features = {...}` too."""
    lines = _assignment("features", summary.features, summary)
    if summary.feature_lists:
        lines += _assignment("sequence_features", summary.feature_lists, summary)
    return "\n".join(lines)


def _assignment(name: str, features: Mapping[str, FeatureSummary], summary: Summary) -> list[str]:
    lines = [f"{name} = {{"]
    for key, feature in sorted(features.items()):
        hint = _hint(feature, None if feature.is_list else summary.fields.get(key))
        lines.append(f"    {key!r}: {_spec(feature, summary.examples)}," + (f"  # {hint}" if hint else ""))
    return [*lines, "}"]


def _spec(feature: FeatureSummary, examples: int) -> str:
    """The FixedLenFeature, or its kin, that parses this feature in every record."""
    dtype, everywhere = _DTYPES[feature.kind], feature.records == examples
    if len(feature.lengths) != 1 or 0 in feature.lengths or not (everywhere or feature.is_list):
        return f"tf.io.VarLenFeature({dtype})"
    (length,) = feature.lengths
    shape = [] if length == 1 else [length]
    if feature.is_list:
        return f"tf.io.FixedLenSequenceFeature({shape}, {dtype}{'' if everywhere else ', allow_missing=True'})"
    return f"tf.io.FixedLenFeature({shape}, {dtype})"


def _hint(feature: FeatureSummary, field: Field | None) -> str | None:
    """The comment on how to decode a feature once it is parsed."""
    if len(feature.kinds) > 1:
        return "its type differs between records, so no spec parses them all"
    if field and field.storage == "raw":
        shape = repr(field.shape_key) if None in field.shape else list(field.shape)
        cast = f", cast to tf.{field.dtype}" if field.dtype != field.stored_dtype else ""
        return f"decode_raw as tf.{field.stored_dtype}, reshape to {shape}{cast}"
    if field and field.storage == "image":
        return f"decode_image with channels={field.shape[2]}"
    if field or feature.holds in (None, "text"):
        return None
    return "decode_image" if feature.holds_pictures else f"decode_raw, probably as tf.{feature.holds}"
