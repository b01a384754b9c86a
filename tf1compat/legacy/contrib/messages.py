"""Protocol buffers whose generated code went with contrib, described in a line each."""

from __future__ import annotations

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

_Field = descriptor_pb2.FieldDescriptorProto


def _add_fields(message: descriptor_pb2.DescriptorProto, fields: str, known: dict[str, str]) -> None:
    for number, field in enumerate(fields.split(), 1):
        name, kind = field.rstrip("*|").split(":")
        added = message.field.add(name=name, number=number, label=_Field.LABEL_OPTIONAL)
        if kind.startswith("{"):
            entry = message.nested_type.add(name=name.title().replace("_", "") + "Entry", options={"map_entry": True})
            _add_fields(entry, f"key:string value:{kind.strip('{}')}", known)
            added.type, added.type_name, added.label = _Field.TYPE_MESSAGE, entry.name, _Field.LABEL_REPEATED
        elif kind in known:
            added.type, added.type_name = _Field.TYPE_MESSAGE, kind
        else:
            added.type = _Field.Type.Value(f"TYPE_{kind.upper()}")
        if field.endswith("*"):
            added.label = _Field.LABEL_REPEATED
        if field.endswith("|"):
            added.oneof_index = 0
    if "|" in fields:
        message.oneof_decl.add(name="type")


def message_classes(package: str, messages: dict[str, str]) -> list[Any]:
    """Fields are `name:type`, numbered in order. `T*` is repeated, `{T}` a map, and `T|` one of a choice."""
    file = descriptor_pb2.FileDescriptorProto(name=f"{package}.proto", package=package, syntax="proto3")
    for name, fields in messages.items():
        _add_fields(file.message_type.add(name=name), fields, messages)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return [message_factory.GetMessageClass(pool.FindMessageTypeByName(f"{package}.{name}")) for name in messages]
