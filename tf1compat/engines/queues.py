"""The queue engine: the script's own producers, readers and runners, copied into a graph and session of their own."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any

import tensorflow as tf

from tf1compat.engines import sizes
from tf1compat.graph import ops
from tf1compat.hooks.sessions import PrivateSession
from tf1compat.pipeline.description import Description
from tf1compat.pipeline.stages import Map
from tf1compat.pipeline.state import initialise_tables
from tf1compat.pipeline.variants import copy_graph

_LIGHT_BYTES = 1 << 15
#: Ops that may take long, whatever the size of what comes out.
_HEAVY = {"Enter", "ReadFile", "DecodeJpeg", "DecodePng", "DecodeImage", *ops.PYTHON, *ops.FUNCTIONAL}


def batches(description: Description) -> Generator[tuple[Any, ...], None, None]:
    """Yield the flat outputs of each step. The threads are joined however the iteration ends.

    If a runner fails, its own error is raised, and not the OutOfRangeError that the closed queue gives.
    """
    outputs, runners = copy_graph(description)
    graph = ops.tensors_of(outputs)[0].graph
    coordinator = tf.compat.v1.train.Coordinator(clean_stop_exception_types=())
    with graph.as_default():
        counters = [_zeroed(op) for op in graph.get_operations() if ops.kind(op) in ops.VARIABLES]
    # -1 runs each op on the thread that made it ready.
    threads = -1 if _is_light(description) else 0
    session = PrivateSession(graph, tf.compat.v1.ConfigProto(inter_op_parallelism_threads=threads))
    ended = False
    try:
        initialise_tables(session)
        session.run(counters)
        for runner in runners:
            runner.create_threads(session, coordinator, daemon=True, start=True)
        while True:
            yield session.run(outputs)
    except (tf.errors.OutOfRangeError, tf.errors.CancelledError):
        ended = True
    finally:
        coordinator.request_stop()
        try:
            coordinator.join()
        except tf.errors.OpError:
            # A record that the caller never reached is no concern of theirs.
            if ended:
                raise
        finally:
            session.close()


def _is_light(description: Description) -> bool:
    """Whether the decoders' ops are so small that handing each to another thread costs more than running it."""
    if any(ops.kind(op) in _HEAVY for op in description.root.decoder_ops()):
        return False
    return all(sizes.widest_bytes(stage) <= _LIGHT_BYTES for stage in description.stages(Map))


def _zeroed(counter: tf.Operation) -> tf.Operation:
    """An op that sets an epoch counter's variable to 0."""
    zero = tf.constant(0, tf.int64)
    if counter.type == "VarHandleOp":
        return tf.raw_ops.AssignVariableOp(resource=counter.outputs[0], value=zero)
    return tf.raw_ops.Assign(ref=counter.outputs[0], value=zero).op
