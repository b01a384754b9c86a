"""Compares by distribution what can't be compared number for number: initial values, and noise that isn't pinned."""

from __future__ import annotations

import dataclasses
import math
import time
from collections.abc import Sequence

import numpy as np

from tf1compat._messages import Unsupported
from tf1compat.crosscheck.training.findings import Findings, Mismatch, listed
from tf1compat.crosscheck.training.protocol import Pinning, Step, sample
from tf1compat.crosscheck.training.sides import Pairing, Sides
from tf1compat.crosscheck.training.trial import Conditions, Trial, norm, old_losses, run_trial
from tf1compat.training.layouts import Link

#: The chance that a right port fails one of the two comparisons here.
_FALSE_ALARM_RATE = 1e-6
_VALUES_WANTED = 20_000
_MOST_DRAWS_OF_INITIALIZERS = 64
_LEAST_STEPS, _MOST_STEPS, _SECONDS_FOR_STEPS = 60, 250, 8


def differ(old: np.ndarray, new: np.ndarray, tests: int, slack: float = 0.0) -> bool:
    """Kolmogorov and Smirnov's test, as one of `tests`. Values within `slack` of each other count as equal."""
    old, new = np.sort(old), np.sort(new)
    both = np.concatenate([old, new])

    def lead(first: np.ndarray, second: np.ndarray) -> float:
        ahead = np.searchsorted(first, both, "right") / len(first)
        return float(np.max(ahead - np.searchsorted(second, both + slack, "right") / len(second)))

    limit = math.sqrt(math.log(2 * tests / _FALSE_ALARM_RATE) * (1 / len(old) + 1 / len(new)) / 2)
    return max(lead(old, new), lead(new, old)) > limit


def _pooled(draws: Sequence[np.ndarray]) -> np.ndarray:
    """All values, with a draw that a seed has repeated counted once."""
    return np.concatenate(list({draw.tobytes(): draw for draw in draws}.values()))


def _spread_differs(old: np.ndarray, new: np.ndarray) -> bool:
    """The test above is slow to see a few percent more spread, as where one normal is truncated."""
    if min(len(old), len(new)) < 200:
        return False
    squares = [(each - each.mean()) ** 2 for each in (old, new)]
    deviation = math.sqrt(sum(each.var() / len(each) for each in squares))
    return bool(abs(squares[0].mean() - squares[1].mean()) > 6.5 * deviation + 0.02 * squares[0].mean())


def _scale_differs(old: np.ndarray, new: np.ndarray) -> bool:
    """Both tests above need many values, while a few show a deviation of 0.05 in place of 1."""
    count = min(len(old), len(new))
    sizes = sorted(norm(each) / math.sqrt(len(each)) for each in (old, new))
    return count >= 8 and sizes[1] > sizes[0] * math.exp(0.02 + 9 / math.sqrt(count))


def _start_alike(old: np.ndarray, new: np.ndarray, tests: int) -> bool:
    slack = 1e-6 * float(abs(old).max())
    if np.ptp(old) == 0 and np.ptp(new) == 0:
        return bool(abs(old[0] - new[0]) <= slack)
    if (np.ptp(old) == 0 and len(old) > 1) or (np.ptp(new) == 0 and len(new) > 1):
        return False
    return not (differ(old, new, tests, slack) or _spread_differs(old, new) or _scale_differs(old, new))


def _described(values: np.ndarray) -> str:
    if np.ptp(values) == 0:
        return f"all {values[0]:.3g}"
    return f"from {values.min():.2g} to {values.max():.2g} with deviation {values.std():.2g}"


def compare_initializers(sides: Sides, pairing: Pairing, findings: Findings) -> None:
    """Sharing the script's weights hides how the port's own start, so compare that apart. No step may follow."""
    known = sides.copies.initializers
    links = [link for link in pairing.links if all(name in known for name in link.old) and 0 not in link.shape]
    if unknown := [link.old[0] for link in pairing.links if link not in links]:
        findings.not_checked.append(f"The initial values of {listed(unknown)}, which the script feeds or restores.")
    if not links:
        return
    sides.old.reset(pairing.old_names)
    news = sides.port.initial_values([link.new for link in links], _VALUES_WANTED)
    olds = _old_initial_values(sides, links)
    starts = [sample(link.converted(sides.training.start), _VALUES_WANTED) for link in links]
    # A script that loads weights over its initial ones may be ported with either.
    is_loaded = not all(_start_alike(old, start, len(links)) for old, start in zip(olds, starts, strict=True))
    wrong = []
    for link, old, start, new in zip(links, olds, starts, map(_pooled, news), strict=True):
        if new.size and not (
            _start_alike(old, new, len(links)) or (is_loaded and _start_alike(start, new, len(links)))
        ):
            wrong.append((link.old[0], f"{_described(old)} in the script, and {_described(new)} in the port"))
    if wrong:
        name, how = wrong[0]
        where = sides.copies.variables[name].location
        raise Mismatch(
            f"the steps agree, but {listed(dict(wrong))} start{'s' if len(dict(wrong)) == 1 else ''} differently",
            f"{name} ({where}) starts {how}.",
            cause="initializer",
        )
    findings.checked.append("The initial values have the same distributions.")


