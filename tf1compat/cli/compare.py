"""Cross-check a script's queues against the same pipeline in tf.data, or against your own port.

The script runs until it first takes from a queue. It takes no training step and writes no checkpoint,
but all of its code before that point does run. With --training it takes some steps, in memory alone,
and its training step is compared with your port's.
"""

from __future__ import annotations

import argparse
import dataclasses
import json
import sys
from typing import TYPE_CHECKING

from tf1compat._atomic import check_writable, write_text
from tf1compat._messages import BadInput, Unsupported, say
from tf1compat.cli import _compare_training
from tf1compat.cli._capture import add_limit_argument, add_pipeline_argument, chosen
from tf1compat.cli._script import add_script_arguments, script_from
from tf1compat.crosscheck import Port, Settings, Verdict, compare_engines, compare_port
from tf1compat.crosscheck.port import split_target
from tf1compat.crosscheck.training import TrainingSettings
from tf1compat.crosscheck.verdict import UNDECIDED
from tf1compat.program.capture import with_pipelines

if TYPE_CHECKING:
    from tf1compat.pipeline.description import Description
    from tf1compat.pipeline.survey import Declined
    from tf1compat.program.capture import Captured


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--against", metavar="FILE:FUNCTION", help="your port: a function that returns a tf.data.Dataset")
    add(
        "--training",
        action="store_true",
        help="compare the training step: FUNCTION returns a compiled keras.Model, or (step, variables)",
    )
    add(
        "--match",
        action="append",
        default=[],
        metavar="OLD=NEW",
        help="with --training, pair two variables by their names; NEW.T transposes (repeatable)",
    )
    add_pipeline_argument(parser, " (with --against, default 1)")
    add(
        "--tolerance",
        type=float,
        metavar="T",
        help=f"floats agree within T * (1 + |old|) (default {Settings.tolerance:g}); with --training, "
        f"variables within T of their step (default {TrainingSettings.tolerance:g})",
    )
    add_limit_argument(parser)
    add(
        "--timeout",
        type=float,
        default=60,
        metavar="SECONDS",
        help="how long a port may take over one batch (default 60)",
    )
    add(
        "--picture",
        metavar="PNG",
        help="if images differ, save old, new and difference side by side; with --training, plot losses and errors",
    )
    add("--report", metavar="FILE", help="write the verdicts as JSON")
    add_script_arguments(parser)


def main(args: argparse.Namespace) -> int:
    script = script_from(args)
    report, picture = (path and check_writable(path) for path in (args.report, args.picture))
    if not args.timeout > 0:
        raise BadInput("--timeout must be more than 0")
    if args.training:
        return _compare_training.main(args, script, report, picture)
    if args.match:
        raise BadInput("--match pairs the variables of a training step, so it needs --training")
    settings = Settings(Settings.tolerance if args.tolerance is None else args.tolerance, args.limit, picture)
    port = Port(*split_target(args.against), args.timeout) if args.against else None

    def job(captured: Captured) -> int:
        picked = chosen(captured.pipelines, args.pipeline or ("1" if port else None))
        verdicts = []
        for pipeline in picked:
            verdicts.append(verdict := _compare(pipeline, port, settings))
            where = f" ({pipeline.location})" if pipeline.location else ""
            say(f"{verdict.name}{where}: {verdict.headline}", *verdict.details, file=sys.stdout)
        others = [pipeline.name for pipeline in captured.pipelines if pipeline not in picked]
        scope = [f"Not compared: {', '.join(others)}. Choose with --pipeline."] if others else []
        scope += [captured.stop] if captured.stop else []
        say(f"floats were compared within {settings.tolerance:g} * (1 + |old|)", *scope, file=sys.stdout)
        if report:
            entries = [dataclasses.asdict(verdict) | {"status": verdict.status} for verdict in verdicts]
            content = {"version": 1, "pipelines": entries, "tolerance": settings.tolerance, "stop": captured.stop}
            write_text(report, json.dumps(content, indent=2) + "\n")
        statuses = {verdict.status for verdict in verdicts}
        return 1 if 1 in statuses else max(statuses)

    with_pipelines(script, job)


def _compare(pipeline: Description | Declined, port: Port | None, settings: Settings) -> Verdict:
    from tf1compat.pipeline.survey import Declined

    if not isinstance(pipeline, Declined):
        return compare_port(pipeline, port, settings) if port else compare_engines(pipeline, settings)
    if not isinstance(pipeline.error, Unsupported):
        raise pipeline.error
    return Verdict(pipeline.name, UNDECIDED, "no faithful translation", pipeline.error.args)
