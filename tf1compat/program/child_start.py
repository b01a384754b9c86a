"""What a Python does as it starts under `exec` or the file guard. It imports little, since every Python pays for it."""

from __future__ import annotations

import builtins
import os
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

_NEEDING_OLD_API = ("tensorflow", "keras", "tflearn")
#: They use today's TensorFlow for work of their own.
_MODERN_PROGRAMS = ("tf1compat", "tensorboard")


def start() -> None:
    """Act on the environment variables that `exec` and the guard set."""
    if journal := os.environ.get("TF1COMPAT_JOURNAL"):
        from tf1compat.program import guard

        if os.path.isdir(journal):
            guard.join(journal)
    if "TF1COMPAT_EXEC" in os.environ:
        _give_old_api(os.environ["TF1COMPAT_EXEC"].split())


def _give_old_api(options: list[str]) -> None:
    """Start a user's script again under `tf1compat run`. For other programs, install the API when needed."""
    # Python has parsed its command line by now: `sys.argv` is the tail of it, and what is before is for Python.
    kind, args = sys.argv[0], sys.argv[1:]
    *python_options, target = sys.orig_argv[1 : len(sys.orig_argv) - len(args)] or [""]
    if kind == "-m":
        python_options, target = _without_dash_m(python_options, target)
    if os.path.basename(target).partition(".")[0] in _MODERN_PROGRAMS and not target.endswith(".py"):
        return
    if kind == "-m":
        file = _file_of_module(target)
    elif kind in ("", "-", "-c"):
        file = None
    else:
        file = kind
    if file and _is_the_users(file) and "-i" not in python_options:
        from tf1compat.legacy import ownership

        if ownership.is_old("__main__", file):
            script = ["-m", target] if kind == "-m" else [target]
            run = [sys.executable, *python_options, "-m", "tf1compat", "run", *options, *script, *args]
            os.execv(sys.executable, run)
    else:
        _install_when_needed(options)


def _without_dash_m(python_options: list[str], target: str) -> tuple[list[str], str]:
    """Python's own options and the module's name, from `-m train`, `-um train` or `-mtrain`."""
    if target.startswith("-"):
        letters, _, target = target.partition("m")
    else:
        letters = python_options.pop().removesuffix("m")
    return python_options if letters == "-" else [*python_options, letters], target


def _file_of_module(name: str) -> str | None:
    """The file of a module's top-level package, found without importing it."""
    from importlib.machinery import PathFinder

    spec = PathFinder.find_spec(name.partition(".")[0], [os.getcwd(), *sys.path])
    if spec is None:
        return None
    return spec.origin or os.path.join(next(iter(spec.submodule_search_locations or ())), "__init__.py")


def _is_the_users(file: str) -> bool:
    from tf1compat._locations import is_user_file

    return is_user_file(os.path.abspath(file))


def _install_when_needed(options: list[str]) -> None:
    """For `python -c`, the prompt and installed programs: wait until they reach for TensorFlow, IPython or old code."""
    real_import = builtins.__import__
    waits_for_shell = False

    def install() -> None:
        import tf1compat

        python = next((version for version in (2, 3) if f"--python{version}" in options), None)
        if builtins.__import__ is importing:
            builtins.__import__ = real_import
        chosen = {name: f"--{name}" in options for name in ("fast", "exact", "verbose")}
        tf1compat.install(fast=chosen["fast"], exact=chosen["exact"], verbose=chosen["verbose"], python=python)

    def needs_old_api(module: str) -> bool:
        if "tf1compat.legacy.importer" in sys.modules:
            return False
        return module in _NEEDING_OLD_API or (not waits_for_shell and sys.path[:1] == [""] and _is_module_here(module))

    def importing(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> object:
        nonlocal waits_for_shell
        root = "" if level else name.partition(".")[0]
        if root == "IPython" and not waits_for_shell:
            waits_for_shell = True
            _after_shell_starts(install)
        elif root and root not in sys.modules and needs_old_api(root):
            install()
            from tf1compat.legacy import importer

            return importer.import_in(sys._getframe(1), name, globals, locals, fromlist)
        return real_import(name, globals, locals, fromlist, level)

    builtins.__import__ = importing  # type: ignore[assignment]


def _after_shell_starts(install: Callable[[], None]) -> None:
    """Call `install` once IPython has made its shell, and so before a first cell that may be Python 2."""
    from tf1compat.hooks import when_imported

    def hook(shells: ModuleType) -> None:
        make = shells.InteractiveShell.instance.__func__

        def instance(shell_class: type, *args: object, **kwargs: object) -> object:
            del shells.InteractiveShell.instance
            shell = make(shell_class, *args, **kwargs)
            install()
            return shell

        shells.InteractiveShell.instance = classmethod(instance)

    when_imported("IPython.core.interactiveshell", hook)


def _is_module_here(name: str) -> bool:
    return os.path.isfile(f"{name}.py") or os.path.isfile(os.path.join(name, "__init__.py"))
