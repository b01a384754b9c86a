"""Run a TensorFlow 1 script unchanged, as Python would, and exit with the script's own status."""

from __future__ import annotations

import argparse

from tf1compat import diagnose
from tf1compat._messages import BadInput
from tf1compat.cli._script import add_fast_arguments, add_script_arguments, check_fast_arguments, script_from
from tf1compat.engines.service_address import check_reachable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_fast_arguments(parser)
    parser.add_argument("--service", metavar="HOST:PORT", help="with --fast: decode on this tf.data service")
    parser.add_argument("--report", metavar="FILE", help="write, as JSON, what served each pipeline and ran each step")
    add_script_arguments(parser, eager=True)


def main(args: argparse.Namespace) -> int:
    check_fast_arguments(args)
    if args.fast and args.eager:
        raise BadInput("--fast and --eager exclude each other", "--fast replaces queues, and eager code has none.")
    if args.service is not None and not args.fast:
        raise BadInput("--service needs --fast", "Only a pipeline that tf.data serves can be sent to the service.")
    script = script_from(args)
    if args.service is not None:
        check_reachable(args.service)
    report = None
    if args.report is not None:
        from tf1compat.fast.report import Report

        report = Report(args.report)

    def attach_engine() -> None:
        if args.fast:
            from tf1compat.fast import swap

            swap.install(service=args.service, exact=args.exact)
            diagnose.follow(swap)
        if report:
            report.attach()

    return diagnose.run(script, attach_engine)
