"""Starts a command so that every Python under it gets the old API. `child_start` is the other half."""

from __future__ import annotations

import os
import shlex
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tf1compat._messages import BadInput
from tf1compat.program import child_pythons

_PYTHON_2 = ("python2", "python2.7")
_PYTHON_3 = ("python", "python3", *(f"python3.{minor}" for minor in range(4, 9)))


def run(words: Sequence[str], options: Sequence[str]) -> int:
    """Run a command to its end and return its status. `options` are those of `tf1compat run`."""
    if os.name != "posix":
        raise BadInput("exec needs Linux, macOS or WSL", "Start each script with `tf1compat run` instead.")
    with tempfile.TemporaryDirectory(prefix="tf1compat-") as pythons:
        _write_pythons(Path(pythons), options)
        path = os.pathsep.join([pythons, os.path.dirname(sys.executable), *os.get_exec_path()])
        environment = {**os.environ, **child_pythons.environment(TF1COMPAT_EXEC=" ".join(options)), "PATH": path}
        try:
            process = subprocess.Popen(words, env=environment, close_fds=False)
        except OSError as error:
            hint = (
                [f"Try `tf1compat exec -- {_interpreter_for(words[0])} {words[0]}`."]
                if os.path.isfile(words[0])
                else []
            )
            raise BadInput(f"cannot run {words[0]}: {error.strerror}", *hint) from None
        # The terminal sends Ctrl-C to the command too. A scheduler's signals come to us alone.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2):
            signal.signal(number, lambda number, _: process.send_signal(number))
        status = process.wait()
    return status if status >= 0 else 128 - status


def _write_pythons(folder: Path, options: Sequence[str]) -> None:
    """Make each name by which an old project starts Python lead to this one."""
    for name in (*_PYTHON_2, *_PYTHON_3):
        implies_python2 = name in _PYTHON_2 and not any(option.startswith("--python") for option in options)
        python2_options = shlex.quote(" ".join([*options, "--python2"]))
        setting = (
            f'[ -z "${{TF1COMPAT_EXEC+set}}" ] || export TF1COMPAT_EXEC={python2_options}\n' if implies_python2 else ""
        )
        (folder / name).write_text(f'#!/bin/sh\n{setting}exec {shlex.quote(sys.executable)} "$@"\n')
        (folder / name).chmod(0o700)


def _interpreter_for(file: str) -> str:
    return "python" if file.endswith(".py") else "sh"
