"""The order in which a port is examined, and the verdict."""

from __future__ import annotations

import contextlib
from typing import Any

import numpy as np
import tensorflow as tf

from tf1compat._messages import Unsupported, counted
from tf1compat.crosscheck.training import evaluation, followers, noise, probes
from tf1compat.crosscheck.training.causes import explained
from tf1compat.crosscheck.training.failures import first_failure
from tf1compat.crosscheck.training.findings import (
    SAME_STEPS_IN_DISTRIBUTION,
    Findings,
    Mismatch,
    TrainingSettings,
    listed,
)
from tf1compat.crosscheck.training.followers import FollowedSlot
from tf1compat.crosscheck.training.pairing import find_pairing, refuse_carried_state
from tf1compat.crosscheck.training.picture import save_plots
from tf1compat.crosscheck.training.port import TrainingPort
from tf1compat.crosscheck.training.sides import Sides
from tf1compat.crosscheck.training.trial import Conditions, Trial, run_trial
from tf1compat.crosscheck.training.variables import name_of
from tf1compat.crosscheck.verdict import DIFFERENT, UNDECIDED, Difference, Verdict
from tf1compat.graph import ops
from tf1compat.training.description import Role, Training
from tf1compat.training.traps import TRAPS

_STEPS = 20


def judge(training: Training, port: TrainingPort, settings: TrainingSettings) -> Verdict:
    findings = Findings(not_checked=list(training.notes), evidence={"cause": None})
    try:
        _examine(training, port, settings, findings)
        headline, details = findings.verdict, findings.checked
    except Difference as difference:
        findings.verdict, (headline, *details) = DIFFERENT, difference.args
        findings.evidence |= difference.evidence
        if isinstance(difference, Mismatch) and difference.cause:
            findings.evidence["cause"] = difference.cause
            details += [f"Likely cause: {TRAPS[difference.cause].cause}", f"Cure: {TRAPS[difference.cause].cure}"]
    except Unsupported as reason:
        findings.verdict, (headline, *details) = UNDECIDED, reason.args
    if findings.verdict in (DIFFERENT, UNDECIDED):
        headline = f"{findings.verdict}: {headline}"
    else:
        details = [*details, *(f"Not checked: {each[0].lower()}{each[1:]}" for each in findings.not_checked)]
    if settings.picture:
        details = [*details, save_plots(findings.evidence, settings.picture)]
    evidence = findings.evidence | {"not_checked": findings.not_checked}
    return Verdict("training", findings.verdict, headline, tuple(details), evidence=evidence)


def _examine(training: Training, port: TrainingPort, settings: TrainingSettings, findings: Findings) -> None:
    if not training.with_role(Role.WEIGHT):
        raise Unsupported(
            f"{training.location}: the script's step hands its gradients on, and changes no weight itself",
            "Run the script without SyncReplicasOptimizer or a gradient accumulator.",
        )
    signature = port.open(len(training.with_role(Role.WEIGHT)))
    try:
        with contextlib.closing(Sides(training, port, settings.tolerance)) as sides:
            sides.timeline.learn_counters(sides.old)
            pairing = find_pairing(sides, signature, settings.match)
            refuse_carried_state(sides, pairing)
            count = min(_STEPS, len(training.steps)) if sides.timeline.is_steered_by_python else _STEPS
            trial = run_trial(sides, pairing, Conditions(count))
            slots = _compare_steps(trial, findings)
            probes.probe_gradient_sizes(trial, slots, findings)
            probes.probe_variances(trial)
            probes.probe_ceilings(trial, findings)
            probes.probe_late_steps(trial, findings)
            _compare_draws(trial, findings)
            _report_noise(trial, findings)
            if signature.overwrites_weights:
                raise Mismatch(
                    "the steps agree, but `fit` ends by replacing the weights with their averages (`use_ema`)",
                    cause="moving-average",
                )
            evaluation.compare_evaluation(sides, pairing, signature.is_model, findings)
            noise.compare_initializers(sides, pairing, findings)
    except tf.errors.OpError as error:
        raise Unsupported(
            f"{training.location}: the script's step could not be run again on its recorded batches",
            f"{type(error).__name__}: {error.message.strip().splitlines()[-1] if error.message.strip() else ''}",
        ) from None
    findings.not_checked += [
        f"The optimizer at {each.location}, which did not run." for each in training.idle_optimizers
    ]


