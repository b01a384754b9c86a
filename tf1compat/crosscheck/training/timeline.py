"""The old side at any step: its calls, its counters, and the late steps at which its schedules deserve a look."""

from __future__ import annotations

import functools
from collections.abc import Collection

import numpy as np
import tensorflow as tf

from tf1compat.crosscheck.training.copying import needed_for_value
from tf1compat.crosscheck.training.protocol import Progression
from tf1compat.crosscheck.training.replay import Replay
from tf1compat.graph import ops, steps
from tf1compat.graph.ops import Op
from tf1compat.training.description import Call, Role, Training
from tf1compat.training.lifting import has_batch, may_be_assigned

_LAST_STEP = 1_000_000
_ROUND_STEPS = (100, 1_000, 10_000, 100_000, _LAST_STEP)
_MOST_BOUNDARIES = 6


class Timeline:
    """Steps are numbered from 0, and one step is one pass of the script's loop."""

    def __init__(self, training: Training) -> None:
        self._training = training
        self._progressions: dict[str, Progression] = {}

    def calls_at(self, number: int) -> list[Call]:
        """The calls of a step, with its own settings as far as they were seen, and a batch that was recorded."""
        training = self._training
        batches = iter(call for call in training.steps[number % training.recorded] if call.run in training.runs)
        calls = []
        for call in training.steps[min(number, len(training.steps) - 1)]:
            if call.run in training.runs and (recorded := next(batches, None)):
                settings = {name: value for name, value in call.values.items() if not value.ndim}
                calls.append(Call(call.run, recorded.values | settings))
            elif has_batch(call) and number < len(training.steps):
                calls.append(call)
        return calls

    def learn_counters(self, replay: Replay) -> None:
        """Take two steps, to see which scalars count them."""
        scalars = self._training.with_role(Role.COUNTER, Role.SLOT, Role.STATISTIC)
        names = [each.name for each in scalars if not each.shape and each.source.dtype.is_numeric]
        replay.reset(())
        seen = [replay.read(names)]
        for number in range(2):
            for call in self.calls_at(number):
                replay.run(call)
            seen.append(replay.read(names))
        found = {name: Progression.through([float(values[name]) for values in seen]) for name in names}
        self._progressions = {name: progression for name, progression in found.items() if progression}

    def jump(self, replay: Replay, number: int) -> None:
        """Move a replay that was just reset on to the start of a later step, with its slots still new."""
        for step in self._training.steps[:number]:
            for call in step:
                if call.run not in self._training.runs and not call.run.updates and has_batch(call):
                    replay.run(call)
        self._set_counters(replay, number)

    def _set_counters(self, replay: Replay, number: int) -> None:
        start = self._training.start
        replay.assign(
            {name: np.array(p.at(number)).astype(start[name].dtype) for name, p in self._progressions.items()}
        )

    @functools.cached_property
    def is_steered_by_python(self) -> bool:
        """Whether later steps depend on what the script's Python will feed or assign, which is known only as seen."""
        training = self._training
        if any(len(step) != len(training.runs) for step in training.steps) or self._changes_of_settings():
            return True
        fed = {each.tensor.name for each in training.inputs}
        rates = [each.settings["learning_rate"] for each in training.optimizers if "learning_rate" in each.settings]
        behind = needed_for_value(rates, fed)
        is_fed = any(tensor.name in fed for tensor in (*rates, *(each for op in behind for each in op.inputs)))
        counters = {*self._progressions, *(each.name for each in training.variables if each.source.dtype.is_integer)}
        return is_fed or any(may_be_assigned(op) and op.name not in counters for op in behind)

    def _changes_of_settings(self) -> list[int]:
        """The steps at which a fed scalar changes, or that follow an occasional assignment."""
        seen = self._training.steps
        settings = [[(k, v.item()) for call in step for k, v in call.values.items() if not v.ndim] for step in seen]
        return [n for n in range(1, len(seen)) if settings[n] != settings[n - 1] or len(seen[n]) != len(seen[n - 1])]

    def boundaries(self, replay: Replay, first: int) -> list[int]:
        """The steps from `first` on at which a schedule or a fed value jumps. Of a staircase, only the first few."""
        return sorted(n for n in {*self._changes_of_settings(), *self._jumps(replay, max(first - 1, 0))} if n >= first)

    def late_steps(self, boundaries: list[int], first: int) -> list[int]:
        """Steps from `first` on: round numbers, and some of the `boundaries`."""
        last = len(self._training.steps) - 1 if self.is_steered_by_python else _LAST_STEP
        boundaries = [number for number in boundaries if number <= last]
        if len(boundaries) > _MOST_BOUNDARIES:
            boundaries = [boundaries[round(i)] for i in np.linspace(0, len(boundaries) - 1, _MOST_BOUNDARIES)]
        return sorted({*boundaries, *(number for number in (*_ROUND_STEPS, last) if first <= number <= last)})

    @functools.cached_property
    def schedules(self) -> list[tf.Tensor]:
        """The floats and conditions computed from step counters alone, where they meet the rest of the step."""
        return _schedules(self._training, [name for name, each in self._progressions.items() if each.gain])

    def _jumps(self, replay: Replay, first: int) -> list[int]:
        """The first steps at which a piecewise or staircase schedule takes a new value."""

        @functools.cache
        def values_at(number: int) -> list[float]:
            self._set_counters(replay, number)
            return [float(value) for value in replay.values(schedules)]

        schedules, found = self.schedules, set()
        for index in range(len(schedules)):
            low = first
            for _ in range(_MOST_BOUNDARIES):
                value, high = values_at(low)[index], _LAST_STEP
                if value == values_at(high)[index]:
                    break
                while high - low > 1:
                    middle = (low + high) // 2
                    low, high = (middle, high) if values_at(middle)[index] == value else (low, middle)
                # A smooth schedule changes at every step, by little.
                if abs(values_at(high)[index] - value) > 0.01 * abs(value):
                    found.add(high)
                low = high
        return sorted(found)


def _schedules(training: Training, counters: Collection[str]) -> list[tf.Tensor]:
    fed = {each.tensor.name for each in training.inputs}

    def consumers(op: Op) -> list[Op]:
        return [each for each in ops.consumers(op) if each in training.needed]

    def is_foreign(op: Op) -> bool:
        if may_be_assigned(op):
            return op.name not in counters
        return steps.is_optimizer_update(op) or ops.is_random(op) or any(tensor.name in fed for tensor in op.inputs)

    counted = ops.reachable((op for op in training.needed if op.name in counters), consumers)
    pure = counted - ops.reachable(filter(is_foreign, training.needed), consumers)
    pure -= ops.reachable(filter(steps.writes_variable, pure), consumers)
    pure -= ops.guarded(ops.in_order(training.needed))
    outputs = (tensor for op in ops.in_order(pure) for tensor in op.outputs)
    floats = (tensor for tensor in outputs if tensor.dtype.is_floating or tensor.dtype.is_bool)
    scalars = (tensor for tensor in floats if tensor.shape.rank == 0)
    return [tensor for tensor in scalars if any(op in training.needed and op not in pure for op in tensor.consumers())]
