"""`contrib.learn`'s readers: files to a queue of names, to a queue of records, to a queue of parsed batches."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tensorflow.compat.v1 as tf


def _file_names(file_pattern: Any, randomize_input: bool) -> list[str]:
    patterns = file_pattern if isinstance(file_pattern, list) else [file_pattern]
    names = [name for pattern in patterns for name in tf.gfile.Glob(pattern)]
    if not names:
        raise ValueError(f"No files match {file_pattern}.")
    # The records' keys have these names, and 1.15's Glob gave each a folder.
    names = [name if "/" in name else f"./{name}" for name in names]
    return names if randomize_input else sorted(names)


def read_keyed_batch_examples(
    file_pattern: Any,
    batch_size: Any,
    reader: Callable[[], Any],
    randomize_input: bool = True,
    num_epochs: int | None = None,
    queue_capacity: int = 10_000,
    num_threads: int = 1,
    read_batch_size: int = 1,
    parse_fn: Callable[[Any], Any] | None = None,
    name: str | None = None,
    seed: int | None = None,
) -> tuple[tf.Tensor, Any]:
    names = _file_names(file_pattern, randomize_input)
    if not tf.is_tensor(batch_size) and not 0 < (batch_size or 0) < queue_capacity:
        raise ValueError(f"Invalid batch_size {batch_size}, with queue_capacity {queue_capacity}.")
    with tf.name_scope(name, "read_batch_examples") as scope:
        files = tf.train.string_input_producer(names, num_epochs, randomize_input, seed, name="file_name_queue")
        with tf.name_scope("read"):
            rows = []
            for _ in range(num_threads):
                key, record = (
                    reader().read_up_to(files, read_batch_size) if read_batch_size > 1 else reader().read(files)
                )
                parsed = parse_fn(record) if parse_fn else record
                rows.append({**parsed, "__key__": key} if isinstance(parsed, dict) else (key, parsed))
        options = {"enqueue_many": read_batch_size > 1, "allow_smaller_final_batch": num_epochs is not None}
        if randomize_input:
            spare = (
                0.4 * queue_capacity if tf.is_tensor(batch_size) else queue_capacity - (num_threads + 1) * batch_size
            )
            pool = int(spare if tf.is_tensor(batch_size) else max(spare, batch_size))
            batch = tf.train.shuffle_batch_join(rows, batch_size, queue_capacity, pool, seed, name=scope, **options)
        else:
            batch = tf.train.batch_join(rows, batch_size, queue_capacity, name=scope, **options)
        return (batch.pop("__key__"), batch) if isinstance(batch, dict) else tuple(batch)


def read_batch_examples(*args: Any, **options: Any) -> Any:
    return read_keyed_batch_examples(*args, **options)[1]


def read_keyed_batch_features(
    file_pattern: Any,
    batch_size: Any,
    features: dict[str, Any],
    reader: Callable[[], Any],
    randomize_input: bool = True,
    num_epochs: int | None = None,
    queue_capacity: int = 10_000,
    reader_num_threads: int = 1,
    feature_queue_capacity: int = 100,
    num_enqueue_threads: int = 2,
    parse_fn: Callable[[Any], Any] | None = None,
    name: str | None = None,
    read_batch_size: int | None = None,
) -> tuple[tf.Tensor, dict[str, Any]]:
    with tf.name_scope(name, "read_batch_features") as scope:
        keys, records = read_keyed_batch_examples(
            *(file_pattern, batch_size, reader, randomize_input, num_epochs, queue_capacity, reader_num_threads),
            *(read_batch_size or batch_size, parse_fn, scope),
        )
        parsed = tf.parse_example(records, features), keys
        parts = tf.nest.flatten(parsed, expand_composites=True)
        queue = tf.FIFOQueue(feature_queue_capacity, [part.dtype for part in parts])
        tf.summary.scalar(
            f"queue/parsed_features/{queue.name}/fraction_of_{feature_queue_capacity}_full",
            tf.cast(queue.size(), tf.float32) / feature_queue_capacity,
        )
        enqueues = [queue.enqueue(parts) for _ in range(num_enqueue_threads)]
        closed = (tf.errors.OutOfRangeError, tf.errors.CancelledError)
        tf.train.add_queue_runner(tf.train.QueueRunner(queue, enqueues, queue_closed_exception_types=closed))
        dequeued = queue.dequeue()
        for tensor, part in zip(dequeued, parts, strict=True):
            tensor.set_shape(part.shape)
        batch, keys = tf.nest.pack_sequence_as(parsed, dequeued, expand_composites=True)
        return keys, batch


def read_batch_features(
    file_pattern: Any,
    batch_size: Any,
    features: dict[str, Any],
    reader: Callable[[], Any],
    randomize_input: bool = True,
    num_epochs: int | None = None,
    queue_capacity: int = 10_000,
    feature_queue_capacity: int = 100,
    reader_num_threads: int = 1,
    *args: Any,
    **options: Any,
) -> dict[str, Any]:
    first: tuple[Any, ...] = file_pattern, batch_size, features, reader, randomize_input, num_epochs, queue_capacity
    # The keyed function takes the next two the other way round.
    args = (*first, reader_num_threads, feature_queue_capacity, *args)
    return read_keyed_batch_features(*args, **options)[1]


def read_batch_record_features(
    file_pattern: Any,
    batch_size: Any,
    features: dict[str, Any],
    randomize_input: bool = True,
    num_epochs: int | None = None,
    queue_capacity: int = 10_000,
    reader_num_threads: int = 1,
    name: str = "dequeue_record_examples",
) -> dict[str, Any]:
    return read_keyed_batch_features(
        *(file_pattern, batch_size, features, tf.TFRecordReader, randomize_input, num_epochs, queue_capacity),
        reader_num_threads,
        name=name,
    )[1]
