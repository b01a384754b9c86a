"""Show each stage of a script's pipelines beside its tf.data counterpart, with the traps in porting it.

The script runs until it first takes from a queue. What it prints goes to stderr.
With --training, it takes a few steps, and its model, loss, optimizer and loop are shown beside their Keras 3 forms.
"""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING, NoReturn

from tf1compat._messages import BadInput, Unsupported, say
from tf1compat.cli._capture import add_pipeline_argument, chosen
from tf1compat.cli._script import add_script_arguments, script_from
from tf1compat.cli.migrate import record_calls
from tf1compat.migrate.project import project_of
from tf1compat.migrate.training.command import with_observed
from tf1compat.program.capture import with_pipelines
from tf1compat.program.launcher import Script

if TYPE_CHECKING:
    from tf1compat.migrate.training.observing import Observer
    from tf1compat.program.capture import Captured
    from tf1compat.training.description import Training


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--format", choices=("text", "html", "mermaid", "svg"), default="text", help="of stdout (default text)")
    add("--training", action="store_true", help="explain the model, the training step and the loop, as text or html")
    add_pipeline_argument(parser)
    add_script_arguments(parser)


def main(args: argparse.Namespace) -> int:
    script = script_from(args)
    if args.training:
        _explain_training(args, script)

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


def _explain_training(args: argparse.Namespace, script: Script) -> NoReturn:
    if args.format not in ("text", "html"):
        raise BadInput(f"--format {args.format} draws input pipelines", "With --training, use text or html.")
    if args.pipeline:
        raise BadInput("--pipeline does not go with --training, which shows the step and not its input")
    project = project_of(script.target)

    def job(training: Training, observer: Observer) -> int:
        from tf1compat.explain.listing import Listing
        from tf1compat.explain.training import NewProgram, explain
        from tf1compat.migrate.training import marking, program

        try:
            written = program.write(training, observer, script, project, project)
        except Unsupported as reason:
            explain(training, NewProgram(refusal=reason.args), args.format, script.target)
            raise
        sources, origins = marking.marked(written, training)
        listings = {name: Listing(name, source, origins) for name, source in sources.items()}
        explain(training, NewProgram(listings, written.to_do), args.format, script.target)
        return 0

    with_observed(script, job)
