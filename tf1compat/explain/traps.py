"""The ways in which the obvious port of this very pipeline would change its data."""

from __future__ import annotations

import functools
from collections.abc import Iterator

import tensorflow as tf

from tf1compat.codegen.sources import has_lone_returns
from tf1compat.engines import files, schedule
from tf1compat.graph import ops
from tf1compat.pipeline import producers
from tf1compat.pipeline.description import Description
from tf1compat.pipeline.stages import Batch, Bucket, Map, Producer, Queue, Read, Stage, Steps, Unbatch


def traps_of(description: Description) -> Iterator[str]:
    for stage in description.root.walk():
        yield from _traps(stage)


@functools.singledispatch
def _traps(stage: Stage) -> Iterator[str]:
    yield from ()


def _repeats(stage: Stage) -> bool:
    return any(isinstance(earlier, Producer) and earlier.epochs != 1 for earlier in stage.walk())


@_traps.register
def _producer(stage: Producer) -> Iterator[str]:
    if stage.endless:
        yield "The producer has no num_epochs, so it never ends. A dataset ends unless you repeat() it."
    if stage.shuffle and stage.seeds:
        yield "For the producer's seeded order, call tf.random.shuffle once an epoch. Dataset.shuffle gives another."
    elif stage.shuffle:
        yield "The producer shuffles each epoch, which is its default. A dataset does not: shuffle, then repeat."
    if producers.file_pattern(stage.tensors[0]) is not None:
        yield "The pattern's matches are sorted. Dataset.list_files shuffles them, and glob leaves them in any order."
    if stage.tensors[0].op.type == "Range" and stage.tensors[0].dtype == tf.int32:
        yield "The producer counts in int32, and Dataset.range in int64."


@_traps.register
def _steps(stage: Steps) -> Iterator[str]:
    if stage.endless:
        yield "With no producer, the same tensors are enqueued for ever. A dataset of them ends unless you repeat() it."


@_traps.register
def _read(stage: Read) -> Iterator[str]:
    layout = stage.format
    if layout.skip_header_lines:
        yield "The reader skips a header in every file. TextLineDataset(files).skip(n) skips only the first file's."
    if layout.kind == "text" and has_lone_returns(stage):
        yield "A line holds a carriage return. The reader keeps it, and TextLineDataset deletes it."
    if layout.compression:
        yield f"The files are compressed. Pass compression_type={layout.compression!r}, which is not detected."
    if layout.hop_bytes not in (0, layout.record_bytes):
        yield "FixedLengthRecordDataset has no hop_bytes. Cut the records from the file's bytes."
    for remark in files.remarks(stage):
        yield f"{remark} FixedLengthRecordDataset fails on such a file."
    if stage.keys and layout.kind not in ("whole", "identity"):
        yield "The script uses the reader's key. tf.data's readers give none, so it has to be rebuilt."
    if stage.up_to:
        yield "read_up_to stops at the end of each file. Batch inside flat_map, or a read runs on into the next."


@_traps.register
def _map(stage: Map) -> Iterator[str]:
    members = stage.fragment.ops
    if any(op.type.startswith("Resize") for op in members):
        yield "tf.image.resize gives other pixels than TensorFlow 1's resizing. Keep the raw op."
    if any(ops.is_random(op) and schedule.needs_order(op) for op in members):
        yield "The draws are seeded. In a parallel map they go to other records, and crops with one seed drift apart."
    if stage.fragment.random_ops:
        yield "Each record gets its own draws. Augmenting after batch() would give a whole batch the same ones."
    if any(ops.kind(op) in ops.PYTHON for op in members):
        yield "tf.numpy_function, which replaces py_func, forgets shapes. State them again with tf.ensure_shape."
    if any(ops.kind(op) in ops.VARIABLES for op in members):
        yield "The decoder reads a variable that never changes. A port holds its value, and no checkpoint restores it."


@_traps.register
def _unbatch(stage: Unbatch) -> Iterator[str]:
    yield "enqueue_many queues each row by itself. Without unbatch(), the batches gain a dimension."


@_traps.register
def _queue(stage: Queue) -> Iterator[str]:
    if stage.shuffle:
        yield (
            f"The queue shuffles among up to {stage.capacity or 'all'} examples. "
            f"A buffer of min_after_dequeue ({stage.min_after_dequeue}) mixes less."
        )
    if stage.shuffle and _repeats(stage):
        yield "Epochs mix in the queue. Put repeat() before this shuffle, or they stay apart."
    if stage.threads > 1 and not stage.shuffle:
        yield f"{stage.threads} threads race to fill the queue, so each run has another order. tf.data keeps one."


@_traps.register
def _batch(stage: Batch) -> Iterator[str]:
    if _repeats(stage):
        yield "Batches run on across epochs. Put repeat() before batch(), or each epoch ends in a batch of its own."
    if not stage.keep_remainder and not stage.endless:
        yield "The last, short batch is dropped. Dataset.batch keeps it unless drop_remainder=True."
    if stage.pad and any(isinstance(value, tf.SparseTensor) for value in stage.element):
        yield "padded_batch refuses sparse tensors. Serialise them across it."


@_traps.register
def _bucket(stage: Bucket) -> Iterator[str]:
    if not stage.keep_remainder and not stage.endless:
        yield "Each bucket drops its last, short batch. tf.data keeps them unless drop_remainder=True."
