"""Definitions that a written train.py gets a copy of, where its loop uses them."""

import functools

import tensorflow as tf


class StepsTaken(BaseException):
    """Ends training from inside the loop, after --steps."""


def boolean(text):
    if text.lower() not in ("true", "t", "1", "false", "f", "0"):
        raise ValueError(text)
    return text.lower() in ("true", "t", "1")


def to_numpy(results):
    return tf.nest.map_structure(lambda x: x.numpy() if hasattr(x, "numpy") else x, results)


@functools.cache
def summary_writer(folder):
    return tf.summary.create_file_writer(folder)


def write_summaries(writer, values, step):
    """Write scalars and batches of pictures, by tag. This needs no TensorBoard package."""
    with writer.as_default():
        for tag, value in values.items():
            if len(value.shape) == 4:
                summary = tf.raw_ops.ImageSummary(tag=tag, tensor=value)
            else:
                summary = tf.raw_ops.ScalarSummary(tags=tag, values=value)
            tf.summary.experimental.write_raw_pb(summary, int(step))


def export(networks, path):
    """Save each network as a .keras file, or else as a SavedModel."""
    stem, suffix = (path[:-6], ".keras") if path.endswith(".keras") else (path, "")
    for name, network in networks.items():
        target = f"{stem}_{name}{suffix}" if len(networks) > 1 else path
        (network.save if suffix else network.export)(target)
