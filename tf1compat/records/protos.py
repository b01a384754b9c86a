"""TensorFlow's Example messages, declared in a private pool so that they coexist with TensorFlow's own."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format
from google.protobuf.message import DecodeError, Message

_DECLARATIONS = """
name: "tf1compat/records.proto" syntax: "proto3"
message_type { name: "BytesList" field { name: "value" number: 1 label: LABEL_REPEATED type: TYPE_BYTES } }
message_type { name: "FloatList" field { name: "value" number: 1 label: LABEL_REPEATED type: TYPE_FLOAT } }
message_type { name: "Int64List" field { name: "value" number: 1 label: LABEL_REPEATED type: TYPE_INT64 } }
message_type {
  name: "Feature" oneof_decl { name: "kind" }
  field { name: "bytes" number: 1 type: TYPE_MESSAGE type_name: ".BytesList" oneof_index: 0 }
  field { name: "float" number: 2 type: TYPE_MESSAGE type_name: ".FloatList" oneof_index: 0 }
  field { name: "int64" number: 3 type: TYPE_MESSAGE type_name: ".Int64List" oneof_index: 0 }
}
message_type {
  name: "FeatureList" field { name: "feature" number: 1 label: LABEL_REPEATED type: TYPE_MESSAGE type_name: ".Feature" }
}

# A map is, on the wire, a list of entries. Declared so, it keeps the order in which it is written.
message_type {
  name: "Entry"
  field { name: "key" number: 1 type: TYPE_STRING }
  field { name: "value" number: 2 type: TYPE_MESSAGE type_name: ".Feature" }
}
message_type {
  name: "ListEntry"
  field { name: "key" number: 1 type: TYPE_STRING }
  field { name: "value" number: 2 type: TYPE_MESSAGE type_name: ".FeatureList" }
}
message_type {
  name: "Features" field { name: "entry" number: 1 label: LABEL_REPEATED type: TYPE_MESSAGE type_name: ".Entry" }
}
message_type {
  name: "Lists" field { name: "entry" number: 1 label: LABEL_REPEATED type: TYPE_MESSAGE type_name: ".ListEntry" }
}
# A SequenceExample. An Example is the same, without the second field.
message_type {
  name: "Example"
  field { name: "features" number: 1 type: TYPE_MESSAGE type_name: ".Features" }
  field { name: "lists" number: 2 type: TYPE_MESSAGE type_name: ".Lists" }
}

# The same bytes again, with the entries declared singular: merging many records into one
# message then gathers all their keys, and all their still serialised features, into two flat lists.
message_type {
  name: "AllEntries"
  field { name: "keys" number: 1 label: LABEL_REPEATED type: TYPE_STRING }
  field { name: "values" number: 2 label: LABEL_REPEATED type: TYPE_BYTES }
}
message_type { name: "AllFeatures" field { name: "entry" number: 1 type: TYPE_MESSAGE type_name: ".AllEntries" } }
message_type {
  name: "Merged"
  field { name: "features" number: 1 type: TYPE_MESSAGE type_name: ".AllFeatures" }
  field { name: "lists" number: 2 type: TYPE_MESSAGE type_name: ".AllFeatures" }
}
"""
_pool = descriptor_pool.DescriptorPool()
_pool.Add(text_format.Parse(_DECLARATIONS, descriptor_pb2.FileDescriptorProto()))


def _message_class(name: str) -> type[Message]:
    return message_factory.GetMessageClass(_pool.FindMessageTypeByName(name))


ExampleProto = _message_class("Example")
FeatureProto = _message_class("Feature")
FeatureListProto = _message_class("FeatureList")
MergedProto = _message_class("Merged")

# An int64 array, a float32 array, or a list of bytes. A feature of no kind is an empty list.
Values = np.ndarray | list[bytes]


class NotAnExample(ValueError):
    """The payload is neither an Example nor a SequenceExample."""


class Example(NamedTuple):
    """A parsed Example or SequenceExample."""

    features: dict[str, Values]  # the context, in a SequenceExample
    feature_lists: dict[str, list[Values]]  # empty in an Example


def parse(payload: bytes) -> Example:
    """Parse an Example or a SequenceExample."""
    message = parse_message(payload)
    return Example(
        {entry.key: values_of(entry.value) for entry in message.features.entry},
        {entry.key: [values_of(step) for step in entry.value.feature] for entry in message.lists.entry},
    )


def parse_message(payload: bytes) -> Message:
    """The protocol buffer in a payload, with its values not yet converted. Raises NotAnExample."""
    try:
        message = ExampleProto.FromString(payload)
    except DecodeError:
        raise NotAnExample from None
    if payload and not message.ListFields():
        raise NotAnExample
    return message


def values_of(feature: Message) -> Values:
    """The values of a Feature message."""
    kind = feature.WhichOneof("kind")
    if kind == "int64":
        return np.array(feature.int64.value[:], np.int64)
    if kind == "float":
        # The packed floats end the serialised list. Through Python floats they would be slow, and NaNs would change.
        feature.float.DiscardUnknownFields()
        packed = feature.float.SerializeToString()
        return np.frombuffer(packed[len(packed) - 4 * len(feature.float.value) :], "<f4").astype(np.float32)
    return list(feature.bytes.value)


def kind_of(values: Values) -> str:
    """Return 'int64', 'float' or 'bytes'."""
    if isinstance(values, list):
        return "bytes"
    return "int64" if values.dtype.kind == "i" else "float"
