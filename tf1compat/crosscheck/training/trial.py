"""Some steps taken by all sides, and how far apart each one left them."""

from __future__ import annotations

import dataclasses
import functools
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tf1compat.crosscheck.training.protocol import Outcome, Step, sample
from tf1compat.crosscheck.training.replay import Replay
from tf1compat.crosscheck.training.sides import Pairing, Sides, Values, rounded_otherwise
from tf1compat.training.description import Call

#: How many times further than the twin a port may stray.
_MARGIN = 5
#: A variable whose twin strays by this share of its step is moved by rounding errors, and can't be compared.
_MOSTLY_NOISE = 0.2
#: The share of the tolerance that is left for an error along the weights, which rounding has no reason to favour.
_DRIFT_SHARE = 0.1
_LEAST_STEPS, _SECONDS_FOR_TRIAL = 4, 40
#: This many float64 stay in the cache, and are too few for BLAS to start threads, which would spin beside TensorFlow's.
_BLOCK = 8192
#: Makes a call on the old side, given the gradients' scale, and returns its losses.
RunOld = Callable[[Call, float], Sequence[np.ndarray]]


@dataclass(frozen=True)
class Conditions:
    steps: int
    first_step: int = 0
    gradient_scale: float = 1.0
    jitter: int = 0
    #: Slots to start at zero: each one's old name, and its place in the port.
    emptied: tuple[tuple[str, int], ...] = ()
    #: Shared variables that start at `factor` times their value.
    rescaled: tuple[str, ...] = ()
    factor: float = 1.0
    #: The positions of links that are not judged.
    left_out: tuple[int, ...] = ()
    #: What is unusual about all this, in words that follow "with".
    situation: str = ""


class AverageSeen(NamedTuple):
    """Samples of an old average and of its variable, and the average's share, each before and after a step."""

    average: np.ndarray
    variable: np.ndarray
    share: np.ndarray


@dataclass
class StepRecord:
    """One step. The arrays have an element for each link, and are Euclidean norms."""

    number: int
    calls: list[Call]
    #: Every number that a port may return as its loss, on the old side and on the twin.
    old_losses: np.ndarray
    twin_losses: np.ndarray
    old_draws: int
    outcome: Outcome
    #: A sample of each of the port's variables.
    port_before: list[np.ndarray]
    port_after: list[np.ndarray]
    averages: dict[str, AverageSeen]
    #: For each link, a sample of the old step's change.
    old_change: list[np.ndarray] = field(default_factory=list)
    movement: np.ndarray = field(init=False)
    error: np.ndarray = field(init=False)
    noise: np.ndarray = field(init=False)
    rounding: np.ndarray = field(init=False)
    #: The part of the error that shrinks or grows the variable as a whole, as a wrong weight decay does.
    drift: np.ndarray = field(init=False)


def _products(*values: np.ndarray) -> np.ndarray:
    """The dot product of each array with each, in float64."""
    flat, total = list(map(np.ravel, values)), np.zeros((len(values), len(values)))
    with np.errstate(all="ignore"):
        for start in range(0, flat[0].size, _BLOCK):
            blocks = [each[start : start + _BLOCK].astype(np.float64) for each in flat]
            total += [[first @ second for second in blocks] for first in blocks]
    return total


def norm(value: np.ndarray) -> float:
    return float(np.sqrt(_products(value)[0, 0]))


def run_trial(
    sides: Sides, pairing: Pairing, conditions: Conditions, run_old: RunOld | None = None, inspect: bool = False
) -> Trial:
    """Take the steps. The trial ends early if the script itself diverges, or if the steps are slow.

    With `inspect`, the port takes the last one eagerly and reports what it computed.
    """
    sides.reset(pairing, conditions.first_step, conditions.jitter)
    for name in conditions.rescaled:
        sides.old.assign({name: sides.old.read([name])[name] * conditions.factor})
    for name, index in conditions.emptied:
        for replay in (sides.old, sides.twin):
            replay.assign({name: np.zeros_like(sides.training.start[name])})
        sides.port.assign({index: np.zeros(sides.inventory.variables[index].shape)})
    trial, deadline = Trial(sides, pairing, conditions), time.monotonic() + _SECONDS_FOR_TRIAL
    for offset in range(conditions.steps):
        number = conditions.first_step + offset
        recorded = sides.timeline.calls_at(number)
        calls, arguments = pairing.binding.apply(recorded, sides.training.runs, pairing.pinning, number)
        is_inspected = inspect and offset == conditions.steps - 1
        step = Step(arguments, pairing.pinning, number, conditions.gradient_scale, is_inspected)
        record = _take_step(sides, pairing, calls, step, run_old)
        record.old_draws += pairing.binding.count_drawn(recorded)
        if not np.isfinite([*record.movement, *record.noise]).all():
            trial.has_diverged = True
            break
        trial.records.append(record)
        # A repeated trial must reach the step in question, however long that takes.
        if not (conditions.jitter or run_old) and offset + 1 >= _LEAST_STEPS and time.monotonic() > deadline:
            break
    return trial


