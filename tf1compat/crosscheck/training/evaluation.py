"""Compares a Keras model's inference with the script's evaluation, where the script has one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tf1compat.crosscheck.training.arguments import Column
from tf1compat.crosscheck.training.findings import Findings, Mismatch
from tf1compat.crosscheck.training.port import Crashed
from tf1compat.crosscheck.training.protocol import Pinning, Step
from tf1compat.crosscheck.training.sides import Pairing, Sides
from tf1compat.crosscheck.training.trial import Conditions, norm, run_trial
from tf1compat.graph import ops, steps
from tf1compat.training.description import Call, Input, Role, Run, Training

#: For each of a model's outputs, how far it is from each tensor of a call, in their order.
Gaps = Sequence[dict[str, float]]
#: A model may end in the activation that the old loss had built in.
_ENDINGS: tuple[Callable[[np.ndarray], np.ndarray], ...] = (
    lambda logits: logits,
    lambda logits: np.exp(logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True)),
    lambda logits: np.exp(-np.logaddexp(0, -logits)),
)


def compare_evaluation(sides: Sides, pairing: Pairing, is_model: bool, findings: Findings) -> None:
    training = sides.training
    calls = [call for call in training.evaluations if _has_own_mode(training, call)] or list(
        _with_training_off(training)
    )
    if not is_model:
        if calls:
            findings.not_checked.append("Evaluation mode, which a step function does not have. A compiled model does.")
        return
    # A few steps, so that the moving statistics are no longer 0 and 1.
    trial = run_trial(sides, pairing, Conditions(3))
    step = next(call for call in trial.records[0].calls if call.run.updates)
    if calls and _largest(in_training := _gaps(sides, pairing, step, training=True)) == 0:
        for call in calls:
            if (gap := _largest(_gaps(sides, pairing, call, training=False), in_training)) == 0:
                findings.checked.append(f"The model's inference agrees with the evaluation mode ({call.run.location}).")
                return
            # A script may well evaluate on the batch's own statistics.
            if gap and _largest(_gaps(sides, pairing, call, training=True), in_training):
                raise Mismatch(
                    "the training steps agree, but evaluation does not",
                    f"In evaluation mode ({call.run.location}), the model's output is off by {gap:.2g} of its size.",
                    cause="evaluation-mode",
                )
    if calls:
        findings.not_checked.append("Evaluation mode, since the script's does not line up with the model's output.")
    else:
        findings.not_checked.append("Inference, since the script was not seen to evaluate in a mode of its own.")


def _settings(call: Call) -> dict[str, Any]:
    return {each.tensor.name: call.values[each.tensor.name].item() for each in call.run.inputs if each.is_setting}


def _has_own_mode(training: Training, call: Call) -> bool:
    """Whether an evaluation switches something, or runs a second copy of the model."""
    read = {tensor.name for op in call.run.needed for tensor in op.inputs}
    own, of_steps = _settings(call), [_settings(each) for each in training.steps[0]]
    if any(own.get(name) != value for settings in of_steps for name, value in settings.items() if name in read):
        return True
    weights = {each.source.op for each in training.with_role(Role.WEIGHT)}
    reads = ops.reachable(
        weights, lambda op: [c for c in ops.consumers(op) if c.type in ("Identity", "ReadVariableOp")]
    )
    users = {user for op in reads for user in ops.consumers(op)} - reads
    return any(ops.kind(op) in ("MatMul", "Conv2D", "Gather") for op in (users & call.run.needed) - training.needed)


def _with_training_off(training: Training) -> Iterator[Call]:
    """The step's own run with `is_training` off and nothing dropped, for a script that has not evaluated yet."""
    call = next(call for call in training.steps[0] if call.run.updates)
    changes = {}
    for each in (each for each in call.run.inputs if each.is_setting and each.is_used):
        value, name = call.values[each.tensor.name], each.name.lower()
        if value.dtype == bool and value and ("train" in name or "phase" in name):
            changes[each.tensor.name] = np.array(False)
        elif value.dtype.kind == "f" and ("keep" in name or _is_keep_prob(each)):
            changes[each.tensor.name] = np.ones_like(value)
    if changes:
        yield Call(call.run, call.values | changes)


def _is_keep_prob(each: Input) -> bool:
    users = [user for op in each.tensor.consumers() if op.type == "Sub" for user in ops.consumers(op)]
    return any(op.type == "GreaterEqual" and "dropout" in op.name for op in users)


