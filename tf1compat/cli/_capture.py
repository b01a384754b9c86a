"""The options of the commands that work on a script's pipelines: compare, migrate and explain."""

from __future__ import annotations

import argparse
import ast
from typing import TYPE_CHECKING

from tf1compat._messages import BadInput
from tf1compat.crosscheck import Settings

if TYPE_CHECKING:
    from tf1compat.pipeline.description import Description
    from tf1compat.pipeline.survey import Declined


def add_pipeline_argument(parser: argparse.ArgumentParser, remark: str = "") -> None:
    """Add `--pipeline`, with `remark` at the end of its help, and the options that reach a later pipeline."""
    parser.add_argument("--pipeline", metavar="N", help=f"only this pipeline, by name or number from 1{remark}")
    parser.add_argument(
        "--after-steps",
        type=_steps,
        default=0,
        metavar="N",
        help="let the script take N steps first, to reach a pipeline that it builds while it trains",
    )
    parser.add_argument(
        "--call",
        dest="calls",
        type=_call,
        action="append",
        default=[],
        metavar="CALL",
        help="also make this call where the script stops, to reach the pipeline that it builds: 'inputs(train=False)'",
    )


def _steps(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a number of steps, not {text!r}")
    return int(text)


def _call(text: str) -> str:
    """The argument of `--call`. A function's name alone stands for a call with no arguments."""
    try:
        is_call = isinstance(ast.parse(text.strip(), mode="eval").body, ast.Call)
    except SyntaxError:
        raise argparse.ArgumentTypeError(f"expected a call such as 'inputs(train=False)', not {text!r}") from None
    return text.strip() if is_call else f"{text.strip()}()"


def add_limit_argument(parser: argparse.ArgumentParser) -> None:
    about = "the most examples to read in one run (default %(default)d)"
    parser.add_argument("--limit", type=int, default=Settings.limit, metavar="N", help=about)


def chosen(pipelines: list[Description | Declined], choice: str | None) -> list[Description | Declined]:
    """The pipeline that `--pipeline` names, or all of them."""
    if choice is None:
        return pipelines
    for number, pipeline in enumerate(pipelines, 1):
        if choice in (str(number), pipeline.name):
            return [pipeline]
    listing = (f"{number}: {p.name} ({p.location})" for number, p in enumerate(pipelines, 1))
    raise BadInput(f"the script has no pipeline {choice}. It has:", *listing)
