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
#: In ticks: when a certain hang is said, when one that idleness must confirm, and when one that might yet end.
_CERTAIN, _IDLE, _DOUBTFUL = 3, 5, 8
_IDLE_SHARE = 0.05
_LONGEST_LOOK_SECONDS = 30.0
#: Threads that libraries keep for themselves, and that never touch a queue.
_BYSTANDERS = {
    "_EventLoggerThread", "_AsyncWriterThread", "TMonitor",
    "SVSummaryThread", "SVStepCounterThread", "SVTimerCheckpointThread",
}  # fmt: skip
_BYSTANDER_PACKAGES = (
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
    #: Innermost first.
    functions: list[str]
    user_lines: list[Location]
    is_bystander: bool


def _threads() -> dict[int, _Thread]:
    classes = {thread.ident: type(thread) for thread in threading.enumerate()}
    found = {}
    for ident, top in sys._current_frames().items():
        stack = [
            (frame.f_code, line, str(frame.f_globals.get("__name__"))) for frame, line in traceback.walk_stack(top)
        ]
        lines = [Location(code.co_filename, line) for code, line, _ in stack if is_user_file(code.co_filename)]
        functions = [code.co_name for code, _, _ in stack]
        is_bystander = (
            ident in runner_threads
            or classes.get(ident, object).__name__ in _BYSTANDERS
            or (not lines and ident != threading.main_thread().ident and _is_library_loop(stack))
        )
        found[ident] = _Thread(functions, lines, is_bystander)
    del found[threading.get_ident()]
    return found


def _is_library_loop(stack: list[tuple[CodeType, int, str]]) -> bool:
    code, _, module = next((frame for frame in reversed(stack) if frame[2] != "threading"), stack[0])
    return code.co_name == "_close_on_stop" or module.startswith(_BYSTANDER_PACKAGES)


def _has_children() -> bool:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    except AttributeError:
        pass
    return True


class HangDetector:
    def __init__(self) -> None:
        self._pid: int | None = None
        self._ages: dict[int, tuple[Run, int]] = {}
        self._idle_ticks = 0
        self._looking = threading.Lock()

    def start(self) -> None:
        if self._pid != os.getpid():
            self._pid, self._looking = os.getpid(), threading.Lock()
            # Not a threading.Thread, which a script that counts or joins all threads would notice.
            _thread.start_new_thread(self._patrol, ())

    def retire(self) -> None:
        """For the very end. A look that returns from TensorFlow while Python shuts down aborts the process."""
        if self._pid == os.getpid():
            self._pid = None
            self._looking.acquire(timeout=_LONGEST_LOOK_SECONDS)

    def _patrol(self) -> None:
        with activity.looking_away():
            while True:
                before = process_time()
                sleep(TICK_SECONDS)
                self._idle_ticks = self._idle_ticks + 1 if process_time() - before < _IDLE_SHARE * TICK_SECONDS else 0
                with self._looking, contextlib.suppress(Exception):
                    self._look()

    def _look(self) -> None:
        self._ages = {
            ident: (step, self._ages[ident][1] + 1 if self._ages.get(ident, (None,))[0] is step else 0)
            for ident, step in dict(activity.waiting).items()
        }
        oldest = max((age for _, age in self._ages.values()), default=0)
        # Reading the graph takes a moment, so a step that is merely long is looked at less and less often.
        if _CERTAIN <= oldest <= _DOUBTFUL or (oldest > _DOUBTFUL and self._is_due(oldest)):
            self._look_at_steps()
        elif not self._ages and self._idle_ticks == _IDLE and runner_threads:
            self._look_at_join()

    def _is_due(self, age: int) -> bool:
        return not age % (_DOUBTFUL * 4) or self._idle_ticks == _IDLE

    def _look_at_steps(self) -> None:
        from tf1compat.diagnose.hangs import Hangs

        threads, is_idle = _threads(), self._idle_ticks >= _CERTAIN
        stalled: dict[int, tuple[Stall, Hangs]] = {}
        for ident, (step, age) in self._ages.items():
            if age < _CERTAIN or step.timeout_ms or timeout_of(step.session) or ident not in threads:
                continue
            # Anything deeper than the call into the runtime is a py_func at work.
            if threads[ident].functions[0] in ("_call_tf_sessionrun", "__call__"):
                hangs = Hangs(step, threads[ident].user_lines)
                if (stall := hangs.stall()) and (stall.is_certain or (is_idle and age >= _IDLE)):
                    stalled[ident] = stall, hangs
        threads, main = _threads(), threading.main_thread().ident or 0
        main_waits = main in threads and bool({"join", "_shutdown"} & set(threads[main].functions[:3]))
        free = {ident for ident, thread in threads.items() if not thread.is_bystander} - set(stalled)
        free -= {main} if main_waits else set()
        # What a helper thread waits for, the main thread may yet set up.
        candidates = [main] if main in stalled else [i for i in stalled if main_waits and not threads[i].is_bystander]
        for ident in candidates[:1]:
            (stall, hangs), (step, age) = stalled[ident], self._ages[ident]
            is_hopeless = not (free or step.session.sess_str or (stall.is_on_disk and _has_children()))
            is_hopeless &= stall.is_certain or not hangs.may_block_elsewhere or stall.follows_failure
            is_due = is_hopeless or (age >= _DOUBTFUL and not (stall.is_manual and free))
            if is_due and activity.waiting.get(ident) is step:
                self._say(stall.finding, is_hopeless)

    def _look_at_join(self) -> None:
        threads = _threads()
        main = threads.pop(threading.main_thread().ident or 0)
        if not all(thread.is_bystander for thread in threads.values()):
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
