"""Holds each copied py_func against the original, call by call.

The original runs with NumPy 1's arithmetic and perhaps Python 2's, and the copy with today's. Where the pipeline draws
random numbers, a comparison of batches could miss the difference.
"""

from __future__ import annotations

import contextlib
import copy
import random
import time
import warnings
from collections.abc import Callable

import numpy as np
import tensorflow as tf

from tf1compat.engines import datasets
from tf1compat.graph import internals, ops
from tf1compat.graph.ops import Op
from tf1compat.hooks.sessions import PrivateSession
from tf1compat.pipeline.description import Description
from tf1compat.pipeline.state import initialise_tables

_MOST_CALLS = 1000
_MOST_BYTES = 64 << 20
_MOST_SECONDS = 10
Arguments = tuple[object, ...]


def check(description: Description, copies: dict[str, Callable[..., object]], tolerance: float) -> None:
    """Raise Unsupported if a copy answers otherwise. `copies` is by the name of the op."""
    members = [op for op in description.root.decoder_ops() if op.name in copies and op.type != "EagerPyFunc"]
    for op, calls in (_sample_calls(description, members) if members else {}).items():
        original, deadline = internals.python_function(op), time.monotonic() + _MOST_SECONDS
        for seed, arguments in enumerate(calls):
            old, new = (_result(function, arguments, seed) for function in (original, copies[op.name]))
            if not _same(old, new, tolerance) and _same(old, _result(original, arguments, seed), tolerance):
                raise ops.declined(
                    op,
                    f"the py_func {getattr(copies[op.name], '__name__', '')} gives other results outside tf1compat, "
                    "so nothing was written",
                    f"For {_brief(arguments)} it gave {_brief(old)}, and its copy gives {_brief(new)}.\n"
                    "NumPy 1 widened small integers where NumPy 2 wraps around, and Python 2's / rounded down. "
                    "Spell the conversion out in the function, as in int(pixel) or //, and migrate again.",
                )
            if time.monotonic() > deadline:
                break


def _sample_calls(description: Description, members: list[Op]) -> dict[Op, list[Arguments]]:
    """Run the pipeline for a while, and note what each function is given."""
    calls: dict[Op, list[Arguments]] = {op: [] for op in members}
    size, deadline = 0, time.monotonic() + _MOST_SECONDS

    def noting(op: Op) -> Callable[..., object]:
        original = internals.python_function(op)

        def note(*arguments: object) -> object:
            nonlocal size
            if len(calls[op]) < _MOST_CALLS and size < _MOST_BYTES:
                calls[op].append(copy.deepcopy(arguments))
                size += sum(np.asarray(argument).nbytes for argument in arguments)
            return original(*arguments)

        return note

    with contextlib.ExitStack() as stack:
        for op in members:
            stack.enter_context(internals.python_function_replaced(op, noting(op)))
        with tf.Graph().as_default() as graph:
            dataset = datasets.dataset(description)
            iterator = tf.compat.v1.data.make_initializable_iterator(dataset)
            step = tf.group(tf.nest.flatten(iterator.get_next(), expand_composites=True))
        with PrivateSession(graph) as session, contextlib.suppress(tf.errors.OutOfRangeError):
            initialise_tables(session)
            session.run(iterator.initializer)
            while max(map(len, calls.values())) < _MOST_CALLS and size < _MOST_BYTES and time.monotonic() < deadline:
                session.run(step)
    return calls


def _result(function: Callable[..., object], arguments: Arguments, seed: int) -> list[np.ndarray] | str:
    """What a function returns, with the same random draws for the same seed, or else what it raises."""
    random.seed(seed)
    np.random.seed(seed)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            result = function(*copy.deepcopy(arguments))
            return [np.asarray(part) for part in (result if isinstance(result, list | tuple) else [result])]
    except Exception as error:
        return f"{type(error).__name__}: {error}"


def _same(old: list[np.ndarray] | str, new: list[np.ndarray] | str, tolerance: float) -> bool:
    """Whether two results agree. Any two errors do."""
    if isinstance(old, str) or isinstance(new, str):
        return type(old) is type(new)
    if [part.shape for part in old] != [part.shape for part in new]:
        return False
    return all(
        np.allclose(a, b, tolerance, tolerance, equal_nan=True) if a.dtype.kind in "fc" else np.array_equal(a, b)
        for a, b in zip(old, new, strict=True)
    )


def _brief(values: Arguments | list[np.ndarray] | str) -> str:
    """Some values, shortened for a message."""
    if isinstance(values, str):
        return values
    return ", ".join(np.array2string(np.asarray(value).ravel(), threshold=8, separator=", ")[:100] for value in values)