def old_losses(sides: Sides, replay: Replay, calls: list[Call], step: Step, run: RunOld | None = None) -> np.ndarray:
    """Make the calls of a step, and return every number that a port may fairly call its loss."""
    sides.copies.draws.pin(step.pinning, step.seed)
    found: list[float] = []
    totals = defaultdict(list)
    for call in calls:
        values = run(call, step.gradient_scale) if run else replay.run(call, step.gradient_scale)[0]
        if call.run not in sides.training.runs:
            continue
        minimized = {loss.name for objective in call.run.objectives for loss in objective.losses}
        pairs = zip(sides.copies.of_run(call.run).losses, values, strict=True)
        if sums := [np.sum(value, dtype=np.float64) for loss, value in pairs if loss.name in minimized]:
            found += [float(np.mean(sums)), sum(sums)]
            totals[call.run].append(np.mean(sums))
        found += [reduce(value, dtype=np.float64) for value in values for reduce in (np.mean, np.sum)]
    if totals:
        found += [np.mean(each) for each in totals.values()]
        found += [sum(pick(each) for each in totals.values()) for pick in (np.mean, lambda a: a[0], lambda a: a[-1])]
    return np.array(found)


def _take_step(sides: Sides, pairing: Pairing, calls: list[Call], step: Step, run_old: RunOld | None) -> StepRecord:
    before = sides.share_weights(pairing, step.seed)
    averages_before, port_before = _averages(sides, calls), sides.port.samples()
    twin_losses = old_losses(sides, sides.twin, calls, step)
    losses = old_losses(sides, sides.old, calls, step, run_old)
    outcome = sides.port.step(step)
    averages = {
        name: AverageSeen(*(np.stack(pair) for pair in zip(averages_before[name], after, strict=True)))
        for name, after in _averages(sides, calls).items()
    }
    draws, port_after = sides.copies.draws.count, sides.port.samples()
    record = StepRecord(step.seed, calls, losses, twin_losses, draws, outcome, port_before, port_after, averages)
    with np.errstate(all="ignore"):
        _measure(sides, pairing, before, record)
    return record


def _averages(sides: Sides, calls: list[Call]) -> dict[str, AverageSeen]:
    seen = {}
    for call in calls:
        if averages := [each for each in sides.training.averages if each.write in call.run.needed]:
            shares = sides.old.values([each.share for each in averages], call)
            for each, share in zip(averages, shares, strict=True):
                values = sides.old.read([each.name, each.of])
                seen[each.name] = AverageSeen(sample(values[each.name]), sample(values[each.of]), np.asarray(share))
    return seen


def _measure(sides: Sides, pairing: Pairing, before: Values, record: StepRecord) -> None:
    rows = []
    for links, names in pairing.portions():
        after, strayed = sides.old.read(names), sides.twin.read(names)
        change = {name: after[name] - before[name] for name in names}
        for name in names:
            strayed[name] -= rounded_otherwise(before[name], record.number)
            strayed[name] -= change[name]
        for link, new in zip(links, sides.port.read([link.new for link in links]), strict=True):
            old, moved = link.converted(after), link.rearranged(change)
            precision = max(np.finfo(old.dtype).eps, np.finfo(np.float32).eps)
            products = _products(new - old, moved, link.rearranged(before))
            error, movement, _ = np.sqrt(products.diagonal())
            # In a few dimensions any error lies partly along the weights.
            drift = _drift(products) if sides.is_weight(link) and old.size >= 16 else 0.0
            rows.append((movement, error, norm(link.rearranged(strayed)), precision * norm(old), drift))
            record.old_change.append(sample(moved))
    record.movement, record.error, record.noise, record.rounding, record.drift = np.array(rows).T


def _drift(products: np.ndarray) -> float:
    """The length of the error along the variable, less what a slightly longer or shorter step accounts for.

    `products` are those of the error, the step and the variable.
    """
    error, step, value = range(3)
    share = products[value, step] / products[step, step] if products[step, step] else 0.0
    across = np.sqrt(products[value, value] - share * products[value, step])
    if not across > 0.1 * np.sqrt(products[value, value]):
        return 0.0
    return float(np.nan_to_num(abs(products[error, value] - share * products[error, step]) / across, posinf=0))


