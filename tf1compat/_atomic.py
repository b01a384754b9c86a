"""Outputs appear whole or not at all."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import BinaryIO

from tf1compat._messages import BadInput


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a hidden file beside `path`, which takes its name only if the block ends well."""
    folder, name = os.path.split(os.path.abspath(path))
    draft = os.path.join(folder, f".{name[:50]}.{os.urandom(4).hex()}.partial")
    try:
        with open(draft, "xb") as out:
            yield out
            out.flush()
            os.fsync(out.fileno())
        os.replace(draft, path)
    except OSError as error:
        if error.filename not in (None, draft):
            raise
        raise BadInput(f"cannot write {os.fspath(path)}: {error.strerror or error}") from None
    finally:
        with contextlib.suppress(OSError):
            os.unlink(draft)


def check_writable(path: str) -> str:
    """Refuse, before any long work, an output that can't be written or would replace source. Return it absolute."""
    folder = os.path.dirname(os.path.abspath(path))
    if os.path.isdir(path):
        raise BadInput(f"cannot write {path}: it is a folder")
    if not os.path.isdir(folder) or not os.access(folder, os.W_OK):
        raise BadInput(f"cannot write {path}: its folder is missing or read-only")
    if path.endswith(".py") and os.path.exists(path):
        raise BadInput(f"will not write over {path}, which is source code", "Give the option a file name of its own.")
    return os.path.abspath(path)


def write_text(path: str | os.PathLike[str], text: str) -> None:
    """Write a file as UTF-8, atomically."""
    with replacing(path) as out:
        out.write(text.encode("utf-8"))
