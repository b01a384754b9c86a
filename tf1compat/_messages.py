"""The one shape of every message, and the errors that carry one."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from typing import TextIO


def render(headline: str, *details: str) -> str:
    """Return `tf1compat: headline`, with every further line indented beneath it."""
    first, *rest = "\n".join((headline, *details)).split("\n")
    return "\n".join([f"tf1compat: {first}", *(f"  {line}" for line in rest)])


def say(headline: str, *details: str, file: TextIO | None = None) -> None:
    """Print a message, to stderr unless told otherwise, in a single write so that threads don't interleave."""
    stream = file or sys.stderr
    encoding = getattr(stream, "encoding", None) or "utf-8"
    stream.write(render(headline, *details).encode(encoding, "backslashreplace").decode(encoding) + "\n")
    stream.flush()


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """Return '1 batch' or '1,200 batches'."""
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {plural or noun + ('es' if noun.endswith(('tch', 'ss')) else 's')}"


class Error(Exception):
    """A failure that the user can act on: a headline, then the cause and the next step."""

    status = 1

    def __str__(self) -> str:
        return "\n  ".join(map(str, self.args))


class BadInput(Error, ValueError):
    """The arguments or the files named are wrong."""

    status = 2


class Unsupported(Error):
    """The input is sound, but has no faithful translation or cannot be decided."""

    status = 3


def status_of(job: Callable[[], int]) -> int:
    """Do `job`, turning the failures that a user can cause into a message and an exit status."""
    try:
        return job()
    except Error as error:
        say(*map(str, error.args))
        return error.status
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # Python flushes stdout once more at exit, and would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
