"""Runs a written train.py for a few steps without letting it write, and reports the training calls that it made.

Started as `python trial.py FOLDER STEPS SCRATCH METHOD...`, as plain TensorFlow 2. It imports nothing of tf1compat's.
"""

from __future__ import annotations

import builtins
import json
import os
import sys
from collections.abc import Callable
from typing import Any


def divert_writing(scratch: str) -> None:
    """Send checkpoints, summaries and files to `scratch`. The user's own folders may hold a real run."""
    import checkpoints
    import tensorflow as tf

    def moved(path: Any) -> str:
        return os.path.join(scratch, os.path.basename(os.fspath(path)) or "folder")

    save, make_writer, open_file = checkpoints.Checkpoints.save, tf.summary.create_file_writer, builtins.open
    checkpoints.Checkpoints.save = lambda self, prefix, *rest, **options: save(self, moved(prefix), *rest, **options)
    tf.summary.create_file_writer = lambda folder, **options: make_writer(os.path.join(scratch, "summaries"), **options)
    tf.train.latest_checkpoint = lambda folder: None

    def guarded_open(file: Any, mode: str = "r", *rest: Any, **options: Any) -> Any:
        is_users = not isinstance(file, int) and not os.path.abspath(os.fsdecode(file)).startswith(scratch)
        return open_file(
            moved(os.fsdecode(file)) if is_users and set(mode) & set("wax+") else file, mode, *rest, **options
        )

    builtins.open = guarded_open
    os.mkdir = _only_in(scratch, os.mkdir)
    tf.io.gfile.makedirs = _only_in(scratch, tf.io.gfile.makedirs)


def _only_in(scratch: str, make_folder: Callable[..., None]) -> Any:
    return lambda path, *rest, **options: (
        make_folder(path, *rest, **options) if os.path.abspath(path).startswith(scratch) else None
    )


def main(folder: str, steps: str, scratch: str, *methods: str) -> None:
    sys.path[0] = folder
    import numpy as np
    import train

    divert_writing(scratch)
    calls = []

    def watched(name: str, method: Any) -> Callable[..., Any]:
        def call(*args: Any, **fed: Any) -> Any:
            calls.append([name, {key: float(value) for key, value in fed.items() if np.ndim(value) == 0}])
            return method(*args, **fed)

        return call

    def watched_train(flags: Any, trainer: Any, checkpoints: Any) -> None:
        for name in methods:
            setattr(trainer, name, watched(name, getattr(trainer, name)))
        original(flags, trainer, checkpoints)

    original, train.train = train.train, watched_train
    saved = os.path.join(scratch, "end")
    sys.argv[1:] = ["--steps", steps, "--save-v1", saved]
    train.main()
    with open(os.path.join(scratch, "calls.json"), "w", encoding="utf-8") as file:
        json.dump(calls, file)


if __name__ == "__main__":
    main(*sys.argv[1:])
