"""Tells a real difference from chance.

A ReLU near a tie can flip in a right port, and its momentum then carries the error for many steps. So a difference
counts only if the same variable has it at the same step in three trials, from slightly different weights.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tf1compat._messages import Unsupported
from tf1compat.crosscheck.training.followers import FollowedAverage, followed_averages
from tf1compat.crosscheck.training.protocol import Step
from tf1compat.crosscheck.training.sides import Sides
from tf1compat.crosscheck.training.trial import Trial, norm, old_losses
from tf1compat.training.description import Call
from tf1compat.training.lifting import values_of

_TRIALS_TO_CONFIRM = 3
_MOST_TRIALS = 8
#: The most that a loss may change when an inert bias moves by about 1.
_INERT_SHARE = 1e-4


class Failure(NamedTuple):
    """The first step of a trial at which the port differs."""

    trial: Trial
    #: The position of the step in the trial.
    offset: int
    in_loss: bool
    #: The positions of the links that differ, the worst first.
    links: list[int]
    averages: list[FollowedAverage]


def first_failure(trial: Trial) -> Failure | None:
    if not trial.records:
        return None
    averages = followed_averages(trial) if trial.conditions.gradient_scale == 1 else []
    excess = _excess(trial, averages)
    seen = np.ones(len(excess), int)
    for jitter in range(1, _MOST_TRIALS + 1):
        if not (failing := np.flatnonzero((excess > 1).any(axis=1))).size:
            return None
        offset, count = int(failing[0]), len(trial.pairing.links)
        if seen[offset] >= _TRIALS_TO_CONFIRM:
            row = excess[offset]
            links = [int(index) for index in np.argsort(-row[1 : 1 + count], kind="stable") if row[1 + index] > 1]
            wrong = [each for each, value in zip(averages, row[1 + count :], strict=True) if value > 1]
            if not (row[0] > 1 or wrong) and _are_inert(trial, links):
                trial.sides.inert.update(trial.pairing.links[position] for position in links)
                return first_failure(trial)
            return Failure(trial, offset, bool(row[0] > 1), links, wrong)
        # Most differences are real, so the first repeats stop at the step in question.
        again = trial.again(offset + 1 if jitter < _TRIALS_TO_CONFIRM else int(failing[-1]) + 1, jitter)
        if done := len(again.records):
            excess[:done] = np.minimum(excess[:done], _excess(again, averages))
            seen[:done] += 1
    raise Unsupported(
        "the sides differ at some steps, but not at the same ones when the steps are repeated",
        "If the port draws random numbers with NumPy or Python, draw them with TensorFlow or Keras.",
    )


def _are_inert(trial: Trial, positions: list[int]) -> bool:
    """Whether these are biases that the script moves, though no loss depends on them, as none does before batch norm.

    Over a large picture their rounding errors lean one way, so the twin has the same ones and the port has others.
    """
    sides, pairing, first = trial.sides, trial.pairing, trial.records[0]
    links = [pairing.links[position] for position in positions]
    is_finite = np.isfinite(trial.table("error")[:, positions]).all()
    if not (is_finite and first.movement[positions].all() and all(len(link.shape) == 1 for link in links)):
        return False
    names, step = [name for link in links for name in link.old], Step((), pairing.pinning)
    sides.old.reset(pairing.old_names)
    slopes = _gradient_sizes(sides, first.calls, names)
    before = old_losses(sides, sides.old, first.calls, step)
    if slopes.keys() < set(names) or not before.size or max(slopes.values()) > 10 * _INERT_SHARE * abs(before[0]):
        return False
    sides.old.reset(pairing.old_names)
    noise = np.random.default_rng(0).normal
    sides.old.assign({name: (x + noise(size=x.shape)).astype(x.dtype) for name, x in sides.old.read(names).items()})
    return np.allclose(old_losses(sides, sides.old, first.calls, step), before, rtol=_INERT_SHARE, atol=0)


def _gradient_sizes(sides: Sides, calls: list[Call], names: list[str]) -> dict[str, float]:
    """For those of `names` that have one to fetch, the length of the script's gradient."""
    found: dict[str, float] = {}
    for call in calls:
        for objective in call.run.objectives:
            wanted = {name: values_of(objective.gradients[name]) for name in names if name in objective.gradients}
            if wanted and all(each.op in sides.copies.of_run(call.run).visible for each in wanted.values()):
                values = sides.old.run(call, also=list(wanted.values()), writes=False)[1]
                found |= dict(zip(wanted, map(norm, values), strict=True))
    return found


def _excess(trial: Trial, averages: list[FollowedAverage]) -> np.ndarray:
    """A row for each step, with a column for the loss, for each link, and for each of `averages`."""
    found = {(each.average, each.link): each.excess for each in followed_averages(trial)} if averages else {}
    columns = [found.get((each.average, each.link), np.full(len(trial.records), np.inf)) for each in averages]
    return np.column_stack([trial.losses[2], trial.variable_excess, *columns])
