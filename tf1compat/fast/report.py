"""Which engine each pipeline ran on, and how each training step was tuned, for `run --report`."""

from __future__ import annotations

import json
import os
import threading
from collections.abc import Callable
from typing import Any

from tf1compat._atomic import check_writable, write_text
from tf1compat._locations import Location
from tf1compat._messages import BadInput, say

Entry = dict[str, Any]
_entries: list[Entry] = []
_steps: list[Entry] = []
_reports: list[Report] = []
_lock = threading.RLock()


def record(last_dequeue: Any, engine: str, reason: str, replace: bool = True) -> None:
    """Note the engine of the pipeline that ends at `last_dequeue`."""
    from tf1compat.graph import ops
    from tf1compat.graph.internals import notes_on

    with _lock:
        known = notes_on(last_dequeue.graph, "reported")
        if last_dequeue.name not in known:
            _entries.append(known.setdefault(last_dequeue.name, {}))
        elif not replace:
            return
        location = ops.location(last_dequeue)
        known[last_dequeue.name].update(
            name=last_dequeue.name, engine=engine, reason=reason, location=location and str(location)
        )
        for report in _reports:
            report.write()


def step_entry(fetches: list[str], location: Location | None) -> Entry:
    """What is said of a training step that runs as the script built it."""
    return {"fetches": fetches, "location": location and str(location), "rewrites": [], "reason": "", "refused": {}}


def record_step(entry: Entry, **findings: object) -> None:
    """Note what came of tuning a step."""
    with _lock:
        _steps.append(entry | findings)
        for report in _reports:
            report.write()


def in_brief(error: Exception) -> str:
    """An unexpected error, in one line."""
    import tensorflow as tf

    from tf1compat.pipeline.state import plain_message

    words = plain_message(error) if isinstance(error, tf.errors.OpError) else str(error).partition("\n")[0]
    return f"{type(error).__name__}: {words}"


class Report:
    """The file is rewritten at each change, so it is there even if the script is killed."""

    def __init__(self, path: str) -> None:
        self._path, self._process = check_writable(path), os.getpid()
        _reports.append(self)
        self.write()

    def write(self) -> None:
        if os.getpid() != self._process:
            return
        try:
            contents = {"version": 1, "pipelines": _entries, "steps": _steps}
            write_text(self._path, json.dumps(contents, indent=2) + "\n")
        except BadInput as error:
            # Not worth ending a training run for.
            say(*error.args)

    def attach(self) -> None:
        """Also report the pipelines that start on their queues. Call it once TensorFlow is imported."""
        from tf1compat.hooks import Layer, queue_notes, runners
        from tf1compat.pipeline import survey

        def note(
            proceed: Callable[[runners.CreateThreads], runners.Threads], event: runners.CreateThreads
        ) -> runners.Threads:
            threads = proceed(event)
            for last_dequeues in survey.pipelines_fed_by(event.runner, event.session.graph)[1]:
                record(last_dequeues[0], "queue", "--fast was not given", replace=False)
            return threads

        queue_notes.install()
        runners.on_create_threads.add(Layer.REPORT, note)
