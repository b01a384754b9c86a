"""Runs a script until its pipelines are known, then hands them to a job."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NoReturn

from tf1compat._locations import Location
from tf1compat._messages import BadInput
from tf1compat.legacy import tracebacks
from tf1compat.program.launcher import Script
from tf1compat.program.looking import Looking

if TYPE_CHECKING:
    from tf1compat.pipeline.description import Description
    from tf1compat.pipeline.survey import Declined
    from tf1compat.program.pipeline_finder import PipelineFinder


@dataclass(frozen=True)
class Captured:
    """What a script had built when it ended or was stopped."""

    #: Never empty.
    pipelines: list[Description | Declined]
    #: How far the script got, as sentences for the user, with the pipelines that it did not reach; None if it did all.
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

    calls = list(script.calls)
    refusals: list[BadInput] = []

    def finish(stop: str | None) -> NoReturn:
        # A call that runs a step of its own comes back here, and the rest are made then.
        while calls and finder and not looking.is_finishing:
            try:
                finder.note_results(_call_in_new_graph(calls.pop(0)))
            except BadInput as error:
                refusals.append(error)
                break
        looking.finish(lambda: job(captured(stop)))

    def captured(stop: str | None) -> Captured:
        if refusals:
            raise refusals[0]
        unreached = _unreached(finder.reached if finder else set(), script.calls)
        if finder and (pipelines := finder.pipelines()):
            return Captured(pipelines, "\n".join(filter(None, [stop, *unreached])) or None, looking.failure)
        if looking.failure:
            raise BadInput(
                f"{script.target} {looking.failure} before its pipeline was built",
                f"Get it that far under `tf1compat run {script.target}` first.",
            )
        raise BadInput(
            "the script built no queue pipeline",
            stop or "It ran to its end without a dequeue or a read.",
            *unreached,
            "A pipeline starts at a producer, such as tf.train.string_input_producer. "
            "feed_dict and tf.data input need no translation.",
        )

    looking.run(add_hooks)
    finish(looking.failure and f"The script {looking.failure}. A pipeline that it builds later was not seen.")


def _call_in_new_graph(call: str) -> object:
    """Evaluate a call given with `--call`, among the script's own names, and return its result."""
    import tensorflow as tf

    try:
        with tf.Graph().as_default():
            return eval(compile(call, "<--call>", "eval"), vars(sys.modules["__main__"]))
    except Exception as error:
        tracebacks.report(error)
        raise BadInput(
            f"--call {call!r} raised {type(error).__name__}",
            "It can use the names that the script had defined by the time that it stopped.",
        ) from None


def _unreached(reached: set[Location], calls: Sequence[str]) -> list[str]:
    """The lines that tell the user of pipelines in the source that were not built, and how to reach them."""
    from tf1compat.program.unreached import unreached_calls

    called = {call.partition("(")[0].rpartition(".")[2] for call in calls}
    missed = [(place, name) for place, name in unreached_calls(reached) if name not in called]
    lines = [f"Not reached: {place}, where {name}() builds a pipeline." for place, name in missed]
    if lines:
        lines.append("To reach one, pass the script's flag for it, --after-steps N or --call 'FUNCTION(ARGUMENTS)'.")
    return lines
