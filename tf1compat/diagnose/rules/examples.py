"""Records that do not hold what the parse spec asks for."""

from __future__ import annotations

import difflib
import math
from collections.abc import Iterator

from tf1compat._messages import counted
from tf1compat.diagnose import datafiles
from tf1compat.diagnose.features import PARSERS, ParsedFeature, parsed_features
from tf1compat.diagnose.finding import Finding, fault, listed
from tf1compat.diagnose.input_graph import behind, layout_of, where
from tf1compat.diagnose.tracing import Culprit
from tf1compat.graph import ops
from tf1compat.records import protos

_TYPES = {"bytes": "tf.string", "int64": "tf.int64", "float": "tf.float32"}
_LISTS = {"bytes": "a BytesList", "int64": "an Int64List", "float": "a FloatList"}


def against_spec(culprit: Culprit) -> Iterator[Finding]:
    """A record is no Example, lacks a required feature, or has one of another type or length."""
    if culprit.op.type not in PARSERS:
        return
    payload = culprit.value_of(culprit.op.inputs[0]).ravel()[0]
    place = f"{where(culprit.op)}: {culprit.origin}"
    try:
        example = protos.parse(payload)
    except protos.NotAnExample:
        yield fault(
            f"{place} is not a tf.train.Example: the parser got {datafiles.what_is(payload)}",
            _why_not_an_example(culprit),
        )
        return
    for wanted in parsed_features(culprit.op):
        held = example.feature_lists if wanted.is_list else example.features
        if wanted.key in held:
            for values in example.feature_lists[wanted.key] if wanted.is_list else [example.features[wanted.key]]:
                if found := _wrong_type_or_length(place, wanted, values):
                    yield found
                    break
        elif wanted.required:
            yield _missing_feature(place, wanted, example, culprit.passing_value_of is not None)


def _why_not_an_example(culprit: Culprit) -> str:
    for dequeue in behind([culprit.op], ops.DEQUEUES_AND_READS):
        if ops.kind(dequeue) in ops.READS and layout_of(dequeue).kind != "tfrecord":
            return (
                f"It was read with {ops.kind(ops.origin(dequeue.inputs[0]).op)}. TFRecord files need tf.TFRecordReader."
            )
        if ops.kind(dequeue) in ops.READS and dequeue.outputs[0].consumers() and not dequeue.outputs[1].consumers():
            return "reader.read returns (key, value), and this is the key. Parse the value."
    return "Write example.SerializeToString() into the file, or decode the record without parse_single_example."


def _missing_feature(place: str, wanted: ParsedFeature, example: protos.Example, others_have_it: bool) -> Finding:
    keys = [*example.features, *example.feature_lists]
    close = difflib.get_close_matches(wanted.key, keys, 1, 0.5)
    if wanted.key in example.feature_lists:
        fix = "It is a feature list: parse it with tf.parse_single_sequence_example, under sequence_features."
    elif wanted.key in example.features:
        fix = "It is a plain feature: ask for it under context_features."
    elif others_have_it:
        fix = "Earlier records have it. Write it into every record, or give the FixedLenFeature a default_value."
    else:
        fix = f"Did you mean {close[0]!r}?" if close else "Ask for one of those, or give a default_value."
    return fault(
        f"{place} has no feature {wanted.key!r}, which the parser requires",
        f"The record holds {listed([repr(key) for key in sorted(keys)], 20) or 'no features'}.",
        fix,
    )


def _wrong_type_or_length(place: str, wanted: ParsedFeature, values: protos.Values) -> Finding | None:
    kind, count = protos.kind_of(values), len(values)
    if kind != wanted.kind and count:
        is_raw = kind == "bytes" and count == 1
        return fault(
            f"{place} holds {wanted.key!r} as {_LISTS[kind]} ({kind}), and the parser asks for {_TYPES[wanted.kind]}",
            f"Parse it as {_TYPES[kind]}, and then {'tf.decode_raw or decode' if is_raw else 'tf.cast'} it.",
        )
    if wanted.shape is None:
        return None
    size = math.prod(n for n in wanted.shape if n is not None)
    fits = size and not count % size if None in wanted.shape else count == size
    if fits:
        return None
    spec = "FixedLenSequenceFeature" if wanted.is_list or None in wanted.shape else "FixedLenFeature"
    shape = [n for n in wanted.shape if n is not None]
    return fault(
        f"{place} has {counted(count, 'value')} in {wanted.key!r}, and {spec}({shape}) needs {size}",
        f"Use tf.{spec}([{count}], {_TYPES[wanted.kind]}) if every record has that many, "
        f"or tf.VarLenFeature({_TYPES[wanted.kind]}) if the number varies.",
    )
