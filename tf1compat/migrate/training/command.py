"""The whole job: write the program aside, prove it, and only then put it in place."""

from __future__ import annotations

import contextlib
import os
import shutil
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NoReturn

from tf1compat._messages import BadInput, Error, Unsupported
from tf1compat.crosscheck import Settings
from tf1compat.migrate.project import project_of
from tf1compat.migrate.training import parsers
from tf1compat.program.launcher import Script
from tf1compat.program.training_capture import with_training

if TYPE_CHECKING:
    from tf1compat.migrate.training.observing import Observer
    from tf1compat.training.description import Training

#: Every folder that was written here has this file, and only such a folder is ever replaced.
_MARK = "old_names.json"
#: A body is written backwards from its results, a few frames for each op of the longest chain.
_DEEPEST_CALLS = 20_000


def migrate(script: Script, output: str, settings: Settings, force: bool, verify: bool) -> NoReturn:
    """Run `script` for a few steps, write the program to `output`, and exit."""
    folder, project, started_in = os.path.abspath(output), project_of(script.target), os.getcwd()
    _check_free(folder, output, force)

    def job(training: Training, observer: Observer) -> int:
        from tf1compat.migrate.training import program, proof, report

        with _naming_faults(training):
            written = program.write(training, observer, script, project, folder)
        if os.getcwd() != started_in:
            written.notes.append(f"Relative paths start from {os.getcwd()}, where the script had moved to.")
        shown = proof.verify(written, training, settings) if verify else None
        files = {**written.files, "README.md": report.page(written, shown, script).encode()}
        _check_free(folder, output, force)
        _put_in_place(folder, lambda draft: proof.save(files, draft))
        report.show(written, shown, output)
        return 0

    with_observed(script, job)


def with_observed(script: Script, job: Callable[[Training, Observer], int]) -> NoReturn:
    """As `with_training`, for a job that writes the program."""
    observer: Observer | None = None

    def observe() -> None:
        from tf1compat.migrate.training.observing import Observer

        nonlocal observer
        observer = Observer()

    def when_stopped(training: Training) -> int:
        from tf1compat.codegen.training import tracing

        assert observer
        tracing.stop()
        sys.setrecursionlimit(_DEEPEST_CALLS)
        return job(training, observer)

    parsers.watch()
    with_training(script, when_stopped, observe)


@contextlib.contextmanager
def _naming_faults(training: Training) -> Iterator[None]:
    """Scripts vary without end, and one that trips the writer is declined like any other."""
    try:
        yield
    except Error:
        raise
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        raise Unsupported(
            f"{training.location}: nothing was written, because this script has a form that the writer does not know",
            f"It met {type(error).__name__} at {os.path.basename(place.filename)}:{place.lineno}: {str(error)[:200]}",
            "Port it by hand, and check the port with `tf1compat compare --training --against`.",
        ) from None


def _check_free(folder: str, output: str, force: bool) -> None:
    parent = os.path.dirname(folder)
    if not os.path.isdir(parent) or not os.access(parent, os.W_OK):
        raise BadInput(f"cannot write {output}: the folder around it is missing or read-only")
    if not os.path.lexists(folder) or (os.path.isdir(folder) and not os.listdir(folder)):
        return
    if not os.path.isfile(os.path.join(folder, _MARK)):
        raise BadInput(
            f"{output} exists already, and is not a program that migrate wrote", "Name a new folder with -o."
        )
    if not force:
        raise BadInput(f"{output} exists already", "Name another folder with -o, or replace its files with --force.")


def _put_in_place(folder: str, fill: Callable[[str], None]) -> None:
    """A new folder appears whole. In an old one the program's files are replaced, and any others stay."""
    try:
        with tempfile.TemporaryDirectory(prefix=".tf1compat-", dir=os.path.dirname(folder)) as beside:
            fill(draft := os.path.join(beside, "program"))
            if not os.path.exists(folder):
                os.rename(draft, folder)
            else:
                shutil.copytree(draft, folder, copy_function=os.replace, dirs_exist_ok=True)
    except OSError as error:
        raise BadInput(f"cannot write {folder}: {error.strerror or error}") from None
