"""Finds the port's slots and moving averages by what they do, since a port need not return them."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from tf1compat.crosscheck.training.protocol import sample
from tf1compat.crosscheck.training.replay import in_portions
from tf1compat.crosscheck.training.trial import Trial, norm
from tf1compat.graph import ops, steps
from tf1compat.training.description import Average, Role, Training, Variable
from tf1compat.training.layouts import Link

_EPSILON = float(np.finfo(np.float32).eps)
#: Slots are not shared at each step, so they gather the errors of all steps.
_SLOT_TOLERANCE = 0.05
BEFORE, AFTER = 0, 1


class FollowedAverage(NamedTuple):
    average: Average
    link: Link
    #: The port's variable that comes nearest to being this average; None if it has none of the shape.
    follower: int | None
    #: At each step, its error over what is allowed.
    excess: np.ndarray


class FollowedSlot(NamedTuple):
    variable: Variable
    #: The port's variable that holds the same values, or a multiple of them.
    follower: int | None
    multiple: float = 1.0


def _unlinked(trial: Trial, shape: tuple[int, ...]) -> list[int]:
    linked = {link.new for link in trial.pairing.links}
    variables = enumerate(trial.sides.inventory.variables)
    return [index for index, each in variables if index not in linked and each.is_float and each.shape == shape]


def followed_averages(trial: Trial) -> list[FollowedAverage]:
    """Hold a variable of the port to each old average's rule. One whose rule is not known is left out."""
    found = []
    for average in trial.sides.training.averages:
        links = [link for link in trial.pairing.links if average.of == link.old[0]]
        if not (links and (orders := _orders(trial, average))):
            continue
        for link in links:
            excess = {
                index: _average_excess(trial, average, link, index, orders) for index in _unlinked(trial, link.shape)
            }
            best = min(excess, key=lambda index: np.median(np.log1p(excess[index])), default=None)
            found.append(FollowedAverage(average, link, best, excess.get(best, np.full(len(trial.records), np.inf))))  # type: ignore[arg-type]
    return found


def _excess(first: np.ndarray, second: np.ndarray, value: np.ndarray, share: float, tolerance: float) -> float:
    """How far an average's move from `first` to `second` is from the rule, over what is allowed."""
    expected = (value - first) * share
    # 1 - decay is not exact in float32.
    allowed = (tolerance + _EPSILON / max(share, _EPSILON)) * norm(expected) + 2 * _EPSILON * norm(second) + 1e-30
    return float(np.nan_to_num(norm(second - first - expected) / allowed, nan=np.inf))


def _orders(trial: Trial, average: Average) -> list[tuple[int, int]]:
    """Whether the average may see its variable, and the step count, from BEFORE or AFTER their updates."""
    orders = list(itertools.product((BEFORE, AFTER), (BEFORE, AFTER)))
    seen = [record.averages[average.name] for record in trial.records]
    fitting = [
        (value, share)
        for value, share in orders
        if all(_excess(e.average[BEFORE], e.average[AFTER], e.variable[value], e.share[share], 1e-3) <= 1 for e in seen)
    ]
    return orders if fitting and _is_race(trial.sides.training, average) else fitting


def _is_race(training: Training, average: Average) -> bool:
    """Whether the average is only grouped with its variable's update, so that a session may run either first."""
    run = next(run for run in training.runs if average.write in run.needed)
    updates = {write for write in run.writes if steps.written_variable(write).name == average.of}
    return bool(updates) and not (updates & ops.ancestors([average.write]) or average.write in ops.ancestors(updates))


def _average_excess(
    trial: Trial, average: Average, link: Link, index: int, orders: list[tuple[int, int]]
) -> np.ndarray:
    found = []
    for record in trial.records:
        values, shares = (
            (record.port_before[link.new], record.port_after[link.new]),
            record.averages[average.name].share,
        )
        firsts = record.port_before[index : index + 1]
        if record is trial.records[0]:
            # A port may make its averages in its first step, from the weights that it was given.
            firsts.append(values[BEFORE])
        tolerance, second = trial.sides.tolerance, record.port_after[index]
        excesses = (_excess(first, second, values[v], shares[s], tolerance) for first in firsts for v, s in orders)
        found.append(min(excesses, default=np.inf))
    return np.array(found)


