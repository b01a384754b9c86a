"""Says where a port first differs, and why: in the forward pass, the gradients, the update, or a running value."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tf1compat._messages import Unsupported
from tf1compat.crosscheck.training import places
from tf1compat.crosscheck.training.copying import needed_for_value
from tf1compat.crosscheck.training.failures import Failure
from tf1compat.crosscheck.training.findings import Mismatch, listed
from tf1compat.crosscheck.training.inspection import CallSeen, Inspection
from tf1compat.crosscheck.training.port import Crashed
from tf1compat.crosscheck.training.trial import StepRecord, norm
from tf1compat.crosscheck.training.update_rules import mistake_behind
from tf1compat.graph import ops, steps
from tf1compat.training.description import Optimizer, Role

_GRADIENT_TOLERANCE = 2e-3
_LINKS_TO_STUDY = 4


class Reason(NamedTuple):
    finding: str
    trap: str | None = None


def explained(failure: Failure) -> Exception:
    """The error that reports a failure."""
    trial, record = failure.trial, failure.trial.records[failure.offset]
    names = list(dict.fromkeys(trial.pairing.links[position].old[0] for position in failure.links))
    when = ", with ".join(filter(None, [f"at step {record.number:,}", trial.conditions.situation]))
    for optimizer in trial.sides.training.idle_optimizers:
        if idle := [
            n for n in names if n in optimizer.gradients and trial.sides.copies.variables[n].role is Role.FIXED
        ]:
            return Unsupported(
                f"the port trains {listed(idle)}, whose optimizer ({optimizer.location}) did not run in the steps seen",
                "Give the script arguments under which every step runs it.",
            )
    if not np.isfinite([*record.error, *record.outcome.losses]).all():
        what = "loss" if not np.isfinite(record.outcome.losses).all() else names[0]
        return Mismatch(f"the port's {what} is NaN or infinite {when}, and the script's is not", step=record.number)
    details = []
    if failure.in_loss:
        old, new, _ = (values[failure.offset] for values in trial.losses)
        details.append(f"The loss is {old:.7g} in the script, and {new:.7g} in the port.")
    if failure.links:
        share = trial.share_of_step(trial.table("error"))[failure.offset, failure.links[0]]
        size = f"is off by {share:.2g} of its step" if np.isfinite(share) else "moves only in the port"
        details.append(f"{names[0]} {size}." + (f" Also different: {listed(names[1:])}." if names[1:] else ""))
    if len(runs := [run for run in trial.sides.training.runs if run.updates]) > 1:
        lines = ", ".join(str(run.location) for run in runs)
        details.append(f"One call of the port must do all {len(runs)} training runs of the script's step: {lines}.")
    details += [
        f"The port is not given {each.input.name}, so it must draw that as the script does: {each.distribution.name}."
        for each in trial.pairing.binding.drawn
    ]
    reason = _reason(failure)
    parts = (["the loss"] if failure.in_loss else []) + names + [each.average.name for each in failure.averages]
    more = " and more" if len(parts) > 1 else ""
    if any(link.how == "order" for link in trial.pairing.links) and failure.in_loss and not reason.trap:
        details.append("Some variables were matched by their order. If the matching below is wrong, use --match.")
    return Mismatch(f"{parts[0]}{more}, {when}", *details, reason.finding, cause=reason.trap, step=record.number)


def _reason(failure: Failure) -> Reason:
    weights = [position for position in failure.links if failure.trial.is_weight[position]]
    if not (failure.in_loss or weights):
        return _of_statistics(failure) if failure.links else _of_averages(failure)
    try:
        seen = Inspection(failure, is_eager=True)
    except Crashed:
        seen = Inspection(failure, is_eager=False)
        if failure.in_loss:
            return _of_loss(failure, seen.calls[0]) or _of_loss_without_place(failure, weights)
    trial = failure.trial
    is_drift = (trial.table("error") <= trial.allowed) & (trial.table("drift") > 0.5 * trial.table("error"))
    if not failure.in_loss and is_drift[failure.offset, weights].all():
        trap = "l2-factor" if any(call.penalty for call in seen.calls) else "penalty-counted"
        return Reason("The error is small, but it points along the weights, as that of a weight decay does.", trap)
    for call in seen.calls:
        wrong = _wrong_gradients(failure, seen, call)
        others = [position for position in weights if position not in wrong]
        # A port may add its weight decay after taking the gradient, and that can't be why other weights differ.
        if others and not failure.in_loss and _is_only_decay(failure, seen, wrong):
            return _of_update(failure, seen, others)
        if wrong or (failure.in_loss and len(seen.calls) == 1 and not call.gradients):
            return _before_update(failure, seen, call, wrong)
        if own := [position for position in weights if any(position in each for each in call.gradients)]:
            return _of_update(failure, seen, own)
    if weights:
        return _of_update(failure, seen, weights)
    return _of_loss(failure, seen.calls[0]) or Reason(
        "The variables agree, so only the number that is returned differs."
    )


def _multiple(new: np.ndarray, old: np.ndarray, within: float) -> float | None:
    """The number that turns `old` into `new`, if one does so with less than `within` left over."""
    factor = float(new @ old / (old @ old)) if old.any() else 0.0
    return factor if norm(new - factor * old) < within else None


def _change(record: StepRecord, index: int) -> np.ndarray:
    return record.port_after[index] - record.port_before[index]


def _of_averages(failure: Failure) -> Reason:
    first = failure.averages[0]
    share = failure.trial.records[failure.offset].averages[first.average.name].share[1]
    finding = f"The weights agree, but no variable of the port averages {first.average.of} with decay {1 - share:.5g}."
    return Reason(finding, "moving-average")


def _of_statistics(failure: Failure) -> Reason:
    record, links = failure.trial.records[failure.offset], failure.trial.pairing.links
    changes = [(_change(record, links[position].new), record.old_change[position]) for position in failure.links]
    if any(not (new.any() and old.any()) for new, old in changes):
        side = "script" if any(not old.any() for _, old in changes) else "port"
        return Reason(f"The weights agree, and the {side} leaves these running values as they are.", "update-ops")
    if all(
        record.port_before[links[position].new].min() > 0 and "mean" not in links[position].old[0]
        for position in failure.links
    ):
        return Reason("The weights and the moving means agree.", "batch-norm-variance")
    for new, old in changes:
        if factor := _multiple(new, old, 0.05 * norm(new - old)):
            return Reason(
                f"The weights agree, and the port's statistics move {factor:.4g} times as far.", "batch-norm-momentum"
            )
    return Reason("The weights agree, so only these running values differ.")


def _wrong_gradients(failure: Failure, seen: Inspection, call: CallSeen) -> dict[int, tuple[np.ndarray, np.ndarray]]:
    """By link, the port's gradient and the script's, where the port takes none that agrees."""
    wrong, taken = {}, seen.record.outcome.gradients or {}
    blur = failure.trial.share_of_step(failure.trial.allowed)[failure.offset]
    errors = failure.trial.share_of_step(failure.trial.table("error"))[failure.offset]
    for position, link in enumerate(failure.trial.pairing.links):
        olds = [each[position] for each in call.gradients if position in each]
        if olds and link.new in taken and not failure.trial.is_noise[position]:
            olds, news = [np.mean(olds, axis=0), np.sum(olds, axis=0), *olds], taken[link.new]
            share = _GRADIENT_TOLERANCE if not failure.in_loss else 1e-4
            if position in failure.links:
                # A gradient that is off by as much as the update accounts for it.
                share = min(share, max(errors[position] / 2, 1e-4))
            share = max(share, min(blur[position], 0.1) - failure.trial.sides.tolerance)
            if not any(
                norm(new - old) <= share * norm(old) + 1e-7 * failure.trial.conditions.gradient_scale
                for new in news
                for old in olds
            ):
                wrong[position] = news[0], olds[0]
    return wrong


def _is_only_decay(failure: Failure, seen: Inspection, wrong: dict[int, tuple[np.ndarray, np.ndarray]]) -> bool:
    """Whether some gradients are wrong, and each by a multiple of its variable."""
    values, links = seen.record.port_before, failure.trial.pairing.links
    errors = {position: new - old for position, (new, old) in wrong.items()}
    return bool(errors) and all(_multiple(e, values[links[p].new], 0.05 * norm(e)) for p, e in errors.items())


def _of_loss(failure: Failure, call: CallSeen) -> Reason | None:
    """What the two losses' values say by themselves."""
    old, new, _ = (float(values[failure.offset]) for values in failure.trial.losses)
    if failure.in_loss and call.penalty:
        factor = 1 + (new - old) / call.penalty
        for expected, trap in ((2, "l2-factor"), (0.5, "l2-factor"), (0, "penalty-counted")):
            if abs(factor - expected) < 0.02:
                return Reason(f"The port's weight penalty is {expected} times the script's {call.penalty:.4g}.", trap)
    return None


