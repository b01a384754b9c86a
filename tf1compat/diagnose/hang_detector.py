"""Notices a step that does not return. It only looks: a timeout on the session would kill healthy runners too.

It keeps no frame of another thread, since that would keep the script's objects alive and its files unflushed.
"""

from __future__ import annotations

import _thread
import contextlib
import os
import sys
import threading
import traceback
from time import process_time, sleep
from types import CodeType
from typing import TYPE_CHECKING, NamedTuple

from tf1compat._locations import Location, is_user_file
from tf1compat.diagnose.activity import activity
from tf1compat.diagnose.finding import Finding, fault
from tf1compat.diagnose.observations import timeout_of
from tf1compat.diagnose.reporter import reporter
from tf1compat.hooks.sessions import Run, runner_threads

if TYPE_CHECKING:
    from tf1compat.diagnose.hangs import Stall

TICK_SECONDS = 1.0
#: How long a step must have waited before it is reported: if the graph proves the hang, if an idle process has to
#: confirm it, and if another thread might still end it.
_CERTAIN_TICKS, _IDLE_TICKS, _DOUBTFUL_TICKS = 3, 5, 8
#: The process is idle in a tick where it uses less than this share of one CPU.
_IDLE_SHARE = 0.05
_LONGEST_CHECK_SECONDS = 30.0
#: Threads that libraries keep for themselves, and that never touch a queue.
_LIBRARY_THREADS = {
    "_EventLoggerThread", "_AsyncWriterThread", "TMonitor",
    "SVSummaryThread", "SVStepCounterThread", "SVTimerCheckpointThread",
}  # fmt: skip
_LIBRARY_PACKAGES = (
    "tf1compat.diagnose.",
    "tf1compat.engines.",
    "tf1compat.fast.",
    "ipykernel",
    "IPython",
    "zmq",
    "debugpy",
    "_pydev",
)


class _Thread(NamedTuple):
    """What a thread is doing at one moment."""

    #: Innermost first.
    functions: list[str]
    user_lines: list[Location]
    #: A queue runner's or a library's thread, which won't do anything to end a wait.
    is_background: bool


def _threads() -> dict[int, _Thread]:
    """Every thread but the caller's, by its identifier."""
    classes = {thread.ident: type(thread) for thread in threading.enumerate()}
    found = {}
    for ident, top in sys._current_frames().items():
        stack = [
            (frame.f_code, line, str(frame.f_globals.get("__name__"))) for frame, line in traceback.walk_stack(top)
        ]
        lines = [Location(code.co_filename, line) for code, line, _ in stack if is_user_file(code.co_filename)]
        functions = [code.co_name for code, _, _ in stack]
        is_background = (
            ident in runner_threads
            or classes.get(ident, object).__name__ in _LIBRARY_THREADS
            or (not lines and ident != threading.main_thread().ident and _is_library_loop(stack))
        )
        found[ident] = _Thread(functions, lines, is_background)
    del found[threading.get_ident()]
    return found


def _is_library_loop(stack: list[tuple[CodeType, int, str]]) -> bool:
    """Whether a thread was started by a library for its own use, judging by its outermost function."""
    code, _, module = next((frame for frame in reversed(stack) if frame[2] != "threading"), stack[0])
    return code.co_name == "_close_on_stop" or module.startswith(_LIBRARY_PACKAGES)


def _has_children() -> bool:
    """Whether this process has a child process. True on a platform that can't tell."""
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    except AttributeError:
        pass
    return True


