"""Lets a command end when its script comes to the first step in a forked process, such as a Pool's worker."""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import threading
from collections.abc import Callable
from typing import NoReturn


class Forks:
    """Of all the script's processes one does the command's job, and the first process ends with its status."""

    def __init__(self, end: Callable[[int], NoReturn]) -> None:
        """`end` is called in this process when a forked one has done the job."""
        self._end, self._first = end, os.getpid()
        self._is_listening = False
        self._status_out, self._status_in = os.pipe()
        # Whoever reads the one byte has the job.
        self._ticket, ticket_in = os.pipe()
        os.write(ticket_in, b"!")
        os.close(ticket_in)
        # Only the first process keeps the writing end, so reading the other lasts as long as it lives.
        self._lifeline, held = os.pipe()
        self._held = open(held, "wb")  # noqa: SIM115
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_parent=self._listen, after_in_child=self._held.close)

    @property
    def in_fork(self) -> bool:
        return os.getpid() != self._first

    def _listen(self) -> None:
        if not self.in_fork and not self._is_listening:
            self._is_listening = True
            threading.Thread(target=lambda: self._end(os.read(self._status_out, 1)[0]), daemon=True).start()

    def claim_job(self) -> None:
        """Return only in the first process that calls this."""
        if not os.read(self._ticket, 1):
            self._wait_for_end()

    def hand_over(self, status: int) -> None:
        """In a forked process, have the first one end with `status`, and never return."""
        if self.in_fork:
            os.write(self._status_in, bytes([status]))
            self._wait_for_end()

    def _wait_for_end(self) -> NoReturn:
        """A worker that ended sooner would be replaced, or make the script raise."""
        os.read(self._lifeline, 1)
        os._exit(0)

    @staticmethod
    def stop_workers() -> None:
        """Those that the script left running would otherwise go on to train."""
        for worker in multiprocessing.active_children():
            with contextlib.suppress(OSError, ValueError):
                worker.kill()
