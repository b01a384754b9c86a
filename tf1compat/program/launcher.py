"""Starts a script exactly as `python SCRIPT` or `python -m MODULE` would, with the legacy layer on."""

from __future__ import annotations

import builtins
import dataclasses
import importlib.util
import os
import pkgutil
import signal
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import CodeType, ModuleType

from tf1compat._messages import BadInput
from tf1compat.legacy import ownership, tracebacks
from tf1compat.legacy.installation import install


@dataclasses.dataclass(frozen=True)
class Script:
    """What to run, and how."""

    target: str
    args: tuple[str, ...] = ()
    is_module: bool = False
    eager: bool = False
    verbose: bool = False
    python: int | None = None
    #: For the commands that stop a script early: the steps that it may take first, and calls to make once it stops.
    after_steps: int = 0
    calls: tuple[str, ...] = ()

    def install(self) -> None:
        """Turn the legacy layer on, with this script's options."""
        install(eager=self.eager, verbose=self.verbose, python=self.python)

    def check(self) -> None:
        """Raise BadInput if there is nothing to run. Imports nothing, and runs none of the user's code."""
        if self.is_module:
            package = self.target.partition(".")[0]
            if not package or not (PathFinder.find_spec(package, [os.getcwd()]) or importlib.util.find_spec(package)):
                hint = ["With -m, give the module's name without `.py`."] if self.target.endswith(".py") else []
                raise BadInput(f"no module named {self.target}", *hint)
        elif os.path.isdir(self.target):
            if not os.path.isfile(os.path.join(self.target, "__main__.py")):
                raise BadInput(f"cannot run {self.target}: it is a folder with no __main__.py", "Name a script in it.")
        elif self.target.endswith(".ipynb"):
            from tf1compat.source import notebooks

            notebooks.read(self.target)
        elif self.target != "-":
            try:
                # Opening a pipe, as in `run <(...)`, could use it up.
                os.stat(self.target)
                if os.path.isfile(self.target):
                    open(self.target, "rb").close()
            except OSError as error:
                raise BadInput(f"cannot read {self.target}: {error.strerror}") from None


def run(script: Script, on_error: Callable[[BaseException], None] | None = None) -> int:
    """Run `script` to its end and return its exit status. `on_error` is called after a traceback is printed."""
    script.check()
    try:
        execute(script)
    except _NotRunnable:
        raise
    except BaseException as caught:
        error = caught
    else:
        return 0
    # Outside the handler, so that a failure in a hook is not chained to the script's.
    status = exit_status(error)
    tracebacks.suggest_python2(error)
    if on_error and not isinstance(error, SystemExit):
        on_error(error)
    if isinstance(error, KeyboardInterrupt):
        _die_of_interrupt_at_exit()
    return status


def execute(script: Script) -> None:
    """Install the legacy layer and run `script` as `__main__`, in this thread. Its exceptions propagate."""
    script.check()
    script.install()
    if script.target.endswith(".ipynb") and not script.is_module:
        from tf1compat.program import notebook

        _set_first_path_entry(os.path.dirname(os.path.realpath(script.target)))
        return notebook.run(script.target, script.args)
    main = ModuleType("__main__")
    vars(main).update(__builtins__=builtins, __cached__=None)
    if sys.version_info < (3, 14):
        main.__annotations__ = {}
    sys.argv = ["-m" if script.is_module else script.target, *script.args]
    code = _load_module(script.target, main) if script.is_module else _load_path(script.target, main)
    sys.modules["__main__"] = main
    exec(code, vars(main))


def exit_status(error: BaseException | None) -> int:
    """Do what Python does when a script ends with `error`, and return the status that it would exit with."""
    if error is None:
        return 0
    if isinstance(error, SystemExit):
        if error.code is None or isinstance(error.code, int):
            return int(error.code or 0)
        print(error.code, file=sys.stderr)
        return 1
    tracebacks.report(error)
    return 128 + signal.SIGINT if isinstance(error, KeyboardInterrupt) else 1


class _NotRunnable(BadInput):
    """The target turned out not to exist, which is bad input and not the script's failure."""


def _load_path(path: str, main: ModuleType) -> CodeType:
    """Compile a script, stdin, or a folder's or zip's `__main__`, and set up `main` and `sys.path` for it."""
    from tf1compat.legacy.adapting import compile_old

    if path == "-":
        _set_first_path_entry("")
        main.__file__ = "<stdin>"
        return compile_old(sys.stdin.buffer.read(), "<stdin>", is_main=True)
    path = os.path.join(os.getcwd(), path)
    if archive := pkgutil.get_importer(path):
        _set_first_path_entry(path)
        spec = archive.find_spec("__main__", None)
        if not spec:
            raise _NotRunnable(f"cannot run {path}: it holds no __main__.py")
        return _load_spec(spec, main)
    _set_first_path_entry(os.path.dirname(os.path.realpath(path)))
    ownership.treat_as_old("__main__")
    main.__file__, main.__loader__ = path, SourceFileLoader("__main__", path)
    with open(path, "rb") as file:
        return compile_old(file.read(), path, is_main=True)


def _load_module(name: str, main: ModuleType) -> CodeType:
    """Find and compile a module as `python -m` does, and set up `main` and `sys.path` for it."""
    _set_first_path_entry(os.getcwd())
    ownership.treat_as_old(name)
    try:
        spec = importlib.util.find_spec(name)
        if spec and spec.submodule_search_locations is not None:
            name += ".__main__"
            spec = importlib.util.find_spec(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        spec = None
    if not spec:
        raise _NotRunnable(f"no module named {name}")
    if ownership.is_old(name, spec.origin or ""):
        ownership.treat_as_old("__main__")
    sys.argv[0] = spec.origin or name
    return _load_spec(spec, main)


def _load_spec(spec: ModuleSpec, main: ModuleType) -> CodeType:
    """Give `main` a module's attributes, and return that module's code."""
    from tf1compat.legacy.adapting import compile_old

    vars(main).update(
        __spec__=spec, __file__=spec.origin, __cached__=spec.cached, __loader__=spec.loader, __package__=spec.parent
    )
    if spec.origin and spec.origin.endswith(".py"):
        return compile_old(spec.loader.get_data(spec.origin), spec.origin, is_main=True)  # type: ignore[union-attr]
    code = spec.loader.get_code(spec.name)  # type: ignore[union-attr]
    if not code:
        raise _NotRunnable(f"cannot run {spec.name}: it has no Python code")
    return code


def _set_first_path_entry(folder: str) -> None:
    """Make `folder` the first entry of `sys.path`, in place of ours, unless Python was told to add none."""
    if not (sys.flags.isolated or getattr(sys.flags, "safe_path", False)):
        sys.path[0] = folder


def _die_of_interrupt_at_exit() -> None:
    """End by SIGINT, after threads and exit handlers, so that a calling shell stops too."""
    import atexit

    def die() -> None:
        atexit.unregister(die)
        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.raise_signal(signal.SIGINT)

    if os.name == "posix":
        atexit.register(die)