class HangDetector:
    """A thread that checks once a tick whether the script is stuck in a step or a join."""

    def __init__(self) -> None:
        self._pid: int | None = None
        #: By thread, the step that it is inside and the ticks that it has spent there.
        self._ages: dict[int, tuple[Run, int]] = {}
        self._idle_ticks = 0
        self._checking = threading.Lock()

    def start(self) -> None:
        """Start the thread, unless this process has it already. A forked child starts its own."""
        if self._pid != os.getpid():
            self._pid, self._checking = os.getpid(), threading.Lock()
            # Not a threading.Thread, which a script that counts or joins all threads would notice.
            _thread.start_new_thread(self._poll, ())

    def stop(self) -> None:
        """At exit, wait for a check in progress and allow no more.

        A check that returns from TensorFlow while Python shuts down would abort the process.
        """
        if self._pid == os.getpid():
            self._pid = None
            self._checking.acquire(timeout=_LONGEST_CHECK_SECONDS)

    def _poll(self) -> None:
        with activity.unobserved():
            while True:
                before = process_time()
                sleep(TICK_SECONDS)
                self._idle_ticks = self._idle_ticks + 1 if process_time() - before < _IDLE_SHARE * TICK_SECONDS else 0
                with self._checking, contextlib.suppress(Exception):
                    self._check()

    def _check(self) -> None:
        """Add a tick to the age of each step in progress, and look into the old ones."""
        before, self._ages = self._ages, {}
        for ident, step in dict(activity.waiting).items():
            last_step, age = before.get(ident, (None, 0))
            self._ages[ident] = step, (age + 1 if last_step is step else 0)
        oldest = max((age for _, age in self._ages.values()), default=0)
        # Reading the graph takes a moment, so a step that is merely long is looked at less and less often.
        if _CERTAIN_TICKS <= oldest <= _DOUBTFUL_TICKS or (oldest > _DOUBTFUL_TICKS and self._is_due(oldest)):
            self._check_steps()
        elif not self._ages and self._idle_ticks == _IDLE_TICKS and runner_threads:
            self._check_join()

    def _is_due(self, age: int) -> bool:
        """Whether a long step is to be checked again: now and then, and when the process goes idle."""
        return not age % (_DOUBTFUL_TICKS * 4) or self._idle_ticks == _IDLE_TICKS

    def _check_steps(self) -> None:
        """Report a step that waits on a queue which no other thread is going to serve."""
        from tf1compat.diagnose.hangs import Hangs

        threads, is_idle = _threads(), self._idle_ticks >= _CERTAIN_TICKS
        stalled: dict[int, tuple[Stall, Hangs]] = {}
        for ident, (step, age) in self._ages.items():
            if age < _CERTAIN_TICKS or step.timeout_ms or timeout_of(step.session) or ident not in threads:
                continue
            # Anything deeper than the call into the runtime is a py_func at work.
            if threads[ident].functions[0] in ("_call_tf_sessionrun", "__call__"):
                hangs = Hangs(step, threads[ident].user_lines)
                if (stall := hangs.stall()) and (stall.is_certain or (is_idle and age >= _IDLE_TICKS)):
                    stalled[ident] = stall, hangs
        threads, main = _threads(), threading.main_thread().ident or 0
        main_waits = main in threads and bool({"join", "_shutdown"} & set(threads[main].functions[:3]))
        free = {ident for ident, thread in threads.items() if not thread.is_background} - set(stalled)
        if main_waits:
            free.discard(main)
        # What a helper thread waits for, the main thread may yet set up.
        candidates = [main] if main in stalled else [i for i in stalled if main_waits and not threads[i].is_background]
        for ident in candidates[:1]:
            (stall, hangs), (step, age) = stalled[ident], self._ages[ident]
            is_hopeless = not (free or step.session.sess_str or (stall.is_on_disk and _has_children()))
            is_hopeless &= stall.is_certain or not hangs.may_block_elsewhere or stall.follows_failure
            is_due = is_hopeless or (age >= _DOUBTFUL_TICKS and not (stall.is_manual and free))
            if is_due and activity.waiting.get(ident) is step:
                self._say(stall.finding, is_hopeless)

    def _check_join(self) -> None:
        """Report a main thread that waits for runners which were never asked to stop."""
        threads = _threads()
        main = threads.pop(threading.main_thread().ident or 0)
        if not all(thread.is_background for thread in threads.values()):
            return
        fix = "Runners do not end by themselves. Call coord.request_stop(), and then coord.join(threads)."
        if main.functions[:4] == ["wait", "wait", "wait_for_stop", "join"] and main.user_lines:
            self._say(fault(f"{main.user_lines[0]}: coord.join waits for ever, as no stop was requested", fix), False)
        elif main.functions[-1] == "_shutdown":
            self._say(fault("the script has ended, but its queue runners keep the process alive", fix), False)

    @staticmethod
    def _say(finding: Finding, is_hopeless: bool) -> None:
        reporter.finish()
        reporter.tell(finding)
        reporter.on_hang(is_hopeless)
