"""Puts back the checkpoints, graphs, event files and exports that a script touches while it is being looked at.

The script's writes really happen, so it can read back what it saved. Just before each one, the file that it would
harm is set aside and the change is noted in a journal. When the command ends, the journal is undone.

`calls` and `tensorflow_calls` see the changes coming, `changes` decides what each would harm, and `journal` undoes.
"""

from __future__ import annotations

import os

from tf1compat._messages import counted, say
from tf1compat.hooks import when_imported
from tf1compat.program import child_pythons
from tf1compat.program.guard import calls, changes, journal

_MOST_NAMED = 10


def start() -> None:
    """Guard this process, and the Pythons that it starts, until `finish`."""
    folder = journal.begin()
    os.environ.update(child_pythons.environment(TF1COMPAT_JOURNAL=folder))
    join(folder)


def join(folder: str) -> None:
    """Note this process's changes in the journal in `folder`."""

    def watch_tensorflow(_: object) -> None:
        from tf1compat.program.guard import tensorflow_calls

        tensorflow_calls.watch()

    changes.folder = folder
    calls.watch()
    when_imported("tensorflow", watch_tensorflow)


def exempt_this_thread() -> None:
    """What this thread writes or starts from now on is the command's own work, and stays."""
    changes.this_thread.is_exempt = True
    os.environ.pop("TF1COMPAT_JOURNAL", None)


def finish() -> None:
    """Undo the journal and say what became of the files. Any thread that then changes a file waits for ever."""
    exempt_this_thread()
    changes.lock.acquire()
    outcome = journal.undo(changes.folder)
    if outcome.put_back:
        say(f"put back {counted(len(outcome.put_back), 'file')} of an earlier run that the script replaced or deleted")
    if outcome.changed:
        lines = [f"{entry.place}: {os.path.relpath(entry.path)}" for entry in outcome.changed[:_MOST_NAMED]]
        if len(outcome.changed) > _MOST_NAMED:
            lines.append(f"and {len(outcome.changed) - _MOST_NAMED:,} more")
        say(f"the script rewrote or deleted {counted(len(outcome.changed), 'other file')}, as a real run would", *lines)
    if outcome.problems:
        say("some files could not be put back", *outcome.problems)
