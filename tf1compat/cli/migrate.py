"""Write a script's input pipelines as a plain TensorFlow 2 module, and prove it against the script's queues.

The script runs until it first takes from a queue, and is never changed. Nothing is written unless all of it matches.
With --training, it takes a few steps, and the whole program is written as Keras 3 and tf.data.
"""

from __future__ import annotations

import argparse
import os
import sys
from typing import TYPE_CHECKING

from tf1compat._messages import BadInput, Unsupported
from tf1compat.cli._capture import add_limit_argument, add_pipeline_argument, chosen
from tf1compat.cli._script import add_script_arguments, script_from
from tf1compat.crosscheck import Settings
from tf1compat.hooks import when_imported
from tf1compat.migrate.project import project_of
from tf1compat.migrate.training import command as training
from tf1compat.migrate.training import parsers
from tf1compat.program.capture import with_pipelines

if TYPE_CHECKING:
    from tf1compat.codegen.flag_marks import FlagMarks
    from tf1compat.migrate.training.flags import Flags
    from tf1compat.pipeline.description import Description
    from tf1compat.pipeline.survey import Declined
    from tf1compat.program.capture import Captured


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", required=True, metavar="PATH", help="the module to write, or with --training the folder")
    add("--training", action="store_true", help="write the whole program: input, Keras 3 model, step and loop")
    add("--force", action="store_true", help="replace PATH if it exists")
    add_pipeline_argument(parser)
    add_limit_argument(parser)
    add("--no-verify", action="store_true", help="write the module without running it")
    add_script_arguments(parser)


def record_calls() -> None:
    """Have the script's calls and variable names noted, once it imports TensorFlow."""

    def start(_: object) -> None:
        from tf1compat.codegen import recorder

        recorder.start()

    when_imported("tensorflow", start)


def _watch_flags() -> list[tuple[Flags, FlagMarks]]:
    """Have the script's flags followed into its graph. The list gets its one entry when TensorFlow is imported."""
    watched = []

    def start(_: object) -> None:
        from tf1compat.codegen.flag_marks import FlagMarks
        from tf1compat.migrate.training.flags import Flags

        watched.append((Flags(), marks := FlagMarks()))
        marks.watch()

    parsers.watch()
    when_imported("tensorflow", start)
    return watched


def main(args: argparse.Namespace) -> int:
    script, settings, started_in = script_from(args), Settings(limit=args.limit), os.getcwd()
    if args.training:
        if args.pipeline:
            raise BadInput("--pipeline does not go with --training, which writes every pipeline that the loop uses")
        training.migrate(script, args.output, settings, force=args.force, verify=not args.no_verify)
    if not args.output.endswith(".py") or os.path.basename(args.output) == ".py":
        raise BadInput(f"cannot write a module to {args.output}", "Give it a name that ends in .py.")
    folder, name = os.path.split(path := os.path.abspath(args.output))
    if os.path.isdir(path) or not (os.path.isdir(folder) and os.access(folder, os.W_OK)):
        raise BadInput(f"cannot write {args.output}: it is a folder, or its folder is missing or read-only")
    _check_free(path, args.force, [script.target])
    project = project_of(script.target)

    def job(captured: Captured) -> int:
        from tf1compat.codegen import recorder
        from tf1compat.migrate import migration, proof, report
        from tf1compat.migrate.flags import following

        recorder.stop()
        if captured.failure and not args.no_verify:
            raise proof.refuse_failure(script.target, captured.failure)
        flags, marks = watched[0]
        translation = migration.translate(
            _lifted(chosen(captured.pipelines, args.pipeline)), name, script.target, marks
        )
        loaded = [getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values())]
        for file in translation.files:
            _check_free(
                os.path.join(folder, file), args.force, [source for source in loaded if isinstance(source, str)]
            )
        limits = proof.limits_of(translation)
        versions = following.versions(translation, flags)
        translation, frozen = (migration.with_relative_paths(each, project, folder) for each in versions)
        translation, verdicts = (
            (translation, {}) if args.no_verify else proof.verify_either(translation, frozen, settings)
        )
        migration.save(translation, folder)
        notes = [captured.stop] if captured.stop else []
        if os.getcwd() != started_in:
            notes.append(f"Relative paths in the module start from {os.getcwd()}, where the script had moved to.")
        report.show(translation, proof.Proof(verdicts, limits), args.output, notes)
        return 0

    watched = _watch_flags()
    record_calls()
    with_pipelines(script, job)


def _check_free(path: str, force: bool, sources: list[str]) -> None:
    if not os.path.lexists(path):
        return
    if os.path.exists(path) and any(os.path.exists(source) and os.path.samefile(path, source) for source in sources):
        raise BadInput(f"{path} is part of the script, which migrate never changes", "Choose another name with -o.")
    if not force:
        raise BadInput(f"{path} exists already", "Choose another name with -o, or replace it with --force.")


def _lifted(pipelines: list[Description | Declined]) -> list[Description]:
    from tf1compat.pipeline.survey import Declined

    lifted = [pipeline for pipeline in pipelines if not isinstance(pipeline, Declined)]
    for pipeline in (pipeline for pipeline in pipelines if isinstance(pipeline, Declined)):
        if not isinstance(pipeline.error, Unsupported):
            raise pipeline.error
        others = " or ".join(f"--pipeline {pipelines.index(other) + 1}" for other in lifted)
        advice = f" To write another pipeline, use {others}." if others else ""
        raise Unsupported(*pipeline.error.args, f"Nothing was written.{advice}")
    return lifted
