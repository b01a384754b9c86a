"""Functions that `Module.include` copies into a written module, where tf.data cannot do as the queues did.

Each stands alone, uses only `tf`, and is written for the user to read: unannotated, with lines of 88 columns at most.
"""

# mypy: allow-untyped-defs

import tensorflow as tf


def find_files(pattern):
    files = sorted(tf.io.gfile.glob(pattern))
    if not files:
        raise FileNotFoundError(f"no file matches {pattern}")
    return files


def read_windows(filename, record_bytes, hop_bytes, header_bytes=0, footer_bytes=0, compression=""):
    """Cut a file into records, and drop the bytes that make no whole one.

    FixedLengthRecordDataset has no hop_bytes, and fails on such bytes.
    This holds the whole file in memory.
    """
    data = tf.io.decode_compressed(tf.io.read_file(filename), compression)
    end = tf.strings.length(data) - footer_bytes - record_bytes + 1
    starts = tf.data.Dataset.range(header_bytes, tf.cast(end, tf.int64), hop_bytes, output_type=tf.int32)
    return starts.map(lambda start: tf.strings.substr(data, start, record_bytes))


def read_lines(filename):
    """TextLineDataset would delete the carriage returns inside these files' lines."""
    lines = tf.strings.split(tf.io.read_file(filename), "\n")
    lengths = tf.strings.length(lines)
    last_bytes = tf.strings.substr(lines, tf.maximum(lengths - 1, 0), tf.ones_like(lengths))
    lengths -= tf.cast(tf.equal(last_bytes, "\r"), tf.int32)
    lines = tf.strings.substr(lines, tf.zeros_like(lengths), lengths)
    count = tf.size(lines) - tf.cast(tf.equal(lines[-1], ""), tf.int32)
    return tf.data.Dataset.from_tensor_slices(lines[:count])


def with_offsets(filename, records):
    """Pair each record with TFRecordReader's key: the file and the byte offset."""

    def advance(offset, record):
        key = tf.strings.join([filename, tf.strings.as_string(offset)], ":")
        # A record's length and checksums take 16 bytes.
        return offset + tf.cast(tf.strings.length(record), tf.int64) + 16, (key, record)

    return records.scan(tf.constant(0, tf.int64), advance)


def with_numbers(filename, records, first):
    """Pair each record with the reader's key: the file and the record's number."""

    def with_key(number, record):
        return tf.strings.join([filename, tf.strings.as_string(number)], ":"), record

    return records.enumerate(first).map(with_key)


def shuffle_as_queue(dataset, capacity, seed):
    """Shuffle in the very order of a RandomShuffleQueue that is always full.

    If any order will do, `dataset.shuffle(capacity, seed)` is faster.
    """
    specs = tf.nest.flatten(dataset.element_spec)

    # The pool is a list for each component. A TensorArray would fail in an old Session.
    def put(slots, index, value):
        return tf.raw_ops.TensorListSetItem(input_handle=slots, index=index, item=value)

    def get(slots, index, spec):
        value = tf.raw_ops.TensorListGetItem(
            input_handle=slots, index=index, element_shape=-1, element_dtype=spec.dtype
        )
        return tf.ensure_shape(value, spec.shape)

    def step(state, item):
        (pool, size), ((element, is_real), draw) = state, item
        pool = [put(a, size, value) for a, value in zip(pool, tf.nest.flatten(element), strict=True)]
        size += tf.cast(is_real, tf.int32)
        last = tf.maximum(size - 1, 0)
        pick = tf.cast(draw % tf.cast(last + 1, tf.int64), tf.int32)
        pick = tf.where(draw < 0, last, pick)
        taken = [get(a, pick, spec) for a, spec in zip(pool, specs, strict=True)]
        taken = tf.nest.pack_sequence_as(element, taken)
        # The queue moves its last element into the hole.
        pool = tuple(put(a, pick, get(a, last, spec)) for a, spec in zip(pool, specs, strict=True))
        return (pool, size - tf.cast(draw >= 0, tf.int32)), (taken, draw >= 0)

    def empty(spec):
        return tf.raw_ops.TensorListReserve(element_shape=-1, num_elements=capacity, element_dtype=spec.dtype)

    def marked(elements, is_real):
        return tf.data.Dataset.zip(elements, tf.data.Dataset.from_tensors(is_real).repeat())

    # Nothing is drawn while the pool fills, and placeholders at the end drain it.
    waiting = tf.data.Dataset.from_tensors(tf.constant(-1, tf.int64)).repeat(capacity - 1)
    draws = waiting.concatenate(tf.data.Dataset.random(seed))
    drain = marked(dataset.take(1).cache().repeat(capacity - 1), False)
    items = tf.data.Dataset.zip(marked(dataset, True).concatenate(drain), draws)
    steps = items.scan((tuple(map(empty, specs)), 0), step)
    return steps.filter(lambda _, is_drawn: is_drawn).map(lambda taken, _: taken)


def pad_with_sparse(dataset, batch_size, drop_remainder):
    """padded_batch refuses sparse tensors, so they cross it serialised."""
    specs = dataset.element_spec

    def pack(value, spec):
        if isinstance(spec, tf.SparseTensorSpec):
            return tf.io.serialize_sparse(value)
        return value

    def unpack(value, spec):
        if isinstance(spec, tf.SparseTensorSpec):
            return tf.io.deserialize_many_sparse(value, spec.dtype)
        return value

    flat = tf.nest.flatten(specs)
    dataset = dataset.map(lambda *values: tuple(map(pack, values, flat)))
    dataset = dataset.padded_batch(batch_size, drop_remainder=drop_remainder)
    return dataset.map(lambda *values: tf.nest.pack_sequence_as(specs, list(map(unpack, values, flat))))