def starting_elsewhere(trial: Trial, averages: list[FollowedAverage]) -> Iterator[FollowedAverage]:
    """The port's averages that start at a constant, where the old ones start at their variable's initial value."""
    trial.sides.port.reset()
    initial, first = trial.sides.port.samples(), trial.records[0]
    for each in averages:
        seen = first.averages[each.average.name]
        if each.follower is None or each.follower >= len(initial) or (seen.average[0] != seen.variable[0]).any():
            continue
        own, after = initial[each.follower], first.port_after[each.follower]
        # A port may also fill its averages in its first step.
        kept = norm(after - first.port_before[each.link.new]) > norm(
            first.port_after[each.link.new] - first.port_before[each.link.new]
        ) + 1e-6 * norm(after)
        if np.ptp(own) == 0 and (own != initial[each.link.new]).any() and kept:
            yield each


def followed_slots(trial: Trial) -> Iterator[FollowedSlot]:
    """Look for each old slot among the port's variables. Call it while both sides are as the trial left them."""
    slots = {(each.of, each.slot): each for each in trial.sides.training.with_role(Role.SLOT)}
    wanted = [
        (link, word)
        for link, is_noise in zip(trial.pairing.links, trial.is_noise, strict=True)
        for of, word in slots
        if of == link.old[0] and not is_noise and all((name, word) in slots for name in link.old)
    ]
    taken: dict[str | None, set[int | None]] = defaultdict(set)
    for portion in in_portions(wanted, lambda pair: math.prod(pair[0].shape)):
        values = trial.sides.old.read(slots[name, word].name for link, word in portion for name in link.old)
        for link, word in portion:
            old = link.rearranged({name: values[slots[name, word].name] for name in link.old})
            found = _follower(trial, slots[link.old[0], word], old, may_scale=True, taken=taken[word])
            taken[word].add(found.follower)
            yield found


def followed_statistics(trial: Trial) -> Iterator[FollowedSlot]:
    """The same for the arrays that the step keeps for later use, such as moving means, where they have no partner."""
    training, linked = trial.sides.training, set(trial.pairing.old_names)
    writes = {write: steps.written_variable(write).name for run in training.runs for write in run.writes}
    for variable in training.with_role(Role.STATISTIC):
        if variable.shape and variable.name not in linked:
            affected = {writes[op] for op in ops.reachable([variable.source.op], ops.consumers) if op in writes}
            # One that other variables depend on is checked through them.
            if affected <= {variable.name}:
                yield _follower(trial, variable, trial.sides.old.read([variable.name])[variable.name], may_scale=False)


def _follower(
    trial: Trial, variable: Variable, value: np.ndarray, may_scale: bool, taken: Collection[int | None] = ()
) -> FollowedSlot:
    """Two biases that are added up have equal slots, so a variable that is not `taken` comes before a closer one."""
    old, fitting = sample(value), []
    most = (_SLOT_TOLERANCE if may_scale else 10 * trial.sides.tolerance) * norm(old)
    for index in _unlinked(trial, value.shape):
        new = trial.records[-1].port_after[index]
        for multiple in (1.0, float(new @ old / (old @ old))) if may_scale and old.any() else (1.0,):
            # A multiple must fit clearly better, since one always fits a single number.
            if multiple and (error := norm(new / multiple - old) + (0 if multiple == 1 else 0.01 * norm(old))) <= most:
                is_namesake = trial.sides.inventory.variables[index].key == variable.name
                fitting.append(((not is_namesake, index in taken, error), FollowedSlot(variable, index, multiple)))
    return min(fitting, key=lambda each: each[0])[1] if fitting else FollowedSlot(variable, None)
