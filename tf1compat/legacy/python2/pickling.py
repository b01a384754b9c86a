"""Pickles as Python 2 read them: from files opened in any mode, with its byte strings as `str`."""

from __future__ import annotations

import pickle
from typing import Any

from tf1compat.legacy.python2.files import raw
from tf1compat.legacy.python2.text import as_bytes


def load(file: Any, **options: Any) -> Any:
    # Latin-1 is the one encoding under which Python 2's NumPy arrays come through.
    return pickle.load(raw(file), **{"encoding": "latin1", **options})


def loads(data: Any, **options: Any) -> Any:
    return pickle.loads(as_bytes(data), **{"encoding": "latin1", **options})


def dump(obj: Any, file: Any, *args: Any, **options: Any) -> None:
    pickle.dump(obj, raw(file), *args, **options)
