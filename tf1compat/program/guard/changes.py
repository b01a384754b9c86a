"""Turns a change that a script is about to make into the journal entries that will undo it."""

from __future__ import annotations

import functools
import glob
import os
import threading
import traceback
from collections.abc import Callable
from typing import ParamSpec

from tf1compat._locations import current_user_line
from tf1compat.program.guard import journal
from tf1compat.program.guard.outputs import files_under, is_training_output

P = ParamSpec("P")
#: The journal's folder.
folder = ""
lock = threading.RLock()
this_thread = threading.local()
#: A download is input, whatever its name. Were it removed, a script that sees its folder would not fetch it again.
_FETCHING = ("urlretrieve", "_extract_member")
#: Paths whose state at the start is in the journal, or needs no entry.
_settled: set[str] = set()
#: Ordinary files that will be named if they turn out to have changed.
_named: set[str] = set()


def _renew_lock() -> None:
    """Give a forked child a lock of its own, since another thread may have held the parent's."""
    global lock
    lock = threading.RLock()


if os.name == "posix":
    os.register_at_fork(after_in_child=_renew_lock)


def is_exempt() -> bool:
    """Whether this thread is doing our work and not the script's."""
    return getattr(this_thread, "is_exempt", False)


def _noting(note: Callable[P, None]) -> Callable[P, None]:
    """Make `note` run under the lock, with its own file calls unwatched, and not at all in an exempt thread.

    If an original cannot be kept, the script's call fails and is not made.
    """

    @functools.wraps(note)
    def noting(*args: P.args, **kwargs: P.kwargs) -> None:
        if is_exempt():
            return
        with lock:
            this_thread.is_exempt = True
            try:
                note(*args, **kwargs)
            except OSError as error:
                raise PermissionError(
                    f"tf1compat refused to change {args[0]}, since it could not keep the original: {error}"
                ) from None
            finally:
                this_thread.is_exempt = False

    return noting


@_noting
def before_write(path: str, is_output: bool = False) -> None:
    """`path` is about to be made or written to. `is_output` says that it is training's output, whatever its name."""
    _note_write(os.path.realpath(path), is_output)


@_noting
def before_delete(path: str) -> None:
    """The file or the whole folder at `path` is about to be deleted."""
    _note_removal(_without_links(path), is_deleted_next=True)


@_noting
def before_rename(source: str, target: str) -> None:
    """A file or folder is about to move."""
    source, target = _without_links(source), _without_links(target)
    holds_output = _note_removal(source, is_deleted_next=False)
    if not _is_folder(source):
        return _note_write(target, holds_output)
    for inner, _, _ in os.walk(source):
        _note_folder(target + inner.removeprefix(source))
    for file in files_under(source):
        _note_write(target + file.removeprefix(source), holds_output)


@_noting
def before_mkdir(path: str) -> None:
    """A folder is about to be made, and perhaps its parents."""
    _note_folder(os.path.realpath(path))


@_noting
def before_new_files(prefix: str, ending: str) -> None:
    """Output is about to be written under names that are not known yet: `prefix`, then the glob pattern `ending`."""
    prefix = os.path.join(os.path.realpath(os.path.dirname(prefix)), os.path.basename(prefix))
    _note_folder(os.path.dirname(prefix))
    pattern = glob.escape(prefix) + ending
    if pattern not in _settled:
        _settled.add(pattern)
        journal.add(folder, journal.Entry("new", pattern, before=glob.glob(pattern)))


def before_save(prefix: str) -> None:
    """A checkpoint is about to be written, in either of TensorFlow's formats."""
    before_new_files(prefix, ".data-*-of-*")
    for path in (prefix, prefix + ".index", *glob.glob(glob.escape(prefix) + ".data-*-of-*")):
        before_write(path, is_output=True)


def _note_write(path: str, is_output: bool) -> None:
    """Keep an existing output, note an existing file of another kind, or mark a new output for removal."""
    if path in _settled or _is_housekeeping(path):
        return
    exists = os.path.lexists(path)
    if exists and not (os.path.isfile(path) or os.path.islink(path)):
        return
    is_output = is_output or is_training_output(path)
    if exists and is_output:
        _keep(path, is_deleted_next=False)
    elif exists:
        _note_other(path)
    else:
        _settled.add(path)
        if is_output and not any(frame.f_code.co_name in _FETCHING for frame, _ in traceback.walk_stack(None)):
            journal.add(folder, journal.Entry("new", glob.escape(path)))


def _note_removal(path: str, is_deleted_next: bool) -> bool:
    """Keep training's output at `path`, and the logs and settings that go with it. Return whether there is any."""
    is_folder = _is_folder(path)
    files = files_under(path) if is_folder else list(filter(os.path.lexists, [path]))
    outputs = set(filter(is_training_output, files))
    keeps_all = bool(outputs) or (bool(files) and not is_folder and _is_model_folder(os.path.dirname(path)))
    if is_folder:
        for inner, _, _ in os.walk(path):
            if inner not in _settled and (keeps_all or not files):
                _settled.add(inner)
                journal.add(folder, journal.Entry("old_folder", inner))
    elif outputs:
        _is_model_folder(os.path.dirname(path))  # Asked now, while the output is still there to be seen.
    for file in files:
        if file in _settled or _is_housekeeping(file):
            continue
        if file in outputs or (keeps_all and file not in _named):
            _keep(file, is_deleted_next, only_if_gone=file not in outputs)
        else:
            _note_other(file)
    return bool(outputs)


@functools.cache
def _is_model_folder(path: str) -> bool:
    """Whether a folder holds checkpoints or event files and no source, so that all else in it goes with them."""
    names = os.listdir(path)
    has_output = any(is_training_output(os.path.join(path, name)) for name in names)
    return has_output and not any(name.endswith((".py", ".ipynb")) for name in names)


def _keep(path: str, is_deleted_next: bool, only_if_gone: bool = False) -> None:
    """Set a file aside, to be put back at the end; with `only_if_gone`, only if nothing has taken its place."""
    if journal.is_held_by_another(folder, path):
        return
    before = journal.size_and_time(path)
    original = journal.set_aside(folder, path, is_deleted_next=is_deleted_next)
    journal.add(folder, journal.Entry("kept_if_gone" if only_if_gone else "kept", path, _place(), original, before))
    (_named if only_if_gone else _settled).add(path)


def _note_other(path: str) -> None:
    """Note a file that is not training's output, so that it is named if it changes."""
    if path not in _named:
        _named.add(path)
        journal.add(folder, journal.Entry("other", path, _place(), before=journal.size_and_time(path)))


def _note_folder(path: str) -> None:
    """Note a folder that is about to be made, and its missing parents."""
    if not os.path.lexists(path) and path not in _settled and not _is_housekeeping(path):
        _note_folder(os.path.dirname(path))
        _settled.add(path)
        journal.add(folder, journal.Entry("new_folder", path))


def _is_housekeeping(path: str) -> bool:
    """Whether a path is a device, the journal, or a cache that Python or a library keeps for itself."""
    caches = (os.path.expanduser(os.path.join("~", name, "")) for name in (".cache", ".config", ".keras"))
    is_device = path.startswith(("/dev/", "/proc/")) and not path.startswith("/dev/shm/")
    return is_device or path.startswith((folder, *caches)) or "__pycache__" in path


def _is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def _without_links(path: str) -> str:
    """The real path, except that a link at its end is the file in question."""
    parent, name = os.path.split(os.path.abspath(path))
    return os.path.join(os.path.realpath(parent), name)


def _place() -> str:
    return str(current_user_line() or "the script")
