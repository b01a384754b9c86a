"""`contrib.training`'s bucketing, with 1.15's arrangement of queues and runners.

Each example goes to the queue of its bucket. A thread for each bucket moves whole batches into one top queue.
"""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow.python.training import input as batching

_CLOSED = (tf.errors.OutOfRangeError, tf.errors.CancelledError)


def _per_bucket(value: Any, count: int, what: str) -> list[Any]:
    if not isinstance(value, list | tuple):
        return [value] * count
    if len(value) != count:
        raise ValueError(f"{what} has {len(value)} elements, but there are {count} buckets")
    return list(value)


def bucket(
    tensors: Any,
    which_bucket: Any,
    batch_size: Any,
    num_buckets: int,
    num_threads: int = 1,
    capacity: int = 32,
    bucket_capacities: Any = None,
    shapes: Any = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    keep_input: Any = True,
    shared_name: str | None = None,
    name: str | None = None,
) -> tuple[tf.Tensor, Any]:
    """Return the number of a bucket, and a batch from it."""
    capacities = _per_bucket(capacity if bucket_capacities is None else bucket_capacities, num_buckets, "capacities")
    parts = batching._as_tensor_list(tensors)
    with tf.name_scope(name, "bucket"):
        parts, sparse_info = batching._store_sparse_tensors(batching._validate(parts), False, tf.constant(True))
        sizes = [tf.convert_to_tensor(size, tf.int32) for size in _per_bucket(batch_size, num_buckets, "batch_size")]
        dtypes, shapes = [part.dtype for part in parts], batching._shapes([parts], shapes, False)
        make_queue = tf.PaddingFIFOQueue if dynamic_pad else tf.FIFOQueue
        queues = [
            make_queue(room, dtypes, shapes, shared_name=shared_name and f"{shared_name}_{n}", name=f"bucket_queue_{n}")
            for n, room in enumerate(capacities)
        ]
        is_uneven = allow_smaller_final_batch or isinstance(batch_size, list | tuple)
        rows = tf.TensorShape([None if is_uneven else tf.get_static_value(sizes[0])])
        top_shapes = [tf.TensorShape([]), *(rows.concatenate(shape) for shape in queues[0].shapes)]
        top = tf.PaddingFIFOQueue(capacity, [tf.int32, *dtypes], top_shapes, shared_name=shared_name, name="top_queue")

        which = tf.convert_to_tensor(which_bucket)

        def sort_example() -> tf.Operation:
            enqueues = [
                tf.cond(tf.equal(which, n), functools.partial(queue.enqueue, parts), tf.no_op)
                for n, queue in enumerate(queues)
            ]
            return tf.group(*enqueues, name="group_enqueues")

        kept = keep_input if isinstance(keep_input, bool) else tf.get_static_value(keep_input)
        sort = tf.cond(keep_input, sort_example, tf.no_op) if kept is None else sort_example() if kept else tf.no_op()
        moves = []
        for n, (queue, size) in enumerate(zip(queues, sizes, strict=True)):
            take = queue.dequeue_up_to if allow_smaller_final_batch else queue.dequeue_many
            batch = tf.nest.flatten(take(size, name=f"read_bucket_{n}"))
            moves.append(top.enqueue([tf.constant(n), *batch], name=f"enqueue_from_bucket_{n}"))

        # Each runner is named after one queue but closes the other, as in 1.15.
        for named_after, enqueues, closes in ((queues[0], moves, [top]), (top, [sort] * num_threads, queues)):
            close, cancel = (_close_all(closes, cancel) for cancel in (False, True))
            tf.train.add_queue_runner(tf.train.QueueRunner(named_after, enqueues, close, cancel, _CLOSED))
        for queue in queues:
            tf.summary.scalar(f"bucket/{queue.name}/size", tf.cast(top.size(), tf.float32))
        tf.summary.scalar(f"bucket/{top.name}/fraction_of_{capacity}_full", tf.cast(top.size(), tf.float32) / capacity)

        number, *batch = top.dequeue(name="dequeue_top")
        batch = list(batching._restore_sparse_tensors(batch, sparse_info))
        return number, batching._as_original_type(tensors, batch[0] if len(batch) == 1 else batch)


def _close_all(queues: list[Any], cancel: bool) -> tf.Operation:
    closes = [queue.close(cancel_pending_enqueues=cancel) for queue in queues]
    return closes[0] if len(closes) == 1 else tf.group(*closes)


def bucket_by_sequence_length(
    input_length: Any,
    tensors: Any,
    batch_size: Any,
    bucket_boundaries: Any,
    num_threads: int = 1,
    capacity: int = 32,
    bucket_capacities: Any = None,
    shapes: Any = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    keep_input: Any = True,
    shared_name: str | None = None,
    name: str | None = None,
) -> tuple[tf.Tensor, Any]:
    """Return the lengths of a batch of examples whose lengths lie between the same two boundaries, and the batch."""
    if not isinstance(bucket_boundaries, list | tuple) or not bucket_boundaries:
        raise (ValueError if bucket_boundaries in ([], ()) else TypeError)(
            "bucket_boundaries must be a list of lengths"
        )
    if list(bucket_boundaries) != sorted(set(bucket_boundaries)):
        raise ValueError(f"bucket_boundaries must increase, but are {bucket_boundaries}")
    parts = batching._as_tensor_list(tensors)
    with tf.name_scope(name, "bucket_by_sequence_length"):
        length = tf.convert_to_tensor(input_length, tf.int32, name="input_length")
        limits = np.iinfo(np.int32)
        above = tf.less_equal([limits.min, *bucket_boundaries], length)
        below = tf.less(length, [*bucket_boundaries, limits.max])
        which = tf.cast(tf.reduce_min(tf.where(tf.logical_and(above, below))), tf.int32)
        _, (lengths, *batch) = bucket(
            [length, *parts],
            which,
            batch_size,
            len(bucket_boundaries) + 1,
            num_threads,
            capacity,
            bucket_capacities,
            None if shapes is None else [tf.TensorShape([]), *shapes],
            dynamic_pad,
            allow_smaller_final_batch,
            keep_input,
            shared_name,
        )
        is_lone_entry = isinstance(tensors, dict) and len(batch) == 1
        return lengths, batching._as_original_type(tensors, batch[0] if is_lone_entry else batch)
