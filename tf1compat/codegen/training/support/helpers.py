"""What train.py needs for its flags, batches, summaries and exporting."""

import argparse
import functools
import sys
import time

import tensorflow as tf


class StepsTaken(BaseException):
    """Ends training from inside the loop, after --steps."""


def boolean(text):
    if text.lower() not in ("true", "t", "1", "false", "f", "0"):
        raise ValueError(text)
    return text.lower() in ("true", "t", "1")


def only(value):
    """The type of a flag that can have just one value."""
    kind = {bool: boolean, int: float, float: float}.get(type(value), str)
    text = ",".join(map(str, value)) if isinstance(value, list) else str(value)

    def check(given):
        if given != text and kind(given) != value:
            raise argparse.ArgumentTypeError(f"it is built in as {text}. See README.md.")
        return value

    return check


def add_fixed(parser, values, **spellings):
    """Accept the flags that decided what was written, with the values that they had."""
    for name, value in values.items():
        words = spellings.get(name, [f"--{name}"])
        options = {"dest": name, "const": "true"} if words[0].startswith("-") else {}
        options |= {"type": only(value), "nargs": "?", "help": argparse.SUPPRESS}
        parser.add_argument(*words, default=value, **options)


def with_negations(parser, words):
    """absl's `--noflag` is `--flag=false`."""
    return [
        f"--{word[4:]}=false" if word.startswith("--no") and isinstance(parser.get_default(word[4:]), bool) else word
        for word in (sys.argv[1:] if words is None else words)
    ]


def fed_by(method, *iterators):
    """`method`, taking its next batches by itself. That saves a trip through Python."""

    def step():
        values = tf.nest.flatten([each.get_next() for each in iterators])
        # No counter may move once the data has ended.
        with tf.control_dependencies(tf.nest.flatten(values, expand_composites=True)):
            return method(*values)

    return tf.function(step, autograph=False)


def to_numpy(results):
    return tf.nest.map_structure(lambda x: x.numpy() if hasattr(x, "numpy") else x, results)


@functools.cache
def writer_for(folder):
    return tf.summary.create_file_writer(folder)


@functools.cache
def clock_for(job):
    return {"next": 0.0}


def is_due(job, seconds):
    """True the first time, and then once in every so many seconds."""
    if time.monotonic() < clock_for(job)["next"]:
        return False
    clock_for(job)["next"] = time.monotonic() + seconds
    return True


@tf.function(reduce_retracing=True)
def picture_summary(tag, pictures):
    """This op runs only in a graph."""
    return tf.raw_ops.ImageSummary(tag=tag, tensor=pictures)


def serialized(values):
    """The bytes of a Summary, given one, or scalars and batches of pictures by tag."""
    if not isinstance(values, dict):
        return values if isinstance(values, bytes) else values.SerializeToString()
    parts = (
        picture_summary(tf.constant(tag), value)
        if len(value.shape) == 4
        else tf.raw_ops.ScalarSummary(tags=tag, values=value)
        for tag, value in values.items()
    )
    return b"".join(part.numpy() for part in parts)


def write_summaries(writer, values, step):
    """This needs no TensorBoard package."""
    with writer.as_default():
        tf.summary.experimental.write_raw_pb(serialized(values), int(step))


def export(networks, path):
    """Save each network as a .keras file, or else as a SavedModel."""
    stem, suffix = (path[:-6], ".keras") if path.endswith(".keras") else (path, "")
    for name, network in networks.items():
        target = f"{stem}_{name}{suffix}" if len(networks) > 1 else path
        if suffix or not hasattr(network, "tables"):
            (network.save if suffix else network.export)(target)
            continue
        # Keras's own export would not find the lookup tables.
        saved = tf.Module()
        saved.parts = [*network.tables, *(each.value for each in network.variables)]
        specs = tf.nest.map_structure(lambda x: tf.TensorSpec(x.shape, x.dtype, x.name), network.input)
        saved.serve = tf.function(network.call, [specs])
        tf.saved_model.save(saved, target)
