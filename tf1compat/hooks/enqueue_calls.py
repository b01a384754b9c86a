"""The call that a QueueRunner's thread makes for each record. For small records it costs more than decoding does."""

from __future__ import annotations

import contextlib
import os
import threading
import weakref
import zlib
from collections.abc import Callable

import tensorflow as tf

from tf1compat.graph import ops, steps
from tf1compat.graph.internals import callable_options, session_callable
from tf1compat.graph.ops import Op

_MOST_NUMBERS = 1 << 14
_MOST_THREADS = 2
_SLOW = ops.PYTHON | {"ReadFile", "WholeFileReader", "ReaderReadUpTo"}
_QUICK_DECODERS = {"DecodeRaw", "DecodeCSV"}
_lock = threading.Lock()


def prepared(session: tf.compat.v1.Session, enqueue: Op, threads: int) -> Callable[[], object]:
    """A function that runs `enqueue`, for one of a runner's `threads`. TensorFlow finds its executor only once."""
    is_light = threads <= _MOST_THREADS and _is_light(enqueue)
    if is_light:
        _keep_to_one_core(enqueue)
    with _lock:
        # Threads share the call, since each would optimise the ops again and hold its own copy of their constants.
        calls = vars(session).setdefault("_tf1compat_enqueue_calls", weakref.WeakValueDictionary())
        call = calls.get(enqueue)
        if call is None:
            options = callable_options(target=[enqueue.name])
            if is_light:
                # Without the pool, the reader's own thread goes on to decode. That saves two changes of thread.
                options.run_options.inter_op_thread_pool = -1
            call = calls[enqueue] = session_callable(session, options)
        return call


def _keep_to_one_core(enqueue: Op) -> None:
    """This thread and the reader's, which it starts, only take turns. Waking another core costs more than a record."""
    # Only Linux has these calls, and a sandbox may refuse them.
    with contextlib.suppress(AttributeError, OSError):
        cores = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, [cores[(os.getpid() + zlib.crc32(enqueue.name.encode())) % len(cores)]])


def _is_light(enqueue: Op) -> bool:
    """Whether it reads one small record. Heavier decoding needs the pool, in which several threads can work at once."""
    needed = steps.needed_ops([enqueue])
    kinds = set(map(ops.kind, needed))
    if ops.kind(enqueue) != "QueueEnqueue" or "ReaderRead" not in kinds or kinds & _SLOW:
        return False
    if any(kind.startswith("Decode") for kind in kinds - _QUICK_DECODERS):
        return False
    return all((tensor.shape.num_elements() or 0) <= _MOST_NUMBERS for op in needed for tensor in op.outputs)
