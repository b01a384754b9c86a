"""The arguments that say how a script starts, shared by every command that runs one."""

from __future__ import annotations

import argparse
import dataclasses

from tf1compat._messages import BadInput
from tf1compat.program.launcher import Script


def add_script_arguments(parser: argparse.ArgumentParser, *, eager: bool = False) -> None:
    """Add SCRIPT, its arguments and the options about starting it; `--eager` too if `eager`."""
    if eager:
        parser.add_argument(
            "--eager", action="store_true", help="for early TensorFlow 2 scripts: restore removed library names only"
        )
    add_python_arguments(parser)
    parser.add_argument("--verbose", action="store_true", help="show TensorFlow's start-up and deprecation messages")
    parser.add_argument("-m", dest="is_module", action="store_true", help="SCRIPT names a module, as in `python -m`")
    # One positional for both, because argparse would drop a `--` that follows SCRIPT.
    parser.add_argument(
        "script_words",
        nargs=argparse.REMAINDER,
        metavar="SCRIPT [ARG...]",
        help="the script; all that follows it is the script's own",
    )
    parser.formatter_class = RemainderFormatter


def add_fast_arguments(parser: argparse.ArgumentParser) -> None:
    """--fast and --exact."""
    parser.add_argument("--fast", action="store_true", help="serve pipelines from tf.data, and tune training steps")
    parser.add_argument("--exact", action="store_true", help="with --fast: leave each step, and its rounding, as it is")


def check_fast_arguments(args: argparse.Namespace) -> None:
    """Refuse --exact alone."""
    if args.exact and not args.fast:
        raise BadInput("--exact needs --fast", "Without --fast, every step already runs as the script built it.")


def add_python_arguments(parser: argparse.ArgumentParser) -> None:
    """Add `--python2` and `--python3`."""
    choice = parser.add_mutually_exclusive_group()
    for version in (2, 3):
        choice.add_argument(
            f"--python{version}",
            dest="python",
            action="store_const",
            const=version,
            help=f"read files that parse as both Python 2 and 3 as Python {version}",
        )


def script_from(args: argparse.Namespace) -> Script:
    """Return the script that the command line names, having checked that it exists."""
    words = args.script_words[1:] if args.script_words[:1] == ["--"] else args.script_words
    if not words:
        raise BadInput(f"no {'MODULE' if args.is_module else 'SCRIPT'} was given", "Name it after the options.")
    eager = getattr(args, "eager", False)
    script = Script(words[0], tuple(words[1:]), args.is_module, eager, args.verbose, args.python)
    if hasattr(args, "after_steps"):
        script = dataclasses.replace(script, after_steps=args.after_steps, calls=tuple(args.calls))
    script.check()
    return script


class RemainderFormatter(argparse.HelpFormatter):
    """Shows the remainder by its name, where argparse shows only dots."""

    def _format_args(self, action: argparse.Action, default_metavar: str) -> str:
        if action.nargs == argparse.REMAINDER:
            return str(action.metavar)
        return super()._format_args(action, default_metavar)
