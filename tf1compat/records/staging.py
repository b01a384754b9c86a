"""Several outputs that take their final names together, once all are whole."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Iterable, Iterator
from typing import BinaryIO, TypeVar

from tf1compat._messages import BadInput
from tf1compat.records.streams import Path

_File = TypeVar("_File", bound=BinaryIO)


class Staging:
    """A hidden folder of drafts. It is inside the destination, so that publishing them is only a rename."""

    def __init__(self, folder: str, drafts: str, cleanup: contextlib.ExitStack) -> None:
        self.folder = folder
        self._destination = os.path.abspath(folder)  # The program may change its current folder meanwhile.
        self._drafts, self._cleanup = drafts, cleanup
        self._names: list[str] = []

    @contextlib.contextmanager
    def create(self, name: str, *, durable: bool = True) -> Iterator[BinaryIO]:
        """Open the draft of an output. With `durable`, it is synced to the disk when the block ends."""
        refuse_special(os.path.join(self._destination, name))
        with open(self.draft_of(name), "xb") as out:
            yield out
            if durable:
                out.flush()
                os.fsync(out.fileno())
        self._names.append(name)

    def draft_of(self, name: str) -> str:
        """The path that an output has until it is published."""
        return os.path.join(self._drafts, name)

    def scratch(self) -> BinaryIO:
        """A nameless file that lasts until the staging ends. The system's own temporary folder may be small."""
        return self.keep_open(tempfile.TemporaryFile(dir=self._drafts))

    def keep_open(self, file: _File) -> _File:
        """Return `file`, and close it when the staging ends."""
        self._cleanup.callback(file.close)
        return file

    def publish(self) -> None:
        """Move every finished draft to its final name."""
        for name in self._names:
            os.replace(self.draft_of(name), os.path.join(self._destination, name))


@contextlib.contextmanager
def staged(folder: str, shown_as: Path) -> Iterator[Staging]:
    """Publish what the block creates if it ends well; otherwise leave everything as it was."""
    missing, parent = [], os.path.abspath(folder)
    while not os.path.lexists(parent):
        missing.append(parent)
        parent = os.path.dirname(parent)
    if not os.path.isdir(parent):
        raise BadInput(f"cannot write {os.fspath(shown_as)}: {parent} is not a folder")
    try:
        os.makedirs(folder or ".", exist_ok=True)
        with contextlib.ExitStack() as cleanup:
            drafts = cleanup.enter_context(tempfile.TemporaryDirectory(".partial", ".", os.path.abspath(folder)))
            yield (staging := Staging(folder, drafts, cleanup))
            staging.publish()
            missing = []
    except BrokenPipeError:
        raise
    except OSError as error:
        raise BadInput(f"cannot write {os.fspath(shown_as)}: {error.strerror or error}") from None
    finally:
        for made in missing:
            with contextlib.suppress(OSError):
                os.rmdir(made)


def refuse_special(path: Path) -> None:
    """Raise BadInput if `path` is a folder, a device or a pipe."""
    if os.path.exists(path) and not os.path.isfile(path):
        kind = "a folder" if os.path.isdir(path) else "not a regular file"
        raise BadInput(f"cannot write {os.fspath(path)}: it is {kind}", "Name a file to write.")


def refuse_overwriting(out: Path, inputs: Iterable[Path]) -> None:
    """Raise BadInput if `out` is one of the inputs."""
    if os.path.isfile(out) and any(os.path.exists(path) and os.path.samefile(out, path) for path in inputs):
        raise BadInput(f"{os.fspath(out)} is one of the inputs", "Name another file to write.")