def _of_loss_without_place(failure: Failure, weights: list[int]) -> Reason:
    record, links = failure.trial.records[failure.offset], failure.trial.pairing.links
    old, new, _ = (float(values[failure.offset]) for values in failure.trial.losses)
    changes = [(_change(record, links[position].new), record.old_change[position]) for position in weights]
    if old and changes and all(norm(own - new / old * right) < 0.01 * norm(own - right) for own, right in changes):
        return Reason(f"The port's loss and its updates are all {new / old:.4g} times the script's.", "loss-reduction")
    return Reason("The port can't be run eagerly, so the place was not looked for.")


def _before_update(
    failure: Failure, seen: Inspection, call: CallSeen, wrong: dict[int, tuple[np.ndarray, np.ndarray]]
) -> Reason:
    if reason := _of_loss(failure, call):
        return reason
    record, links = seen.record, failure.trial.pairing.links
    factors = [_multiple(new, old, 0.01 * norm(new - old)) for new, old in wrong.values()]
    update = _update_before_gradients(call.run.needed)
    is_multiple = factors and None not in factors and np.ptp(np.array(factors)) < 1e-2 * abs(factors[0] or 0)
    if is_multiple and (failure.in_loss or not update):
        return Reason(f"Every gradient of the port is {factors[0]:.4g} times the script's.", "loss-reduction")
    if _is_only_decay(failure, seen, wrong):
        name = links[min(wrong)].old[0]
        return Reason(f"The gradient of {name} differs by a multiple of its value.", "penalty-counted")
    op = places.first_unmatched(call, record.outcome)
    if op and failure.in_loss:
        trap = places.trap_at(op, call)
        if trap in ("lstm", "gru") and places.is_last_rnn_state_right(op, call, record.outcome):
            trap = "sequence-length"
        elif trap == "batch-norm-mode" and _has_raised_epsilon(op):
            trap = "batch-norm-epsilon"
        elif not trap and record.outcome.draws != record.old_draws and not (record.outcome.draws and record.old_draws):
            trap = "dropout"
        elif (
            not trap and "Relu" in record.outcome.op_types and not any(each.type == "Relu" for each in call.run.needed)
        ):
            trap = "layer-defaults"
        return Reason(f"The first output that differs is that of {op.name} ({op.type}, {ops.location(op)}).", trap)
    if failure.in_loss:
        return Reason("Every layer's output agrees, and the loss that is made of them does not.", "loss-reduction")
    stops_labels = any(each.type == "StopGradient" and "labels_stop_gradient" in each.name for each in call.run.needed)
    finding = f"The loss agrees, and the gradients of {listed(links[position].old[0] for position in wrong)} do not."
    if update:
        finding += (
            f" The script takes gradients through {steps.written_variable(update).name} after it has updated it "
            f"({ops.location(update)}), so they mix the old activations with the new weights. A GradientTape can't: "
            "take all gradients first, or run the model again, and expect that difference."
        )
    return Reason(finding, "label-gradient" if stops_labels else None)