def _compare_steps(trial: Trial, findings: Findings) -> list[FollowedSlot]:
    """Judge the first steps, and say what they show. Return what became of each old slot."""
    training = trial.sides.training
    if not trial.records:
        raise Unsupported(
            f"{training.location}: the script's own first step gives NaN or infinity",
            "Lower its learning rate, or give it data on which it trains.",
        )
    findings.evidence |= _evidence(trial)
    slots, statistics = list(followers.followed_slots(trial)), list(followers.followed_statistics(trial))
    _refuse_unpinned(trial, findings)
    if failure := first_failure(trial):
        raise explained(failure)
    _refuse_blurred(trial)
    inert = {link.old[0] for link in trial.sides.inert}
    slots = [each for each in slots if each.variable.of not in inert]
    is_clean = bool((trial.variable_excess <= 1).all())
    findings.checked.append(_summary(trial))
    _report_slots(trial, slots, is_clean, findings)
    _report_averages(trial, findings)
    if lost := [each.variable.name for each in statistics if each.follower is None]:
        raise Mismatch(f"the weights agree, but no variable of the port follows {listed(lost)}", cause="update-ops")
    if reused := trial.pairing.binding.reused(training):
        findings.not_checked.append(
            f"New data for each train op. The script takes {listed(reused)} anew for each, and the port only once, "
            "so both were given one batch. To train as the script does, give the step arguments for each run."
        )
    if trial.has_diverged:
        findings.not_checked.append(f"Step {len(trial.records)} and after, where the script itself gives NaN.")
    if not trial.records[0].old_losses.size:
        findings.not_checked.append("The loss, which the script neither fetches nor builds with tf.gradients.")
    return slots


def _summary(trial: Trial) -> str:
    compared = ~trial.is_noise
    errors, allowed = (
        trial.share_of_step(table)[:, compared & trial.is_weight] for table in (trial.table("error"), trial.allowed)
    )
    return (
        f"The loss and {counted(int(compared.sum()), 'variable')} agree after each of "
        f"{counted(len(trial.records), 'step')}. "
        f"A weight's usual error is {np.median(errors):.1g} of its step, where {np.median(allowed):.1g} would show."
    )


def _refuse_unpinned(trial: Trial, findings: Findings) -> None:
    """Where both sides can't be given the same random numbers, a difference can be shown but not its absence."""
    unpinned = trial.sides.unpinned
    if unpinned and (trial.is_noise.any() or (trial.variable_excess > 1).any()):
        noise.compare_noise(trial, findings)
        raise ops.declined(
            unpinned[0],
            f"{unpinned[0].type} draws numbers that can't be given to both sides",
            f"{findings.checked[-1]} That would miss a small mistake, so compare once more without this op.",
        )
    if (trial.variable_excess > 1).any() and noise.draws_elsewhere(trial):
        noise.compare_noise(trial, findings)
        raise Unsupported(
            "the port draws random numbers outside TensorFlow, so they can't be given to both sides",
            f"{findings.checked[-1]} That would miss a small mistake, so draw them with TensorFlow or Keras.",
        )


def _refuse_blurred(trial: Trial) -> None:
    """Agreement means nothing if a rounding error changes the script's own step beyond recognition."""
    moves = trial.is_weight & (trial.table("movement").max(axis=0) > 0)
    blur = np.median(trial.share_of_step(trial.allowed), axis=0)[moves]
    if not blur.size or np.median(blur) > 0.5:
        raise Unsupported(
            "the script's first steps move its weights no more than rounding errors do",
            "A wrong port would agree with them too. Compare at a larger learning rate, or from a trained checkpoint.",
        )


def _report_slots(trial: Trial, slots: list[FollowedSlot], is_clean: bool, findings: Findings) -> None:
    lost = [each.variable.name for each in slots if each.follower is None]
    returned = {each.key for each in trial.sides.inventory.variables}.intersection(lost)
    # Where rounding blurs a variable's step, it blurs its slots too.
    shares = trial.share_of_step(trial.allowed)
    blurs = zip(trial.pairing.links, np.median(shares, axis=0), strict=True)
    steady = {link.old[0] for link, blur in blurs if blur < 0.05} if is_clean and np.median(shares) < 0.01 else set()
    if named := [each.variable.name for each in slots if each.variable.name in returned and each.variable.of in steady]:
        raise Mismatch(f"the weights agree, but the port's {listed(named)} is not the script's slot of that name")
    if len(lost) < len(slots):
        findings.checked.append(
            f"The port holds the same values for {len(slots) - len(lost)} of {counted(len(slots), 'slot')}."
        )
    if lost:
        findings.not_checked.append(f"The slots {listed(lost)}, other than through the weights that they move.")


