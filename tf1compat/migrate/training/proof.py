"""Proves a written program in fresh processes: its datasets, its step, and then train.py as a whole."""

from __future__ import annotations

import json
import math
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import tensorflow as tf

from tf1compat import crosscheck
from tf1compat._environment import AT_START
from tf1compat._messages import Unsupported, counted
from tf1compat.codegen.literals import call
from tf1compat.codegen.module import identifier, indented
from tf1compat.codegen.training.scope import is_switch
from tf1compat.crosscheck.training import TrainingPort, arguments, compare_training
from tf1compat.migrate import proof
from tf1compat.migrate.training.program import Program
from tf1compat.migrate.training.runs import Run
from tf1compat.training import description
from tf1compat.training.description import Training

ANYWAY = "--no-verify writes it anyway, to finish by hand and check with `tf1compat compare --training --against`."
#: A large model takes minutes to build and trace on a small machine.
_PATIENCE_SECONDS = 900
_TRIAL_STEPS = 12
#: Past this many numbers to train, the trial takes two steps.
_MOST_NUMBERS_IN_LONG_TRIAL = 200_000


@dataclass(frozen=True)
class Proof:
    #: By the name of each dataset's function.
    inputs: dict[str, crosscheck.Verdict]
    step: crosscheck.Verdict
    #: What running train.py showed.
    trial: str


def verify(program: Program, training: Training, settings: crosscheck.Settings) -> Proof:
    """Raise Unsupported unless the program does what the script did."""
    with tempfile.TemporaryDirectory(prefix="tf1compat-") as scratch:
        folder = os.path.join(scratch, "program")
        staged = proof.staged(program.inputs, folder).files if program.inputs else {}
        save({**program.files, **staged, "port.py": _port(program, training).encode()}, folder)
        port = TrainingPort(os.path.join(folder, "port.py"), "port", _PATIENCE_SECONDS)
        step = compare_training(training, port)
        if step.status:
            details = (line.replace(folder + os.sep, "") for line in step.details)
            raise _refusal(training, f"its step could not be proved: {step.headline}", *details)
        trial = _try(program, training, folder, os.path.join(scratch, "output"))
    return Proof(proof.verify(program.inputs, settings) if program.inputs else {}, step, trial)


def save(files: Mapping[str, bytes], folder: str) -> None:
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def _refusal(training: Training, reason: str, *details: str) -> Unsupported:
    return Unsupported(f"{training.location}: nothing was written, because {reason}", *details, ANYWAY)


def _run_for(described: description.Run, program: Program, training: Training) -> Run:
    for run in program.runs:
        if run.writes >= set(described.writes) and run.trains == bool(described.updates):
            return run
    raise _refusal(
        training, f"every step makes the run at {described.location}, which could not be carried over", *program.to_do
    )


def _port(program: Program, training: Training) -> str:
    """A module that offers the program's step as `compare --training` takes a port."""
    columns = [*tf.nest.flatten(next(arguments.batch_forms(training))), *arguments.settings_of(training)]
    names: list[str] = []
    given: dict[tuple[int | None, str], str] = {}
    for column in columns:
        names.append(identifier(column.first.name.rpartition("/")[2], {*names, "trainer", "losses", "results"}))
        for position, each in column.places:
            given[position, each.tensor.name] = given[None, each.tensor.name] = names[-1]
    lines = ["losses = []"]
    for position, described in enumerate(training.runs):
        run = _run_for(described, program, training)

        def source(value: tf.Tensor | tf.SparseTensor, position: int = position) -> str:
            if isinstance(value, tf.SparseTensor):
                return call("tf.SparseTensor", *map(source, (value.indices, value.values, value.dense_shape)))
            name = given.get((position, value.name)) or given.get((None, value.name), "None")
            return f"bool({name})" if is_switch(value) else name

        flat = tf.nest.flatten(run.method.results)
        stepping = call(f"trainer.{run.method.name}", *map(source, run.method.parameters.values()))
        lines.append(f"results = tf.nest.flatten({stepping})")
        lines += [
            f"losses.append(results[{index}])" for loss in run.losses for index, each in enumerate(flat) if each is loss
        ]
    body = [
        f"trainer = Trainer({'parse_flags([])' if program.written.takes_flags else ''})",
        f"def step({', '.join(names)}):",
        *indented([*lines, "return losses"]),
        "variables = Checkpoints(trainer).variables",
        f"unused = {sorted(program.written.old_names['unused'])!r}",
        "return step, {k: v for k, v in variables.items() if not isinstance(v, Power) and k not in unused}",
    ]
    imports = [
        "import tensorflow as tf",
        "from checkpoints import Checkpoints, Power",
        "from train import Trainer, parse_flags",
    ]
    return "\n".join([*imports, "def port():", *indented(body)]) + "\n"


def _try(program: Program, training: Training, folder: str, scratch: str) -> str:
    """Run train.py, and hold the training calls that its loop makes against those that the script's made."""
    numbers = sum(math.prod(each.shape) for each in training.variables)
    count = min(len(training.steps), _TRIAL_STEPS if numbers < _MOST_NUMBERS_IN_LONG_TRIAL else 2)
    methods = [run.method.name for run in program.runs if run.trains]
    os.mkdir(scratch)
    command = [sys.executable, "-B", str(Path(__file__).with_name("trial.py")), folder, str(count), scratch, *methods]
    environment = {"TF_CPP_MIN_LOG_LEVEL": "3", **AT_START, "TF_USE_LEGACY_KERAS": "0", "KERAS_BACKEND": "tensorflow"}
    try:
        done = subprocess.run(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_PATIENCE_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise _refusal(training, f"train.py did not take {counted(count, 'step')} in {_PATIENCE_SECONDS} s") from None
    if done.returncode or not os.path.exists(os.path.join(scratch, "calls.json")):
        lines = done.stderr.replace(folder + os.sep, "").strip().splitlines()
        own = [index for index, line in enumerate(lines) if 'File "train.py"' in line][-1:]
        raise _refusal(
            training, "its train.py failed", *(line for index in own for line in lines[index : index + 2]), *lines[-3:]
        )
    made = json.loads(Path(scratch, "calls.json").read_text(encoding="utf-8"))
    ran = f"It took {counted(count, 'step')} and saved a checkpoint"
    if training.notes:
        return f"{ran}. The order of its calls was not compared, since the script's own changes."
    old = [each for step in training.steps[:count] for each in step if each.run.updates]
    expected = [_run_for(each.run, program, training) for each in old]
    if [name for name, _ in made] != [run.method.name for run in expected]:
        raise _refusal(
            training,
            f"its loop made {counted(len(made), 'training call')} where the script's made {len(old)}, "
            "or made them in another order",
        )
    for number, ((_, fed), run, each) in enumerate(zip(made, expected, old, strict=True), 1):
        for name, value in fed.items():
            if not math.isclose(value, before := float(each.values[run.fed[name].name]), rel_tol=1e-6):
                raise _refusal(
                    training,
                    f"in training call {number} its loop gave {value:g} as {name}, and the script's {before:g}",
                )
    alike = ", with the same settings" if any(fed for _, fed in made) else ""
    return f"{ran}, and made the script's training calls in the same order{alike}."
