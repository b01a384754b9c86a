"""A script run in the wrong mode: TensorFlow 2 code without `--eager`, or TensorFlow 1 code with it."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator

import tensorflow as tf

from tf1compat.diagnose.finding import Finding, fault
from tf1compat.diagnose.rules.building import line_of
from tf1compat.legacy.settings import settings

_NEEDS_EAGER = re.compile(
    r"(Tensor|Variable)' object has no attribute 'numpy'|(when|if) eager execution is enabled|in eager mode"
    r"|Using a symbolic `tf.Tensor`|Iterating over a symbolic `tf.Tensor`|Cannot convert a symbolic tf.Tensor"
    r"|must be a string or a (real )?number, not '(Symbolic)?Tensor'|must be real number, not (Symbolic)?Tensor"
    r"|Tensor.__format__|(Symbolic)?Tensor' object cannot be interpreted as an integer"
)
_NEEDS_GRAPH = re.compile(r"not (supported|compatible) (when|with) eager execution")
#: Names that only a script with sessions uses.
_OLD_STYLE = {"Session", "InteractiveSession", "MonitoredTrainingSession", "Supervisor", "placeholder", "contrib"}


def _missing_name(error: BaseException) -> list[str] | None:
    """The path below `tf` of an attribute that is not there."""
    match = re.match(r"module '(tensorflow[\w.]*)' has no attribute '(\w+)'", str(error))
    if not isinstance(error, AttributeError) or not match:
        return None
    return [
        *(part for part in match[1].split(".") if part not in ("tensorflow", "_api", "compat", "v1", "v2")),
        match[2],
    ]


def _has(module: object, path: list[str] | None) -> bool:
    for name in path or ():
        module = getattr(module, name, None)
    return bool(path) and module is not None


def _uses_sessions() -> bool:
    import linecache

    source = "".join(linecache.getlines(getattr(sys.modules.get("__main__"), "__file__", None) or ""))
    return bool(_OLD_STYLE.intersection(re.findall(r"\.(\w+)", source)))


def wrong_mode(error: BaseException) -> Iterator[Finding]:
    name = _missing_name(error)
    if settings.eager:
        if _NEEDS_GRAPH.search(str(error)) or _has(tf.compat.v1, name):
            yield fault(
                f"{line_of(error)}: this is TensorFlow 1 code, and --eager keeps the TensorFlow 2 API",
                "Run it without --eager.",
            )
    elif not _NEEDS_GRAPH.search(str(error)) and not tf.executing_eagerly() and not _uses_sessions():
        if _NEEDS_EAGER.search(str(error)) or _has(tf.compat.v2, name):
            yield fault(
                f"{line_of(error)}: this looks like TensorFlow 2 code, and it ran in TensorFlow 1's graph mode",
                "Run it with `tf1compat run --eager`, or in a notebook after tf1compat.install(eager=True).",
            )
