"""`contrib.tensorboard.plugins.projector`, which writes the file that tells TensorBoard about embeddings."""

from __future__ import annotations

import os
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format

from tf1compat._atomic import write_text

# TensorBoard no longer comes with TensorFlow, so its messages are described here.
_MESSAGES = {
    "SpriteMetadata": "image_path:string single_image_dim:uint32*",
    "EmbeddingInfo": """tensor_name:string metadata_path:string bookmarks_path:string tensor_shape:uint32*
        sprite:SpriteMetadata tensor_path:string""",
    "ProjectorConfig": "model_checkpoint_path:string embeddings:EmbeddingInfo* model_checkpoint_dir:string",
}


def _message_classes() -> list[Any]:
    Field = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="projector_config.proto", syntax="proto3")
    for message_name, fields in _MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for number, field in enumerate(fields.split(), 1):
            name, kind = field.rstrip("*").split(":")
            label = Field.LABEL_REPEATED if field.endswith("*") else Field.LABEL_OPTIONAL
            nested = {"type": "TYPE_MESSAGE", "type_name": kind}
            typed = nested if kind in _MESSAGES else {"type": f"TYPE_{kind.upper()}"}
            message.field.add(name=name, number=number, label=label, **typed)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return [message_factory.GetMessageClass(pool.FindMessageTypeByName(name)) for name in _MESSAGES]


SpriteMetadata, EmbeddingInfo, ProjectorConfig = _message_classes()


def visualize_embeddings(summary_writer: Any, config: Any) -> None:
    folder = summary_writer if isinstance(summary_writer, str) else summary_writer.get_logdir()
    write_text(os.path.join(folder, "projector_config.pbtxt"), text_format.MessageToString(config))
