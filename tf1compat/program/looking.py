"""Runs a script only to look at it: with its files guarded, its printing on stderr, and no further than is needed.

A stopped script is never unwound: its `finally` blocks, which often save a model, do not run, and a bare `except`
cannot swallow the stop. The command's job is done while the script waits inside `sess.run`, and then the process ends.
"""

from __future__ import annotations

import os
import sys
import threading
import traceback
from collections.abc import Callable
from typing import NoReturn

from tf1compat._messages import BadInput, Unsupported, say, status_of
from tf1compat.hooks import when_imported
from tf1compat.legacy import tracebacks
from tf1compat.program import guard, launcher
from tf1compat.program.forks import Forks
from tf1compat.program.launcher import Script

_JOB_THREAD = "tf1compat job"


def _report_own_fault(error: Exception) -> int:
    """Say that tf1compat itself failed. Python's own status, 1, would read as "a difference was found"."""
    if os.environ.get("TF1COMPAT_TRACEBACK"):
        traceback.print_exception(error)
    say(
        f"could not finish, through a fault of tf1compat's own: {type(error).__name__}: {error}",
        "Nothing was decided about your script. For a bug report, run this again with TF1COMPAT_TRACEBACK=1.",
    )
    return Unsupported.status


class Looking:
    """One script, run for one command. Call `run`, and `finish` from a hook or once `run` has returned."""

    def __init__(self, script: Script) -> None:
        """Remember the real stdout, which the script's printing is kept from."""
        self.script = script
        #: How the script failed, such as "raised KeyError"; None while it has not.
        self.failure: str | None = None
        #: What ended the script, if it did not come to its last line.
        self.error: BaseException | None = None
        self._finishing = threading.Lock()
        self._streams = sys.stdout, sys.stderr
        self._stdout = os.dup(1)
        self._forks = Forks(self._end)

    def run(self, add_hooks: Callable[[], None]) -> None:
        """Run the script, and return if it ends by itself. `add_hooks` is called when it has imported TensorFlow."""
        sys.stdout.flush()
        os.dup2(2, 1)
        guard.start()
        when_imported("tensorflow", lambda _: add_hooks())
        try:
            launcher.execute(self.script)
        except (BadInput, KeyboardInterrupt):
            guard.finish()
            raise
        except BaseException as error:
            self.error = error
        # Outside the handler, so that a failure in a hook is not chained to the script's.
        if self.error and (status := launcher.exit_status(self.error)):
            tracebacks.suggest_python2(self.error)
            exited = isinstance(self.error, SystemExit)
            self.failure = f"exited with status {status}" if exited else f"raised {type(self.error).__name__}"
        if self._forks.in_fork:
            # The script's first process goes on, and may be waiting for this one.
            sys.stdout.flush()
            os._exit(status if self.error else 0)

    @property
    def is_finishing(self) -> bool:
        """Whether the job has begun, after which nothing that happens is the script's doing."""
        return self._finishing.locked()

    @staticmethod
    def in_job() -> bool:
        """Whether this is the job's thread, whose calls a hook must let through."""
        return threading.current_thread().name == _JOB_THREAD

    def finish(self, job: Callable[[], int]) -> NoReturn:
        """Do `job` and end the process with its status, skipping exit handlers. A second caller waits for ever.

        The job has stdout to itself. It runs on a thread with no default graph, in the script's current folder.
        The script's files are put back after it, so it sees them as the script does.
        """
        self._finishing.acquire()
        self._forks.claim_job()
        status = 1

        def work() -> None:
            nonlocal status
            guard.exempt_this_thread()
            try:
                status = status_of(job)
            except Exception as error:
                status = _report_own_fault(error)

        try:
            sys.stdout.flush()
            sys.stdout, sys.stderr = self._streams
            sys.stdout.flush()
            os.dup2(self._stdout, 1)
            worker = threading.Thread(target=work, name=_JOB_THREAD, daemon=True)
            worker.start()
            worker.join()
            sys.stdout.flush()
        except KeyboardInterrupt:
            status = 130
        except OSError:
            traceback.print_exc(limit=0)
        finally:
            self._forks.hand_over(status)
            self._end(status)

    def _end(self, status: int) -> NoReturn:
        try:
            self._forks.stop_workers()
            guard.finish()
        finally:
            os._exit(status)
