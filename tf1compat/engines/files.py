"""What can be learnt about a reader's files before reading them all."""

from __future__ import annotations

import functools
import os
from collections.abc import Sequence
from typing import NamedTuple

import tensorflow as tf

from tf1compat._messages import BadInput, Unsupported
from tf1compat.engines import readers
from tf1compat.graph.internals import notes_on
from tf1compat.hooks.sessions import PrivateSession
from tf1compat.pipeline.formats import Format
from tf1compat.pipeline.stages import Read, Stage
from tf1compat.pipeline.state import plain_message
from tf1compat.pipeline.variants import original_of

#: Where the files can't be listed, records are taken to be this large.
_ASSUMED_RECORD_BYTES = 1 << 16
_SAMPLED_RECORDS = 16
_COUNTED_AT_ONCE = 64


class Files(NamedTuple):
    #: None unless a producer lists the files and their sizes are needed.
    sizes: list[int] | None
    record_bytes: int


def check_all(root: Stage) -> None:
    """Raise BadInput if a listed file is missing or a reader has nothing to read, which hangs a queue."""
    for stage in root.walk():
        if isinstance(stage, Read):
            examine(stage)


def remarks(stage: Read) -> list[str]:
    """Bytes that the reader passes over without a word."""
    layout, sizes = stage.format, examine(stage).sizes
    if layout.kind != "fixed" or sizes is None or layout.compression or layout.hop_bytes:
        return []
    left = [(size - layout.header_bytes - layout.footer_bytes) % layout.record_bytes for size in sizes]
    return [
        f"{_where(stage)}: the last {count} bytes of {name} make no whole record, and are dropped."
        for name, count in zip(stage.files or (), left, strict=True)
        if count
    ][:3]


def examine(stage: Read) -> Files:
    # Stages are rebuilt as a pipeline is tuned or copied, and the answer belongs to the script's op.
    op = original_of(stage.op)
    known = notes_on(op.graph, "files")
    if op not in known:
        known[op] = _examine(stage)
    return known[op]


def forget(root: Stage) -> None:
    """Have the files examined afresh, since they may have changed."""
    for stage in root.walk():
        if isinstance(stage, Read):
            op = original_of(stage.op)
            notes_on(op.graph, "files").pop(op, None)


@tf.autograph.experimental.do_not_convert
def count_records(layout: Format, paths: Sequence[bytes]) -> list[int]:
    """How many records a reader finds in each of some files."""
    if layout.kind in ("whole", "identity"):
        return [1] * len(paths)
    with tf.Graph().as_default() as graph:
        name, size = tf.compat.v1.placeholder(tf.string, []), tf.compat.v1.placeholder(tf.int64, [])
        count = readers.records(name, size, layout, _COUNTED_AT_ONCE).reduce(0, lambda n, some: n + tf.size(some))
    with PrivateSession(graph) as session:
        return [int(session.run(count, {name: path, size: tf.io.gfile.stat(path).length})) for path in paths]


def _where(stage: Stage) -> str:
    return str(stage.location or stage.op.name)


def _examine(stage: Read) -> Files:
    names, layout = stage.files, stage.format
    if names is None or layout.kind == "identity":
        return Files(None, layout.record_bytes or _ASSUMED_RECORD_BYTES)
    if layout.kind == "whole":
        # There may be millions, and a missing one fails openly when it is reached.
        return Files(None, max(map(functools.partial(_size, stage), names[:_SAMPLED_RECORDS])))
    sizes = [_size(stage, name) for name in names]
    for name, size in zip(names, sizes, strict=True):
        if size < layout.header_bytes and not layout.compression:
            raise Unsupported(
                f"{_where(stage)}: {name} has {size} bytes, fewer than header_bytes={layout.header_bytes}",
                "The reader takes such a file for the end of all input. Remove it from the list.",
            )
    largest = _largest_of_first_records(stage, [(n, size) for n, size in zip(names, sizes, strict=True) if size])
    if largest is None:
        which = f"{names[0]} is empty" if len(names) == 1 else f"all {len(names)} files, from {names[0]} on, are empty"
        raise BadInput(f"{_where(stage)}: {which}: the reader finds no record", "Check the step that writes the data.")
    return Files(sizes, largest)


def _size(stage: Read, name: str) -> int:
    try:
        status = tf.io.gfile.stat(os.fsencode(name))
    except (tf.errors.OpError, UnicodeError):
        raise BadInput(
            f"{_where(stage)}: the data file {name!r} does not exist",
            *([] if os.path.isabs(name) or "://" in name else [f"It was looked for from {os.getcwd()}."]),
        ) from None
    if status.is_directory:
        raise BadInput(f"{_where(stage)}: {name} is a folder, and a reader takes files")
    return int(status.length)


@tf.autograph.experimental.do_not_convert
def _largest_of_first_records(stage: Read, files: list[tuple[str, int]]) -> int | None:
    with tf.Graph().as_default() as graph:
        name, size = tf.compat.v1.placeholder(tf.string, []), tf.compat.v1.placeholder(tf.int64, [])
        count = 1 if stage.format.kind == "tfrecord" else _SAMPLED_RECORDS
        first = readers.records(name, size, stage.format, count).take(1).map(lambda some: tf.strings.length(some))
        largest = first.reduce(-1, lambda most, lengths: tf.maximum(most, tf.reduce_max(lengths)))
    with PrivateSession(graph) as session:
        for file, length in files:
            try:
                found = int(session.run(largest, {name: os.fsencode(file), size: length}))
            except tf.errors.OpError as error:
                raise BadInput(
                    f"{_where(stage)}: {file} cannot be read: {plain_message(error)}",
                    "`tf1compat inspect` says what the file is, and where it is damaged.",
                ) from None
            if found >= 0:
                return found
    return None
