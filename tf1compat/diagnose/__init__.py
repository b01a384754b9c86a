"""Says what really went wrong with a queue pipeline. Importing this package does not import TensorFlow."""

from __future__ import annotations

import atexit
import functools
import sys
from collections.abc import Callable
from types import ModuleType, TracebackType
from typing import TYPE_CHECKING, NoReturn

from tf1compat._messages import say
from tf1compat.hooks import when_imported
from tf1compat.program import launcher

if TYPE_CHECKING:
    from IPython.core.interactiveshell import ExecutionResult

    from tf1compat.diagnose.doctor import Doctor
    from tf1compat.diagnose.reporter import Reporter

__all__ = ["examine", "follow", "run", "watch"]

_watching = False


def watch() -> None:
    """Explain failures and hangs from here on, and never end the process. For notebooks; safe to repeat."""
    global _watching
    if _watching:
        return
    _watching = True
    when_imported("tensorflow", lambda _: _attached())
    ipython = sys.modules.get("IPython")
    if shell := ipython and ipython.get_ipython():
        shell.events.register("post_run_cell", _after_cell)
        return
    print_traceback = sys.excepthook

    def hook(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
        print_traceback(kind, error, traceback)
        _explain_uncaught(error)

    sys.excepthook = hook


def run(script: launcher.Script, on_tensorflow: Callable[[], None]) -> int:
    """Run `script` with its failures explained, and return its status. A hang that must last ends the process.

    `on_tensorflow` is called when the script has imported TensorFlow and our hooks are in place.
    """
    global _watching
    _watching = True

    def attach(tensorflow: ModuleType) -> None:
        _attached().on_hang = _end_if_hopeless
        on_tensorflow()

    script.install()
    when_imported("tensorflow", attach)
    status = launcher.run(script, on_error=_explain_uncaught)
    if not status and _is_attached():
        _attached().ended()
    return status


def follow(swap: ModuleType) -> None:
    """Also explain the pipelines that `swap` serves from tf.data. Call it once TensorFlow is imported."""
    from tf1compat.diagnose.activity import activity

    activity.is_swapped = swap.is_swapped
    if _attached().swap_failure not in swap.failure_listeners:
        swap.failure_listeners.append(_attached().swap_failure)


def examine(script: launcher.Script, steps: int) -> NoReturn:
    """Run `script` for at most `steps` steps, print what is wrong with its input, and exit with the verdict."""
    from tf1compat.program.looking import Looking

    global _watching
    _watching = True
    looking = Looking(script)
    doctor: Doctor | None = None

    def add_hooks() -> None:
        from tf1compat.diagnose.doctor import Doctor

        nonlocal doctor
        _attached()
        doctor = Doctor(looking, steps)

    def without_tensorflow() -> int:
        headline = "undecided" if looking.failure else "no fault found"
        say(headline, "The script ended without importing TensorFlow.", file=sys.stdout)
        return 3 if looking.failure else 0

    looking.run(add_hooks)
    if doctor:
        doctor.after_script()
    looking.finish(without_tensorflow)


@functools.cache
def _attached() -> Reporter:
    """The reporter. The first call imports TensorFlow and installs the hooks that feed it."""
    from tf1compat.diagnose.activity import activity
    from tf1compat.diagnose.hang_detector import HangDetector
    from tf1compat.diagnose.reporter import reporter

    hang_detector = HangDetector()
    activity.on_failure, activity.on_session = reporter.runner_failure, hang_detector.start
    activity.attach()
    atexit.register(reporter.finish)
    atexit.register(activity.stop_runners)
    atexit.register(hang_detector.stop)
    return reporter


def _is_attached() -> bool:
    return bool(_attached.cache_info().currsize)


def _explain_uncaught(error: BaseException) -> None:
    if _is_attached():
        _attached().uncaught(error)


def _after_cell(result: ExecutionResult) -> None:
    """Explain what went wrong in a notebook's cell, and be ready to explain it again in the next."""
    if result.error_in_exec:
        _explain_uncaught(result.error_in_exec)
    if _is_attached():
        _attached().finish()
        _attached().forget()


def _end_if_hopeless(is_hopeless: bool) -> None:
    """End the process after a hang that nothing can resolve."""
    from tf1compat.diagnose.reporter import end_process

    if is_hopeless:
        say("nothing can end this wait, so the script is stopped")
        end_process(1)
