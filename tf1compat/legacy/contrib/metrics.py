"""The streaming metric that tf-slim left out."""

from __future__ import annotations

from typing import Any

import tensorflow.compat.v1 as tf


def streaming_mean_iou(predictions: Any, labels: Any, *args: Any, **options: Any) -> Any:
    return tf.metrics.mean_iou(labels, predictions, *args, **options)
