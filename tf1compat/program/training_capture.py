"""Lets a script take its first training steps, then hands their description to a job."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NoReturn

from tf1compat._messages import BadInput
from tf1compat.program.launcher import Script
from tf1compat.program.looking import Looking

if TYPE_CHECKING:
    from tf1compat.program.step_recorder import StepRecorder
    from tf1compat.training.description import Training


def with_training(
    script: Script, job: Callable[[Training], int], add_hooks: Callable[[], None] = lambda: None
) -> NoReturn:
    """Run `script` for some training steps, do `job`, and exit with its status. See `Looking.finish`.

    The script's queue runners do run, and its steps are real, in memory alone. It is stopped after a few seconds of
    training, or when it closes the session that trained, so that session is still open for the job.
    `add_hooks` is called when the script has imported TensorFlow, for a job that needs notes of its own.
    """
    looking = Looking(script)
    recorder: StepRecorder | None = None

    def add_all_hooks() -> None:
        from tf1compat.program.step_recorder import StepRecorder

        nonlocal recorder
        recorder = StepRecorder(looking, finish)
        add_hooks()

    def finish() -> NoReturn:
        looking.finish(lambda: job(lifted()))

    def lifted() -> Training:
        if recorder and (training := recorder.training()):
            return training
        if looking.failure:
            raise BadInput(
                f"{script.target} {looking.failure} before it finished a training step",
                f"Get it that far under `tf1compat run {script.target}` first.",
            )
        raise BadInput(
            f"{script.target} took no training step",
            "It ran to its end without a sess.run that updates a variable from a gradient.",
            "If it trains only under some arguments, or has already reached its last step, give it others.",
        )

    looking.run(add_all_hooks)
    finish()
