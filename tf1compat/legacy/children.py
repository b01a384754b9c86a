"""Carries the legacy layer into child processes. A forked child has it already."""

from __future__ import annotations

import dataclasses
import functools
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from tf1compat.hooks import when_imported
from tf1compat.legacy import ownership
from tf1compat.legacy.settings import Settings, settings

_PYTHON = re.compile(r"python[\d.]*(\.exe)?")
_SHELL_COMMAND = re.compile(r"(?P<before>\s*(?:\w+=\S*\s+)*)(?P<python>\S+)(?P<unbuffered> +-u)? +(?=\S+\.py\b)")


def hook_spawning(install: Callable[..., None], spawn: Any) -> None:
    """Make multiprocessing's spawn and forkserver children install the layer before they import the script."""
    get_preparation_data = spawn.get_preparation_data

    def with_installation(name: str) -> dict[str, Any]:
        return {**get_preparation_data(name), "tf1compat": _Installation(install)}

    spawn.get_preparation_data = with_installation
    # From Python 3.14 the fork server imports the script itself, where the layer is not installed.
    when_imported("multiprocessing.forkserver", lambda forkserver: forkserver.set_forkserver_preload([]))


def fork_by_default(multiprocessing: Any) -> None:
    """Python 3.14 stopped forking on Linux. Old scripts count on it, and have no `__main__` guard."""
    if sys.platform == "linux":
        multiprocessing.context._default_context._default_context = multiprocessing.get_context("fork")


class _Installation:
    """Installs the layer in whichever process unpickles it."""

    def __init__(self, install: Callable[..., None]) -> None:
        self._install = install

    def __reduce__(self) -> tuple[Any, ...]:
        main = getattr(sys.modules["__main__"], "__spec__", None)
        return _install_in_child, (self._install, settings, main and main.name)


def _install_in_child(install: Callable[..., None], inherited: Settings, main_module: str | None) -> None:
    from multiprocessing import spawn

    vars(settings).update(dataclasses.asdict(inherited))
    install(settings.eager, settings.verbose, settings.python)
    for name in ("__mp_main__", main_module or "__main__"):
        ownership.treat_as_old(name)
    spawn._fixup_main_from_path = _import_script  # type: ignore[attr-defined]


def _import_script(path: str) -> None:
    from tf1compat.legacy.adapting import compile_old

    main = ModuleType("__mp_main__")
    main.__file__ = path
    sys.modules["__mp_main__"] = main
    with open(path, "rb") as file:
        exec(compile_old(file.read(), path, is_main=True), vars(main))
    sys.modules["__main__"] = main


def _under_the_layer(command: Any) -> Any:
    """Turn `python script.py ...` into `python -m tf1compat run script.py ...`; leave any other command alone."""
    if isinstance(command, str):
        found = _SHELL_COMMAND.match(command)
        if found and _is_this_python(found["python"]):
            return f"{found['before']}{shlex.join(_runner(bool(found['unbuffered'])))} {command[found.end() :]}"
    elif isinstance(command, list | tuple) and len(command) > 1 and _is_this_python(str(command[0])):
        unbuffered = command[1] == "-u"
        rest = command[1 + unbuffered :]
        if rest and str(rest[0]).endswith(".py"):
            return [*_runner(unbuffered), *rest]
    return command


def _is_this_python(program: str) -> bool:
    return program == sys.executable or bool(_PYTHON.fullmatch(program))


def _runner(unbuffered: bool) -> list[str]:
    options = {"--eager": settings.eager, "--verbose": settings.verbose, f"--python{settings.python}": settings.python}
    python = [sys.executable, "-u"] if unbuffered else [sys.executable]
    return [*python, "-m", "tf1compat", "run", *(option for option, chosen in options.items() if chosen)]


def _starting_scripts(start: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(start)
    def wrapper(args: Any, *others: Any, **options: Any) -> Any:
        return start(_under_the_layer(args), *others, **options)

    return wrapper


class Popen(subprocess.Popen):
    def __init__(self, args: Any, *others: Any, **options: Any) -> None:
        super().__init__(_under_the_layer(args), *others, **options)


call = _starting_scripts(subprocess.call)
check_call = _starting_scripts(subprocess.check_call)
check_output = _starting_scripts(subprocess.check_output)
run = _starting_scripts(subprocess.run)
system = _starting_scripts(os.system)
