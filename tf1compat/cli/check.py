"""List every blocker and every restored name, with file and line, without running the code.

Exits 1 if there is a blocker.
"""

from __future__ import annotations

import argparse
import sys

from tf1compat._messages import counted, say
from tf1compat.cli._script import add_python_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a Python file, or a folder to search for them")
    parser.add_argument("--eager", action="store_true", help="check for `run --eager`")
    add_python_arguments(parser)


def main(args: argparse.Namespace) -> int:
    from tf1compat import check
    from tf1compat.check.findings import Kind

    files = check.python_files(args.paths)
    findings = check.survey(files, eager=args.eager, python=args.python)
    restored, notes, blockers = ([str(found) for found in findings if found.kind is kind] for kind in Kind)
    if restored:
        say(
            f"{counted(len(restored), 'old name or idiom', 'old names and idioms')} that `run` restores",
            *restored,
            file=sys.stdout,
        )
    if notes:
        say(counted(len(notes), "note"), *notes, file=sys.stdout)
    headline = counted(len(blockers), "blocker") if blockers else "no blockers"
    say(f"{headline} in {counted(len(files), 'file')}", *blockers, file=sys.stdout)
    return 1 if blockers else 0
