"""Starts a script for the commands that only want its pipelines: compare, migrate and explain."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from typing import TYPE_CHECKING, NoReturn

import tf1compat._environment  # noqa: F401
from tf1compat._messages import BadInput
from tf1compat.cli import status_of
from tf1compat.crosscheck import Settings
from tf1compat.legacy import launcher, when_imported
from tf1compat.legacy.launcher import Script
from tf1compat.pipeline.capture import Capture, Captured

if TYPE_CHECKING:
    from tf1compat.pipeline.description import Description
    from tf1compat.pipeline.survey import Declined


def with_pipelines(script: Script, job: Callable[[Captured], int]) -> NoReturn:
    """Run `script` until its pipelines are known, do `job`, and exit with its status, skipping exit handlers.

    The job runs in the script's process, in graph mode and in the script's current folder, so make the user's
    paths absolute first. What the script prints goes to stderr.
    """
    failure: str | None = None

    def guarded(captured: Callable[[], Captured]) -> int:
        def attempt() -> int:
            try:
                found = captured()
            except BadInput:
                if failure:
                    raise BadInput(
                        f"{script.target} {failure} before its pipeline was built",
                        f"Get it that far under `tf1compat run {script.target}` first.",
                    ) from None
                raise
            return job(found)

        return status_of(attempt)

    capture = Capture(guarded)
    when_imported("tensorflow", lambda _: capture.attach())
    try:
        launcher.execute(script)
    except (BadInput, KeyboardInterrupt):
        raise
    except BaseException as error:
        status = launcher.exit_status(error)
        if status:
            failure = (
                f"exited with status {status}" if isinstance(error, SystemExit) else f"raised {type(error).__name__}"
            )
    capture.finish(failure and f"The script {failure}. A pipeline that it builds later was not seen.")


def add_pipeline_argument(parser: argparse.ArgumentParser, remark: str = "") -> None:
    parser.add_argument("--pipeline", metavar="N", help=f"only this pipeline, by name or number from 1{remark}")


def add_limit_argument(parser: argparse.ArgumentParser) -> None:
    about = "the most examples to read in one run (default %(default)d)"
    parser.add_argument("--limit", type=int, default=Settings.limit, metavar="N", help=about)


def chosen(pipelines: list[Description | Declined], choice: str | None) -> list[Description | Declined]:
    """The pipeline that `--pipeline` names, or all of them."""
    if choice is None:
        return pipelines
    for number, pipeline in enumerate(pipelines, 1):
        if choice in (str(number), pipeline.name):
            return [pipeline]
    listing = (f"{number}: {p.name} ({p.location})" for number, p in enumerate(pipelines, 1))
    raise BadInput(f"the script has no pipeline {choice}. It has:", *listing)
