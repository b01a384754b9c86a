"""Takes the steps up to a failure once more, and keeps what both sides computed on the way."""

from __future__ import annotations

import dataclasses
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tf1compat.crosscheck.training.failures import Failure
from tf1compat.crosscheck.training.protocol import fingerprint, sample
from tf1compat.crosscheck.training.trial import StepRecord, run_trial
from tf1compat.graph import ops, steps
from tf1compat.graph.ops import Op
from tf1compat.training.description import Call, Gradient, Optimizer, Run

#: By the position of a link, a sample of its gradient.
Gradients = dict[int, np.ndarray]


class Application(NamedTuple):
    """One update by an old optimizer."""

    optimizer: Optimizer
    settings: dict[str, float]
    gradients: Gradients
    #: How many updates this optimizer's object has made, with this one.
    number: int
    is_in_last_step: bool


@dataclass
class CallSeen:
    """One call of the step that failed."""

    run: Run
    #: The fingerprint of each tensor between the batch and the loss, in order.
    forward: dict[Op, tuple[float, float, float]]
    #: The sum of the loss's terms that depend on the weights alone.
    penalty: float
    #: For each objective.
    gradients: list[Gradients]


class Inspection:
    def __init__(self, failure: Failure, is_eager: bool) -> None:
        """Unless `is_eager`, the port shows nothing but its loss and its variables."""
        self._sides, self._links = failure.trial.sides, failure.trial.pairing.links
        conditions = dataclasses.replace(failure.trial.conditions, steps=failure.offset + 1)
        self._calls_to_go = sum(len(record.calls) for record in failure.trial.records[: failure.offset])
        self._counts: Counter[int] = Counter()
        for run in self._sides.training.runs:
            self._counts.update({id(each.source or each): conditions.first_step for each in self._optimizers(run)})
        self.applications: list[Application] = []
        self.calls: list[CallSeen] = []
        trial = run_trial(self._sides, failure.trial.pairing, conditions, self._run_old, inspect=is_eager)
        self.record: StepRecord = trial.records[-1]

    def _optimizers(self, run: Run) -> list[Optimizer]:
        return [each for each in self._sides.training.optimizers if each.writes[0] in run.needed]

    def _run_old(self, call: Call, gradient_scale: float) -> Sequence[np.ndarray]:
        self._calls_to_go -= 1
        run, is_last = call.run, self._calls_to_go < 0
        visible, given = self._sides.copies.of_run(run).visible, {each.tensor.name for each in run.inputs}
        optimizers = self._optimizers(run)
        wanted = [tensor for each in optimizers for tensor in (*each.settings.values(), *_parts(each.gradients))]
        forward, penalties = _forward_pass(run, visible) if is_last else ([], [])
        if is_last:
            wanted += [*forward, *penalties, *(tensor for each in run.objectives for tensor in _parts(each.gradients))]
        wanted = [tensor for tensor in wanted if tensor.op in visible or tensor.name in given]
        losses, results = self._sides.old.run(call, gradient_scale, also=wanted)
        values = {tensor.name: value for tensor, value in zip(wanted, results, strict=True)}
        for each in optimizers:
            self._counts[id(each.source or each)] += 1
            settings = {
                key: float(values[t.name]) for key, t in each.settings.items() if np.size(values.get(t.name, ())) == 1
            }
            count = self._counts[id(each.source or each)]
            self.applications.append(Application(each, settings, self._sampled(each.gradients, values), count, is_last))
        if is_last:
            prints = {
                tensor.op: fingerprint(values[tensor.name]) for tensor in forward if np.size(values[tensor.name]) > 1
            }
            penalty = sum(float(values[tensor.name]) for tensor in penalties)
            self.calls.append(
                CallSeen(run, prints, penalty, [self._sampled(o.gradients, values) for o in run.objectives])
            )
        return losses

    def _sampled(self, gradients: Mapping[str, Gradient], values: Mapping[str, np.ndarray]) -> Gradients:
        def dense(name: str) -> np.ndarray:
            gradient = gradients[name]
            if not isinstance(gradient, tf.IndexedSlices):
                return values[gradient.name]
            total = np.zeros(self._sides.copies.variables[name].shape)
            np.add.at(total, values[gradient.indices.name], values[gradient.values.name])
            return total

        known = {name for name, each in gradients.items() if all(t.name in values for t in _parts({name: each}))}
        return {
            position: sample(link.rearranged({name: dense(name) for name in link.old}))
            for position, link in enumerate(self._links)
            if known.issuperset(link.old)
        }


def _parts(gradients: Mapping[str, Gradient]) -> list[tf.Tensor]:
    found = []
    for each in gradients.values():
        found += [each.values, each.indices] if isinstance(each, tf.IndexedSlices) else [each]
    return found


def _forward_pass(run: Run, visible: set[Op]) -> tuple[list[tf.Tensor], list[tf.Tensor]]:
    """The tensors between a run's batch and its losses; and the losses' terms that the batch has no part in."""
    given = {each.tensor.name for each in run.inputs}
    losses = [loss for objective in run.objectives for loss in objective.losses]

    def data_parents(op: Op) -> list[Op]:
        return [tensor.op for tensor in op.inputs if tensor.name not in given]

    behind = ops.reachable((loss.op for loss in losses), data_parents)

    def after(start: Sequence[Op]) -> set[Op]:
        return ops.reachable(start, lambda op: behind.intersection(ops.consumers(op)))

    batch = {each.tensor.name for each in run.inputs if not each.is_setting}
    of_batch = after([op for op in behind if ops.is_random(op) or any(tensor.name in batch for tensor in op.inputs)])
    of_weights = after([op for op in behind if ops.kind(op) in ops.VARIABLES]) - of_batch
    shown = [op for op in ops.in_order(of_batch) if op in visible and op.outputs and not steps.writes_variable(op)]
    sums = [op for op in of_batch if ops.kind(op) in ("Add", "AddN") and op.outputs[0].shape.rank == 0]
    terms = [tensor for op in sums for tensor in op.inputs if tensor.op in of_weights and tensor.op in visible]
    return [op.outputs[0] for op in shown if op.outputs[0].dtype.is_floating], terms
