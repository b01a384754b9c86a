"""Holds the Trainer's other methods, such as validation, against the script's graph.

The training judge sees only the runs that train. Each other method is called once, from the script's weights.
"""

from __future__ import annotations

import contextlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from tf1compat.codegen.training.scope import is_switch
from tf1compat.graph import ops, steps
from tf1compat.migrate.training.program import Program
from tf1compat.migrate.training.runs import Run
from tf1compat.training.description import Training
from tf1compat.training.lifting import variables_of

#: As a share of the largest value in a result.
_TOLERANCE = 1e-3


@dataclass(frozen=True)
class Evaluation:
    method: str
    #: An array for each tensor, a bool for a switch, and a tuple for a sparse tensor.
    arguments: list[Any]
    #: The names of the variables that it writes.
    writes: list[str]
    #: The script's results, then the new values of those variables.
    expected: list[np.ndarray]


@dataclass(frozen=True)
class Evaluations:
    #: The values of the script's variables, by name, from which the first call starts.
    state: dict[str, np.ndarray]
    calls: list[Evaluation]
    #: The methods that could not be compared, because they draw random numbers or their inputs are unknown.
    skipped: list[str]


def of(program: Program, training: Training) -> Evaluations:
    """What the script's graph gives for each method that does not train. Those that write do so, and come last."""
    held = program.written.old_names["variables"]
    runs = [run for run in program.runs if not run.trains and run.method.name not in program.written.plain_reads]
    variables = {each.op.name: each for each in variables_of(training.graph) if each.op.name in held and runs}
    state = {
        name: np.array(x)
        for name, x in training.session.run({n: variables[n] for n in variables if n in training.start}).items()
    }
    for name in variables.keys() - state.keys():
        # A metric's variable may have no value yet.
        with contextlib.suppress(tf.errors.OpError):
            state[name] = np.array(training.session.run(variables[name]))
    found = {
        run.method.name: _evaluate(run, training, {name: variables[name] for name in state})
        for run in sorted(runs, key=lambda x: bool(x.writes))
    }
    return Evaluations(state, list(filter(None, found.values())), [name for name in found if not found[name]])


def _evaluate(run: Run, training: Training, variables: dict[str, tf.Variable]) -> Evaluation | None:
    method, session = run.method, training.session
    writes = sorted({steps.written_variable(write).name for write in run.writes})
    feeds, draws = _feeds(ops.tensors_of(method.parameters.values()), training), any(map(ops.is_random, method.needed))
    if feeds is None or not variables.keys() >= set(writes) or (draws and writes):
        return None

    def results() -> list[np.ndarray]:
        fetched = session.run([method.fetched, method.targets], feeds)[0]
        return list(map(np.array, [*fetched, *session.run([variables[name] for name in writes])]))

    # Inputs that were made up may not suit it.
    with contextlib.suppress(tf.errors.OpError, ValueError):
        expected = results()
        # Dropout that keeps everything draws numbers to no effect.
        if not draws or all(all(map(np.array_equal, expected, results())) for _ in range(8)):
            return Evaluation(method.name, [_argument(x, feeds) for x in method.parameters.values()], writes, expected)
    return None


def _feeds(tensors: list[tf.Tensor], training: Training) -> dict[tf.Tensor, np.ndarray] | None:
    """Values from the call of the script's that had most of them, and made-up ones for the rest."""
    calls = [*training.evaluations, *training.steps[0]]
    seen = max((call.values for call in calls), key=lambda values: sum(each.name in values for each in tensors))
    rows = next((len(seen[each.name]) for each in tensors if np.ndim(seen.get(each.name, 0))), 2)
    random, feeds = np.random.RandomState(0), {}
    for tensor in tensors:
        dtype = tensor.dtype.as_numpy_dtype
        if tensor.name in seen:
            feeds[tensor] = np.asarray(seen[tensor.name], dtype)
        elif tensor.dtype == tf.string or (tensor.shape.rank is None and not is_switch(tensor)):
            return None
        elif not tensor.shape.rank:
            feeds[tensor] = np.asarray(not is_switch(tensor), dtype)
        else:
            shape = [rows if size is None else size for size in tensor.shape.as_list()]
            feeds[tensor] = random.uniform(0, 1 if tensor.dtype.is_floating else 2, shape).astype(dtype)
    return feeds


def _argument(value: tf.Tensor | tf.SparseTensor, feeds: dict[tf.Tensor, np.ndarray]) -> Any:
    if isinstance(value, tf.SparseTensor):
        return tuple(feeds[part] for part in ops.tensors_of([value]))
    return bool(feeds[value]) if is_switch(value) else feeds[value]


def difference(expected: list[np.ndarray], given: list[np.ndarray]) -> str | None:
    """How the first result that differs does so."""
    if len(expected) != len(given):
        return f"{len(given)} results where the script has {len(expected)}"
    for old, new in zip(map(np.asarray, expected), map(np.asarray, given), strict=True):
        if old.shape != new.shape:
            return f"a result of shape {new.shape} where the script's is {old.shape}"
        if old.dtype.kind == "f":
            scale = np.abs(old[np.isfinite(old)]).max(initial=0)
            wrong = ~np.isclose(new, old, rtol=0, atol=_TOLERANCE * scale + 1e-7, equal_nan=True)
        else:
            wrong = np.asarray(old != new)
        # Among thousands of predicted classes, rounding decides a few near ties.
        if wrong.sum() > (0 if old.dtype.kind == "f" else old.size // 1000):
            return f"{new[wrong].flat[0]} where the script gives {old[wrong].flat[0]}"
    return None
