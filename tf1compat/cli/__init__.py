"""The command line. Each command is a module here with `add_arguments(parser)` and `main(args)`."""

from __future__ import annotations

import argparse
import importlib
import sys
from collections.abc import Sequence
from typing import NoReturn

from tf1compat import __version__, _environment
from tf1compat._messages import BadInput, status_of

COMMANDS = {
    "demo": "write records, train an old script and cross-check it, on data made on the spot",
    "run": "run a TensorFlow 1 script unchanged",
    "exec": "run a command, such as a shell script, and give every Python under it the old API",
    "check": "list blockers and restored names, without running anything",
    "compare": "cross-check a script's queues against tf.data, or against your own port",
    "migrate": "write a script's input pipeline as a tf.data module, and verify it",
    "explain": "show each stage of a script's pipeline beside its tf.data counterpart",
    "doctor": "run a script for a few steps and report faults that never raise",
    "convert": "write TFRecords from images, CIFAR, MNIST, NumPy or CSV",
    "inspect": "count, describe and verify TFRecord files",
    "export": "turn TFRecords back into pictures, arrays or CSV",
}
_NEEDING_TENSORFLOW = ("demo", "run", "exec", "check", "compare", "migrate", "explain", "doctor")
_STATUSES = """\
exit status: 0 fine; 1 a difference, blocker or fault was found; 2 bad usage or input;
3 could not be decided or translated. `run` and `exec` pass on the status of what they start."""


class _Parser(argparse.ArgumentParser):
    """Raises BadInput for bad usage, so that it is reported like any other error."""

    def error(self, message: str) -> NoReturn:
        raise BadInput(message, f"See `{self.prog} --help`.")


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command that `argv` names, and return its exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    if words[:1] != ["run"]:
        _environment.leave_exec()
    return status_of(lambda: _dispatch(words))


def _dispatch(words: list[str]) -> int:
    """Parse the command line, and call the chosen command's `main`."""
    parser = _Parser(
        prog="tf1compat",
        description="Run TensorFlow 1 queue-runner code unchanged, cross-check it against tf.data, and migrate it.",
        epilog=_STATUSES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"tf1compat {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, allow_abbrev=False)
        # Only the chosen command is imported, so that none pays for another's libraries.
        if words[:1] == [name]:
            module = importlib.import_module(f"{__name__}.{name}")
            command.description = module.__doc__
            command.set_defaults(command_main=module.main)
            module.add_arguments(command)
    args = parser.parse_args(words or ["--help"])
    if words[0] in _NEEDING_TENSORFLOW:
        from tf1compat import _tensorflow

        _tensorflow.check()
    return int(args.command_main(args))
