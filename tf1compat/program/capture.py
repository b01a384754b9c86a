"""Runs a script until its pipelines are known, then hands them to a job."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NoReturn

from tf1compat._messages import BadInput
from tf1compat.program.launcher import Script
from tf1compat.program.looking import Looking

if TYPE_CHECKING:
    from tf1compat.pipeline.description import Description
    from tf1compat.pipeline.survey import Declined
    from tf1compat.program.pipeline_finder import PipelineFinder


@dataclass(frozen=True)
class Captured:
    """What a script built."""

    #: Never empty.
    pipelines: list[Description | Declined]
    #: How far the script got, as a sentence for the user; None if it ran to its end.
    stop: str | None
    #: How the script failed, such as "raised KeyError". Its last pipeline may then be only half built.
    failure: str | None = None


def with_pipelines(script: Script, job: Callable[[Captured], int]) -> NoReturn:
    """Run `script` until its pipelines are known, do `job`, and exit with its status. See `Looking.finish`."""
    looking = Looking(script)
    finder: PipelineFinder | None = None

    def add_hooks() -> None:
        from tf1compat.program.pipeline_finder import PipelineFinder

        nonlocal finder
        finder = PipelineFinder(looking, finish)

    def finish(stop: str | None) -> NoReturn:
        looking.finish(lambda: job(captured(stop)))

    def captured(stop: str | None) -> Captured:
        if finder and (pipelines := finder.pipelines()):
            return Captured(pipelines, stop, looking.failure)
        if looking.failure:
            raise BadInput(
                f"{script.target} {looking.failure} before its pipeline was built",
                f"Get it that far under `tf1compat run {script.target}` first.",
            )
        raise BadInput(
            "the script built no queue pipeline",
            stop or "It ran to its end without a dequeue or a read.",
            "A pipeline starts at a producer, such as tf.train.string_input_producer. "
            "feed_dict and tf.data input need no translation.",
        )

    looking.run(add_hooks)
    finish(looking.failure and f"The script {looking.failure}. A pipeline that it builds later was not seen.")
