"""The only patches of TensorFlow's sessions and queue runners, offered to the other packages as hooks.

Importing this package does not import TensorFlow; `sessions`, `runners` and `queue_notes` do.
"""

from tf1compat.hooks.hook import Hook, Layer, wrap
from tf1compat.hooks.imports import around_import, when_imported

__all__ = ["Hook", "Layer", "around_import", "when_imported", "wrap"]
