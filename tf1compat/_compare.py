"""`tf1compat compare`, for a test suite."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tf1compat._messages import BadInput
from tf1compat.crosscheck import Port, Settings, Verdict, compare_engines, compare_port
from tf1compat.crosscheck.port import split_target

if TYPE_CHECKING:
    from tf1compat._pipeline import Pipeline


def compare(
    old: Pipeline | str | os.PathLike[str],
    against: Any = None,
    *,
    args: Sequence[str] = (),
    tolerance: float | None = None,
    limit: int = Settings.limit,
    training: bool = False,
    match: Mapping[str, str] | None = None,
) -> Verdict:
    """Cross-check queues against tf.data. The result is true on a match, so `assert compare(...)` explains a failure.

    Args:
        old: A Pipeline, or the path of a script, which is run with `args` in a process of its own.
        against: "port.py:make_dataset"; or, for a Pipeline, also a dataset or a function that returns one.
            By default, the pipeline's own tf.data form.
        tolerance: Floats agree where |old - new| <= tolerance * (1 + |old|); by default 1e-5. With `training`,
            variables agree within this share of their step; by default 3e-4.
        limit: The most examples to read in one run of either side.
        training: Compare a script's training step with the port `against`, as `compare --training` does.
        match: With `training`, corrections to the matching: the port's name for a variable, by its old name.

    Returns:
        An object with `verdict`, `examples`, `details` and `status`. For a script with several pipelines, the worst.
    """
    if training:
        return _of_training(old, against, args, tolerance, match or {})
    if match:
        raise BadInput("match pairs the variables of a training step, so it needs training=True")
    tolerance = Settings.tolerance if tolerance is None else tolerance
    settings = Settings(tolerance, limit)
    is_path = isinstance(against, str | os.PathLike)
    if isinstance(old, str | os.PathLike):
        if against is not None and not is_path:
            raise BadInput('a script is compared in another process, so give its port as "port.py:make_dataset"')
        options = [f"--tolerance={tolerance!r}", f"--limit={limit}", *([f"--against={against}"] if is_path else [])]
        return _of_script([*options, "--", os.fspath(old), *map(str, args)])
    from tf1compat._pipeline import Pipeline
    from tf1compat.crosscheck.sides import InProcess

    if not isinstance(old, Pipeline):
        raise BadInput(f"compare takes a Pipeline or a script's path, not {type(old).__name__}", "See tf1compat.lift.")
    if against is None:
        return compare_engines(old._description, settings)
    port = Port(*split_target(os.fspath(against))) if is_path else InProcess(against)
    return compare_port(old._description, port, settings)


def _of_training(
    script: object, port: object, args: Sequence[str], tolerance: float | None, match: Mapping[str, str]
) -> Verdict:
    if not (isinstance(script, str | os.PathLike) and isinstance(port, str | os.PathLike)):
        raise BadInput('with training=True, give the path of a script and its port as "port.py:function"')
    options = ["--training", f"--against={os.fspath(port)}", *(f"--match={old}={new}" for old, new in match.items())]
    if tolerance is not None:
        options.append(f"--tolerance={tolerance!r}")
    entry = _report([*options, "--", os.fspath(script), *map(str, args)])["training"]
    return Verdict(entry["name"], entry["verdict"], entry["headline"], tuple(entry["details"]), 0, entry["evidence"])


def _report(words: list[str]) -> dict[str, Any]:
    """Run `tf1compat compare`, and return its JSON."""
    with tempfile.TemporaryDirectory() as folder:
        report = os.path.join(folder, "report.json")
        command = [sys.executable, "-m", "tf1compat", "compare", f"--report={report}", *words]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
        if not os.path.exists(report):
            raise BadInput(done.stderr[-2000:].strip() or f"the comparison ended with status {done.returncode}")
        with open(report, encoding="utf-8") as file:
            return json.load(file)


def _of_script(words: list[str]) -> Verdict:
    content = _report(words)
    worst = max(content["pipelines"], key=lambda entry: (entry["status"] == 1, entry["status"]))
    details = (*worst["details"], *filter(None, [content["stop"]]))
    return Verdict(worst["name"], worst["verdict"], worst["headline"], details, worst["examples"], worst["evidence"])