def _report_noise(trial: Trial, findings: Findings) -> None:
    """Call it after the probes, since any of them may find another inert bias."""
    findings.evidence |= _evidence(trial)
    if noisy := [link.old[0] for link, is_noise in zip(trial.pairing.links, trial.is_noise, strict=True) if is_noise]:
        findings.not_checked.append(f"The updates of {listed(noisy)}, whose gradient is rounding noise in the script.")


def _report_averages(trial: Trial, findings: Findings) -> None:
    sides, averages = trial.sides, followers.followed_averages(trial)
    if averages:
        if late := [each.average.name for each in followers.starting_elsewhere(trial, averages)]:
            raise Mismatch(
                f"the port's average for {listed(late)} does not start at its variable", cause="moving-average"
            )
        findings.checked.append(f"{counted(len(averages), 'moving average')} of variables follow the same rule.")
    compared = {each.average.name for each in averages} | set(trial.pairing.old_names)
    others = sides.training.with_role(Role.AVERAGE, Role.STATISTIC)
    if rest := [
        each.name for each in others if each.name not in compared and (each.role is Role.AVERAGE or not each.shape)
    ]:
        findings.not_checked.append(f"The running values {listed(rest)}.")


def _compare_draws(trial: Trial, findings: Findings) -> None:
    """Pinned draws hide whether a mask or a noise is drawn once, or anew at each use."""
    first = trial.records[0]
    findings.checked += [
        f"The port draws {each.input.name} itself. The script's first {each.seen:,} are {each.distribution.name} too."
        for each in trial.pairing.binding.drawn
    ]
    if first.old_draws and noise.repeats_a_draw(trial) and noise.matters(trial):
        raise Mismatch("the port draws the same random numbers at every step, and the script does not", cause="seed")
    if trial.pairing.pinning.is_constant or first.old_draws != first.outcome.draws:
        if noise.matters(trial):
            noise.compare_noise(trial, findings)
            _refuse_other_amount_of_noise(trial, findings)
            findings.verdict = SAME_STEPS_IN_DISTRIBUTION
            if first.old_draws != first.outcome.draws:
                findings.not_checked.append(
                    f"Why a step draws {first.old_draws:,} random numbers in the script, and {first.outcome.draws:,} "
                    "in the port. One side may use a draw twice."
                )
    elif first.old_draws:
        findings.checked.append("Both sides were given the same random numbers.")


def _refuse_other_amount_of_noise(trial: Trial, findings: Findings) -> None:
    """A mask that is shared along an axis can be spread almost as the script's is, but it takes far fewer numbers."""
    old, new = trial.records[0].old_draws, trial.records[0].outcome.draws
    if trial.pairing.pinning.is_constant and max(old, new) >= 2 * min(old, new):
        raise Unsupported(
            f"a step draws {old:,} random numbers in the script and {new:,} in the port, in other shapes",
            f"{findings.checked[-1]} That can miss a mask or a noise that one side shares along an axis.",
            "Draw them in the script's shapes, with its `noise_shape`.",
        )


def _evidence(trial: Trial) -> dict[str, Any]:
    def plain(values: np.ndarray) -> list[float | None]:
        return [float(f"{value:.7g}") if np.isfinite(value) else None for value in values]

    errors, allowed = (trial.share_of_step(table).T for table in (trial.table("error"), trial.allowed))
    variables = [
        {
            "old": list(link.old),
            "new": name_of(trial.sides.inventory.variables[link.new]),
            "matched_by": link.how,
            "change": link.change,
            "is_noise": bool(trial.is_noise[position]),
            "errors": plain(errors[position]),
            "allowed": plain(allowed[position]),
        }
        for position, link in enumerate(trial.pairing.links)
    ]
    return {
        "steps": len(trial.records),
        "arguments": repr(trial.pairing.binding),
        "losses": {"old": plain(trial.losses[0]), "new": plain(trial.losses[1])},
        "variables": variables,
    }
