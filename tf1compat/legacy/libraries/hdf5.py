"""h5py 2, which was installed with TensorFlow 1."""

from __future__ import annotations

import functools
import os
import sys
from typing import Any

from tf1compat.legacy.ownership import is_old_namespace


def restore(h5py: Any) -> None:
    """Put back `Dataset.value`, and for old code a default mode that writes where it may."""
    h5py.Dataset.value = property(lambda dataset: dataset[()])
    construct = h5py.File.__init__

    @functools.wraps(construct)
    def open_file(file: Any, name: Any, mode: str | None = None, *args: Any, **options: Any) -> None:
        if mode or not isinstance(name, str | bytes | os.PathLike) or not is_old_namespace(sys._getframe(1).f_globals):
            return construct(file, name, mode or "r", *args, **options)
        try:
            construct(file, name, "a", *args, **options)
        except OSError:
            construct(file, name, "r", *args, **options)

    h5py.File.__init__ = open_file
