"""`contrib.tensorboard.plugins.projector`, which writes the file that tells TensorBoard about embeddings."""

from __future__ import annotations

import os
from typing import Any

from google.protobuf import text_format

from tf1compat._atomic import write_text
from tf1compat.legacy.contrib.messages import message_classes

# TensorBoard no longer comes with TensorFlow, so its messages are described here.
_MESSAGES = {
    "SpriteMetadata": "image_path:string single_image_dim:uint32*",
    "EmbeddingInfo": """tensor_name:string metadata_path:string bookmarks_path:string tensor_shape:uint32*
        sprite:SpriteMetadata tensor_path:string""",
    "ProjectorConfig": "model_checkpoint_path:string embeddings:EmbeddingInfo* model_checkpoint_dir:string",
}
SpriteMetadata, EmbeddingInfo, ProjectorConfig = message_classes("tensorboard", _MESSAGES)


def visualize_embeddings(summary_writer: Any, config: Any) -> None:
    folder = summary_writer if isinstance(summary_writer, str) else summary_writer.get_logdir()
    write_text(os.path.join(folder, "projector_config.pbtxt"), text_format.MessageToString(config))
