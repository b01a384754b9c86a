"""`compare --training`."""

from __future__ import annotations

import argparse
import dataclasses
import json
import sys
from typing import TYPE_CHECKING, Any

from tf1compat._atomic import write_text
from tf1compat._messages import BadInput, say
from tf1compat.crosscheck.training import TrainingPort, TrainingSettings, compare_training
from tf1compat.program.launcher import Script
from tf1compat.program.training_capture import with_training

if TYPE_CHECKING:
    from tf1compat.training.description import Training

_MOST_ROWS = 24


def main(args: argparse.Namespace, script: Script, report: str | None, picture: str | None) -> int:
    path, _, function = (args.against or "").rpartition(":")
    if not (path and function.isidentifier()):
        raise BadInput(
            "--training needs --against FILE:FUNCTION",
            "FUNCTION takes no arguments, and returns a compiled keras.Model or (step, variables).",
        )
    if args.pipeline:
        raise BadInput("--pipeline does not go with --training, which takes the batches that the script trains on")
    tolerance = TrainingSettings.tolerance if args.tolerance is None else args.tolerance
    settings = TrainingSettings(tolerance, dict(map(_pair, args.match)), picture)
    port = TrainingPort(path, function, args.timeout)

    def job(training: Training) -> int:
        # The recorded batches are all that is needed of it, and it holds a copy of the model.
        training.session.close()
        verdict = compare_training(training, port, settings)
        say(f"training ({training.location}): {verdict.headline}", *verdict.details, file=sys.stdout)
        if "variables" in verdict.evidence:
            say(
                f"the port was called with {verdict.evidence['arguments']}",
                *_matching(verdict.evidence["variables"]),
                file=sys.stdout,
            )
        if report:
            entry = dataclasses.asdict(verdict) | {"status": verdict.status}
            write_text(report, json.dumps({"version": 1, "training": entry, "tolerance": tolerance}, indent=2) + "\n")
        return verdict.status

    with_training(script, job)


def _pair(text: str) -> tuple[str, str]:
    old, _, new = map(str.strip, text.partition("="))
    if not (old and new):
        raise BadInput(f"--match takes OLD=NEW, the two names of one variable, and not {text}")
    return old, new


def _matching(variables: list[dict[str, Any]]) -> list[str]:
    """A line for each variable, unless it has the same name on both sides. Guesses come first."""
    rows = [
        each for each in variables if each["old"] != [each["new"]] or each["change"] or each["matched_by"] != "name"
    ]
    if not rows:
        return [f"All {len(variables)} variables were matched by name."]
    shown = (
        rows if len(rows) <= _MOST_ROWS else sorted(rows, key=lambda each: each["matched_by"] != "order")[:_MOST_ROWS]
    )
    olds = [" + ".join(each["old"]) for each in shown]
    width = max(map(len, olds))
    lines = ["Its variables were matched as follows. Correct a pair with --match OLD=NEW."]
    for old, each in zip(olds, shown, strict=True):
        how = "as given" if each["matched_by"] == "given" else f"by {each['matched_by']}"
        lines.append(f"  {old:<{width}} = {each['new']} ({'; '.join(filter(None, [how, each['change']]))})")
    if len(variables) > len(shown):
        lines.append(f"  and {len(variables) - len(shown)} more, which --report lists.")
    return lines
