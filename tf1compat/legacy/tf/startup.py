"""What happens just before TensorFlow is imported, and just after."""

from __future__ import annotations

import os
from typing import Any

from tf1compat.legacy.settings import settings


def prepare_environment() -> None:
    # tf.layers and the RNN cells exist only in Keras 2.
    os.environ["TF_USE_LEGACY_KERAS"] = "1"
    if not settings.verbose:
        os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")


def set_up(tf: Any) -> None:
    from tensorflow.python.util import deprecation

    if not settings.verbose:
        deprecation._PRINT_DEPRECATION_WARNINGS = False
    if not settings.eager:
        logger = tf.get_logger()
        was_disabled, logger.disabled = logger.disabled, True
        tf.compat.v1.disable_v2_behavior()
        logger.disabled = was_disabled