def _old_initial_values(sides: Sides, links: Sequence[Link]) -> list[np.ndarray]:
    draws: dict[Link, list[np.ndarray]] = {link: [] for link in links}
    small = [link for link in links if math.prod(link.shape) < _VALUES_WANTED / 4]
    for wanted in (links, *([small] * _MOST_DRAWS_OF_INITIALIZERS)):
        values = sides.old.initial_values(dict.fromkeys(name for link in wanted for name in link.old))
        for link in wanted:
            draws[link].append(sample(link.converted(values), _VALUES_WANTED))
    return [_pooled(each) for each in draws.values()]


def matters(trial: Trial) -> bool:
    """Whether the random numbers change the step at all. They don't where dropout keeps everything."""
    other = Pinning.SHARED if trial.pairing.pinning.is_constant else Pinning.CONSTANT
    again = run_trial(trial.sides, dataclasses.replace(trial.pairing, pinning=other), Conditions(1))
    if not again.records or (again.variable_excess > 1).any():
        return True
    return not all(map(np.array_equal, trial.records[0].old_change, again.records[0].old_change))


def repeats_a_draw(trial: Trial) -> bool:
    """Whether one of the port's random ops gives the same numbers at every step, which pinning would hide."""
    return len(trial.records) > 2 and bool(frozenset.intersection(*(each.outcome.marks for each in trial.records)))


def draws_elsewhere(trial: Trial) -> bool:
    """Whether the port's loss varies though it drew nothing from TensorFlow, as with masks from NumPy."""
    sides, pairing, first = trial.sides, trial.pairing, trial.records[0]
    if first.outcome.draws or not first.old_draws:
        return False
    arguments, losses = pairing.binding.apply(first.calls, sides.training.runs)[1], []
    sides.reset(pairing)
    for _ in range(2):
        sides.share_weights(pairing)
        losses.append(sides.port.step(Step(arguments)).losses[0])
    return abs(losses[0] - losses[1]) > 1e-5 * abs(losses[0])


def compare_noise(trial: Trial, findings: Findings) -> None:
    """Take the trial's first step many times, each side with its own random numbers."""
    sides, pairing = trial.sides, trial.pairing
    recorded, first = sides.timeline.calls_at(0), trial.records[0]
    losses: tuple[list[np.ndarray], list[list[float]]] = [], []
    changes: tuple[list[list[np.ndarray]], ...] = [], []
    deadline = time.monotonic() + _SECONDS_FOR_STEPS
    while len(losses[0]) < _LEAST_STEPS or (len(losses[0]) < _MOST_STEPS and time.monotonic() < deadline):
        sides.reset_without_twin(pairing)
        calls, arguments = pairing.binding.apply(recorded, sides.training.runs, Pinning.FREE, len(losses[0]))
        step = Step(arguments, Pinning.FREE, len(losses[0]))
        losses[0].append(old_losses(sides, sides.old, calls, step))
        losses[1].append(sides.port.step(step).losses)
        old, new = sides.old.read(pairing.old_names), sides.port.samples()
        changes[0].append([sample(link.converted(old)) - first.port_before[link.new] for link in pairing.links])
        changes[1].append([new[link.new] - first.port_before[link.new] for link in pairing.links])
    tests, count = 3 * len(pairing.links) + 1, len(losses[0])
    old_columns, new_columns = (np.array(each).T for each in losses)
    if sides.inventory.must_rebuild and not np.ptp(new_columns, axis=1).any():
        raise Unsupported(
            "the port's random numbers can't be compared, since it starts from the same seed whenever it is built",
            "Draw them with TensorFlow or Keras, or take the seed away.",
        )
    slack = 10 * sides.tolerance
    if old_columns.size and all(differ(a, b, tests, slack * abs(a).max()) for a in old_columns for b in new_columns):
        was, now = (f"{each.mean():.4g} ± {each.std():.2g}" for each in (old_columns[0], new_columns[0]))
        raise _other_noise(
            trial, f"Over {count} draws on one batch, the loss is {was} in the script, and {now} in the port."
        )
    # With a draw that can't be pinned, the twin strays by that draw and not by rounding.
    is_pinned = pairing.pinning.is_constant or not sides.unpinned
    is_noise = trial.is_noise & is_pinned
    for position in np.flatnonzero(~is_noise).tolist():
        old_rows, new_rows = (np.array([row[position] for row in each]) for each in changes)
        centre = np.concatenate([old_rows, new_rows]).mean(axis=0)
        margin = slack * norm(centre) + 4 * first.rounding[position]
        for old_values, new_values in zip(_measures(old_rows, centre), _measures(new_rows, centre), strict=True):
            if differ(old_values, new_values, tests, margin):
                name = pairing.links[position].old[0]
                raise _other_noise(
                    trial, f"Over {count} draws on one batch, the updates of {name} are spread differently."
                )
    findings.checked.append(f"Over {count} draws of the random numbers, the loss and the updates are spread alike.")


def _measures(changes: np.ndarray, centre: np.ndarray) -> list[np.ndarray]:
    """For each change: its length, how far it goes the usual way, and how far it is from the usual one."""
    along = changes @ centre / (norm(centre) or 1)
    return [np.linalg.norm(changes, axis=1), along, np.linalg.norm(changes - centre, axis=1)]


def _other_noise(trial: Trial, detail: str) -> Mismatch:
    first = trial.records[0]
    has_dropout = any("dropout" in op.name.lower() for op in trial.sides.training.random_ops)
    draws = f"In one step the script draws {first.old_draws:,} random numbers, and the port {first.outcome.draws:,}."
    return Mismatch("the port's noise is not the script's", detail, draws, cause="dropout" if has_dropout else None)
