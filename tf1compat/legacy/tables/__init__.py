"""What is restored, as data. `run`, `check` and the compatibility page all read these tables."""

from __future__ import annotations

from tf1compat.legacy.settings import settings


def modules() -> dict[str, tuple[str, ...]]:
    return {} if settings.eager else {"tensorflow": ("tensorflow:compat.v1",), "tensorflow.python": ("tensorflow.python:",), "tensorflow.core": ("tensorflow.core:",)}


def names() -> dict[str, str]:
    return {}


def children(dotted: str) -> set[str]:
    return set()


def why_missing(dotted: str) -> str:
    return f"{dotted} does not exist"
