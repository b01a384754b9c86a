"""Short trials under conditions that the first steps never meet: late steps, and tiny or huge gradients."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

import numpy as np

from tf1compat._messages import Unsupported
from tf1compat.crosscheck.training.causes import explained
from tf1compat.crosscheck.training.failures import first_failure
from tf1compat.crosscheck.training.findings import Findings
from tf1compat.crosscheck.training.followers import FollowedSlot
from tf1compat.crosscheck.training.sides import Pairing, Sides
from tf1compat.crosscheck.training.trial import Conditions, Trial, run_trial


def probe_gradient_sizes(trial: Trial, slots: Sequence[FollowedSlot], findings: Findings) -> None:
    """Tiny gradients show an optimizer's epsilon, and huge ones show its clipping."""
    sides, pairing = trial.sides, trial.pairing
    unseen = "Epsilon and clipping under tiny and huge gradients, "
    weights = [link for link in pairing.links if sides.is_weight(link)]
    differentiated = {name for objective in sides.training.objectives for name in objective.gradients}
    if not all(sides.inventory.variables[link.new].is_trained and link.old[0] in differentiated for link in weights):
        findings.not_checked.append(unseen + "which need tf.gradients in the script and a GradientTape in the port.")
        return
    probes = [Conditions(2, gradient_scale=1e-3), Conditions(2, gradient_scale=1e-6), Conditions(1, gradient_scale=1e3)]
    # RMSProp's mean square starts at 1, which hides epsilon for the first hundred steps.
    squares = [each for each in slots if each.variable.slot == "rms"]
    if squares and all(each.follower is not None for each in squares):
        emptied = tuple((each.variable.name, each.follower) for each in squares if each.follower is not None)
        probes.append(dataclasses.replace(probes[0], emptied=emptied))
    for conditions in probes:
        if failure := first_failure(run_trial(sides, pairing, conditions)):
            if first_failure(run_trial(sides, pairing, Conditions(1, gradient_scale=0.0))):
                findings.not_checked.append(unseen + "since one side adds its weight decay after taking the gradient.")
                return
            raise explained(failure)
    findings.checked.append(
        "The steps also agree with gradients from a million times smaller to a thousand times larger."
    )


def probe_late_steps(trial: Trial, findings: Findings) -> None:
    """Move both sides' step counters on, to where the schedules have changed."""
    sides, pairing = trial.sides, trial.pairing
    numbers = sides.timeline.late_steps(sides.old, first=len(trial.records))
    reached = len(trial.records) - 1
    for number in numbers:
        # From two steps before, so that there is some momentum to carry over a drop in the rate.
        conditions = Conditions(3, first_step=max(number - 2, 0))
        if failure := first_failure(run_trial(sides, pairing, conditions)):
            if not (sides.inventory.has_opaque_state or _decays_in_place(sides, pairing, reached, conditions)):
                raise explained(failure)
            _give_up(sides, reached, findings)
            return
        reached = number
    if numbers:
        findings.checked.append(f"They agree at steps {', '.join(f'{number:,}' for number in numbers)} too.")
    if sides.timeline.is_steered_by_python:
        findings.not_checked.append(
            f"Steps after {len(sides.training.steps) - 1:,}, where the script's Python sets the rate or the like."
        )


def _decays_in_place(sides: Sides, pairing: Pairing, reached: int, failed: Conditions) -> bool:
    """Whether the port does as `if step % 1000 == 0: rate *= 0.1` does, so that no step can be skipped.

    Such a number changes over a boundary where the sides agreed, and still has its first value after a longer jump.
    """

    def changed(conditions: Conditions) -> np.ndarray:
        sides.port.reset(0)
        initial = sides.port.scalars()
        run_trial(sides, pairing, conditions)
        return np.array([a != b for a, b in zip(initial, sides.port.scalars(), strict=False)])

    boundaries = [number for number in sides.timeline.boundaries(sides.old, 0) if number <= reached]
    if not boundaries:
        return False
    earlier = changed(Conditions(3, first_step=max(boundaries[0] - 2, 0)))
    return any(a and not b for a, b in zip(earlier, changed(dataclasses.replace(failed, steps=1)), strict=False))


def _give_up(sides: Sides, reached: int, findings: Findings) -> None:
    reason = "the port keeps its place in the schedule in a way that can't be moved on"
    if sides.timeline.schedules or sides.timeline.is_steered_by_python:
        raise Unsupported(
            f"the sides agree up to step {reached:,}, and later steps can't be compared",
            f"The script's schedule goes on, and {reason}.",
            "Count the port's steps in a tf.Variable, and compute its rate from that count.",
        )
    findings.not_checked.append(f"Steps after {reached:,}, since {reason}.")