@dataclass
class Trial:
    """The tables here have a row for each step, and a column for each link."""

    sides: Sides
    pairing: Pairing
    conditions: Conditions
    records: list[StepRecord] = field(default_factory=list)
    #: Whether the script's own variables became NaN or infinite, at the step after the last record.
    has_diverged: bool = False

    @property
    def is_slow(self) -> bool:
        """Whether it was cut short for time."""
        return len(self.records) < self.conditions.steps and not self.has_diverged

    def table(self, name: str) -> np.ndarray:
        return np.array([getattr(record, name) for record in self.records]).reshape(-1, len(self.pairing.links))

    def again(self, steps: int, jitter: int) -> Trial:
        return run_trial(self.sides, self.pairing, dataclasses.replace(self.conditions, steps=steps, jitter=jitter))

    @functools.cached_property
    def is_weight(self) -> np.ndarray:
        return np.array([self.sides.is_weight(link) for link in self.pairing.links])

    @functools.cached_property
    def movement(self) -> np.ndarray:
        """What errors are measured against. A step in which large terms happen to cancel still has their rounding."""
        movement = self.table("movement")
        return np.maximum(movement, 0.1 * np.maximum.accumulate(movement))

    def share_of_step(self, table: np.ndarray) -> np.ndarray:
        return np.divide(table, self.movement, out=np.where(table == 0, 0.0, np.inf), where=self.movement > 0)

    @property
    def is_noise(self) -> np.ndarray:
        """For each link, whether rounding errors are what moves it, as they do a bias ahead of batch norm."""
        return self._strays_far | np.array([link in self.sides.inert for link in self.pairing.links])

    @functools.cached_property
    def _strays_far(self) -> np.ndarray:
        beyond_rounding = np.maximum(self.table("noise") - self.table("rounding"), 0)
        return self.is_weight & (np.median(self.share_of_step(beyond_rounding), axis=0) > _MOSTLY_NOISE)

    @functools.cached_property
    def allowed(self) -> np.ndarray:
        """How far each of the port's variables may be from the script's."""
        noise = np.maximum(self.table("noise"), np.median(self.table("noise"), axis=0))
        beyond_rounding = self.share_of_step(np.maximum(noise - self.table("rounding"), 0))
        # Chaos reaches all weights alike, and a small one's own twin may be close by chance.
        steady = self.is_weight & ~self.is_noise
        common = np.median(beyond_rounding[:, steady], axis=1, keepdims=True) if steady.any() else 0
        noise = np.maximum(noise, np.where(self.is_weight, np.minimum(common, 1) * self.movement, 0))
        return self.sides.tolerance * self.movement + _MARGIN * noise + self.table("rounding")

    @property
    def variable_excess(self) -> np.ndarray:
        """Each error over what is allowed, so more than 1 where the port differs."""
        error = self.table("error")
        excess = np.divide(error, self.allowed, out=np.where(error == 0, 0.0, np.inf), where=self.allowed > 0)
        strict = self.allowed - (1 - _DRIFT_SHARE) * self.sides.tolerance * self.movement
        excess = np.maximum(excess, np.divide(self.table("drift"), strict, out=np.zeros_like(error), where=strict > 0))
        excess[:, list(self.conditions.left_out)] = 0
        return np.where(np.isfinite(error), np.where(self.is_noise, 0, excess), np.inf)

    @functools.cached_property
    def losses(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The old loss, the port's, and its excess, at each step. Of the candidates, the pair that agrees best."""
        old, twin = (np.array([getattr(r, name) for r in self.records]) for name in ("old_losses", "twin_losses"))
        count = min(len(record.outcome.losses) for record in self.records)
        new = np.array([record.outcome.losses[:count] for record in self.records])
        if not old.size:
            return np.full(len(new), np.nan), new[:, 0], np.zeros(len(new))
        with np.errstate(all="ignore"):
            allowed = self.sides.tolerance / 10 * abs(old) + _MARGIN * np.nanmax(abs(twin - old), axis=0) + 1e-6
            excess = np.nan_to_num(abs(new[:, None, :] - old[:, :, None]) / allowed[:, :, None], nan=np.inf)
        # Where none agrees, the first of each side is the one to show.
        typical = np.median(excess, axis=0)
        best = np.unravel_index(typical.argmin(), typical.shape) if typical.min() < 1000 else (0, 0)
        return old[:, best[0]], new[:, best[1]], excess.min(axis=(1, 2))
