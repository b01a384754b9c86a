"""Errors raised while the graph is built, whose words do not say what to change."""

from __future__ import annotations

import itertools
import os
import traceback
from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from tf1compat._locations import innermost_user_line
from tf1compat._messages import Error
from tf1compat.diagnose.activity import activity
from tf1compat.diagnose.features import key_behind
from tf1compat.diagnose.finding import Finding, fault, listed
from tf1compat.diagnose.input_graph import InputGraph, where
from tf1compat.diagnose.rules import paths
from tf1compat.diagnose.rules.pictures import DECODERS
from tf1compat.diagnose.tracing import Culprit, Tracer
from tf1compat.graph import ops
from tf1compat.graph.internals import queue_input

_OPEN_SHAPE = ("shapes must be fully defined", "Cannot infer Tensor's rank", "as_list() is not defined", "defined rank")
_SAMPLED_ELEMENTS, _SAMPLING_SECONDS = 50, 3.0


def line_of(error: BaseException) -> str:
    """The user's line that raised an error."""
    return str(innermost_user_line(traceback.extract_tb(error.__traceback__)) or "the script")


def _argument(error: BaseException, *names: str) -> Any:
    """A local of the innermost call into TensorFlow's input functions that has one of these names."""
    frames = [f for f, _ in traceback.walk_tb(error.__traceback__) if f.f_globals is vars(queue_input)]
    return next((frame.f_locals[name] for frame in reversed(frames) for name in names if name in frame.f_locals), None)


def _unmatched_pattern() -> list[str]:
    """Advice on the script's latest file pattern that matches nothing, if there is one."""
    for pattern, line in reversed(list(activity.patterns)):
        if line and isinstance(pattern, str | bytes | os.PathLike):
            text = os.fsdecode(pattern)
            try:
                is_fruitless = not tf.io.gfile.glob(text)
            except tf.errors.OpError:
                is_fruitless = True
            if is_fruitless:
                return [f"The pattern {text} at {line} matched no file.", *paths.unmatched(text)]
    return [f"Check the folder and the filter in the code that collects the files. It ran in {os.getcwd()}."]


def empty_list(error: BaseException) -> Iterator[Finding]:
    """An input producer was given an empty list of files, or a single string."""
    text, names = str(error), _argument(error, "string_tensor")
    if "requires a non-null input tensor" in text:
        yield fault(f"{line_of(error)}: string_input_producer was given an empty list of files", *_unmatched_pattern())
    elif isinstance(error, TypeError) and "'filename' of 'ReadFile' Op has type float" in text:
        graph = tf.compat.v1.get_default_graph()
        if any(op.type == "GatherV2" and op.inputs[0].shape.num_elements() == 0 for op in graph.get_operations()):
            headline = f"{line_of(error)}: the list of files given to slice_input_producer is empty"
            yield fault(headline, "An empty list is taken for floats.", *_unmatched_pattern())
    elif tf.is_tensor(names) and names.shape.rank == 0:
        yield fault(
            f"{line_of(error)}: string_input_producer was given one string, and takes a list",
            "Put the name in brackets: tf.train.string_input_producer([name]).",
        )


def open_shape(error: BaseException) -> Iterator[Finding]:
    """A tensor given to a batching function has no fully defined shape."""
    given = _argument(error, "tensor_list_list", "tensor_list")
    if given is None or not any(words in str(error) for words in _OPEN_SHAPE):
        return
    many = int(bool(_argument(error, "enqueue_many")))
    for tensor in tf.nest.flatten(given):
        if isinstance(tensor, tf.Tensor) and not tensor.shape[many:].is_fully_defined():
            source, key = _source_of_unknown_shape(tensor), key_behind(tensor)
            yield fault(
                f"{line_of(error)}: a batch needs fully defined shapes, and {tensor.name}"
                f"{f', made from {key!r},' if key else ''} has shape {tensor.shape}",
                f"{source.type} at {where(source)} cannot know its shape until it runs.",
                *_advice(source, _sampled_shapes(tensor), many),
            )


def picture_of_no_rank(error: BaseException) -> Iterator[Finding]:
    """An image of unknown rank was resized."""
    if "'images' contains no shape" in str(error):
        yield fault(
            f"{line_of(error)}: the picture's shape is not defined, and resizing needs at least its rank",
            "decode_image and py_func leave it open. Call image.set_shape([None, None, 3]) first, "
            "or use decode_jpeg or decode_png with channels=3.",
        )


def _source_of_unknown_shape(tensor: tf.Tensor) -> tf.Operation:
    """The op at which a tensor's shape stops being known."""
    while open_inputs := [t for t in tensor.op.inputs if not t.shape.is_fully_defined() and t.dtype != tf.resource]:
        if tensor.op.type in DECODERS or tensor.op.type == "Merge" or ops.kind(tensor.op) in ops.PYTHON:
            break
        tensor = open_inputs[0]
    return tensor.op


def _sampled_shapes(tensor: tf.Tensor) -> list[list[int]]:
    """The shapes that a tensor really has for the first records; none if it can't be evaluated."""
    try:
        elements = Tracer(InputGraph(tensor.graph, _SAMPLING_SECONDS)).computed([tensor])
        shapes = {element.values[0].shape for element in itertools.islice(elements, _SAMPLED_ELEMENTS)}
    except (Error, Culprit):
        return []
    return sorted(map(list, shapes))


def _advice(source: tf.Operation, shapes: list[list[int]], many: int) -> list[str]:
    """How to define the shape. `many` is 1 with `enqueue_many`, whose first dimension may stay open."""
    seen = f"The first records give {listed(shapes, 4)}." if shapes else ""
    if len(shapes) == 1:
        shape = [None] * many + shapes[0][many:]
        return [seen, f"If all do, declare it before batching: set_shape({shape}), or tf.reshape to the real shape."]
    if source.type in DECODERS:
        return [seen, "Pass channels=3 to the decoder, resize with tf.image.resize_images, and then call set_shape."]
    return [seen, "Call set_shape or tf.reshape before batching. If the length varies, pass dynamic_pad=True."]
