"""`slice_input_producer` counts the rows of its first list, and looks at no other's length."""

from __future__ import annotations

from collections.abc import Iterator

from tf1compat.diagnose.finding import Finding, fault, listed
from tf1compat.diagnose.input_graph import where
from tf1compat.diagnose.tracing import Culprit
from tf1compat.graph import ops
from tf1compat.graph.ops import Op


def unequal_lists(dequeue: Op) -> Iterator[Finding]:
    """The lists given to the `slice_input_producer` behind `dequeue` differ in length."""
    if ops.kind(dequeue) != "QueueDequeue":
        return
    scope = dequeue.name.partition("/")[0]
    gathers = [op for op in ops.in_order(ops.consumers(dequeue)) if op.type in ("GatherV2", "ResourceGather")]
    gathers = [op for op in gathers if op.name.startswith(f"{scope}/") and where(op) == where(dequeue)]
    lengths = [op.inputs[0].shape.as_list()[0] for op in gathers if op.inputs[0].shape.rank]
    if None not in lengths and len(set(lengths)) > 1:
        effect = "fails when the shorter runs out" if min(lengths) < lengths[0] else "never reaches the rest"
        yield fault(
            f"{where(dequeue)}: slice_input_producer was given lists of different lengths: {listed(lengths)}",
            f"It takes {lengths[0]} rows from each, and {effect}. The rows are unlikely to belong together.",
            "Build the lists in one loop, so that they have the same length.",
        )


def list_ran_out(culprit: Culprit) -> Iterator[Finding]:
    """A slice failed because one list is shorter than the first."""
    if culprit.op.type == "GatherV2":
        yield from unequal_lists(culprit.op.inputs[1].op)
