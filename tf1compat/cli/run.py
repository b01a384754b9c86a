"""Run a TensorFlow 1 script unchanged, as Python would, and exit with the script's own status."""

from __future__ import annotations

import argparse

from tf1compat.cli._script import add_script_arguments, script_from
from tf1compat.legacy import launcher


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_script_arguments(parser, eager=True)


def main(args: argparse.Namespace) -> int:
    return launcher.run(script_from(args))
