"""Sends a pipeline's reading and decoding to a tf.data service: a dispatcher and its workers."""

from __future__ import annotations

import socket
import urllib.parse

import tensorflow as tf

from tf1compat._messages import BadInput
from tf1compat.engines.streams import UNEVEN, Stream
from tf1compat.pipeline import ops
from tf1compat.pipeline.stages import Batch, Bucket, Map, Stage

_CONNECT_SECONDS = 5
#: Bounds the chunks that are on their way from the workers.
_OUTSTANDING_REQUESTS = 8


def check_reachable(address: str) -> str:
    """Return the address with its protocol. TensorFlow would retry a wrong one for an hour, in silence."""
    url = address if "://" in address else f"grpc://{address}"
    try:
        parts = urllib.parse.urlsplit(url)
        if not parts.hostname or not parts.port:
            raise ValueError
        socket.create_connection((parts.hostname, parts.port), _CONNECT_SECONDS).close()
    except ValueError:
        raise BadInput(f"{address!r} is not a service address", "Give the dispatcher's HOST:PORT.") from None
    except OSError as error:
        raise BadInput(
            f"no tf.data service answers at {address}: {error.strerror or error}", "Start its dispatcher first."
        ) from None
    return url


def remote_part(root: Stage) -> Stage:
    """The stage up to which workers take over. Batches are formed here, so that only one can be short."""
    stages = list(root.walk())
    for stage in stages:
        if len(stage.sources) > 1:
            raise ops.declined(
                stage.op, "a service can divide only a pipeline with a single source", "Run it without the service."
            )
    part = next((stage.source for stage in stages if isinstance(stage, Batch | Bucket)), root)
    for stage in part.walk():
        for op in (op for branch in stage.branches for op in branch.ops) if isinstance(stage, Map) else ():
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
