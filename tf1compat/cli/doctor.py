"""Run a script for a few steps, read its graph and its data, and report the faults that never raise.

Checkpoints and logs are left as they were. Exits 1 on a fault; a note leaves the status at 0.
"""

from __future__ import annotations

import argparse
from typing import NoReturn

from tf1compat import diagnose
from tf1compat._messages import BadInput
from tf1compat.cli._script import add_script_arguments, script_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--steps", type=int, default=100, metavar="N", help="stop after N steps that take data or train (default: 100)"
    )
    add_script_arguments(parser)


def main(args: argparse.Namespace) -> NoReturn:
    if args.steps < 1:
        raise BadInput(f"--steps must be at least 1, not {args.steps}")
    diagnose.examine(script_from(args), args.steps)
