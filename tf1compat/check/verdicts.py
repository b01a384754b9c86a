"""Whether a dotted name works today as it is, is restored, or is missing."""

from __future__ import annotations

import ast
import functools
import importlib
import warnings
from types import ModuleType
from typing import Any

from tf1compat.check.findings import Kind
from tf1compat.legacy import facade, importer, tables
from tf1compat.legacy.tables import python2

Verdict = tuple[Kind, str]
# Present only because `run` selects Keras 2.
_KERAS_2 = ("tensorflow.layers", "tensorflow.nn.rnn_cell")


def short(dotted: str) -> str:
    return dotted if dotted.startswith("tensorflow.python") else dotted.replace("tensorflow.", "tf.", 1)


def exists(dotted: str) -> bool:
    verdict = on_name(dotted)
    return not verdict or verdict[0] is not Kind.BLOCKER


@functools.cache
def on_name(dotted: str) -> Verdict | None:
    """None if the name needs no help. What lies beyond the first thing that is not a module is not followed."""
    name, *rest = dotted.split(".")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            value: Any = facade.resolve(name)
            while rest and isinstance(value, ModuleType):
                name += "." + rest[0]
                try:
                    value = getattr(value, rest.pop(0))
                except AttributeError:
                    value = importer.old_module(name)
        except ImportError as error:
            if error.name and "." not in error.name and error.name != "tensorflow":
                return Kind.BLOCKER, f"no module named {error.name} is installed"
            reason = tables.why_missing(dotted) or f"{name} is not in the installed library, and is not restored."
            return Kind.BLOCKER, short(reason)
        if _works_today(name):
            return None
    return Kind.RESTORED, f"Python 2's {name}" if name.partition(".")[0] in python2.MODULES else short(name)


def _works_today(dotted: str) -> bool:
    if dotted.startswith(_KERAS_2) or dotted == "tensorflow.__version__":
        return False
    name, *rest = dotted.split(".")
    try:
        value = importlib.import_module(name)
        for part in rest:
            name += "." + part
            value = getattr(value, part) if hasattr(value, part) else importlib.import_module(name)
    except ImportError:
        return False
    return True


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
