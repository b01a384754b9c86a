"""What happens just before TensorFlow is imported, and just after."""

from __future__ import annotations

import contextlib
import logging
import os
import re
import sys
import tempfile
import warnings
from collections.abc import Iterator
from typing import Any

from tf1compat._locations import is_user_file
from tf1compat.hooks import around_import, when_imported
from tf1compat.legacy import tracebacks
from tf1compat.legacy.settings import settings

_BANNER = re.compile(rb"WARNING: All log messages before absl|[IWE]0000 |[-\d]+ [\d:.]+: [IWE] \S+\.cc:")


def prepare() -> None:
    # tf.layers and the RNN cells exist only in Keras 2.
    os.environ["TF_USE_LEGACY_KERAS"] = "1"
    if not settings.verbose:
        os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
        around_import("tensorflow", _without_banner)


@contextlib.contextmanager
def _without_banner() -> Iterator[None]:
    """TensorFlow's libraries log as they load, before they read TF_CPP_MIN_LOG_LEVEL. All else is passed on."""
    if os.environ.get("TF_CPP_MIN_LOG_LEVEL", "0") == "0" or not sys.__stderr__:
        yield
        return
    with tempfile.TemporaryFile() as held, open(os.dup(2), "wb") as stderr:
        os.dup2(held.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr.fileno(), 2)
            held.seek(0)
            stderr.writelines(line for line in held if not _BANNER.match(line))


def set_up(tf: Any) -> None:
    from tf1compat.legacy.contrib import saved_ops
    from tf1compat.legacy.tf import (
        autograph,
        batch_norm,
        checkpoints,
        devices,
        feeds,
        layouts,
        old_members,
        positions,
        shapes,
    )

    if not settings.verbose:
        _silence_deprecations(tf.get_logger())
        tracebacks.hide_quoted_frames(tf.errors.OpError)
    autograph.hook_parsing()
    feeds.restore()
    devices.restore()
    layouts.restore()
    checkpoints.restore()
    saved_ops.restore()
    if not settings.eager:
        logger = tf.get_logger()
        was_disabled, logger.disabled = logger.disabled, True
        try:
            tf.compat.v1.disable_v2_behavior()
        finally:
            logger.disabled = was_disabled
        batch_norm.restore()
        old_members.restore()
        positions.restore()
        shapes.restore()
        when_imported("tf_keras", _restore_keras)
        when_imported("tf_slim.layers.layers", _register_gdn_gradient)


def _restore_keras(_: object) -> None:
    from tf1compat.legacy.keras import in_tensorflow

    in_tensorflow.restore()


def _register_gdn_gradient(layers: Any) -> None:
    """tf-slim's `gdn` asks for this gradient by name, and no longer registers it."""
    from tensorflow.python.framework import ops

    if "GDNLowerBound" not in ops._gradient_registry.list():
        ops.RegisterGradient("GDNLowerBound")(layers.GDN._lower_bound_grad)


def _silence_deprecations(logger: logging.Logger) -> None:
    from tensorflow.python.util import deprecation, module_wrapper

    deprecation._PRINT_DEPRECATION_WARNINGS = False
    module_wrapper._PER_MODULE_WARNING_LIMIT = 0
    logger.addFilter(lambda record: "is deprecated" not in str(record.msg) or is_user_file(record.pathname))
    warnings.filterwarnings("ignore", r"`(tf\.|layer\.|Model\.)[\w.]+` (is deprecated|will be removed)", UserWarning)
    warnings.filterwarnings(
        "ignore", "The `lr` argument is deprecated|You are saving your model as an HDF5", UserWarning
    )
