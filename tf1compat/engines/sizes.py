"""How large a stage's elements are, as far as can be known before it runs."""

from __future__ import annotations

import math
from collections.abc import Iterable

import tensorflow as tf

from tf1compat.engines import files, schedule
from tf1compat.pipeline.stages import Batch, Bucket, Filter, Map, Producer, Queue, Read, Stage, Steps, Unbatch, Zip

_ASSUMED_BYTES = 1 << 16


def per_record(stage: Stage) -> Iterable[Stage]:
    """A stage, and those before it whose elements stand one for one with its own."""
    yield stage
    if not isinstance(stage, Read | Batch | Bucket | Unbatch):
        for source in stage.sources:
            yield from per_record(source)


def static_bytes(values: Iterable[object]) -> int | None:
    """The size of some tensors, taking a string for 64 bytes; None if one is sparse or has an open shape."""
    total = 0
    for value in values:
        if not isinstance(value, tf.Tensor) or not value.shape.is_fully_defined():
            return None
        total += value.shape.num_elements() * (64 if value.dtype == tf.string else value.dtype.size)
    return total


def element_bytes(stage: Stage) -> int:
    """An estimate of the size of one element."""
    if isinstance(stage, Producer):
        return sum(math.prod(column.shape[1:]) * column.itemsize for column in stage.columns)
    if isinstance(stage, Read):
        return files.examine(stage).record_bytes * (stage.up_to or 1)
    if isinstance(stage, Steps):
        return 8
    if isinstance(stage, Unbatch):
        return _static_row_bytes(stage)
    if isinstance(stage, Zip):
        return sum(map(element_bytes, stage.sources))
    if isinstance(stage, Queue | Filter):
        return max(map(element_bytes, stage.sources))
    size = static_bytes(stage.element)
    return _ASSUMED_BYTES if size is None else size


def _static_row_bytes(stage: Unbatch) -> int:
    shapes = [(value.shape[1:], value.dtype) for value in stage.element]
    if not all(shape.is_fully_defined() and dtype != tf.string for shape, dtype in shapes):
        return _ASSUMED_BYTES
    return sum(shape.num_elements() * dtype.size for shape, dtype in shapes)


def widest_bytes(stage: Stage) -> int:
    """The most that one element takes up within a stage, as far as is known beforehand."""
    if not isinstance(stage, Map):
        return element_bytes(stage)
    varying = schedule.varying_ops(stage.fragment)
    sizes = [static_bytes([tensor]) or 0 for op in varying for tensor in op.outputs]
    opens_files = any(op.type == "ReadFile" for op in varying) and any(v.dtype == tf.string for v in stage.element)
    return max(element_bytes(stage), _ASSUMED_BYTES if opens_files else 0, *sizes)
