"""Keeps a producer's large arrays out of the copies of its graph.

TensorFlow copies a constant several times for each graph, session and kind of run. An `ImmutableConst` only names a
file, which every session maps into memory.
"""

from __future__ import annotations

import contextlib
import os
import tempfile
import weakref

import numpy as np
import tensorflow as tf

from tf1compat.graph import internals
from tf1compat.graph.ops import Op
from tf1compat.pipeline.description import Description
from tf1compat.pipeline.stages import Producer

_LARGE_BYTES = 1 << 20


def stand_ins(description: Description) -> dict[Op, tf.compat.v1.NodeDef]:
    """For each op that gives a producer a large array of numbers, a node that gives it from a file."""
    nodes = {}
    for producer in description.stages(Producer):
        for tensor, column in zip(producer.tensors, producer.columns, strict=True):
            op = tensor.op
            # A column that is longer than the others has been cut.
            is_whole = tensor.shape.is_fully_defined() and tensor.shape == column.shape
            is_plain = len(op.outputs) == 1 and not internals.is_stateful(op) and op.type != "ImmutableConst"
            if is_whole and is_plain and column.dtype.kind in "biuf" and column.nbytes >= _LARGE_BYTES:
                # With no room on the disk, the constant serves as well, only more slowly.
                with contextlib.suppress(OSError):
                    nodes[op] = _node(op, column)
    return nodes


def _node(op: Op, array: np.ndarray) -> tf.compat.v1.NodeDef:
    paths = internals.notes_on(op.graph, "mapped")
    if op not in paths:
        paths[op] = _nameless_file(array, op.graph)
    node = tf.compat.v1.NodeDef(name=op.name, op="ImmutableConst")
    node.attr["dtype"].type = op.outputs[0].dtype.as_datatype_enum
    node.attr["shape"].shape.CopyFrom(op.outputs[0].shape.as_proto())
    node.attr["memory_region_name"].s = paths[op].encode()
    return node


def _nameless_file(array: np.ndarray, owner: object) -> str:
    """A path to the array's bytes for as long as `owner` lives. Nothing is left behind, however the process ends."""
    file = tempfile.TemporaryFile()  # noqa: SIM115
    weakref.finalize(owner, file.close)
    path = f"/dev/fd/{file.fileno()}"
    os.stat(path)
    array.tofile(file)
    file.flush()
    return path
