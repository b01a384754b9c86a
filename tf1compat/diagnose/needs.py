"""Says, in the script's own names, why a step needs a queue at all."""

from __future__ import annotations

import linecache
import re

from tf1compat.diagnose.input_graph import where
from tf1compat.diagnose.observations import ops_after_dequeues
from tf1compat.graph import ops, steps
from tf1compat.graph.ops import Op
from tf1compat.hooks.sessions import Run

_ASSIGNMENT = re.compile(r"\s*([\w.]+(?:\s*,\s*[\w.]+)*)\s*,?\s*=(?!=)")


def why_needed(step: Run, dequeue: Op) -> str:
    """A sentence on how the step's fetches lead to `dequeue`. Empty if the step fetches the dequeue itself."""
    after = ops.descendants([dequeue], ops_after_dequeues(step))
    initialized = [
        variable
        for variable in dequeue.graph.get_collection("variables")
        if getattr(variable, "initializer", None) in after
    ]
    if initialized:
        return (
            f"The step needs that queue to initialise the variable {initialized[0].op.name}, made at "
            f"{where(initialized[0].op)}, whose first value is computed from a batch."
        )
    fetches = [op for op in map(ops.op_of, [*step.fetched, *step.targets]) if op in after and op is not dequeue]
    if not fetches:
        return ""
    between = ops.in_order(after & steps.needed_ops(fetches[:1]))
    ends = (where(dequeue), where(fetches[0]))
    first_use = next((op for op in between if where(op) not in ends), None)
    through = f", through {_named(first_use)}," if first_use else ""
    return f"The step needs that queue because it fetches {_named(fetches[0])}, which{through} uses {_named(dequeue)}."


def _named(op: Op) -> str:
    """What the line that made `op` assigns to, or else the op's own name, with that line."""
    place = ops.location(op)
    assignment = place and _ASSIGNMENT.match(linecache.getline(*place))
    return f"`{assignment[1] if assignment else op.name}` ({where(op)})"
