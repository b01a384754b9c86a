"""Progress and time left: a bar on a terminal, and elsewhere a line now and then once a job has turned out long."""

from __future__ import annotations

import contextlib
import datetime
import sys
import time
from collections.abc import Callable, Iterator

from tf1compat._messages import say

_SECONDS_BETWEEN_LINES = 30


@contextlib.contextmanager
def progress(label: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Yield a function to call with each amount of work done."""
    if not sys.stderr.isatty():
        yield _Lines(label, total).advance
        return
    from rich.console import Console
    from rich.progress import (
        BarColumn,
        MofNCompleteColumn,
        Progress,
        TextColumn,
        TimeElapsedColumn,
        TimeRemainingColumn,
    )

    columns = [TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()]
    if total:
        columns += [TimeRemainingColumn(), TextColumn("left")]
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=total)
        yield lambda amount: bar.advance(task, amount)


class _Lines:
    """Progress for a log file."""

    def __init__(self, label: str, total: int | None) -> None:
        self._label, self._total, self._done = label, total, 0
        self._start = self._last_line = time.monotonic()

    def advance(self, amount: int) -> None:
        self._done += amount
        now = time.monotonic()
        if now < self._last_line + _SECONDS_BETWEEN_LINES:
            return
        self._last_line = now
        if self._total and 0 < self._done < self._total:
            left = datetime.timedelta(seconds=round((now - self._start) * (self._total / self._done - 1)))
            say(f"{self._label}: {self._done:,} of {self._total:,}, about {left} left")
        else:
            say(f"{self._label}: {self._done:,} so far")
