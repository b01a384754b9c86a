"""The record writer."""

from __future__ import annotations

import contextlib
import os
import weakref
from collections.abc import Collection, Mapping
from typing import Any

from tf1compat._messages import BadInput, say
from tf1compat.records import output
from tf1compat.records.spool import Spool
from tf1compat.records.staging import staged
from tf1compat.records.streams import Path


class Writer:
    """Writes dicts of arrays, numbers, strings and bytes as Examples, with a schema file beside them.

    Every value keeps its dtype and shape. Shapes may differ between records, and features may be left out.
    Nothing appears under `path` until `close()`, or the end of a `with` block that raised nothing.

    Parameters
    ----------
    compression
        "GZIP", "ZLIB" or None.
    shards
        The number of files: `train-00000-of-00004.tfrecords` and so on.
    shuffle
        A seed. Without one, the records keep their order.
    narrow
        Store each array in the smallest type that holds it exactly. It is read back in its own.
    images
        The features whose values are the bytes of picture files, for `Pipeline` to decode.
    """

    def __init__(
        self,
        path: Path,
        *,
        compression: str | None = None,
        shards: int = 1,
        shuffle: int | None = None,
        narrow: bool = False,
        images: Collection[str] = (),
    ) -> None:
        self._layout = output.Layout(compression, shards, shuffle, narrow=narrow)
        folder, self._name = output.split_output(path)
        with contextlib.ExitStack() as stack:
            self._staging = stack.enter_context(staged(folder, path))
            self._spool = Spool(self._staging.scratch(), {images} if isinstance(images, str) else set(images))
            self._stack = stack.pop_all()
        # Alive until the writer is closed, so that a forgotten close() does not lose the records in silence.
        self._open = weakref.finalize(self, _never_closed, os.fspath(path), self._stack)
        self._written = output.Written()

    def write(self, record: Mapping[str, Any]) -> None:
        """Add a record. One that is refused leaves the writer usable."""
        if not self._open.alive:
            raise BadInput("the writer is closed")
        if not isinstance(record, Mapping):
            raise BadInput(f"a record is a dict of features, not {type(record).__name__}")
        try:
            self._spool.add(record, f"record {len(self._spool) + 1:,}")
        except OSError as error:
            self.__exit__(type(error), error, error.__traceback__)
            raise

    def close(self) -> output.Written:
        """Write the files, and return their names, counts and features."""
        if self._open.detach():
            with self._stack:
                output.write(self._spool.source(), self._staging, self._name, self._layout, self._written)
        return self._written

    def __enter__(self) -> Writer:
        return self

    def __exit__(self, *failure: Any) -> None:
        if failure[0] is None:
            self.close()
        else:
            self._open.detach()
            self._stack.__exit__(*failure)


def _never_closed(path: str, stack: contextlib.ExitStack) -> None:
    say(f"{path} was not written, because its Writer was never closed", "Use it in a `with` block, or call close().")
    stack.__exit__(GeneratorExit, GeneratorExit(), None)
