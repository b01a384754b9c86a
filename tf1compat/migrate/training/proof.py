"""Proves a written program in fresh processes: its datasets, its step, and then train.py as a whole."""

from __future__ import annotations

import contextlib
import dataclasses
import math
import os
import pickle
import re
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from tf1compat import crosscheck
from tf1compat._environment import AT_START
from tf1compat._messages import BadInput, Unsupported, counted
from tf1compat.codegen.literals import call
from tf1compat.codegen.module import identifier, indented
from tf1compat.codegen.training.scope import PASSES_ON, is_switch
from tf1compat.crosscheck.training import TrainingPort, arguments, compare_training
from tf1compat.graph import ops
from tf1compat.graph.steps import written_variable
from tf1compat.migrate import proof
from tf1compat.migrate.training import evaluations, trial
from tf1compat.migrate.training.program import Program
from tf1compat.migrate.training.runs import Run
from tf1compat.training import description
from tf1compat.training.description import Role, Training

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
    #: What running train.py and the Trainer's other methods showed, and what it could not.
    trial: list[str]


def verify(program: Program, training: Training, settings: crosscheck.Settings) -> Proof:
    """Raise Unsupported unless the program does what the script did."""
    regular = _regular_part(training)
    with tempfile.TemporaryDirectory(prefix="tf1compat-") as scratch:
        folder = os.path.join(scratch, "program")
        staged = proof.staged(program.inputs, folder).files if program.inputs else {}
        save({**program.files, **staged, "port.py": _port(program, regular).encode()}, folder)
        port = TrainingPort(os.path.join(folder, "port.py"), "port", _PATIENCE_SECONDS)
        # The trial runs beside the judge, since much of the time of each goes on starting and tracing.
        with contextlib.closing(port), contextlib.closing(_Trial(program, training, folder)) as running:
            try:
                step = compare_training(regular, port)
            except BadInput as error:
                raise _refusal(training, f"its step could not be proved: {error.args[0]}") from None
            if step.status:
                details = (line.replace(folder + os.sep, "") for line in step.details)
                raise _refusal(training, f"its step could not be proved: {step.headline}", *details)
            findings = running.findings()
    return Proof(proof.verify(program.inputs, settings) if program.inputs else {}, step, findings)


def _regular_part(training: Training) -> Training:
    """Without the assignments that only some steps make, such as halving a rate. They are the loop's to make."""
    regular = {run for run in training.runs if len(training.steps) > 1 or not _only_keeps_statistics(run, training)}
    steps = (tuple(x for x in step if x.run.updates or x.run in regular) for step in training.steps)
    return dataclasses.replace(training, steps=tuple(steps))


def _only_keeps_statistics(run: description.Run, training: Training) -> bool:
    """As a validation in training mode does. One step alone can't show that it is occasional, and the trial has it."""
    statistics = {each.name for each in training.with_role(Role.STATISTIC, Role.AVERAGE)}
    return statistics.issuperset(written_variable(write).name for write in run.writes)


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
            name = given.get((position, value.name)) or given.get((None, value.name))
            # Of the batches that a tf.cond chooses between, the judge has only the chosen one.
            chosen = ops.reachable(value.consumers(), lambda op: ops.consumers(op) if op.type in PASSES_ON else ())
            name = name or next(filter(None, (given.get((None, t.name)) for op in chosen for t in op.outputs)), "None")
            return f"bool({name})" if is_switch(value) else name

        flat = tf.nest.flatten(run.method.results)
        stepping = call(f"trainer.{run.method.name}", *map(source, run.method.parameters.values()))
        lines.append(f"results = tf.nest.flatten({stepping})")
        lines += [
            f"losses.append(results[{index}])" for loss in run.losses for index, each in enumerate(flat) if each is loss
        ]
    names_of = program.written.old_names
    held = names_of["variables"].keys() - set(names_of["local"])
    body = [
        f"trainer = Trainer({'parse_flags([])' if program.written.takes_flags else ''})",
        f"def step({', '.join(names)}):",
        *indented([*lines, "return losses or 0.0"]),
        "variables = Checkpoints(trainer).variables",
        *(f"variables[{name!r}].assign({value!r})" for name, value in program.preset.items() if name in held),
        f"unused = {sorted(names_of['unused'])!r}",
        "return step, {k: v for k, v in variables.items() if not isinstance(v, Power) and k not in unused}",
    ]
    imports = [
        "import tensorflow as tf",
        "from checkpoints import Checkpoints, Power",
        "from train import Trainer, parse_flags",
    ]
    return "\n".join([*imports, "def port():", *indented(body)]) + "\n"


def _between_steps(calls: list[tuple[str, dict[str, float]]], count: int) -> list[tuple[str, dict[str, float]]]:
    """The calls from the first training call, which has no name here, up to the last of `count`."""
    places = [index for index, (name, _) in enumerate(calls) if not name][:count]
    return calls[places[0] : places[-1]] if places else []


