"""Turns the findings of a comparison, or the reason that it stopped, into a verdict."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from tf1compat._messages import Unsupported, counted
from tf1compat.crosscheck import traits
from tf1compat.crosscheck.sides import QueuesFailed
from tf1compat.crosscheck.verdict import DIFFERENT, UNDECIDED, Difference, Findings, Verdict
from tf1compat.engines import files
from tf1compat.pipeline.description import Description
from tf1compat.pipeline.stages import Fed, Read
from tf1compat.pipeline.state import plain_message

_NOTHING = "The queues give no batch: the input is empty, filtered away, or shorter than one batch."


def verdict_of(description: Description, compare: Callable[[], Findings]) -> Verdict:
    notes = description.notes

    def verdict(
        kind: str,
        headline: str,
        details: Sequence[str],
        unchecked: Sequence[str],
        evidence: dict[str, Any],
        examples: int = 0,
    ) -> Verdict:
        unchecked = list(dict.fromkeys(unchecked))
        lines = (*details, *notes, f"Not checked: {'; '.join(unchecked)}.")
        return Verdict(description.name, kind, headline, lines, examples, {**evidence, "not_checked": unchecked})

    try:
        files.check_all(description.root)
        notes += tuple(remark for stage in description.stages(Read) for remark in files.remarks(stage))
        found = compare()
    except Difference as difference:
        headline, *details = difference.args
        return verdict(DIFFERENT, f"different: {headline}", details, ["whether more differs"], difference.evidence)
    except Unsupported as error:
        headline, *details = error.args
        return verdict(UNDECIDED, f"undecided: {headline}", details, ["anything past that point"], {})
    except tf.errors.OpError as error:
        raise QueuesFailed(
            f"the pipeline {description.name} fails on its own data: {plain_message(error)}",
            "`tf1compat run` or `tf1compat doctor` on the script names the file and the record.",
        ) from None
    if not found.examples:
        return verdict(UNDECIDED, "undecided: there is nothing to compare", [_NOTHING], ["everything"], {})
    extent = counted(found.examples, "example")
    extent += f" in {counted(found.batches, 'batch')}" if traits.last_batching(description.root) else ""
    if not all(stage.feeding.is_complete for stage in description.stages(Fed)):
        found.unchecked.append("what the script's Python code feeds after the sample that was recorded")
    unchecked = [*found.unchecked, "other data, flags or settings than those of this run"]
    evidence = {"batches": found.batches, **found.evidence}
    return verdict(found.verdict, f"{found.verdict} ({extent})", found.details, unchecked, evidence, found.examples)