def _update_before_gradients(needed: Collection[tf.Operation]) -> tf.Operation | None:
    """An update that a gradient waits for, and whose variable that gradient then reads, as in some GANs."""
    later: set[tf.Operation] = set()
    updates: dict[tf.Operation, tf.Operation] = {}
    for op in ops.in_order(needed):
        if any(parent in later or steps.is_optimizer_update(parent) for parent in ops.parents(op)):
            later.add(op)
        elif steps.is_optimizer_update(op):
            updates[steps.written_variable(op)] = op
    for op in filter(steps.is_gradient, ops.in_order(later)):
        for tensor in op.inputs:
            if update := updates.get(ops.origin(tensor).op):
                return update
    return None


def _has_raised_epsilon(op: tf.Operation) -> bool:
    return ops.kind(op) == "FusedBatchNorm" and abs(op.get_attr("epsilon") - ops.LEAST_FUSED_EPSILON) < 1e-9


def _of_update(failure: Failure, seen: Inspection, positions: list[int]) -> Reason:
    """The gradients agree, so the optimizer is at fault. The links that differ most vote on how."""
    reasons = [_of_one_update(failure, seen, position) for position in positions[:_LINKS_TO_STUDY]]
    votes = Counter(reason.trap for reason in reasons if reason.trap)
    reason = next((each for each in reasons if votes and each.trap == votes.most_common(1)[0][0]), reasons[0])
    opening = "The gradients agree, and the update does not" if seen.record.outcome.gradients else "The update differs"
    return Reason(f"{opening}{reason.finding}.", reason.trap)


