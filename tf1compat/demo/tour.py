"""Runs the demo's commands in a temporary folder, just as a user would type them, and checks what they give."""

from __future__ import annotations

import math
import os
import re
import shutil
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from tf1compat._messages import Error

SCRIPT = Path(__file__).with_name("train.py")
_CONVERT, _TRAIN, _COMPARE = "convert numpy strokes.npz -o train.tfrecords", "run train.py", "compare train.py"
_MIGRATE = "migrate --training -o new train.py"
_PICTURES, _SIDE = 1500, 12
_SECONDS_PER_COMMAND = 300


def give_tour(show: Callable[[str], None]) -> None:
    """Show each command and its output. Raises Error unless all four did their job."""

    def announce(title: str, command: str) -> None:
        show(f"\n{title}\n   $ tf1compat {command}")

    def quote(output: str) -> None:
        show(textwrap.indent(output.rstrip(), "   "))

    with tempfile.TemporaryDirectory(prefix="tf1compat-demo-") as folder, ThreadPoolExecutor(1) as background:
        images, labels = strokes()
        np.savez(os.path.join(folder, "strokes.npz"), image=images, label=labels)
        shutil.copy(SCRIPT, folder)

        announce(f"1. Write {len(labels):,} small pictures as TFRecords", _CONVERT)
        quote(_run(_CONVERT, folder))

        # Most of the wait is TensorFlow starting, so let two commands do that at once.
        migration = background.submit(_run, _MIGRATE, folder)
        announce("2. Train a TensorFlow 1 script that reads them through queue runners, unchanged", _TRAIN)
        quote(log := _run(_TRAIN, folder))
        quote(loss_verdict(log))

        announce("3. Check that tf.data gives the same examples as the script's queues", _COMPARE)
        # The first line is the verdict; the evidence below it is more than a first look needs.
        quote(_run(_COMPARE, folder).partition("\n")[0])

        announce("4. Write the whole program as Keras 3 and tf.data, and verify it", _MIGRATE)
        quote(migration.result().rstrip().rpartition("\n")[0])
        quote("Its model's forward pass is now:")
        model = Path(folder, "new", "model.py").read_text(encoding="utf-8")
        quote(model[model.rindex("    def call") :])


def strokes() -> tuple[np.ndarray, np.ndarray]:
    """Noisy pictures of a stroke in one of four directions, at any place, with the direction as the label."""
    random = np.random.RandomState(0)
    rows, columns = np.indices((_SIDE, _SIDE))
    directions = np.stack([rows, columns, rows + columns, rows - columns]) % _SIDE
    labels = random.randint(len(directions), size=_PICTURES)
    ink = directions[labels] == random.randint(_SIDE, size=(_PICTURES, 1, 1))
    return (155 * ink + random.randint(100, size=ink.shape)).astype(np.uint8), labels


def loss_verdict(log: str) -> str:
    losses = [float(number) for number in re.findall(r"loss (\S+)", log)] or [math.nan]
    if not losses[-1] < losses[0] / 4:
        raise Error("the demo's script ran, but its loss did not clearly fall", *log.splitlines())
    return f"The loss fell from {losses[0]:.3f} to {losses[-1]:.3f}."


def _run(command: str, folder: str) -> str:
    # TensorFlow leaves temporary files, and Keras and the Matplotlib that it imports leave settings.
    places = dict.fromkeys(("TMPDIR", "KERAS_HOME", "MPLCONFIGDIR"), folder)
    environment = {**os.environ, **places, "PYTHONIOENCODING": "utf-8"}
    if (home := str(SCRIPT.parents[2])) not in sys.path[1:]:  # A checkout that is not installed.
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, [home, os.environ.get("PYTHONPATH")]))
    try:
        result = subprocess.run(
            [sys.executable, "-m", "tf1compat", *command.split()],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_SECONDS_PER_COMMAND,
        )
    except subprocess.TimeoutExpired:
        raise Error(f"`tf1compat {command}` did not finish in {_SECONDS_PER_COMMAND} seconds") from None
    if result.returncode:
        output = (result.stdout + result.stderr).splitlines()
        raise Error(f"`tf1compat {command}` failed with status {result.returncode}", *output)
    return result.stdout
