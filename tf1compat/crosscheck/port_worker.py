"""The far end of `Port`. It is run as a script, so the port sees plain TensorFlow.

Nothing of tf1compat is imported until the port's draws are to be pinned.
"""

from __future__ import annotations

import contextlib
import importlib.util
import os
import pickle
import sys
import time
import traceback
from collections.abc import Iterator, Mapping
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tf1compat.crosscheck.port_pins import PortPins

_HERE = os.path.dirname(os.path.abspath(__file__))
_REPLY_BYTES = 4 << 20
_REPLY_SECONDS = 0.05


class _Missing(Exception):
    """The port's file has no such function."""


def flatten(element: Any, leaves: list[Any]) -> Any:
    """Append an element's tensors to `leaves`, dicts in the order of their keys, and return its nest of indexes."""
    if isinstance(element, Mapping):
        return {key: flatten(element[key], leaves) for key in sorted(element, key=str)}
    if isinstance(element, tuple | list):
        return tuple(flatten(part, leaves) for part in element)
    leaves.append(element)
    return len(leaves) - 1


def _plain(value: Any) -> Any:
    import numpy as np

    if hasattr(value, "dense_shape"):
        return _plain(value.indices), _plain(value.values), _plain(value.dense_shape)
    if hasattr(value, "row_splits"):
        raise TypeError("it yields a RaggedTensor, which no queue could; use to_sparse() or to_tensor()")
    value = value.numpy() if hasattr(value, "numpy") else value
    return np.asarray(value, object if isinstance(value, bytes) else None)


def _untuned(dataset: Any) -> Any:
    """Dropping an iterator can wait long for its autotuning thread, which decides only speed and never values."""
    import tensorflow as tf

    if not isinstance(dataset, tf.data.Dataset):
        return dataset
    options = tf.data.Options()
    options.autotune.enabled = False
    return dataset.with_options(options)


def _load(name: str, path: str) -> ModuleType:
    spec = importlib.util.spec_from_loader(name, importlib.machinery.SourceFileLoader(name, path))
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


class _Worker:
    """Each public method answers one kind of request."""

    def __init__(self) -> None:
        self.module: ModuleType | None = None
        self.is_pinned = False
        self.pins: PortPins | None = None
        self.elements: Iterator[Any] = iter(())
        self.structure: Any = None
        self.outline_of = _load("tf1compat_outline", os.path.join(_HERE, "outline.py")).outline_of

    def open(self, path: str, function: str, folder: str, pin: tuple[int, frozenset[str]] | None) -> tuple[Any, ...]:
        """Start from the first batch, and return the dataset's outline."""
        os.chdir(folder)
        self.elements = iter(())
        if self.module is None:
            sys.path.insert(0, os.path.dirname(path))
            sys.path.append(os.path.dirname(os.path.dirname(_HERE)))
            sys.argv = [path]
        if pin:
            from tf1compat.crosscheck.port_pins import PortPins

            self.pins = PortPins(*pin)
        with self.pins.applied() if pin and self.pins else contextlib.nullcontext():
            # What the module built or traced as it was imported keeps the pin that it had then.
            if self.module is None or pin or self.is_pinned:
                name = self.module.__name__ if self.module else os.path.splitext(os.path.basename(path))[0]
                self.module = _load("ported_input" if not self.module and name in sys.modules else name, path)
            self.is_pinned = bool(pin)
            if not callable(getattr(self.module, function, None)):
                raise _Missing(f"{path} has no function {function}")
            self.dataset = getattr(self.module, function)()
        if not hasattr(self.dataset, "element_spec"):
            raise TypeError(f"{function}() returned {type(self.dataset).__name__}, and not a tf.data.Dataset")
        self.elements = iter(_untuned(self.dataset))
        return tuple(self.outline_of(self.dataset))

    def draw_logs(self) -> list[tuple[Any, ...]]:
        return list(map(tuple, self.pins.logs())) if self.pins else []

    def next(self) -> tuple[Any, list[Any]]:
        batches, size, deadline = [], 0, time.monotonic() + _REPLY_SECONDS
        for element in self.elements:
            leaves: list[Any] = []
            self.structure = flatten(element, leaves)
            batches.append([_plain(leaf) for leaf in leaves])
            size += sum(getattr(column, "nbytes", 0) for column in batches[-1])
            if size > _REPLY_BYTES or time.monotonic() > deadline:
                break
        return self.structure, batches


def describe_crash(error: BaseException) -> list[str]:
    """The port's own line that failed, and the error."""
    libraries = os.path.dirname(os.__file__), _HERE
    frames = [f for f in traceback.extract_tb(error.__traceback__) if not f.filename.startswith((*libraries, "<"))]
    frames = [f for f in frames if "__autograph_generated_file" not in f.filename]
    places = [f"{f.filename}:{f.lineno}: {f.line}" for f in frames if "-packages" not in f.filename]
    lines = [line.rpartition("}} ")[2] for line in str(error).split("[[")[0].strip().splitlines() if line.strip()]
    return [*places[-1:], f"{type(error).__name__}: " + "\n".join(lines[:1] + lines[1:][-8:])]


def _serve() -> None:
    requests, replies = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    del sys.path[0]
    # TensorFlow's start-up lines can't be switched off, only sent elsewhere.
    stderr, quiet = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(stderr, 1)
    os.dup2(quiet, 2)
    import tensorflow

    tensorflow.zeros(1)
    os.dup2(stderr, 2)
    worker, reply = _Worker(), ("ok", True)
    while True:
        pickle.dump(reply, replies, pickle.HIGHEST_PROTOCOL)
        replies.flush()
        method, *arguments = pickle.load(requests)
        try:
            reply = "ok", getattr(worker, method)(*arguments)
        except _Missing as error:
            reply = "missing", str(error)  # type: ignore[assignment]
        except (Exception, SystemExit) as error:
            reply = "failed", describe_crash(error)  # type: ignore[assignment]


if __name__ == "__main__":
    try:
        _serve()
    except (EOFError, BrokenPipeError, KeyboardInterrupt):
        os._exit(0)
