"""Elements of another shape than the script declared, whatever they were made from."""

from __future__ import annotations

from collections.abc import Iterator

from tf1compat._messages import counted
from tf1compat.diagnose.features import key_behind
from tf1compat.diagnose.finding import Finding, fault
from tf1compat.diagnose.input_graph import where
from tf1compat.diagnose.tracing import Culprit
from tf1compat.graph import ops


def demand(culprit: Culprit) -> str:
    """The op that needs another shape, in words, such as 'the reshape to [28, 28]'."""
    if culprit.op.type == "Reshape" and culprit.misfit:
        return f"the reshape to {list(culprit.misfit[1])}"
    return "the queue" if ops.kind(culprit.op) in ops.ENQUEUES else "ensure_shape"


def wrong_shape(culprit: Culprit) -> Iterator[Finding]:
    """An element does not fit a reshape, an `ensure_shape` or its queue's shapes."""
    if culprit.misfit:
        tensor, wanted = culprit.misfit
        value, key = culprit.value_of(tensor), key_behind(tensor)
        needs = "does not fit " + demand(culprit)
        if culprit.op.type != "Reshape":
            needs += f", which needs {list(wanted)}"
        yield fault(
            f"{where(culprit.op)}: for {culprit.origin}, {repr(key) if key else tensor.op.name} has shape "
            f"{list(value.shape)} ({counted(value.size, 'value')}), and {needs}",
            "set_shape, shapes= and reshape declare a size, and do not change it. Pad or cut to one size, "
            "or leave the size open and pass dynamic_pad=True to tf.train.batch.",
        )
