"""Sees the file changes that Python makes, through its audit events, and those of h5py and of shell commands."""

from __future__ import annotations

import contextlib
import glob
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from tf1compat._locations import current_user_line
from tf1compat._messages import say
from tf1compat.hooks import when_imported, wrap
from tf1compat.program.guard import changes
from tf1compat.program.guard.outputs import files_under, is_training_output

_Path = str | bytes | os.PathLike[str]
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_TRUNC
_COMMAND_START = r"""(?:^|[;&|(`{]|\b(?:sudo|xargs|then|do|else|gsutil|git|s3)\b[^;&|\n]*?\s|-c\s+['"]?|-exec\s)\s*"""
_DELETES = re.compile(_COMMAND_START + r"(?:\S*/)?(?:rm|rmdir|unlink|shred|del|rd)\s|\s(?:--?delete|-rmr?)\b", re.M)
_WRITES = re.compile(_COMMAND_START + r"(?:\S*/)?(?:cp|mv|ln|rsync|tar|unzip|dd|tee|touch|truncate|sed)\s|>", re.M)
_LONGEST_SHELL_SCRIPT = 1 << 20
#: What a skipped command would have deleted. The script believes it gone, and may go on to make it again.
_believed_gone: list[str] = []


def watch() -> None:
    """Install the hooks. They cannot be removed."""
    sys.addaudithook(_audit)
    wrap(os, "system")(lambda system, command: 0 if _is_skipped(command) else system(command))
    wrap(subprocess.Popen, "__init__")(_start_process)
    wrap(os, "mkdir")(_make_folder)
    when_imported("h5py", _watch_h5py)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    """The audit hook, which Python calls before it opens, moves or deletes a file."""
    if event == "open":
        path, _, flags = arguments
        if flags & _WRITING and not isinstance(path, int):
            changes.before_write(os.fsdecode(path))
    elif event.startswith(("os.", "shutil.")):
        match event, arguments:
            case "os.remove" | "os.rmdir" | "shutil.rmtree", (path, *within):
                changes.before_delete(_path(path, *within))
            case "os.rename", (source, target, source_within, target_within):
                changes.before_rename(_path(source, source_within), _path(target, target_within))
            case "shutil.copyfile", (source, target):
                changes.before_write(_path(target), is_training_output(_path(source)))
            case "os.mkdir", (path, _, within):
                changes.before_mkdir(_path(path, within))
            case "os.truncate", (str() | bytes() | os.PathLike() as path, _):
                changes.before_write(_path(path))
            case "os.link" | "os.symlink", (_, path, *_, within):
                changes.before_write(_path(path, within))


def _path(path: _Path, within: int | None = None) -> str:
    """The path of a file whose name may be relative to the descriptor `within`.

    Where /proc does not name that folder, the event of `shutil.rmtree` has covered its files.
    """
    return os.fsdecode(path) if within in (None, -1) else os.path.join(f"/proc/self/fd/{within}", os.fsdecode(path))


def _watch_h5py(h5py: ModuleType) -> None:
    """Wrap h5py's opening of files, which happens in C and raises no audit event."""

    def opening(
        original: Callable[..., object], name: bytes, flags: int = 0, *args: object, **kwargs: object
    ) -> object:
        if flags != h5py.h5f.ACC_RDONLY:
            changes.before_write(os.fsdecode(name))
        return original(name, flags, *args, **kwargs)

    wrap(h5py.h5f, "create")(
        lambda create, name, flags=h5py.h5f.ACC_TRUNC, **more: opening(create, name, flags, **more)
    )
    wrap(h5py.h5f, "open")(lambda open_, name, flags=h5py.h5f.ACC_RDWR, **more: opening(open_, name, flags, **more))


def _start_process(start: Callable[..., None], process: object, args: Any, *more: Any, **options: Any) -> None:
    """Wrap `Popen`, to run nothing in place of a command that would delete."""
    given = [args] if isinstance(args, str | bytes | os.PathLike) else (args := list(args))
    words = list(map(os.fsdecode, given))
    command = " ".join(words) if options.get("shell") else shlex.join(words)
    if _is_skipped(command, os.fsdecode(options.get("cwd") or os.curdir)):
        args, options = "exit 0", {**options, "shell": True}
    start(process, args, *more, **options)


def _is_skipped(command: str | bytes, cwd: str = os.curdir) -> bool:
    """Whether `command` would delete. If it would only write, the training output that it names is kept."""
    if changes.is_exempt():
        return False
    text = command = os.fsdecode(command)
    for path in _paths_in(command, cwd):
        if path.endswith(".sh") and os.path.isfile(path):
            with open(path, errors="replace") as file:
                text += "\n" + file.read(_LONGEST_SHELL_SCRIPT)
    paths = _paths_in(text, cwd)
    if _DELETES.search(text):
        _believed_gone.extend(os.path.join(os.path.abspath(path), "") for path in paths)
        say(f"{current_user_line() or 'the script'}: skipped a shell command that deletes: {command}")
        return True
    if _WRITES.search(text):
        _keep_outputs_among(paths)
    return False


def _paths_in(command: str, cwd: str) -> list[str]:
    """Each word of a command as a path, with its wildcards filled in."""
    words = [word for found in re.findall(r""""([^"]*)"|'([^']*)'|([^\s;&|<>()='"]+)""", command) for word in found]
    words += [part for word in words for part in word.split() if part != word]
    paths = [os.path.join(cwd, os.path.expandvars(os.path.expanduser(word))) for word in words if word]
    return [match for path in paths for match in glob.glob(path) or [path]]


def _keep_outputs_among(paths: list[str]) -> None:
    """Set aside the training output that a shell command with these paths could overwrite."""
    folders = list(filter(os.path.isdir, paths))
    files = [path for path in paths if path not in folders]
    # `cp FILE FOLDER` writes a file that the command does not spell out.
    files += [os.path.join(folder, os.path.basename(file)) for folder in folders for file in files]
    # The current folder and its parents may hold any amount of data, and are named by many a harmless command.
    files += [file for top in folders if not os.getcwd().startswith(os.path.realpath(top)) for file in files_under(top)]
    for file in filter(is_training_output, files):
        changes.before_write(file)


def _make_folder(mkdir: Callable[..., None], path: _Path, *args: object, **kwargs: object) -> None:
    """Wrap `os.mkdir`, to accept an existing folder that a skipped command would have deleted."""
    if os.path.join(os.path.abspath(os.fsdecode(path)), "").startswith(tuple(_believed_gone)):
        with contextlib.suppress(FileExistsError):
            return mkdir(path, *args, **kwargs)
    else:
        return mkdir(path, *args, **kwargs)
