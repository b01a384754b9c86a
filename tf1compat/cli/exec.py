"""Run a command, such as a shell script, make or Jupyter, and give every Python that it starts the old API.

Exits with the command's own status.
"""

from __future__ import annotations

import argparse

from tf1compat._messages import BadInput
from tf1compat.cli._script import RemainderFormatter, add_fast_arguments, add_python_arguments, check_fast_arguments
from tf1compat.program import commands


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_fast_arguments(parser)
    add_python_arguments(parser)
    parser.add_argument("--verbose", action="store_true", help="show TensorFlow's start-up and deprecation messages")
    parser.add_argument("words", nargs=argparse.REMAINDER, metavar="-- COMMAND [ARG...]", help="what to run")
    parser.formatter_class = RemainderFormatter


def main(args: argparse.Namespace) -> int:
    words = args.words[1:] if args.words[:1] == ["--"] else args.words
    if not words:
        raise BadInput("no COMMAND was given", "For example: tf1compat exec -- sh train.sh")
    check_fast_arguments(args)
    options = {
        "--fast": args.fast,
        "--exact": args.exact,
        "--verbose": args.verbose,
        f"--python{args.python}": args.python,
    }
    return commands.run(words, [option for option, is_chosen in options.items() if is_chosen])
