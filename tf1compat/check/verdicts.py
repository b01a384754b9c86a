"""Whether a dotted name works today as it is, is restored, or is missing."""

from __future__ import annotations

import ast
import functools
import importlib
import warnings
from types import ModuleType
from typing import Any, NamedTuple

from tf1compat.check.findings import Kind
from tf1compat.legacy import facade, importer, tables
from tf1compat.legacy.tables import python2

MISSING = object()
Verdict = tuple[Kind, str]
# Present only because `run` selects Keras 2.
_KERAS_2 = ("tensorflow.layers", "tensorflow.nn.rnn_cell")


def short(dotted: str) -> str:
    """A dotted name with `tf` for `tensorflow`, as scripts write it."""
    return dotted if dotted.startswith("tensorflow.python.") else dotted.replace("tensorflow.", "tf.", 1)


@functools.cache
def _look_up(dotted: str) -> tuple[str, Any]:
    """Follow a dotted name through modules and classes. Return how far it went, and the value or error there."""
    name, *rest = dotted.split(".")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            value: Any = facade.resolve(name)
            while rest and isinstance(value, ModuleType | type):
                name += "." + rest[0]
                try:
                    value = getattr(value, rest.pop(0))
                except AttributeError:
                    if isinstance(value, type):
                        raise
                    value = importer.old_module(name)
        except Exception as error:  # An installed library may fail in any way as it is imported.
            return name, _Failed(error)
    return name, value


class _Failed(NamedTuple):
    """The error that looking a name up raised."""

    error: Exception


def value_of(dotted: str) -> object:
    """What old code gets for a name; MISSING if there is nothing, or if it is an attribute of some object."""
    name, value = _look_up(dotted)
    return value if name == dotted and not isinstance(value, _Failed) else MISSING


@functools.cache
def on_name(dotted: str) -> Verdict | None:
    """Whether a name is restored or is a blocker, with the words for it. None if it needs no help."""
    name, value = _look_up(dotted)
    if not isinstance(value, _Failed):
        if todays_value(name) is not MISSING and name != "tensorflow.__version__":
            return None
        return Kind.RESTORED, f"Python 2's {name}" if name.partition(".")[0] in python2.MODULES else short(name)
    error = value.error
    if isinstance(error, ModuleNotFoundError) and error.name and "." not in error.name and error.name != "tensorflow":
        return Kind.BLOCKER, f"no module named {error.name} is installed"
    if reason := tables.why_missing(dotted):
        return Kind.BLOCKER, short(reason)
    if isinstance(error, ModuleNotFoundError | AttributeError) and "." in name:
        return Kind.BLOCKER, short(f"{name} is not in the installed library, and is not restored.")
    return Kind.BLOCKER, f"{short(name)} fails to import: {type(error).__name__}: {error}"


@functools.cache
def todays_value(dotted: str) -> object:
    """What a name is in plain TensorFlow 2 with Keras 3, with nothing restored; MISSING if it is not there."""
    if dotted.startswith(_KERAS_2):
        return MISSING
    name, *rest = dotted.replace("tensorflow.keras", "keras._tf_keras.keras", 1).split(".")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            value = importlib.import_module(name)
            for part in rest:
                if not isinstance(value, ModuleType | type):
                    return None
                name += "." + part
                value = getattr(value, part) if hasattr(value, part) else importlib.import_module(name)
        except ImportError:
            return MISSING
    return value


def on_call(dotted: str, call: ast.Call) -> Verdict | None:
    """For names that work today: whether this call is in a form that only the old one took."""
    keywords = {keyword.arg for keyword in call.keywords}
    first = call.args[0] if call.args else None
    starts_with_number = isinstance(first.operand if isinstance(first, ast.UnaryOp) else first, ast.Constant)
    if dotted in ("tensorflow.concat", "tensorflow.split"):
        if starts_with_number or keywords & {"concat_dim", "split_dim", "num_split"}:
            return Kind.RESTORED, f"{short(dotted)} with TensorFlow 0.x's arguments"
    elif dotted.startswith("tensorflow.nn.") and dotted.endswith("_cross_entropy_with_logits"):
        if first and "weighted" not in dotted:
            return Kind.RESTORED, f"{short(dotted)} with the logits first, as in TensorFlow 0.x"
    elif dotted == "numpy.fromstring" and "sep" not in keywords and len(call.args) < 4:
        return Kind.RESTORED, "numpy.fromstring on binary data"
    elif dotted == "PIL.Image.fromarray" and (len(call.args) > 1 or "mode" in keywords):
        return Kind.RESTORED, "PIL.Image.fromarray with a mode"
    return None
