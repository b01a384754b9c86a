"""List every blocker and every restored name, with file and line, without running the code.

Name an entry script to check just what it imports and may call, or a folder to check all of it.
Exits 1 if there is a blocker or, with --leaving, if anything still depends on TensorFlow 1.
"""

from __future__ import annotations

import argparse
import collections
import contextlib
import json
import sys
from typing import TYPE_CHECKING

from tf1compat._messages import BadInput, counted, say
from tf1compat.cli._script import add_python_arguments

if TYPE_CHECKING:
    from tf1compat.check import Project
    from tf1compat.check.findings import Finding
    from tf1compat.check.leaving import Tie

_MOST_LINES = 6


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="a script or notebook, or a folder to search for them")
    add("--leaving", action="store_true", help="list what still depends on TensorFlow 1, and the new form of each")
    add("--json", action="store_true", help="with --leaving: print JSON")
    add("--eager", action="store_true", help="check for `run --eager`")
    add_python_arguments(parser)


def main(args: argparse.Namespace) -> int:
    if args.json and not args.leaving:
        raise BadInput("--json needs --leaving")
    from tf1compat import check
    from tf1compat.check import leaving

    # Some libraries print as they are imported.
    with contextlib.redirect_stdout(sys.stderr):
        project = check.read_project(args.paths, eager=args.eager, python=args.python)
        ties = leaving.ties(project) if args.leaving else []
        findings = [] if args.leaving else list(check.survey(project))
    if not args.leaving:
        return _show_findings(project, findings)
    if args.json:
        _show_json(project, ties)
    else:
        _show_ties(project, ties)
    return 1 if ties else 0


def _show_findings(project: Project, findings: list[Finding]) -> int:
    """Print the findings by kind, blockers last, and return the exit status."""
    from tf1compat.check.findings import Kind

    restored, notes, elsewhere, blockers = ([str(found) for found in findings if found.kind is kind] for kind in Kind)
    if restored:
        headline = f"{counted(len(restored), 'old name or idiom', 'old names and idioms')} that `run` restores"
        say(headline, *restored, file=sys.stdout)
    if notes:
        say(counted(len(notes), "note"), *notes, file=sys.stdout)
    if elsewhere:
        say(f"{counted(len(elsewhere), 'fault')} elsewhere, in code that is never called", *elsewhere, file=sys.stdout)
    headline = counted(len(blockers), "blocker") if blockers else "no blockers"
    say(f"{headline} in {counted(len(project.sources), 'file')}", *blockers, file=sys.stdout)
    if not blockers:
        say("only names and arguments were checked, and no values, shapes or data. `doctor` runs a few steps")
    return 1 if blockers else 0


def _show_ties(project: Project, ties: list[Tie]) -> None:
    """Print what `--leaving` found: by file, and then the totals with the command that helps with each kind."""
    from tf1compat.check.new_forms import KINDS

    by_file: dict[str, list[Tie]] = collections.defaultdict(list)
    for tie in ties:
        by_file[tie.path].append(tie)
    for path, in_file in by_file.items():
        lines = []
        for kind in KINDS:
            if of_kind := [tie for tie in in_file if tie.kind == kind]:
                lines += [f"{kind}:", *_lines_for(path, of_kind)]
        say(f"{path}: {counted(len(in_file), 'use')} left", *lines, file=sys.stdout)
    total = counted(len(project.sources), "file")
    if not ties:
        unchecked = "Names were checked, and not results: `compare` checks those."
        return say(f"nothing in {total} depends on TensorFlow 1", unchecked, file=sys.stdout)
    counts = collections.Counter(tie.kind for tie in ties)
    lines = [f"{kind}, {counted(counts[kind], 'use')}: {command}" for kind, command in KINDS.items() if counts[kind]]
    say(f"TensorFlow 1 is still needed by {len(by_file):,} of {total}", *lines, file=sys.stdout)


def _lines_for(path: str, ties: list[Tie]) -> list[str]:
    """One line for each old name, with all of its places."""
    places: dict[tuple[str, str], list[str]] = collections.defaultdict(list)
    for tie in ties:
        cell = tie.place.file.removeprefix(path).removeprefix(", ")
        places[tie.old, tie.new].append(f"{cell} line {tie.place.line}" if cell else str(tie.place.line))
    lines = []
    for (old, new), found in places.items():
        if found[0].startswith("cell"):
            label = ""
        elif len(found) == 1:
            label = "line "
        else:
            label = "lines "
        more = f" and {len(found) - _MOST_LINES} more" if len(found) > _MOST_LINES else ""
        lines.append(f"  {old} ({label}{', '.join(found[:_MOST_LINES])}{more}) -> {new}")
    return lines


def _show_json(project: Project, ties: list[Tie]) -> None:
    from tf1compat.check.new_forms import KINDS

    left = [
        {
            "file": tie.path,
            "cell": int(tie.place.file.rpartition(" ")[2]) if tie.place.file != tie.path else None,
            "line": tie.place.line,
            "kind": tie.kind,
            "old": tie.old,
            "new": tie.new,
            "command": KINDS[tie.kind],
        }
        for tie in ties
    ]
    print(json.dumps({"version": 1, "files": [source.path for source in project.sources], "left": left}, indent=2))
