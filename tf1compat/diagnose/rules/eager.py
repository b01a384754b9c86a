"""A script run in the wrong mode: TensorFlow 2 code without `--eager`, or TensorFlow 1 code with it."""

from __future__ import annotations

import linecache
import re
import sys
from collections.abc import Iterator

import tensorflow as tf

from tf1compat._messages import counted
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
_NEW_STYLE = {"GradientTape", "numpy", "as_numpy_iterator", "create_file_writer"}
_USE_EAGER = "Run it with `tf1compat run --eager`, or in a notebook after tf1compat.install(eager=True)."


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
    """Whether the attribute at `path` exists below `module`."""
    for name in path or ():
        module = getattr(module, name, None)
    return bool(path) and module is not None


def _names_used() -> set[str]:
    """Every attribute name in the main script's text."""
    source = "".join(linecache.getlines(getattr(sys.modules.get("__main__"), "__file__", None) or ""))
    return set(re.findall(r"\.(\w+)", re.sub("#.*", "", source)))


def wrong_mode(error: BaseException) -> Iterator[Finding]:
    """The error is one that code for the other version of TensorFlow gives."""
    name, text, used = _missing_name(error), str(error), _names_used()
    if settings.eager and (_NEEDS_GRAPH.search(text) or _has(tf.compat.v1, name)):
        yield fault(
            f"{line_of(error)}: this is TensorFlow 1 code, and --eager keeps the TensorFlow 2 API",
            "Run it without --eager.",
        )
    if settings.eager or tf.executing_eagerly() or used & _OLD_STYLE or _NEEDS_GRAPH.search(text):
        return
    if (
        _NEEDS_EAGER.search(text)
        or _has(tf.compat.v2, name)
        or (used & _NEW_STYLE and re.search("Tensor|Variable", text))
    ):
        yield fault(f"{line_of(error)}: this looks like TensorFlow 2 code, and it ran in graph mode", _USE_EAGER)


def never_computed(graph: tf.Graph) -> Iterator[Finding]:
    """A script that opened no session is TensorFlow 2 code, which can run to its end in graph mode."""
    used = _names_used()
    if used & _NEW_STYLE and not used & _OLD_STYLE:
        yield fault(
            f"this looks like TensorFlow 2 code: in graph mode it built {counted(graph.version, 'op')}, and ran none",
            _USE_EAGER,
        )
