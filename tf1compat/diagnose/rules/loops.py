"""Loops that get slower at every step, or that cannot end."""

from __future__ import annotations

import collections
import traceback
from collections.abc import Iterator

import tensorflow as tf

from tf1compat._messages import counted
from tf1compat.diagnose.finding import Finding, fault
from tf1compat.diagnose.input_graph import where
from tf1compat.diagnose.uses import Use
from tf1compat.graph import ops

#: Growth in fewer steps than this is setting up, such as a second model for validation.
_FEWEST_STEPS = 5


class Growth:
    """Which lines add ops to one graph between its steps."""

    def __init__(self, graph: tf.Graph) -> None:
        self._graph, self._version = graph, graph.version
        self._steps = 0
        self._steps_by_line: collections.Counter[object] = collections.Counter()
        self._ops_by_line: collections.Counter[object] = collections.Counter()

    def note_step(self) -> None:
        """Count the ops added since the last step. Call it before each step."""
        self._steps += 1
        if added := self._graph.version - self._version:
            lines = list(filter(None, map(ops.location, self._graph.get_operations()[-added:])))
            self._steps_by_line.update(set(lines))
            self._ops_by_line.update(lines)
            self._version = self._graph.version

    def findings(self) -> Iterator[Finding]:
        """The lines that keep adding ops: a fault if at most steps, and a note if only now and then."""
        for line, times in self._steps_by_line.most_common(3):
            if times >= _FEWEST_STEPS:
                yield fault(
                    f"{line}: this line adds to the graph as the script runs: "
                    f"{counted(self._ops_by_line[line], 'op')} in {counted(self._steps, 'step')}",
                    "Ops are never freed, and a session prepares anew for each, so every step is slower than the last.",
                    "Build them once, before the loop, and pass what changes through a placeholder. "
                    "sess.graph.finalize() turns any that remain into errors.",
                    harmless=times < self._steps / 2,
                )


def endless_evaluation(use: Use) -> Iterator[Finding]:
    """`Estimator.evaluate` has no `steps`, and its input has no `num_epochs`.

    Call it from the step's own thread, since it looks at who is taking the step.
    """
    if any(map(use.input_graph.counters, use.dequeues)) or not use.input_graph.producers(use.dequeues):
        return
    for frame, _ in traceback.walk_stack(None):
        is_estimators = "estimator" in str(frame.f_globals.get("__name__")) and frame.f_code.co_name == "evaluate"
        if is_estimators and frame.f_locals.get("steps", 0) is None and not frame.f_locals.get("hooks"):
            yield fault(
                f"{use.where}: this evaluation never ends: it reads until its input does, and the input "
                f"at {where(use.dequeues[0])} goes round for ever",
                "Give the producer num_epochs=1 for evaluation, or pass steps= to evaluate.",
            )
            return
