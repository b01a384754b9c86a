"""Sends a pipeline's reading and decoding to a tf.data service: a dispatcher and its workers."""

from __future__ import annotations

import tensorflow as tf

from tf1compat.engines.streams import UNEVEN, Stream
from tf1compat.graph import ops
from tf1compat.pipeline.stages import Batch, Bucket, Stage

#: Bounds the chunks that are on their way from the workers.
_OUTSTANDING_REQUESTS = 8


def remote_part(root: Stage) -> Stage:
    """The stage up to which workers take over. Batches are formed here, so that only one can be short."""
    stages = list(root.walk())
    for stage in stages:
        if len(stage.sources) > 1:
            raise ops.declined(
                stage.op, "a service can divide only a pipeline with a single source", "Run it without the service."
            )
    part = next((stage.source for stage in stages if isinstance(stage, Batch | Bucket)), root)
    for op in part.decoder_ops():
        if ops.kind(op) in ops.PYTHON:
            raise ops.declined(op, "a py_func cannot run on a service's workers", "Run it without the service.")
    return part


def distribute(stream: Stream, address: str) -> Stream:
    send = tf.data.experimental.service.distribute(
        processing_mode=tf.data.experimental.service.ShardingPolicy.DYNAMIC,
        service=address,
        compression=None,
        max_outstanding_requests=_OUTSTANDING_REQUESTS,
    )
    return Stream(stream.dataset.apply(send), None if stream.chunk is None else UNEVEN)
