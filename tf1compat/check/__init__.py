"""Reads old code without running it, and finds what `run` would restore and what it could not."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from tf1compat._locations import is_user_file
from tf1compat.check import files, idioms, names
from tf1compat.check.files import SourceFile
from tf1compat.check.findings import Finding, Kind
from tf1compat.check.reach import Reach
from tf1compat.legacy import adapting
from tf1compat.legacy.adapting import rewrite
from tf1compat.legacy.installation import install
from tf1compat.legacy.settings import Program, settings


class Project(NamedTuple):
    """The files to check, parsed."""

    sources: list[SourceFile]
    #: One for each file that was named, and not found by searching a folder.
    entries: list[Reach]
    #: The real paths of the files that count whole, because a folder that was named holds them.
    whole: set[str]
    #: The names that an import may find among the user's own files.
    own_modules: set[str]

    def counts(self, source: SourceFile, finding: Finding) -> bool:
        """Whether a finding is in code that the user asked about."""
        path = os.path.realpath(source.path)
        reaching = (entry for entry in self.entries if path in entry.sources)
        return path in self.whole or any(entry.reaches(finding.file, finding.line) for entry in reaching)


def read_project(paths: Sequence[str], *, eager: bool = False, python: int | None = None) -> Project:
    """Parse the files under the folders in `paths`, and the files in it together with all that they import."""
    listed = files.python_files(paths)
    install(eager=eager, python=python)
    named = list(dict.fromkeys(os.path.normpath(path) for path in paths if os.path.isfile(path)))
    sources: dict[str, SourceFile] = {}
    entries = []
    for path in named:
        _forget_program()
        entries.append(Reach(path))
        sources = {**entries[-1].sources, **sources}
    folders = [os.path.join(os.path.realpath(path), "") for path in paths if os.path.isdir(path)]
    whole = {os.path.realpath(path) for path in listed if path not in named}
    whole |= {path for path in sources if path.startswith(tuple(folders))}
    for path in listed:
        if os.path.realpath(path) not in sources:
            _forget_program()
            sources[os.path.realpath(path)] = files.read(path)
    # Libraries are imported to see what they hold, and none of the user's files may be imported in their place.
    own_folders = {os.path.dirname(path) for path in sources} | {os.getcwd()}
    sys.path[:] = [
        entry for entry in sys.path if os.path.realpath(entry) not in own_folders or not is_user_file(entry + "/_")
    ]
    own_modules = {part.removesuffix(".py") for source in sources.values() for part in Path(source.path).parts}
    return Project(list(sources.values()), entries, whole, own_modules)


def _forget_program() -> None:
    """Forget which Python the last entry script was taken for, so that the next is judged afresh."""
    settings.program, settings.program_is_python2 = Program(), False


def survey(project: Project) -> Iterator[Finding]:
    """Every finding, file by file. A blocker in code that no entry script reaches is of the kind ELSEWHERE."""
    for source in project.sources:
        order = {part: number for number, part in enumerate(source.parts)}
        found = set(_survey_file(source, project.own_modules))
        for finding in sorted(found, key=lambda finding: (order.get(finding.file, 0), finding)):
            if project.counts(source, finding):
                yield finding
            elif finding.kind is Kind.BLOCKER:
                yield finding._replace(kind=Kind.ELSEWHERE)


def _survey_file(source: SourceFile, own_modules: set[str]) -> Iterator[Finding]:
    """The findings on one file's names and idioms, and on whether it compiles once adapted."""
    yield from source.blockers
    with adapting.compiling():
        yield from names.find(source, own_modules | files.modules_near(source.path))
        for part, parsed in source.parts.items():
            yield from idioms.find(part, parsed)
            try:
                compile(rewrite.adapt(parsed.tree, parsed.reading), part, "exec", dont_inherit=True)
            except (SyntaxError, RecursionError) as error:
                yield files.unparsable(part, error)
