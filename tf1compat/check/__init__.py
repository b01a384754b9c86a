"""Reads old code without running it, and finds what `run` would restore and what it could not."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from tf1compat._locations import is_user_file
from tf1compat._messages import BadInput
from tf1compat.check import idioms, names
from tf1compat.check.findings import Finding, Kind
from tf1compat.legacy import adapting
from tf1compat.legacy.adapting import rewrite
from tf1compat.legacy.installation import install

MAX_FILE_BYTES = 4 << 20
_NOT_SOURCE = ("__pycache__", "site-packages", "node_modules")


def python_files(paths: Sequence[str]) -> list[str]:
    """The files named, and the `.py` files in the folders named, leaving out hidden folders and environments."""
    found: list[str] = []
    for path in paths:
        if os.path.isdir(path):
            found += _walk(path)
        elif path.endswith(".ipynb"):
            raise BadInput(f"cannot check {path}: it is a notebook", "Export it with `jupyter nbconvert --to script`.")
        elif os.path.isfile(path):
            found.append(path)
        else:
            raise BadInput(
                f"cannot read {path}: {'not a file' if os.path.exists(path) else 'No such file or directory'}"
            )
    if not found:
        raise BadInput(f"no Python files in {', '.join(paths)}")
    return list(dict.fromkeys(map(os.path.normpath, found)))


def _walk(top: str) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise BadInput(f"cannot read {error.filename}: {error.strerror}")

    for folder, subfolders, files in os.walk(top, onerror=refuse):
        subfolders[:] = sorted(
            name
            for name in subfolders
            if not name.startswith(".") and name not in _NOT_SOURCE and not Path(folder, name, "pyvenv.cfg").exists()
        )
        yield from (os.path.join(folder, name) for name in sorted(files) if name.endswith(".py") and name[0] != ".")


def survey(files: Sequence[str], *, eager: bool = False, python: int | None = None) -> list[Finding]:
    # Libraries are imported to see what they hold, and none of the user's files may be imported in their place.
    folders = {os.path.realpath(os.path.dirname(file)) for file in files} | {os.getcwd()}
    sys.path[:] = [
        entry for entry in sys.path if os.path.realpath(entry) not in folders or not is_user_file(entry + "/_")
    ]
    install(eager=eager, python=python)
    own_modules = {part.removesuffix(".py") for file in files for part in Path(file).parts}
    return [finding for file in files for finding in sorted(set(_survey_file(file, own_modules)))]


def _survey_file(file: str, own_modules: set[str]) -> Iterator[Finding]:
    try:
        if not os.path.isfile(file) or os.path.getsize(file) > MAX_FILE_BYTES:
            yield Finding(
                file, 1, Kind.BLOCKER, f"not checked: only files of up to {MAX_FILE_BYTES >> 20} MiB are read"
            )
            return
        data = Path(file).read_bytes()
    except OSError as error:
        yield Finding(file, 1, Kind.BLOCKER, f"cannot be read: {error.strerror}")
        return
    try:
        parsed = adapting.parse(data, file)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        yield _unparsable(file, error)
        try:
            # Any bytes are Latin-1, so a file whose only fault is its encoding can still be read for names.
            parsed = adapting.parse(data.decode("latin-1").replace("\r\n", "\n"), file)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return
    with adapting.compiling():
        yield from idioms.find(file, parsed)
        yield from names.find(file, parsed.tree, parsed.reading, own_modules | _modules_near(file))
        try:
            compile(rewrite.adapt(parsed.tree, parsed.reading), file, "exec", dont_inherit=True)
        except (SyntaxError, RecursionError) as error:
            yield _unparsable(file, error)


def _unparsable(file: str, error: BaseException) -> Finding:
    reason = getattr(error, "msg", None) or str(error) or "it is nested too deeply"
    if "decode" in reason or "encoding" in reason or "UTF-8" in reason:
        text = f"Python cannot decode it: {reason}. Name its encoding on the first line, as in `# coding: gbk`."
    else:
        text = f"compiles as neither Python 2 nor Python 3: {reason}"
    return Finding(file, getattr(error, "lineno", None) or 1, Kind.BLOCKER, text)


def _modules_near(file: str) -> set[str]:
    """What the file could import from its own folder, or from those that hold its package."""
    found: set[str] = set()
    for folder in Path(file).resolve().parents[:3]:
        if os.access(folder, os.R_OK):
            found.update(entry.name.partition(".")[0] for entry in os.scandir(folder))
    return found
