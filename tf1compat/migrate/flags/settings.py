"""Finds the flags that a dataset function's own `batch_size` and `epochs` stand for."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping

from tf1compat.codegen.assembly import Assembly
from tf1compat.codegen.training.settings import Traced
from tf1compat.graph import ops
from tf1compat.pipeline.stages import Batch, Producer, Steps


def of(assembly: Assembly, values: Mapping[str, object], read: Collection[str]) -> dict[str, str]:
    """Such as {"num_epochs": "epochs"}. `read` has the flags that were read on the way to the pipeline."""
    own = assembly.factory.parameters
    found = {
        number.source.removeprefix("flags."): parameter
        for parameter, number in _numbers(assembly)
        if number is not None and re.fullmatch(r"flags\.\w+", number.source) and own.get(parameter) == repr(number)
    }
    # None can't remember which flag it came from.
    endless = [flag for flag in read if "epoch" in flag and values.get(flag, 0) is None]
    if len(endless) == 1 and own.get("epochs") == "None":
        found[endless[0]] = "epochs"
    return {flag: parameter for flag, parameter in found.items() if flag == parameter or flag not in own}


def _numbers(assembly: Assembly) -> Iterator[tuple[str, Traced | None]]:
    marks, description = assembly.module.flags, assembly.description
    for batch in description.stages(Batch):
        yield "batch_size", marks.argument(batch.op, batch.size, "batch_size", "n")
    for steps in description.stages(Steps):
        yield "epochs", marks.argument(steps.op, steps.count, "num_epochs")
    for producer in description.stages(Producer):
        for op in ops.ancestors([producer.enqueue]):
            yield "epochs", marks.argument(op, producer.epochs, "num_epochs")