def _largest(gaps: Gaps, in_training: Gaps = ()) -> float | None:
    """The gap of the worst output: 0 if all agree, and None if they can't be compared.

    An output stands for the last tensor that it equals in training. If the call has no such, for its nearest.
    """
    if not (gaps and all(gaps)):
        return None
    found = []
    for own, known in zip(gaps, in_training or [{}] * len(gaps), strict=False):
        same = [name for name, gap in known.items() if gap == 0 and name in own]
        found.append(own[same[-1]] if same else min(own.values()))
    return max(found)


def _gaps(sides: Sides, pairing: Pairing, call: Call, training: bool) -> Gaps:
    variables = {op.name for op in call.run.needed if ops.kind(op) in ops.VARIABLES}
    weights, averages = ({each.name for each in sides.training.with_role(role)} for role in (Role.WEIGHT, Role.AVERAGE))
    inputs = _inputs_for(sides.training, pairing.binding.arguments[0], call)
    if inputs is None or not weights <= variables or (averages & variables and not call.run.updates):
        return []
    pinning = Pinning.CONSTANT if pairing.pinning is pairing.pinning.unmirrored else Pinning.CONSTANT_MIRRORED
    sides.share_weights(pairing)
    try:
        # Dropout that is left on shows by its scale.
        outputs = sides.port.predict(inputs, training, Step((), pinning))
    except Crashed:
        return []
    gaps = []
    for output in outputs:
        tensors = _shaped_like(sides, call.run, output)
        found = []
        for replay in (sides.twin, sides.old):
            sides.copies.draws.pin(pinning, 0)
            found.append([np.asarray(value) for value in replay.run(call, also=tensors, writes=False)[1]])
        rows = [(t.name, old, twin) for t, twin, old in zip(tensors, *found, strict=True) if old.size == output.size]
        gaps.append({name: _beyond_noise(output, old, twin, sides.tolerance) for name, old, twin in rows})
    return gaps


def _beyond_noise(output: np.ndarray, old: np.ndarray, twin: np.ndarray, tolerance: float) -> float:
    gaps = []
    for ending in _ENDINGS:
        expected, strayed = (ending(np.reshape(each, output.shape or 1).astype(np.float64)) for each in (old, twin))
        error, size = norm(output - expected), norm(expected) or 1.0
        gaps.append(0.0 if error <= tolerance / 3 * size + 10 * norm(strayed - expected) else error / size)
    return float(np.nan_to_num(gaps, nan=np.inf).min())


def _shaped_like(sides: Sides, run: Run, output: np.ndarray) -> list[tf.Tensor]:
    def may_fit(shape: tf.TensorShape) -> bool:
        return shape.num_elements() == output.size if shape.is_fully_defined() else shape.rank != 0

    backward = ops.reachable(filter(steps.is_gradient, run.needed), ops.consumers) | ops.descendants(
        run.updates, run.needed
    )
    forward = ops.in_order(sides.copies.of_run(run).visible - backward - set(run.writes))
    return [each for op in forward for each in op.outputs if each.dtype.is_floating and may_fit(each.shape)]


def _inputs_for(training: Training, columns: Any, call: Call) -> Any:
    """The model's inputs, from a call's values. None unless that call takes the like of each, and prepares it alike."""
    free, values = [each for each in call.run.inputs if each.is_used and not each.is_setting], []
    flat: Sequence[Column] = tf.nest.flatten(columns)
    for column in flat:
        position, wanted = column.places[0]
        alike = [each for each in free if each.tensor is wanted.tensor] or [
            each
            for each in free
            if each.tensor.dtype == wanted.tensor.dtype
            and each.tensor.shape[1:].is_compatible_with(wanted.tensor.shape[1:])
            and _preparation(each, call.run) == _preparation(wanted, training.runs[position])
        ]
        if not alike:
            return None
        free.remove(alike[0])
        values.append(call.values[alike[0].tensor.name])
    return tf.nest.pack_sequence_as(columns, values)


def _preparation(given: Input, run: Run) -> Counter[str]:
    """The types of the ops that work on an input before any variable does."""
    after_variables = ops.descendants((op for op in run.needed if ops.kind(op) in ops.VARIABLES), run.needed)
    before = {op for op in run.needed - after_variables if not steps.is_gradient(op)}
    found = ops.descendants(before.intersection(given.tensor.consumers()), before)
    return Counter(op.type for op in found if op.outputs and op.outputs[0].dtype.is_floating and op.type != "Identity")
