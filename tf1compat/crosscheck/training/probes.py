"""Short trials under conditions that the first steps never meet: late steps, and tiny or huge values."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

import numpy as np

from tf1compat._messages import Unsupported
from tf1compat.crosscheck.training.causes import explained
from tf1compat.crosscheck.training.failures import Failure, first_failure
from tf1compat.crosscheck.training.findings import Findings, listed
from tf1compat.crosscheck.training.followers import FollowedSlot
from tf1compat.crosscheck.training.sides import Pairing, Sides
from tf1compat.crosscheck.training.trial import Conditions, Trial, run_trial
from tf1compat.graph import ops, steps
from tf1compat.training.description import Role

_CEILINGS = ("Relu6", "Minimum", "ClipByValue")


def _scaled(count: int, scale: float) -> Conditions:
    return Conditions(count, gradient_scale=scale, situation=f"gradients scaled by {scale:g}")


def probe_gradient_sizes(trial: Trial, slots: Sequence[FollowedSlot], findings: Findings) -> None:
    """Tiny gradients show an optimizer's epsilon, and huge ones show its clipping."""
    sides, pairing = trial.sides, trial.pairing
    unseen = "Epsilon and clipping under tiny and huge gradients, "
    weights = [link for link in pairing.links if sides.is_weight(link)]
    differentiated = {name for objective in sides.training.objectives for name in objective.gradients}
    if not all(sides.inventory.variables[link.new].is_trained and link.old[0] in differentiated for link in weights):
        findings.not_checked.append(unseen + "which need tf.gradients in the script and a GradientTape in the port.")
        return
    probes = [_scaled(2, 1e-3), _scaled(2, 1e-6), _scaled(1, 1e3)]
    # RMSProp's mean square starts at 1, which hides epsilon for the first hundred steps.
    squares = [each for each in slots if each.variable.slot == "rms"]
    if squares and all(each.follower is not None for each in squares):
        emptied = tuple((each.variable.name, each.follower) for each in squares if each.follower is not None)
        probes.append(dataclasses.replace(probes[0], emptied=emptied))
    for conditions in probes:
        if failure := first_failure(run_trial(sides, pairing, conditions)):
            if not (decayed := first_failure(run_trial(sides, pairing, _scaled(1, 0.0)))):
                raise explained(failure)
            names = listed(pairing.links[position].old[0] for position in decayed.links)
            if not _probe_undecayed(decayed, probes):
                names = "any variable"
            findings.not_checked.append(f"{unseen}for {names}: one side adds weight decay after taking the gradient.")
            return
    findings.checked.append(
        "The steps also agree with gradients from a million times smaller to a thousand times larger."
    )


def _probe_undecayed(decayed: Failure, probes: Sequence[Conditions]) -> bool:
    """Decay that is added after the gradient escapes the scaling. Judge the other variables, if that can be done."""
    sides, pairing = decayed.trial.sides, decayed.trial.pairing
    # A later run of the same step would start from other weights.
    if sum(bool(run.updates) for run in sides.training.runs) > 1:
        return False
    for conditions in probes:
        trial = run_trial(sides, pairing, dataclasses.replace(conditions, left_out=tuple(decayed.links)))
        if failure := first_failure(trial):
            # A global norm includes the decay, which changes the other variables' steps a little.
            shares = trial.share_of_step(trial.table("error"))[failure.offset, failure.links]
            if conditions.gradient_scale < 1 or (shares > 0.3).any():
                raise explained(failure)
    return True


def probe_variances(trial: Trial) -> None:
    """Beside a moving variance of 1, a batch's own is lost in rounding. Start those averages near 0 to see it."""
    training, linked = trial.sides.training, set(trial.pairing.old_names)
    names = [each.name for each in training.with_role(Role.STATISTIC) if each.name in linked]
    if variances := tuple(name for name in names if (training.start[name] > 0).all()):
        conditions = Conditions(1, rescaled=variances, factor=1e-6, situation="the moving variances starting near 0")
        if failure := first_failure(run_trial(trial.sides, trial.pairing, conditions)):
            raise explained(failure)


def probe_ceilings(trial: Trial, findings: Findings) -> None:
    """New weights seldom reach the 6 of a relu6, a Huber loss's delta or a constraint's limit. Larger ones do."""
    training = trial.sides.training
    backward = ops.descendants(filter(steps.is_gradient, training.needed), training.needed)
    after_updates = ops.descendants((op for run in training.runs for op in run.updates), training.needed)
    weights = training.with_role(Role.WEIGHT)
    of_weights = ops.descendants(training.needed.intersection(each.source.op for each in weights), training.needed)
    ceilings = [op for op in of_weights - (backward - after_updates) if op.type in _CEILINGS]
    if not ceilings:
        return
    names = tuple(each.name for each in weights)
    conditions = Conditions(1, rescaled=names, factor=5.0, situation="weights 5 times as large")
    if failure := first_failure(run_trial(trial.sides, trial.pairing, conditions)):
        # A port may fairly replace log(clip(p)) with a cross-entropy of logits, which differs only out here.
        if not any(op.type == "Log" for op in of_weights - backward):
            raise explained(failure)
        op = ops.in_order(ceilings)[0]
        findings.not_checked.append(f"Values large enough to meet the limit at {op.name} ({ops.location(op)}).")


def probe_late_steps(trial: Trial, findings: Findings) -> None:
    """Move both sides' step counters on, to where the schedules have changed."""
    sides, pairing = trial.sides, trial.pairing
    boundaries = sides.timeline.boundaries(sides.old, len(trial.records))
    numbers = sides.timeline.late_steps(boundaries, first=len(trial.records))
    reached = len(trial.records) - 1
    for number in numbers:
        # From two steps before, so that there is some momentum to carry over a drop in the rate. A slow model is
        # spared that where the script's rate does not jump.
        has_run_up = number in boundaries or not trial.is_slow
        conditions = Conditions(3, first_step=max(number - 2, 0)) if has_run_up else Conditions(1, number)
        if failure := first_failure(run_trial(sides, pairing, conditions)):
            if not (sides.inventory.has_opaque_state or _decays_in_place(sides, pairing, reached, conditions)):
                raise explained(failure)
            raise Unsupported(
                f"the sides agree up to step {reached:,}, and step {number:,} can't be compared",
                "They differ there, but the port may count its steps in a way that can't be moved on.",
                "Count the port's steps in a tf.Variable, and compute its rate from that count.",
            )
        reached = number
    if numbers:
        findings.checked.append(
            f"They agree at step{'s' * (len(numbers) > 1)} {', '.join(f'{n:,}' for n in numbers)} too."
        )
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
