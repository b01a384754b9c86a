"""The datasets of 1.2 and 1.3, before they left contrib. Importing this gives `Dataset` their arguments back."""

from __future__ import annotations

from typing import Any

import tensorflow.compat.v1 as tf

from tf1compat.hooks import wrap
from tf1compat.legacy.contrib.aliases import Function

Dataset, TFRecordDataset = tf.data.Dataset, tf.data.TFRecordDataset
TextLineDataset, FixedLengthRecordDataset = tf.data.TextLineDataset, tf.data.FixedLengthRecordDataset


@wrap(Dataset, "map")
def _map(
    todays: Function,
    dataset: Any,
    map_func: Function,
    *args: Any,
    num_threads: int | None = None,
    output_buffer_size: int | None = None,
    **options: Any,
) -> Any:
    # The buffer's size stood where `deterministic` stands now.
    if len(args) == 2 and type(args[1]) is int:
        output_buffer_size, args = args[1], args[:1]
    if num_threads is not None:
        options["num_parallel_calls"] = num_threads
    mapped = todays(dataset, map_func, *args, **options)
    return mapped if output_buffer_size is None else mapped.prefetch(output_buffer_size)
