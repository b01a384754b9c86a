"""What Python 3's own library, and PyYAML, once had or accepted."""

from __future__ import annotations

import collections
import importlib
import inspect
import io
import os
import random
import sys
from collections.abc import Callable, Set
from types import ModuleType
from typing import Any

from tf1compat.legacy import facade, importer

ArgSpec = collections.namedtuple("ArgSpec", "args varargs keywords defaults")


def getargspec(function: Callable[..., Any]) -> ArgSpec:
    return ArgSpec(*inspect.getfullargspec(function)[:4])


def sample(population: Any, k: int, **options: Any) -> list[Any]:
    """Sets were accepted until 3.11."""
    return random.sample(tuple(population) if isinstance(population, Set) else population, k, **options)


def shuffle(x: Any, random_source: Callable[[], float] | None = None, /, **options: Any) -> None:
    """The second argument went in 3.11."""
    draw = options.get("random", random_source)
    if draw is None:
        return random.shuffle(x)
    for last in range(len(x) - 1, 0, -1):
        pick = int(draw() * (last + 1))
        x[last], x[pick] = x[pick], x[last]


def whole(number: Any) -> Any:
    """Whole floats were accepted as bounds until 3.12."""
    return int(number) if isinstance(number, float) and number.is_integer() else number


def randint(a: Any, b: Any) -> int:
    return random.randint(whole(a), whole(b))


def randrange(start: Any, stop: Any = None, step: Any = 1) -> int:
    return random.randrange(whole(start), whole(stop), whole(step))


def seed(a: Any = None, version: int = 2) -> None:
    """Until 3.11 anything with a hash was a seed, such as the time of day."""
    is_plain = a is None or isinstance(a, int | float | str | bytes | bytearray)
    random.seed(a if is_plain else hash(a) % 2**64, version)


def fdopen(fd: int, mode: str = "r", buffering: int = -1, *args: Any, **options: Any) -> Any:
    """Python 2 let text be unbuffered, which scripts asked of their standard output."""
    if buffering or "b" in mode:
        return os.fdopen(fd, mode, buffering, *args, **options)
    stream = io.TextIOWrapper(os.fdopen(fd, f"{mode}b", 0), *args, **options)
    stream.reconfigure(write_through=True)
    return stream


def import_module(name: str, package: str | None = None) -> ModuleType:
    if name.startswith("."):
        return importlib.import_module(name, package)
    return importer.import_for(sys._getframe(1), name, ["__name__"])


def reload(module: ModuleType) -> ModuleType:
    """Python 2 scripts reload `sys` only to reach `setdefaultencoding`, and libraries gain nothing by it."""
    return module if isinstance(module, facade.Facade) or module is sys else importlib.reload(module)


def load_yaml(stream: Any, Loader: Any = None) -> Any:
    """PyYAML 6 made the loader compulsory; the one before it was FullLoader."""
    yaml = importlib.import_module("yaml")
    return yaml.load(stream, Loader or yaml.FullLoader)
