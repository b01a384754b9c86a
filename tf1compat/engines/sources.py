"""Producers and readers as datasets."""

from __future__ import annotations

import dataclasses
import functools
import random
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tf1compat.engines import readers
from tf1compat.engines.decoders import PARALLEL_CALLS
from tf1compat.engines.replay import Replayer
from tf1compat.engines.streams import UNEVEN, Stream
from tf1compat.pipeline.stages import Producer, Read

FOR_EVER = 2**62
#: A service hands out an epoch in at most this many parts.
_PARTS_PER_EPOCH = 256
_Seeds = tuple[int, int] | None


@dataclasses.dataclass(frozen=True)
class Shard:
    """One worker's share: every `count`th element, from `index`."""

    index: int
    count: int


class Opened(NamedTuple):
    """A file as it was when a reader opened it."""

    name: bytes
    size: int
    #: Where those contents are now.
    path: bytes


def produce(
    stage: Producer, seeds: _Seeds, replayer: Replayer, chunk: int, shard: Shard | None, divisible: bool
) -> Stream:
    """A producer's rows, in chunks. With `divisible`, a tf.data service can share them out among its workers."""
    first, step = (shard.index, shard.count) if shard else (0, 1)
    numbers = _divisible_row_numbers if divisible else _row_numbers
    order = numbers(
        stage, seeds, lambda: tf.range(first, stage.rows, step, dtype=tf.int32), len(range(first, stage.rows, step))
    )
    types = [tensor.dtype for tensor in stage.tensors] + [tf.int64]
    columns = [replayer.constant(column, dtype) for column, dtype in zip(stage.columns, types, strict=False)]
    if divisible:
        # A worker that filled a chunk would take parts that others could be working on.
        order, size = order.flat_map(lambda part: tf.data.Dataset.from_tensor_slices(part).batch(chunk)), UNEVEN
    else:
        order, size = order.rebatch(chunk), chunk
    return Stream(order.map(lambda picks: tuple(tf.gather(column, picks) for column in columns)), size)


def _row_numbers(stage: Producer, seeds: _Seeds, all_rows: Callable[[], tf.Tensor], count: int) -> tf.data.Dataset:
    """Each epoch's row numbers. One op shuffles them all, as in the producer, so that a seed gives the same order."""
    seed, seed2 = seeds or (0, 0)

    def epoch(_: tf.Tensor) -> tf.Tensor:
        rows = tf.raw_ops.RandomShuffle(value=all_rows(), seed=seed, seed2=seed2) if stage.shuffle else all_rows()
        return tf.reshape(rows, [-1])

    return tf.data.Dataset.range(stage.epochs or FOR_EVER).map(epoch)


def _divisible_row_numbers(
    stage: Producer, seeds: _Seeds, all_rows: Callable[[], tf.Tensor], count: int
) -> tf.data.Dataset:
    """The row numbers in many parts to an epoch, each of which any worker can compute alone."""
    parts = min(count, _PARTS_PER_EPOCH)
    seed = hash(seeds) % 2**31 if seeds else random.SystemRandom().getrandbits(31)

    def part(number: tf.Tensor) -> tf.Tensor:
        rows = all_rows()
        if stage.shuffle:
            rows = tf.random.experimental.stateless_shuffle(rows, tf.stack([seed, number // parts]), alg="philox")
        return tf.reshape(rows[tf.cast(number % parts, tf.int32) :: parts], [-1])

    return tf.data.Dataset.range(stage.epochs * parts if stage.epochs else FOR_EVER).map(part)


def with_sizes(producer: Producer, sizes: list[int]) -> Producer:
    """A producer of (name, size) in place of one of file names."""
    return dataclasses.replace(producer, columns=(producer.columns[0], np.array(sizes, np.int64)))


def starting_with(opened: Sequence[Opened], names: Stream) -> Stream:
    """Put `opened` in place of as many of the (name, size) that `names` starts with."""
    columns = tuple(map(tf.constant, zip(*opened, strict=True), (tf.string, tf.int64, tf.string)))
    later = names.rows().skip(len(opened)).map(lambda name, size: (name, size, name))
    return Stream(tf.data.Dataset.from_tensor_slices(columns).concatenate(later))


def read(stage: Read, names: Stream, chunk: int, wants_chunks: bool, shard: Shard | None) -> Stream:
    """The records of the files in `names`, which yields (name,), (name, size) or `Opened`.

    With `shard`, only that share of each file is kept.
    """
    layout, files = stage.format, names.rows()
    if layout.kind in ("whole", "identity"):
        return _read_whole(stage, files)
    if layout.kind == "tfrecord" and len(files.element_spec) == 1 and not (stage.keys or stage.up_to or shard):
        open_files = functools.partial(readers.tfrecords, layout=layout)
        if stage.readers > 1:
            return Stream(_read_files(files, open_files, stage.readers))
        # One dataset goes through many files by itself, which spares each record a trip through flat_map.
        if wants_chunks:
            return Stream(names.dataset.flat_map(lambda some: open_files(some).batch(chunk)), UNEVEN)
        return Stream(names.dataset.flat_map(open_files))

    def chunks(name: tf.Tensor, size: tf.Tensor | None = None, path: tf.Tensor | None = None) -> tf.data.Dataset:
        records = readers.records(name if path is None else path, size, layout, stage.up_to or chunk)
        elements = readers.keyed(records, name, layout) if stage.keys else records.map(lambda some: (some,))
        if shard:
            elements = elements.unbatch().shard(shard.count, shard.index).batch(chunk)
        return elements.rebatch(stage.up_to) if stage.up_to else elements

    if stage.up_to:
        return Stream(_read_files(files, chunks, stage.readers))
    if stage.readers > 1:
        return Stream(_read_files(files, lambda *file: chunks(*file).unbatch(), stage.readers))
    return Stream(files.flat_map(chunks), UNEVEN)


def _read_files(files: tf.data.Dataset, open_file: Callable[..., tf.data.Dataset], at_once: int) -> tf.data.Dataset:
    """The records of each file, with `at_once` files open and taking turns."""
    return files.flat_map(open_file) if at_once == 1 else files.interleave(open_file, cycle_length=at_once)


def _read_whole(stage: Read, files: tf.data.Dataset) -> Stream:
    """A WholeFileReader's or IdentityReader's records: one for each name."""

    def one(name: tf.Tensor) -> tuple[tf.Tensor, ...]:
        element = (name, tf.io.read_file(name) if stage.format.kind == "whole" else name)[0 if stage.keys else 1 :]
        return tuple(tf.reshape(value, [-1]) for value in element) if stage.up_to else element

    return Stream(files.map(one, PARALLEL_CALLS))