def _of_one_update(failure: Failure, seen: Inspection, position: int) -> Reason:
    record, link = seen.record, failure.trial.pairing.links[position]
    new, old = _change(record, link.new), record.old_change[position]
    observed = new - old
    applications = [each for each in seen.applications if position in each.gradients]
    if not (record.movement[position] and (new.any() or not old.any())):
        return Reason(
            f": only the {'script' if record.movement[position] else 'port'} moves {link.old[0]}", "not-trained"
        )
    if not applications:
        return Reason("")
    last = applications[-1]
    optimizer, rate = last.optimizer, last.settings.get("learning_rate", np.nan)
    if mistake := mistake_behind(applications, position, observed, _slot_start(failure, link.old[0], optimizer)):
        finding = f": the port follows {optimizer.kind} {mistake.finding}"
        if mistake.trap == "momentum-includes-rate":
            finding += f", and the rate changed at step {record.number:,}"
        return Reason(finding, _rate_trap(failure, optimizer) if mistake.trap == "learning-rate" else mistake.trap)
    raw = [each[position] for call in seen.calls for each in call.gradients if position in each]
    is_clipped = len(raw) == 1 and norm(raw[0] - last.gradients[position]) > 1e-4 * norm(raw[0])
    if failure.trial.conditions.gradient_scale > 1:
        return Reason(" once the gradients are large", "clipping")
    if _multiple(observed, record.port_before[link.new], 0.1 * norm(observed)):
        return Reason(": they differ by a multiple of the weights", "weight-decay")
    factor = _multiple(new, old, 0.05 * norm(observed))
    if not factor and optimizer.kind == "Momentum" and not is_clipped:
        # Keras's momentum, at another rate.
        factor = (extra := _multiple(observed, last.gradients[position], 0.05 * norm(observed))) and 1 - extra / rate
    if factor and not (is_clipped and abs(factor * norm(last.gradients[position]) / norm(raw[0]) - 1) < 0.01):
        finding = f": the port moves as at a rate of {factor * rate:.4g}, where the script's is {rate:.4g}"
        return Reason(finding, _rate_trap(failure, optimizer))
    is_sparse = {
        p: isinstance(optimizer.gradients.get(each.old[0]), tf.IndexedSlices)
        for p, each in enumerate(failure.trial.pairing.links)
    }
    if all(is_sparse[each] for each in failure.links):
        absent = last.gradients[position] == 0
        trap = "sparse-absent-rows" if norm(observed[absent]) > 0.5 * norm(observed) else "sparse-repeats"
        return Reason(", only where the gradient is sparse", trap)
    return (
        Reason(", and the script clips them", "clipping")
        if is_clipped
        else Reason(f" ({optimizer.kind}, {optimizer.location})")
    )


def _slot_start(failure: Failure, name: str, optimizer: Optimizer) -> float | None:
    if failure.trial.conditions.emptied:
        return 0.0
    slots = [each.name for each in failure.trial.sides.training.with_role(Role.SLOT) if each.of == name]
    values = failure.trial.sides.old.initial_values(slots[:1] if optimizer.kind == "Adagrad" else [])
    return next((float(value.flat[0]) for value in values.values()), None)


def _rate_trap(failure: Failure, optimizer: Optimizer) -> str:
    training, rate = failure.trial.sides.training, optimizer.settings.get("learning_rate")
    behind = {op.name for op in needed_for_value([] if rate is None else [rate])}
    if failure.trial.records[failure.offset].number and any(
        each.name in behind and each.source.dtype.is_integer for each in training.with_role(Role.FIXED)
    ):
        return "step-never-advances"
    adding = [
        each
        for run in training.runs
        for each in training.optimizers
        if each.global_step in behind and each.writes[0] in run.needed
    ]
    return "shared-global-step" if len(adding) > 1 else "learning-rate"
