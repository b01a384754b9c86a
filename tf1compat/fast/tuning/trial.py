"""Tries rewrites of a step on copies of its variables, and keeps those that give the same results in less time."""

from __future__ import annotations

import copy
import statistics
import time
import zlib
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tf1compat.fast.report import in_brief
from tf1compat.fast.tuning import one_thread, onednn, pooled_norms, rnn, strides, winograd, xla
from tf1compat.fast.tuning.agreement import Original, Values
from tf1compat.fast.tuning.step import Outline, Step
from tf1compat.graph import ops, steps
from tf1compat.graph.internals import callable_options, old_control_flow, session_callable
from tf1compat.graph.ops import Op
from tf1compat.hooks.sessions import PrivateSession

#: In the order that they are tried, each on top of those that were kept.
REWRITES: dict[str, Callable[[Step], bool]] = {
    "fused RNN loops": rnn.rewrite,
    "unstrided convolutions": strides.rewrite,
    "Winograd convolutions": winograd.rewrite,
    "oneDNN convolutions": onednn.rewrite,
    "pooling before batch norm": pooled_norms.rewrite,
    "XLA": xla.rewrite,
}
#: Tried last. It changes no op, only who runs them.
ONE_THREAD = "one thread"
#: A step that takes longer has enough work for every core.
_MOST_SECONDS_ON_ONE_THREAD = 0.005
#: A rewrite that gains less than this is not worth its change in rounding.
_LEAST_GAIN = 1.03
_LEAST_TURNS, _SECONDS_PER_TURN = 5, 0.02
#: A close call gets more rounds of turns.
_MOST_ROUNDS, _SECONDS_PER_ROUND = 4, 0.4
#: After a compilation, it takes this long until the system has spread TensorFlow's threads over the cores again.
_WARM_UP_SECONDS = 0.2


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

    def keeping(self, name: str, step: Step, gain: float) -> Outcome:
        return Outcome(step, [*self.kept, name], self.gain * gain, self.refused)


def best_form(outline: Outline, sample: Sample, advance: Callable[[int], None]) -> Outcome:
    """Nothing here touches the script's session. `advance` is told of each of `REWRITES` that is done with."""
    outcome = Outcome(Step(outline), [], 1.0, {})
    best: _Trial | None = None
    as_built = outcome.step

    def results_from(variables: Values) -> Values:
        # A new session each time, so that its random ops start again.
        return _Trial(as_built, sample._replace(variables=variables)).results

    for name, rewrite in REWRITES.items():
        try:
            step = Step(outline)
            for earlier in outcome.kept:
                REWRITES[earlier](step)
            if not rewrite(step):
                continue
            if best is None:
                best = _Trial(as_built, sample)
                original = Original(best.results, sample.variables, results_from)
            trial = _Trial(step, sample)
            if differing := original.first_difference(trial.results):
                outcome.refused[name] = f"it gave other values for {differing}"
            elif (gain := _gain(best, trial)) < _LEAST_GAIN:
                outcome.refused[name] = f"it ran at {gain:.2f} times the speed"
            else:
                outcome, best = outcome.keeping(name, step, gain), trial
        except Exception as error:
            # The script's own step is always there, so no fault of ours need stop it.
            outcome.refused[name] = f"it could not be tried ({in_brief(error)})"
        finally:
            advance(1)
    return _with_one_thread(outcome, best, sample) if one_thread.suits(outline) else outcome


def _with_one_thread(outcome: Outcome, best: _Trial | None, sample: Sample) -> Outcome:
    try:
        best = best or _Trial(outcome.step, sample)
        if best.seconds() > _MOST_SECONDS_ON_ONE_THREAD:
            return outcome
        if (gain := _gain(best, best.on_one_thread())) >= _LEAST_GAIN:
            return outcome.keeping(ONE_THREAD, outcome.step, gain)
        outcome.refused[ONE_THREAD] = f"it ran at {gain:.2f} times the speed"
    except Exception as error:
        outcome.refused[ONE_THREAD] = f"it could not be tried ({in_brief(error)})"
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
        self._options = callable_options(feed=list(sample.inputs), fetch=fetched, target=[step.done.name])
        self._inputs = list(sample.inputs.values())
        self._call = session_callable(self._session, self._options)
        self._call(*self._inputs)

    def on_one_thread(self) -> _Trial:
        """The same ops in the same session."""
        other = copy.copy(self)
        other._call = one_thread.prepared(self._session, self._options)
        other._call(*self._inputs)
        return other

    def seconds(self, span: float = _SECONDS_PER_TURN) -> float:
        """How long one step takes, of those that start within `span` seconds."""
        start, count = time.perf_counter(), 0
        while (spent := time.perf_counter() - start) < span:
            self._call(*self._inputs)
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


def _gain(old: _Trial, new: _Trial) -> float:
    """The two take turns, so that a busy moment on the machine slows both."""
    new.seconds(_WARM_UP_SECONDS)
    gains: list[float] = []
    for _ in range(_MOST_ROUNDS):
        end = time.perf_counter() + _SECONDS_PER_ROUND
        while len(gains) < _LEAST_TURNS or time.perf_counter() < end:
            gains.append(old.seconds() / new.seconds())
        low, _, high = statistics.quantiles(gains)
        if not low < _LEAST_GAIN < high:
            break
    return statistics.median(gains)
