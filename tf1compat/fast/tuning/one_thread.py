"""Runs a small step on the script's own thread alone. Waking other threads would take longer than its ops do.

A session has no setting for this that holds for just one kind of run. So this calls the two functions of TensorFlow's
runtime with which tf.data and the thread pools set up their own threads.
"""

from __future__ import annotations

import copy
import ctypes
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tf1compat.fast.tuning.step import Outline
from tf1compat.graph import ops
from tf1compat.graph.internals import callable_options, runtime_library, session_callable
from tf1compat.hooks.sessions import Session

Call = Callable[..., list[Any]]
#: Two flags of a byte each: results that are too small become zero, and such inputs count as zero.
_FLUSHING = ctypes.c_uint16(0x0101)


class _Runtime(NamedTuple):
    get_threads: Callable[[], int]
    set_threads: Callable[[int], object]
    get_denormals: Callable[[], int]
    set_denormals: Callable[[object], object]


_SYMBOLS = (
    "_ZN10tensorflow26GetPerThreadMaxParallelismEv",
    "_ZN10tensorflow26SetPerThreadMaxParallelismEi",
    "_ZN3tsl4port16GetDenormalStateEv",
    "_ZN3tsl4port16SetDenormalStateERKNS0_13DenormalStateE",
)


def suits(outline: Outline) -> bool:
    """An op that waits, as a dequeue does, would leave the rest of the step to another thread."""
    return all(ops.is_random(op) or op.type == "Const" for op in outline.kept)


def prepared(session: Session, options: callable_options) -> Call:
    """`session_callable`, on one thread. Raises if this build of TensorFlow has no way to do that."""
    inline = copy.deepcopy(options)
    inline.run_options.inter_op_thread_pool = -1
    return functools.partial(_alone, _runtime(), session_callable(session, inline))


@functools.cache
def _runtime() -> _Runtime:
    library = runtime_library()
    runtime = _Runtime(*(getattr(library, symbol) for symbol in _SYMBOLS))
    tiny = np.float32(1e-40)
    if _alone(runtime, lambda: [tiny * np.float32(2)])[0] != 0 or tiny * np.float32(2) == 0:
        raise RuntimeError("this thread can't be made to treat the smallest floats as TensorFlow's threads do")
    return runtime


def _alone(runtime: _Runtime, call: Call, *values: np.ndarray) -> list[Any]:
    threads, denormals = runtime.get_threads(), ctypes.c_uint16(runtime.get_denormals())
    try:
        runtime.set_threads(1)
        runtime.set_denormals(ctypes.byref(_FLUSHING))
        return call(*values)
    finally:
        runtime.set_denormals(ctypes.byref(denormals))
        runtime.set_threads(threads)
