"""The record of what a script changed, with the originals, and its undoing.

Run as a script, this file waits for the command to end and undoes whatever is left, so that a crash or `kill -9`
loses nothing. It therefore imports only the standard library.
"""

from __future__ import annotations

import contextlib
import glob
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from typing import Literal, NamedTuple

_PREFIX = ".tf1compat-originals-"
_ENTRIES = "journal.jsonl"


class Entry(NamedTuple):
    """One change that was about to be made, and so how to undo it.

    kept: put the original back. kept_if_gone: the same, unless the script made another file of that name.
    new: remove what matches the pattern in `path`, but for those in `before`. new_folder: remove it if it is empty.
    old_folder: make it again. other: leave it, and name it if its size and time are no longer those in `before`.
    """

    kind: Literal["kept", "kept_if_gone", "new", "new_folder", "old_folder", "other"]
    path: str
    #: The script's file and line.
    place: str = ""
    original: str = ""
    before: Sequence[str | int] = ()


class Outcome(NamedTuple):
    """The files that were put back, the other files that the script changed, and what could not be undone."""

    put_back: set[str]
    changed: list[Entry]
    problems: list[str]


def begin() -> str:
    """Make a journal's folder, and start the process that undoes it if we die. Return the folder."""
    # The home folder outlasts a restart, which the temporary one may not.
    home = os.path.expanduser("~")
    folder = tempfile.mkdtemp(prefix=_PREFIX, dir=home if os.access(home, os.W_OK) else None)
    open(os.path.join(folder, _ENTRIES), "x").close()
    # Our end of the pipe is never closed, except by our death.
    their_end, _ = os.pipe()
    command = [sys.executable, "-I", "-S", __file__, folder]
    undoer = subprocess.Popen(command, stdin=their_end, stdout=subprocess.DEVNULL, start_new_session=True)
    os.close(their_end)
    if os.name == "posix":
        undoer.wait()
    return folder


def add(folder: str, entry: Entry) -> None:
    """Append `entry`, in one write, since the script's child processes share the journal."""
    with open(os.path.join(folder, _ENTRIES), "ab", buffering=0) as file:
        file.write(json.dumps(entry).encode() + b"\n")


def set_aside(folder: str, path: str, *, is_deleted_next: bool) -> str:
    """Keep the file at `path` safe in `folder`, leaving an equal one in its place. Return where it is kept."""
    original = os.path.join(folder, f"{os.urandom(4).hex()}-{os.path.basename(path)[:200]}")
    try:
        os.link(path, original, follow_symlinks=False)
    except OSError:  # Another disk, or one with no hard links.
        shutil.copy2(path, original, follow_symlinks=False)
    else:
        if not is_deleted_next:
            _copy_over(original, path)
    return original


def is_held_by_another(folder: str, path: str) -> bool:
    """Whether another command, running now, will undo `path`. What is there is then that command's, and no original."""
    for other in glob.glob(os.path.join(glob.escape(os.path.dirname(folder)), _PREFIX + "*")):
        with contextlib.suppress(OSError, ValueError):
            if other != folder and _is_running(other):
                held = (entry.path for entry in _entries(other) if entry.kind in ("kept", "new"))
                if {path, glob.escape(path)}.intersection(held):
                    return True
    return False


def undo(folder: str) -> Outcome:
    """Undo the entries, last first. The folder is removed, unless it still holds an original."""
    outcome = Outcome(set(), [], [])
    for entry in reversed(_entries(folder)):
        try:
            _undo(entry, outcome)
        except OSError as error:
            kept = f" The original is {entry.original}." if entry.original else ""
            outcome.problems.append(f"{entry.path}: {error.strerror}.{kept}")
    os.rename(os.path.join(folder, _ENTRIES), os.path.join(folder, "undone.jsonl"))
    if not outcome.problems:
        shutil.rmtree(folder)
    outcome.changed.reverse()
    return outcome


def size_and_time(path: str) -> list[int]:
    """Enough to tell that a file has been written to. Empty if there is no file."""
    with contextlib.suppress(OSError):
        status = os.lstat(path)
        return [status.st_size, status.st_mtime_ns]
    return []


def _undo(entry: Entry, outcome: Outcome) -> None:
    kind, path = entry.kind, entry.path
    if kind == "new":
        for new in set(glob.glob(path)).difference(entry.before):
            os.remove(new)
            outcome.put_back.discard(new)
    elif kind == "new_folder":
        with contextlib.suppress(OSError):
            os.rmdir(path)
    elif kind == "old_folder":
        os.makedirs(path, exist_ok=True)
    elif kind == "kept" or (kind == "kept_if_gone" and not os.path.lexists(path)):
        if size_and_time(path) != size_and_time(entry.original):
            outcome.put_back.add(path)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        try:
            os.replace(entry.original, path)
        except OSError:  # Another disk.
            _copy_over(entry.original, path)
    elif size_and_time(path) != list(entry.before):
        outcome.changed.append(entry)


def _copy_over(source: str, path: str) -> None:
    """Replace `path` with a copy of `source`, atomically."""
    draft = os.path.join(os.path.dirname(path), f".{os.urandom(4).hex()}.partial")
    shutil.copy2(source, draft, follow_symlinks=False)
    os.replace(draft, path)


def _entries(folder: str) -> list[Entry]:
    """The journal's entries in order, without a last one that was only half written."""
    with open(os.path.join(folder, _ENTRIES), "rb") as file:
        return [Entry(*json.loads(line)) for line in file if line.endswith(b"\n")]


def _is_running(folder: str) -> bool:
    """True if a journal's undoing process is alive. Raises OSError if it is gone, as after a power cut."""
    with open(os.path.join(folder, "pid")) as file:
        pid = int(file.read())
    if os.name == "posix":
        os.kill(pid, 0)
    return True


def _undo_after_the_command(folder: str) -> None:
    """Wait until the command's end closes stdin, and undo the journal unless the command did."""
    with open(os.path.join(folder, "pid"), "w") as file:
        # Not the command's child, or a script that waits for all of its children would wait for this one.
        if child := os.fork() if os.name == "posix" else 0:
            file.write(str(child))
            return
    sys.stdin.buffer.read()
    if os.path.exists(os.path.join(folder, _ENTRIES)):
        for problem in undo(folder).problems:
            print(f"tf1compat: could not put back {problem}", file=sys.stderr)


if __name__ == "__main__":
    _undo_after_the_command(sys.argv[1])
