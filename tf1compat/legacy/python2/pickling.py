"""Pickles as Python 2 read them: from files opened in any mode, with its byte strings as `str`."""

from __future__ import annotations

import pickle
from typing import Any

from tf1compat.legacy.python2.dictionaries import dict_comprehension
from tf1compat.legacy.python2.files import raw
from tf1compat.legacy.python2.text import as_bytes


def load(file: Any, **options: Any) -> Any:
    # Latin-1 is the one encoding under which Python 2's NumPy arrays come through.
    return pickle.load(raw(file), **{"encoding": "latin1", **options})


def load_in_order(file: Any, **options: Any) -> Any:
    """For a Python 2 file: a dictionary, or each in a tuple or list of results, gets Python 2's order and keys."""
    loaded = load(file, **options)
    return (
        type(loaded)(map(_in_order, loaded))
        if type(loaded) in (list, tuple) and len(loaded) < 10
        else _in_order(loaded)
    )


def _in_order(value: Any) -> Any:
    return dict_comprehension(value) if type(value) is dict else value


def loads(data: Any, **options: Any) -> Any:
    return pickle.loads(as_bytes(data), **{"encoding": "latin1", **options})


def dump(obj: Any, file: Any, *args: Any, **options: Any) -> None:
    pickle.dump(obj, raw(file), *args, **options)
