"""Tries rewrites of a step on copies of its variables, and keeps those that give the same results in less time."""

from __future__ import annotations

import copy
import functools
import statistics
import time
import zlib
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tf1compat.fast.report import in_brief
from tf1compat.fast.tuning import onednn, rnn, strides, xla
from tf1compat.fast.tuning.step import Outline, Step
from tf1compat.graph import ops, steps
from tf1compat.graph.internals import callable_options, old_control_flow, session_callable
from tf1compat.graph.ops import Op
from tf1compat.hooks.sessions import PrivateSession

#: In the order that they are tried, each on top of those that were kept.
REWRITES: dict[str, Callable[[Step], bool]] = {
    "fused RNN loops": rnn.rewrite,
    "unstrided convolutions": strides.rewrite,
    "oneDNN convolutions": onednn.rewrite,
    "XLA": xla.rewrite,
}
#: A rewrite that gains less than this is not worth its change in rounding.
_LEAST_GAIN = 1.05
_TURNS, _SECONDS_PER_TURN = 5, 0.03
#: Rounding alone gives about 1e-6, but it can tip a ReLU or a max pool, which moves a gradient by far more.
_TOLERANCE = 5e-3
#: A gradient that should be zero, as a bias's is before a batch norm, is all rounding. This is of the largest.
_NOISE = 1e-5


class Sample(NamedTuple):
    """What one real step was given."""

    #: By the name of the copy's placeholder.
    inputs: Mapping[str, np.ndarray]
    #: By the name of the variable's op.
    variables: Mapping[str, np.ndarray]
    config: tf.compat.v1.ConfigProto | None


class Outcome(NamedTuple):
    """The best form of a step."""

    step: Step
    kept: list[str]
    gain: float
    #: For each rewrite that applied and was not kept, why.
    refused: dict[str, str]


def best_form(outline: Outline, sample: Sample) -> Outcome:
    """Nothing here touches the script's session."""
    outcome = Outcome(Step(outline), [], 1.0, {})
    best: _Trial | None = None
    expected: dict[str, np.ndarray] = {}
    for name, rewrite in REWRITES.items():
        try:
            step = Step(outline)
            for earlier in outcome.kept:
                REWRITES[earlier](step)
            if not rewrite(step):
                continue
            if best is None:
                best = _Trial(outcome.step, sample)
                expected = best.results
            trial = _Trial(step, sample)
            if differing := _first_difference(expected, trial.results):
                outcome.refused[name] = f"it gave other values for {differing}"
            elif (gain := _gain(best, trial)) < _LEAST_GAIN:
                outcome.refused[name] = f"it ran at {gain:.2f} times the speed"
            else:
                outcome, best = Outcome(step, [*outcome.kept, name], outcome.gain * gain, outcome.refused), trial
        except Exception as error:
            # The script's own step is always there, so no fault of ours need stop it.
            outcome.refused[name] = f"it could not be tried ({in_brief(error)})"
    return outcome


class _Trial:
    """One form of a step, in a session of its own."""

    def __init__(self, step: Step, sample: Sample) -> None:
        definition, random = step.definition(), {op.name for op in step.outline.copied if ops.is_random(op)}
        for node in (node for node in definition.node if node.name in random):
            # Every form must get the same draws.
            node.attr["seed"].i = 1 + zlib.crc32(node.name.encode())
        with tf.Graph().as_default() as graph, old_control_flow():
            tf.graph_util.import_graph_def(definition, name="")
            loads = [_load(graph.get_operation_by_name(name), value) for name, value in sample.variables.items()]
        self._session = PrivateSession(graph, copy.deepcopy(sample.config))
        self._session.run(loads, {load.inputs[1]: v for load, v in zip(loads, sample.variables.values(), strict=True)})
        #: The fetches, and what each variable is updated with.
        self.results: dict[str, np.ndarray] = self._session.run(_telling_tensors(step), dict(sample.inputs))
        fetched = [result.name for result in step.results]
        options = callable_options(feed=list(sample.inputs), fetch=fetched, target=[step.done.name])
        self._run = functools.partial(session_callable(self._session, options), *sample.inputs.values())
        self._run()

    def seconds(self) -> float:
        """How long one step takes."""
        start, count = time.perf_counter(), 0
        while (spent := time.perf_counter() - start) < _SECONDS_PER_TURN:
            self._run()
            count += 1
        return spent / count


def _load(variable: Op, value: np.ndarray) -> Op:
    handle, fed = variable.outputs[0], tf.compat.v1.placeholder(variable.get_attr("dtype"))
    if variable.type == "VarHandleOp":
        return tf.raw_ops.AssignVariableOp(resource=handle, value=fed)
    return tf.raw_ops.Assign(ref=handle, value=fed, validate_shape=False).op


def _telling_tensors(step: Step) -> dict[str, str]:
    """By what each is, the names of the tensors in which a wrong rewrite would show.

    New weights would show less than their gradients do, and would race with the ops that still read the old ones.
    """
    outline, guarded = step.outline, ops.guarded(step.outline.copied)
    found = {
        tensor.name: result.name
        for tensor, result in zip((*outline.fetched, *outline.given), step.results, strict=True)
        if not any(map(steps.is_optimizer_update, steps.needed_ops([result])))
    }
    writes = [op for op in outline.copied if steps.writes_variable(op)]
    if guarded.issuperset(steps.training_updates(outline.copied)):
        raise RuntimeError("its updates are inside a tf.cond, where their gradients can't be compared")
    for write in (write for write in writes if write not in guarded):
        for index, tensor in enumerate(step.graph.get_operation_by_name(write.name).inputs):
            if ops.kind(ops.origin(tensor).op) not in ops.VARIABLES:
                found[f"input {index} of {write.name}"] = tensor.name
    return found


def _first_difference(expected: Mapping[str, np.ndarray], found: Mapping[str, np.ndarray]) -> str | None:
    """The first result that differs by more than rounding explains. Text, such as a summary, is not compared."""
    numbers = {name: np.asarray(value) for name, value in expected.items() if np.asarray(value).dtype.kind in "fiub"}
    updates = [value for name, value in numbers.items() if name.startswith("input ") and value.dtype.kind == "f"]
    largest = max((_size(value) for value in updates if value.ndim), default=0)
    for name, value in numbers.items():
        if value.shape != np.shape(found[name]):
            return name
        # Written so that a NaN differs.
        if not _size(value.astype(np.float64) - found[name]) <= _TOLERANCE * _size(value) + _NOISE * largest:
            return name
    return None


def _size(values: np.ndarray) -> float:
    """The root of the mean square."""
    return float(np.linalg.norm(np.ravel(values).astype(np.float64))) / max(values.size, 1) ** 0.5


def _gain(old: _Trial, new: _Trial) -> float:
    """The two take turns, so that a busy moment on the machine slows both."""
    return statistics.median(old.seconds() / new.seconds() for _ in range(_TURNS))
