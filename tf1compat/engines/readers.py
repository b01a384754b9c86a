"""Reads one file as a TF1 reader would, where tf.data's own readers differ or are slower.

Each function returns a dataset of string vectors: the file's records, some at a time.
"""

from __future__ import annotations

import tensorflow as tf

from tf1compat.pipeline.formats import Format

_TEXT_BLOCK_BYTES = 1 << 17
_TFRECORD_BUFFER_BYTES = 1 << 18
_TFRECORD_FRAME_BYTES = 16
_RECORD = tf.TensorSpec([], tf.string)


def tfrecords(names: tf.Tensor, layout: Format) -> tf.data.Dataset:
    """The records of TFRecord files. Unlike the others, this takes many files and yields one (record,) at a time."""
    variant = tf.raw_ops.TFRecordDataset(
        filenames=names, compression_type=layout.compression, buffer_size=_TFRECORD_BUFFER_BYTES
    )
    return _dataset(variant, (_RECORD,))


def records(name: tf.Tensor, size: tf.Tensor | None, layout: Format, chunk: int) -> tf.data.Dataset:
    """One file's records, about `chunk` at a time.

    `size` is the file's size. Without it, fixed-length and text files are held in memory whole.
    """
    if layout.kind == "tfrecord":
        return tfrecords(name, layout).batch(chunk).map(lambda some: some)
    if layout.kind == "text":
        return _lines(name, size, layout.skip_header_lines)
    if size is None or layout.compression or layout.hop_bytes not in (0, layout.record_bytes):
        return _windows(name, layout, chunk)
    length = layout.record_bytes
    body = (size - layout.header_bytes - layout.footer_bytes) // length * length
    return _blocks(name, size, layout.header_bytes, body, chunk * length).map(
        lambda block: _cut(block, tf.range(0, tf.strings.length(block), length), length)
    )


def keyed(chunks: tf.data.Dataset, name: tf.Tensor, layout: Format) -> tf.data.Dataset:
    """Put the reader's keys beside the records: the file's name, then a byte offset or a number."""
    first = layout.skip_header_lines + 1 if layout.kind == "text" else 0

    def advance(position: tf.Tensor, chunk: tf.Tensor) -> tuple[tf.Tensor, tuple[tf.Tensor, tf.Tensor]]:
        lengths = tf.cast(tf.strings.length(chunk), tf.int64)
        steps = lengths + _TFRECORD_FRAME_BYTES if layout.kind == "tfrecord" else tf.ones_like(lengths)
        keys = tf.strings.join([name, tf.strings.as_string(position + tf.cumsum(steps, exclusive=True))], ":")
        return position + tf.reduce_sum(steps), (tf.reshape(keys, [-1]), chunk)

    return chunks.scan(tf.constant(first, tf.int64), advance)


def _dataset(variant: tf.Tensor, structure: object) -> tf.data.Dataset:
    """Wrap the result of a raw dataset op as a Dataset."""
    # The raw reader ops declare a type that the next op's check warns about. A reshape drops the declaration.
    return tf.data.experimental.from_variant(tf.reshape(variant, []), structure)


def _cut(data: tf.Tensor, starts: tf.Tensor, length: int) -> tf.Tensor:
    """The substrings of `data` that have this length and begin at `starts`."""
    # Broadcasting a scalar would copy the whole block once for each record; a vector of one is read in place.
    pieces = tf.strings.substr(tf.reshape(data, [1]), starts, tf.fill(tf.shape(starts), tf.cast(length, starts.dtype)))
    return tf.reshape(pieces, [-1])


def _blocks(name: tf.Tensor, size: tf.Tensor, start: int, count: tf.Tensor, block: int) -> tf.data.Dataset:
    """`count` bytes from `start` on, in blocks of which the last may be short."""
    whole = tf.maximum(count, 0) // block * block
    spans = tf.stack([[start, whole, block], [start + whole, count - whole, count - whole]])

    def read(span: tf.Tensor) -> tf.data.Dataset:
        variant = tf.raw_ops.FixedLengthRecordDatasetV2(
            filenames=name,
            header_bytes=span[0],
            record_bytes=span[2],
            footer_bytes=size - span[0] - span[1],
            buffer_size=span[2],
            compression_type="",
        )
        return _dataset(variant, _RECORD)

    return tf.data.Dataset.from_tensor_slices(spans).filter(lambda span: span[1] > 0).flat_map(read)


def _windows(name: tf.Tensor, layout: Format, chunk: int) -> tf.data.Dataset:
    """Fixed-length records cut from a file that is held whole, for compression, `hop_bytes` or an unknown size."""
    data = tf.io.read_file(name)
    if layout.compression:
        data = tf.io.decode_compressed(data, layout.compression)
    end = tf.cast(tf.strings.length(data), tf.int64) - layout.footer_bytes - layout.record_bytes + 1
    starts = tf.data.Dataset.range(layout.header_bytes, end, layout.hop_bytes or layout.record_bytes)
    return starts.batch(chunk).map(lambda some: _cut(data, some, layout.record_bytes))


def _lines(name: tf.Tensor, size: tf.Tensor | None, skip: int) -> tf.data.Dataset:
    """A text file's lines. TextLineDataset deletes every carriage return; TextLineReader only one that ends a line."""
    if size is None:
        blocks = tf.data.Dataset.from_tensors(tf.io.read_file(name))
    else:
        blocks = _blocks(name, size, 0, size, _TEXT_BLOCK_BYTES)

    def split(state: tuple[tf.Tensor, tf.Tensor], block: tf.Tensor, is_end: tf.Tensor) -> tuple[object, tf.Tensor]:
        unfinished, to_skip = state
        pieces = tf.raw_ops.StringSplitV2(input=[unfinished + block], sep="\n").values
        lengths = tf.strings.length(pieces)
        ends_in_return = tf.equal(tf.strings.substr(pieces, tf.maximum(lengths - 1, 0), tf.ones_like(lengths)), "\r")
        lines = tf.strings.substr(pieces, tf.zeros_like(lengths), lengths - tf.cast(ends_in_return, tf.int32))
        count = tf.size(lines) - tf.cast(tf.logical_not(is_end & tf.not_equal(lines[-1], "")), tf.int32)
        return (pieces[-1], tf.maximum(to_skip - count, 0)), tf.reshape(lines[to_skip:count], [-1])

    marked = blocks.map(lambda block: (block, False)).concatenate(tf.data.Dataset.from_tensors(("", True)))
    lines = marked.scan((tf.constant(""), tf.constant(skip)), lambda state, item: split(state, *item))
    return lines.filter(lambda some: tf.size(some) > 0)
