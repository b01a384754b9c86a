"""Someone's own tf.data function, run in a process of its own as plain TensorFlow 2."""

from __future__ import annotations

import contextlib
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Generator
from typing import IO, TYPE_CHECKING, Any

from tf1compat._environment import AT_START
from tf1compat._messages import BadInput
from tf1compat.crosscheck.outline import Outline
from tf1compat.crosscheck.verdict import Difference

if TYPE_CHECKING:
    from tf1compat.crosscheck.batches import Batch, DrawLog, Pin

_WORKER = os.path.join(os.path.dirname(os.path.abspath(__file__)), "port_worker.py")
_START_SECONDS = 300


def split_target(text: str) -> tuple[str, str]:
    """Split FILE:FUNCTION, where the function may be left out."""
    path, _, function = text.rpartition(":")
    return (path, function) if path and function.isidentifier() and not os.path.exists(text) else (text, "make_dataset")


class Port:
    """The process starts at once, to import TensorFlow early; the port's own code runs only when it is opened."""

    def __init__(self, path: str, function: str = "make_dataset", patience: float = 60) -> None:
        if not os.path.isfile(path):
            raise BadInput(f"cannot read the port {path}: no such file")
        self._path, self._function, self._patience = os.path.abspath(path), function, patience
        self.structure: Any = None
        self.outline = Outline()
        self.pin: Pin | None = None
        self._process = subprocess.Popen(
            [sys.executable, "-B", _WORKER],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"TF_CPP_MIN_LOG_LEVEL": "3", **AT_START},
        )
        self._replies: queue.Queue[Any] = queue.Queue()
        self._ready = self._is_busy = False
        threading.Thread(target=self._listen, args=(self._process.stdout,), daemon=True).start()

    def _listen(self, pipe: IO[bytes]) -> None:
        with pipe, contextlib.suppress(EOFError, pickle.UnpicklingError):
            while True:
                self._replies.put(pickle.load(pipe))
        self._replies.put(("died", None))

    def _reply(self, seconds: float, ignore_failure: bool = False) -> Any:
        try:
            kind, content = self._replies.get(timeout=seconds)
        except queue.Empty:
            raise Difference(
                f"the port gave no batch for {seconds:g} s",
                "A filter that drops everything, under repeat(), does that. If it is only slow, raise --timeout.",
            ) from None
        if kind == "died":
            raise Difference(f"the port's process ended with status {self._process.wait()}")
        if kind == "missing":
            raise BadInput(content)
        if kind == "failed" and not ignore_failure:
            raise Difference("the port crashed", *content)
        return content

    def _send(self, *request: Any) -> None:
        if not self._ready:
            self._ready = self._reply(_START_SECONDS)
        if self._is_busy:
            # Batches that were asked for ahead of need, and any failure among them, are of no more interest.
            self._is_busy = False
            self._reply(self._patience, ignore_failure=True)
        assert self._process.stdin
        with contextlib.suppress(BrokenPipeError):
            pickle.dump(request, self._process.stdin)
            self._process.stdin.flush()
        self._is_busy = True

    def _receive(self) -> Any:
        self._is_busy = False
        return self._reply(self._patience)

    def _ask(self, *request: Any) -> Any:
        self._send(*request)
        return self._receive()

    def open(self) -> Generator[Batch, None, None]:
        from tf1compat.crosscheck.batches import Sparse

        pin = tuple(self.pin) if self.pin else None
        self.outline = Outline(*self._ask("open", self._path, self._function, os.getcwd(), pin))
        self._send("next")
        while True:
            self.structure, batches = self._receive()
            if not batches:
                return
            # The port makes its next batches while these are compared.
            self._send("next")
            for batch in batches:
                yield tuple(Sparse(*column) if isinstance(column, tuple) else column for column in batch)

    def draw_logs(self) -> list[DrawLog]:
        from tf1compat.crosscheck.batches import DrawLog

        return [DrawLog(*log) for log in self._ask("draw_logs")]

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        with contextlib.suppress(BrokenPipeError):
            if self._process.stdin:
                self._process.stdin.close()
