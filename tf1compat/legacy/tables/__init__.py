"""What is restored, as data. `run`, `check` and the compatibility page all read these tables."""

from __future__ import annotations

import collections
import functools
from typing import NamedTuple

from tf1compat.legacy.settings import settings
from tf1compat.legacy.tables import advice, contrib, internals, keras, libraries, python2, tensorflow_0, tensorflow_1


class Table(NamedTuple):
    title: str
    names: dict[str, str]
    modules: dict[str, tuple[str, ...]]
    applies_to_eager: bool


TABLES = (
    Table("TensorFlow 1", tensorflow_1.NAMES, tensorflow_1.MODULES, False),
    Table("TensorFlow 0.x", tensorflow_0.NAMES, tensorflow_0.MODULES, False),
    Table("tf.contrib", contrib.NAMES, contrib.MODULES, False),
    Table("Keras", keras.NAMES, keras.MODULES, False),
    Table("TensorFlow's internal modules", internals.NAMES, internals.MODULES, True),
    Table("Other libraries", libraries.NAMES, libraries.MODULES, True),
    Table("Python 2's library", python2.NAMES, python2.MODULES, True),
)


class _Index(NamedTuple):
    names: dict[str, str]
    modules: dict[str, tuple[str, ...]]
    children: dict[str, set[str]]


@functools.cache
def _index(eager: bool, is_0: bool = False) -> _Index:
    names = dict(tensorflow_1.EAGER_NAMES) if eager else {}
    modules: dict[str, tuple[str, ...]] = {}
    for table in TABLES:
        if table.applies_to_eager or not eager:
            names.update(table.names)
            modules.update(table.modules)
    if is_0 and not eager:
        names.update(tensorflow_0.OWN_PROGRAMS)
    children = collections.defaultdict(set)
    for dotted in (*names, *modules):
        while "." in dotted:
            dotted, _, child = dotted.rpartition(".")
            children[dotted].add(child)
    return _Index(names, modules, dict(children))


def _current() -> _Index:
    return _index(settings.eager, settings.program.tensorflow.is_0)


def names() -> dict[str, str]:
    return _current().names


def modules() -> dict[str, tuple[str, ...]]:
    return _current().modules


def children(dotted: str) -> set[str]:
    """The names directly beneath `dotted` that have a row, or have one beneath them."""
    return _current().children.get(dotted, set())


def why_missing(dotted: str) -> str | None:
    """Say what a name that is not restored was, and what to use; None if it is no old name that we know of."""
    if settings.eager:
        if dotted in _index(False).names or dotted in _index(False).children:
            return f"{dotted} is TensorFlow 1, and eager mode keeps TensorFlow 2. Run without --eager."
    elif reason := advice.about(dotted):
        return f"{dotted} is not restored. {reason}"
    return None
