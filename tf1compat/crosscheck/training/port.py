"""The judge's end of a port, which runs in a process of its own as plain TensorFlow 2 and Keras 3."""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from tf1compat._environment import AT_START
from tf1compat._locations import is_user_file
from tf1compat._messages import BadInput
from tf1compat.crosscheck.verdict import Difference

if TYPE_CHECKING:
    import numpy as np

    from tf1compat.crosscheck.training.protocol import Inventory, Outcome, Signature, Step

_START_SECONDS = 300
#: A model with more weights than this takes longer to build and to trace, and gets more time in proportion.
_WEIGHTS_OF_SMALL_MODEL = 40


class Crashed(Difference):
    """The port raised an exception. Its process can still be asked."""


class TrainingPort:
    """The process starts at once, to import TensorFlow early. The port's own code runs only when it is opened.

    The port sees the environment that tf1compat was started with, and no GPU, whose rounding is coarser.
    Variables are known by their position in the `Inventory`.
    """

    def __init__(self, path: str, function: str, patience: float = 60) -> None:
        """`patience` is how many seconds the port may take to be built, or over one step."""
        if not os.path.isfile(path):
            raise BadInput(f"cannot read the port {path}: no such file")
        self._path, self._function, self._patience = os.path.abspath(path), function, patience
        environment = {"TF_CPP_MIN_LOG_LEVEL": "3", **AT_START, "CUDA_VISIBLE_DEVICES": "-1"}
        environment |= {"TF_USE_LEGACY_KERAS": "0", "KERAS_BACKEND": "tensorflow"}
        self._has_started, self._seconds = False, patience
        #: Where the process writes its stack, on a fatal signal or on SIGUSR1.
        self._stacks = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115
        self._pipe, theirs = multiprocessing.Pipe()
        with theirs:
            descriptors = [theirs.fileno(), self._stacks.fileno()]
            self._process = subprocess.Popen(
                [sys.executable, "-B", "-m", f"{__package__}.worker", *map(str, descriptors)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=descriptors,
                env=environment,
            )

    def open(self, weights: int = 0) -> Signature:
        """Import the port's file, and call its function. `weights` is how many variables the script trains."""
        self._seconds = self._patience * max(1, round(weights / _WEIGHTS_OF_SMALL_MODEL))
        if not self._has_started:
            self._reply(_START_SECONDS, "start")
            self._has_started = True
        return self._ask("open", self._path, self._function)

    def warm_up(self, step: Step) -> Inventory:
        """Take a few steps, to learn what the port keeps and whether it accepts these arguments."""
        return self._ask("warm_up", step)

    def reset(self, first_step: int = 0) -> None:
        """Put the port as it was when new, but with its counters at `first_step`."""
        self._ask("reset", first_step)

    def assign(self, values: dict[int, np.ndarray]) -> None:
        self._ask("assign", values)

    def read(self, variables: Sequence[int]) -> list[np.ndarray]:
        return self._ask("read", variables)

    def samples(self) -> list[np.ndarray]:
        """A sample of every variable."""
        return self._ask("samples")

    def scalars(self) -> list[float]:
        """Every single number that the port keeps, in a variable or in Python."""
        return self._ask("scalars")

    def step(self, step: Step) -> Outcome:
        return self._ask("step", step)

    def predict(self, inputs: Any, training: bool, step: Step) -> list[np.ndarray]:
        """A Keras model's outputs."""
        return self._ask("predict", inputs, training, step)

    def initial_values(self, variables: Sequence[int], size: int) -> list[list[np.ndarray]]:
        """For each of `variables`, samples of up to `size` elements from several new ports. No step may follow."""
        return self._ask("initial_values", variables, size)

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._pipe.close()
        self._stacks.close()

    def _ask(self, *request: Any) -> Any:
        with contextlib.suppress(ConnectionError):
            self._pipe.send(request)
        return self._reply(self._seconds, "be built" if request[0] == "open" else "finish a step")

    def _reply(self, seconds: float, task: str) -> Any:
        kind = "busy"
        while kind == "busy":
            if not self._pipe.poll(seconds):
                self._process.send_signal(signal.SIGUSR1)
                time.sleep(1)
                advice = "If it is only slow, raise --timeout."
                raise Difference(f"the port did not {task} in {seconds:g} s", *self._last_place(), advice)
            try:
                kind, content = self._pipe.recv()
            except (EOFError, ConnectionError):
                status = self._process.wait()
                how = f"status {status}" if status >= 0 else f"signal {-status} ({signal.strsignal(-status)})"
                raise Difference(f"the port's process ended with {how}", *self._last_place()) from None
        if kind == "refused":
            raise BadInput(*content)
        if kind == "crashed":
            raise Crashed("the port crashed", *content)
        return content

    def _last_place(self) -> list[str]:
        self._stacks.seek(0)
        frames = re.findall(r'File "(.+)", line (\d+)', self._stacks.read())
        own = [f"{path}:{line}" for path, line in frames if is_user_file(path) and "__autograph_generated" not in path]
        return [f"It was at {place}." for place in own[:1]]