class _Trial:
    """train.py in a process of its own, which starts at once."""

    def __init__(self, program: Program, training: Training, folder: str) -> None:
        self._program, self._training, self._folder = program, training, folder
        self._scratch = Path(folder).with_name("output")
        numbers = sum(math.prod(each.shape) for each in training.variables)
        self._steps = min(len(training.steps), _TRIAL_STEPS if numbers < _MOST_NUMBERS_IN_LONG_TRIAL else 2)
        self._evaluations = evaluations.of(program, training)
        methods = [run.method.name for run in program.runs if run.writes]
        others = [(each.method, each.arguments, each.writes) for each in self._evaluations.calls]
        save({trial.ORDERS: pickle.dumps((self._steps, methods, self._evaluations.state, others))}, str(self._scratch))
        environment = {"TF_CPP_MIN_LOG_LEVEL": "3", **AT_START, "CUDA_VISIBLE_DEVICES": "-1", "MPLBACKEND": "Agg"}
        temporary = {"TMPDIR": str(self._scratch)}
        with open(self._scratch / "errors", "wb") as errors:
            self._process = subprocess.Popen(
                [sys.executable, "-B", trial.__file__, folder, str(self._scratch)],
                env=environment | {"TF_USE_LEGACY_KERAS": "0", "KERAS_BACKEND": "tensorflow", **temporary},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=errors,
            )

    def close(self) -> None:
        self._process.kill()
        self._process.wait()

    def findings(self) -> list[str]:
        """Wait for it. Raises Unsupported unless it did as the script did."""
        steps = counted(self._steps, "step")
        try:
            status = self._process.wait(_PATIENCE_SECONDS)
        except subprocess.TimeoutExpired:
            raise _refusal(self._training, f"train.py did not take {steps} in {_PATIENCE_SECONDS} s") from None
        if status or not (self._scratch / trial.FINDINGS).exists():
            errors = (self._scratch / "errors").read_text(errors="replace")
            lines = errors.replace(self._folder + os.sep, "").strip().splitlines()
            own = [index for index, line in enumerate(lines) if re.search(r'File "\w+\.py"', line)][-1:]
            quoted = [line for index in own for line in lines[index : index + 2]]
            raise _refusal(self._training, "its train.py failed", *dict.fromkeys([*quoted, *lines[-3:]]))
        calls, results = pickle.loads((self._scratch / trial.FINDINGS).read_bytes())
        training_methods = {run.method.name for run in self._program.runs if run.trains}
        return [
            f"train.py took {steps} and saved a checkpoint.",
            *self._judge_loop([each for each in calls if each[0] in training_methods]),
            *self._judge_assignments(calls, training_methods),
            *self._judge_others(results),
        ]

    def _judge_loop(self, made: list[tuple[str, dict[str, float]]]) -> list[str]:
        training = self._training
        if training.notes:
            return ["Not checked: the order of its training calls, since the script's own changes."]
        old = [each for step in training.steps[: self._steps] for each in step if each.run.updates]
        expected = [_run_for(each.run, self._program, training) for each in old]
        # One pass of the loop may make the same call twice, which the script's steps count as two.
        if [name for name, _ in made[: len(old)]] != [run.method.name for run in expected]:
            raise _refusal(training, "its loop does not make the script's training calls, in the script's order")
        others = set()
        for number, ((_, fed), run, each) in enumerate(zip(made, expected, old, strict=False), 1):
            for name, value in fed.items():
                before = each.values.get(run.fed[name].name)
                if before is None or math.isclose(value, trial.fingerprint(before), rel_tol=1e-5):
                    continue
                if not np.ndim(before):
                    reason = f"in training call {number} its loop gave {value:g} as {name}, and the script's {before}"
                    raise _refusal(training, reason)
                others.add(name)
        found = ["It made the script's training calls, in the same order and with the same settings."]
        if others:
            names = ", ".join(sorted(others))
            found.append(
                f"Not checked: what it feeds as {names}, which was other than in the script, as random data is."
            )
        return found

    def _judge_assignments(self, made: list[tuple[str, dict[str, float]]], training_methods: set[str]) -> list[str]:
        """Whether the calls that assign without training fall between the same steps, and are fed the same numbers."""
        runs = {frozenset(run.writes): run for run in self._program.runs if run.writes and not run.trains}
        old: list[tuple[str, dict[str, float]]] = []
        for each in (each for step in self._training.steps[: self._steps] for each in step):
            if each.run.updates:
                old.append(("", {}))
            elif run := runs.get(frozenset(each.run.writes)):
                fed: dict[str, Any] = {key: each.values.get(tensor.name) for key, tensor in run.fed.items()}
                old.append((run.method.name, {key: trial.fingerprint(x) for key, x in fed.items() if np.ndim(x) == 0}))
        names = sorted({name for name, _ in old if name})
        new = [("", {}) if name in training_methods else (name, fed) for name, fed in made]
        sides = [_between_steps([x for x in side if x[0] in ("", *names)], old.count(("", {}))) for side in (old, new)]
        if not any(name for name, _ in sides[0]):
            return []
        is_same = len(sides[0]) == len(sides[1]) and all(
            name == other and all(math.isclose(value, given[key], rel_tol=1e-5) for key, value in fed.items())
            for (name, fed), (other, given) in zip(*sides, strict=True)
        )
        if is_same:
            return [f"It called {', '.join(names)} at the script's steps, with the same settings."]
        return [
            f"Not checked: when and with what it calls {', '.join(names)}. That was other than in the script, "
            "as it is if a loss or a random number decides."
        ]

    def _judge_others(self, results: list[list[np.ndarray]]) -> list[str]:
        calls, skipped = self._evaluations.calls, self._evaluations.skipped
        for each, given in zip(calls, results, strict=True):
            if wrong := evaluations.difference(each.expected, given):
                raise _refusal(self._training, f"its Trainer.{each.method} gives {wrong}")
        found = []
        if calls:
            methods = ", ".join(each.method for each in calls)
            found.append(f"From the script's weights, these give the script's values: {methods}.")
        if skipped:
            found.append(f"Not checked: the values of {', '.join(skipped)}, whose inputs are random or unknown.")
        return found
