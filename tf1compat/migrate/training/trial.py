"""Runs a written train.py for a few steps without letting it write, and reports what it did.

Started as `python trial.py FOLDER SCRATCH`, as plain TensorFlow 2. It imports nothing of tf1compat's.
It reads its orders from one file in SCRATCH, and leaves its findings in another.
"""

from __future__ import annotations

import builtins
import copy
import io
import os
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

ORDERS, FINDINGS = "orders.pickle", "findings.pickle"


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
        is_written = is_users and set(mode) & set("wax+")
        return open_file(moved(os.fsdecode(file)) if is_written else file, mode, *rest, **options)

    builtins.open = io.open = guarded_open
    os.mkdir = _only_in(scratch, os.mkdir)
    tf.io.gfile.makedirs = _only_in(scratch, tf.io.gfile.makedirs)
    for name in ("remove", "unlink", "rmdir", "rename", "replace"):
        setattr(os, name, _only_in(scratch, getattr(os, name)))


def _only_in(scratch: str, change: Callable[..., None]) -> Callable[..., None]:
    def guarded(path: Any, *rest: Any, **options: Any) -> None:
        if os.path.abspath(os.fsdecode(path)).startswith(scratch):
            change(path, *rest, **options)

    return guarded


def fingerprint(value: Any) -> float:
    """A number itself, or one that all but tells an array from any other."""
    import numpy as np

    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        return 0.0
    return float(array.ravel().astype(np.float64) @ np.cos(np.arange(array.size)))


def run_loop(steps: int, methods: list[str], scratch: str) -> tuple[Any, list[tuple[str, dict[str, float]]]]:
    """The Trainer after some steps, and each call of `methods` with what it was fed."""
    import train

    trainers, calls, originals = [], [], {}

    def watched(name: str, method: Any) -> Callable[..., Any]:
        def call(*args: Any, **fed: Any) -> Any:
            calls.append((name, {key: fingerprint(value) for key, value in fed.items()}))
            return method(*args, **fed)

        originals[call] = name, method
        return call

    def watched_fed_by(call: Any, *iterators: Any) -> Callable[..., Any]:
        name, method = originals[call]
        return watched(name, fed_by(method, *iterators))

    def watched_train(flags: Any, trainer: Any, checkpoints: Any) -> None:
        trainers.append(copy.copy(trainer))
        for name in methods:
            setattr(trainer, name, watched(name, getattr(trainer, name)))
        original(flags, trainer, checkpoints)

    original, train.train = train.train, watched_train
    fed_by: Any = getattr(train, "fed_by", None)
    train.fed_by = watched_fed_by
    sys.argv[1:] = ["--steps", str(steps), "--save-v1", os.path.join(scratch, "end")]
    train.main()
    return trainers[0], calls


def evaluate(trainer: Any, state: dict[str, Any], calls: list[tuple[str, list[Any], list[str]]]) -> list[list[Any]]:
    """For each call of a method, its results and then the variables that it writes."""
    import checkpoints
    import tensorflow as tf

    variables = {name: checkpoints.find(trainer, checkpoints.NAMES["variables"][name]) for name in state}
    for name, value in state.items():
        variables[name].assign(value)
    found = []
    for method, arguments, writes in calls:
        results = getattr(trainer, method)(*(tf.SparseTensor(*x) if isinstance(x, tuple) else x for x in arguments))
        values = [*tf.nest.flatten(results, expand_composites=True), *(variables[name] for name in writes)]
        found.append([each.numpy() for each in values if each is not None])
    return found


def main(folder: str, scratch: str) -> None:
    sys.path[0] = folder
    steps, methods, state, evaluations = pickle.loads(Path(scratch, ORDERS).read_bytes())
    divert_writing(scratch)
    trainer, calls = run_loop(steps, methods, scratch)
    results = evaluate(trainer, state, evaluations)
    Path(scratch, FINDINGS).write_bytes(pickle.dumps((calls, results)))


if __name__ == "__main__":
    main(*sys.argv[1:])
