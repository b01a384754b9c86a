"""Finds how the port is meant to be driven, by trying one step in each way that is plausible."""

from __future__ import annotations

import itertools
from collections.abc import Mapping

import numpy as np

from tf1compat._messages import Unsupported, counted
from tf1compat.crosscheck.training import arguments, rematching, variables
from tf1compat.crosscheck.training.arguments import Binding
from tf1compat.crosscheck.training.port import Crashed
from tf1compat.crosscheck.training.protocol import Pinning, Signature, Step
from tf1compat.crosscheck.training.sides import Pairing, Sides
from tf1compat.crosscheck.training.trial import Conditions, Trial, run_trial
from tf1compat.pipeline.description import type_of

_PINNINGS = (Pinning.SHARED, Pinning.MIRRORED, Pinning.CONSTANT, Pinning.CONSTANT_MIRRORED)
#: If none agrees, a less likely way is believed only where it comes this many times closer.
_CLOSER = 4
_MOST_ATTEMPTS = 24
#: After a crash the port is built and traced anew, which is slow.
_MOST_CRASHES = 6


def find_pairing(sides: Sides, signature: Signature, given: Mapping[str, str]) -> Pairing:
    """The first way in which the first step agrees, or else the one in which it comes closest."""
    remaining = _bindings(sides, signature)
    _warm_up(sides, remaining)
    initial = sides.old.initial_values(
        each.name for each in variables.model_variables(sides.training) if len(each.shape) == 1
    )
    matchings = variables.candidates(sides.training, sides.inventory, initial, given)
    pinnings = _PINNINGS if sides.training.random_ops else _PINNINGS[:1]
    # An RNN's first state is all zeros, so only the second step shows which argument is which.
    is_blank = any(value.ndim > 1 and not value.any() for value in sides.timeline.calls_at(0)[-1].values.values())
    conditions = Conditions(steps=2 if is_blank else 1)
    best, least, crashed, rematches = Pairing(remaining[0], matchings[0]), np.inf, set(), 0
    for binding, links, pinning in itertools.islice(itertools.product(remaining, matchings, pinnings), _MOST_ATTEMPTS):
        if binding in crashed:
            continue
        try:
            trial = run_trial(sides, Pairing(binding, links, pinning), conditions)
        except Crashed:
            crashed.add(binding)
            if len(crashed) == _MOST_CRASHES:
                break
            continue
        if pinning is Pinning.SHARED and trial.records and not _agrees(trial):
            for other in itertools.islice(rematching.alternatives(trial), _MOST_ATTEMPTS - rematches):
                rematches += 1
                if _agrees(run_trial(sides, Pairing(binding, other), conditions)):
                    return Pairing(binding, other)
        distance = _distance(trial)
        if distance <= 1:
            return trial.pairing
        if distance * _CLOSER < least:
            best, least = trial.pairing, distance
    return best


def _agrees(trial: Trial) -> bool:
    return bool(trial.records and trial.losses[2][-1] <= 1 and (trial.variable_excess[-1] <= 1).all())


def refuse_carried_state(sides: Sides, pairing: Pairing) -> None:
    """A stateful RNN keeps what the script fetches and feeds back, and the trials can't give it that."""
    first, linked = sides.timeline.calls_at(0), {link.new for link in pairing.links}
    taken = {each.tensor.name for column in pairing.binding.columns for _, each in column.places}
    kept = {each.shape for index, each in enumerate(sides.inventory.variables) if index not in linked}
    for each in sides.training.inputs:
        if each.is_used and each.tensor.dtype.is_floating and each.tensor.name not in taken:
            value = next(call.values[each.tensor.name] for call in first if each.tensor.name in call.values)
            if value.ndim >= 2 and value.shape[-2:] in kept and not value.any():
                raise Unsupported(
                    f"the script feeds the state {each.name}, and the port carries its own",
                    "Return a step that takes the state as arguments, after the batch.",
                )


def _distance(trial: Trial) -> float:
    """At most 1 if the loss and most variables agree. A wrong loss counts for more than a wrong update."""
    if not trial.records:
        return np.inf
    typical = float(np.quantile(trial.variable_excess[-1, trial.is_weight], 0.75, method="higher"))
    return typical if trial.losses[2][-1] <= 1 else 1e6 * (1 + typical)


def _bindings(sides: Sides, signature: Signature) -> list[Binding]:
    if found := arguments.bindings(sides.training, signature):
        return found
    inputs = sides.training.inputs
    settings = [each.name for each in inputs if each.is_setting]
    raise Unsupported(
        f"the port's step takes {counted(signature.required, 'argument')}, which does not fit the script's batch",
        "The batch is "
        + (", ".join(f"{i.name} {type_of(i.tensor)}" for i in inputs if not i.is_setting) or "empty")
        + ".",
        *([f"The step may also take any of {', '.join(settings)}."] if settings else []),
    )


def _warm_up(sides: Sides, bindings: list[Binding]) -> None:
    """Drop from the front of `bindings` those on which the port crashes, and take its inventory."""
    first: Crashed | None = None
    while bindings:
        values = bindings[0].apply(sides.timeline.calls_at(0), sides.training.runs)[1]
        try:
            sides.inventory = sides.port.warm_up(Step(values))
            return
        except Crashed as crash:
            given = ", ".join(f"{column!r} {type_of(column.first.tensor)}" for column in bindings.pop(0).columns)
            first = first or Crashed(*crash.args, f"It was given {given or 'no arguments'}.")
    assert first
    raise first
