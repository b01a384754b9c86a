"""Show each stage of a script's pipelines beside its tf.data counterpart, with the traps in porting it.

The script runs until it first takes from a queue. What it prints goes to stderr.
"""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from tf1compat._messages import say
from tf1compat.cli._capture import add_pipeline_argument, chosen
from tf1compat.cli._script import add_script_arguments, script_from
from tf1compat.cli.migrate import record_calls
from tf1compat.program.capture import with_pipelines

if TYPE_CHECKING:
    from tf1compat.program.capture import Captured


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--format", choices=("text", "html", "mermaid", "svg"), default="text", help="of stdout (default text)")
    add_pipeline_argument(parser)
    add_script_arguments(parser)


def main(args: argparse.Namespace) -> int:
    script = script_from(args)

    def job(captured: Captured) -> int:
        from tf1compat.codegen import recorder
        from tf1compat.explain import pipelines
        from tf1compat.pipeline.survey import Declined

        recorder.stop()
        lifted, status = {}, 0
        for pipeline in chosen(captured.pipelines, args.pipeline):
            number = captured.pipelines.index(pipeline) + 1
            if isinstance(pipeline, Declined):
                say(f"pipeline {number}: {pipeline.name} cannot be drawn", *map(str, pipeline.error.args))
                status = status or pipeline.error.status
            else:
                lifted[number] = pipeline
        if lifted:
            pipelines.explain(lifted, args.format, script.target)
        if captured.stop:
            say(captured.stop)
        return status

    record_calls()
    with_pipelines(script, job)
