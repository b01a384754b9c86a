"""Argument types and printing that convert, inspect and export share."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterable, Sequence

from tf1compat._messages import say


def pair(word: str) -> tuple[str, str]:
    """The argument type for A=B."""
    left, equals, right = word.rpartition("=")
    if not (left and equals and right):
        raise argparse.ArgumentTypeError(f"{word!r} is not of the form A=B")
    return left, right


def names(word: str) -> list[str]:
    """The argument type for A,B,C."""
    return word.split(",")


def dimensions(word: str) -> tuple[int, ...]:
    """The argument type for HxW or HxWxC. One number stands for a square."""
    sizes = word.lower().replace(",", "x").split("x")
    if not all(size.isdecimal() and int(size) for size in sizes) or len(sizes) > 3:
        raise argparse.ArgumentTypeError(f"{word!r} is not a size such as 224x224")
    return tuple(map(int, sizes * 2 if len(sizes) == 1 else sizes))


def shape_text(shape: Iterable[int | None]) -> str:
    """A shape as the user sees it, such as [?, 28, 28]."""
    return "[" + ", ".join("?" if size is None else str(size) for size in shape) + "]"


def printable(text: str) -> str:
    """The text with its control characters escaped, so that a name from a file can't drive the terminal."""
    return text if text.isprintable() else repr(text)[1:-1]


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """The lines of a table, with its columns padded to one width."""
    rows = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def tell(headline: str, lines: Iterable[str] = (), notes: Iterable[str] = ()) -> None:
    """Print a command's result to stdout, with its notes last."""
    say(headline, *lines, *(f"note: {printable(note)}" for note in notes), file=sys.stdout)
