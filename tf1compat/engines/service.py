"""Sends a pipeline's reading and decoding to a tf.data service: a dispatcher and its workers."""

from __future__ import annotations

from collections import Counter

import tensorflow as tf

from tf1compat.engines.service_workers import WorkerWatch
from tf1compat.engines.streams import UNEVEN, Stream
from tf1compat.graph import ops
from tf1compat.pipeline.stages import Batch, Bucket, Map, Stage

#: Bounds the chunks that are on their way from the workers.
_OUTSTANDING_REQUESTS = 8


def remote_part(root: Stage) -> Stage:
    """The stage up to which workers take over. Batches are formed here, so that only one can be short.

    Every worker would start a seeded op from the same state, so their ops must run without seeds. A decoder whose
    ops share a seed to stay in step, as an image's crop and its mask's do, therefore stays here too.
    """
    stages = list(root.walk())
    for stage in stages:
        if len(stage.sources) > 1:
            raise ops.declined(
                stage.op, "a service can divide only a pipeline with a single source", "Run it without the service."
            )
    uses = Counter(filter(None, map(ops.seeds_of, root.random_ops)))

    def stays_here(stage: Stage) -> bool:
        if isinstance(stage, Map):
            draws = (op for branch in stage.branches for op in branch.ops if ops.is_random(op))
            return any(uses[seeds] > 1 for seeds in map(ops.seeds_of, draws) if seeds)
        return isinstance(stage, Batch | Bucket)

    part = next((stage.source for stage in stages if stays_here(stage)), root)
    for op in part.decoder_ops():
        if ops.kind(op) in ops.PYTHON:
            raise ops.declined(op, "a py_func cannot run on a service's workers", "Run it without the service.")
    return part


def distribute(stream: Stream, address: str, workers: WorkerWatch) -> Stream:
    """Have the workers make `stream`. If one of them dies, the result fails and does not just end short."""
    send = tf.data.experimental.service.distribute(
        processing_mode=tf.data.experimental.service.ShardingPolicy.DYNAMIC,
        service=address,
        compression=None,
        max_outstanding_requests=_OUTSTANDING_REQUESTS,
    )
    received = stream.dataset.apply(send)

    def raise_if_lost() -> bool:
        if failure := workers.check():
            raise RuntimeError(failure)
        return False

    # This adds no element. It looks once more when the last has come.
    ending = tf.data.Dataset.range(1).filter(lambda _: tf.reshape(tf.numpy_function(raise_if_lost, [], tf.bool), []))
    nothing = ending.map(lambda _: tf.experimental.Optional.empty(received.element_spec).get_value())
    return Stream(received.concatenate(nothing), None if stream.chunk is None else UNEVEN)
