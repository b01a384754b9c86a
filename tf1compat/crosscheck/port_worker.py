"""The far end of `Port`. It is run as a script and imports nothing of tf1compat, so the port sees plain TensorFlow."""

from __future__ import annotations

import importlib.util
import os
import pickle
import sys
import time
import traceback
from collections.abc import Iterator, Mapping
from typing import Any

_REPLY_BYTES = 4 << 20
_REPLY_SECONDS = 0.05


class _Missing(Exception):
    pass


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


class _Worker:
    def __init__(self) -> None:
        self.module: Any = None
        self.elements: Iterator[Any] = iter(())
        self.structure: Any = None

    def open(self, path: str, function: str, folder: str) -> None:
        os.chdir(folder)
        if self.module is None:
            sys.path.insert(0, os.path.dirname(path))
            sys.argv = [path]
            name = os.path.splitext(os.path.basename(path))[0]
            name = "ported_input" if name in sys.modules else name
            spec = importlib.util.spec_from_loader(name, importlib.machinery.SourceFileLoader(name, path))
            assert spec and spec.loader
            self.module = sys.modules[name] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(self.module)
        if not callable(getattr(self.module, function, None)):
            raise _Missing(f"{path} has no function {function}")
        self.dataset = getattr(self.module, function)()
        if not hasattr(self.dataset, "element_spec"):
            raise TypeError(f"{function}() returned {type(self.dataset).__name__}, and not a tf.data.Dataset")
        self.elements = iter(self.dataset)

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
    libraries = os.path.dirname(os.__file__), os.path.dirname(os.path.abspath(__file__))
    frames = [f for f in traceback.extract_tb(error.__traceback__) if not f.filename.startswith((*libraries, "<"))]
    places = [f"{f.filename}:{f.lineno}: {f.line}" for f in frames if "-packages" not in f.filename]
    lines = [line.rpartition("}} ")[2] for line in str(error).split("[[")[0].strip().splitlines() if line.strip()]
    return [*places[-1:], f"{type(error).__name__}: " + "\n".join(lines[-8:])]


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
        pickle.dump(reply, replies)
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
