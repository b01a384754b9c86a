"""Finds what still ties code to TensorFlow 1: whatever plain TensorFlow 2 and Keras 3 would not run."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from tf1compat._locations import Location
from tf1compat.check import Project, calls, files, idioms, names, new_forms, verdicts
from tf1compat.check.files import SourceFile
from tf1compat.check.findings import Finding, Kind
from tf1compat.check.uses import Use, Uses
from tf1compat.legacy import adapting, tables

_OLD_LIBRARIES = ("tf_slim", "tf_keras", "tensorflow_estimator", "tflearn", "tf1compat")
_TENSORFLOWS = ("tensorflow", "keras", *_OLD_LIBRARIES)
#: Part of tf1compat that is meant for new code.
_STAYING = ("tf1compat.records", "tf1compat.compare", "tf1compat.load_checkpoint", "tf1compat.Error")
_SESSION_RUN = re.compile(r"(.*[._])?sess(ion)?\.run")
#: TensorFlow 2 has these names with another meaning. They count in a file that is still TensorFlow 1's.
_CHANGED_MEANING = ("nn.dropout", "summary.scalar", "summary.histogram", "summary.image", "summary.audio")


class Tie(NamedTuple):
    """One place that still depends on TensorFlow 1: its old form, and the new form to give it."""

    #: The file. `place` may be one of its cells.
    path: str
    place: Location
    kind: str
    old: str
    new: str


def ties(project: Project) -> list[Tie]:
    """Every tie, file by file and in the order of the lines."""
    found: list[Tie] = []
    for source in project.sources:
        with adapting.compiling():
            own_modules = project.own_modules | files.modules_near(source.path)
            in_file = set(_ties_of(source, Uses(source, own_modules, names.exists).found))
        order = {part: number for number, part in enumerate(source.parts)}
        found += sorted(in_file, key=lambda tie: (order.get(tie.place.file, 0), tie))
    return found


def _ties_of(source: SourceFile, uses: list[Use]) -> Iterator[Tie]:
    """The ties in one file: old names, calls with old arguments, Python 2 idioms and `sess.run`."""

    def tie(at: Use | Finding, kind: str, old: str, new: str) -> Tie:
        return Tie(source.path, Location(at.file, at.line), kind, old, new)

    for blocker in source.blockers:
        yield tie(blocker, "python", "a file that could not be checked", blocker.text)
    old_uses = [use for use in uses if _is_tensorflow_1(use)]
    if old_uses:
        old_uses += [use for use in uses if new_forms.plain_name(use.dotted) in _CHANGED_MEANING]
    for use in old_uses:
        kind, new = new_forms.of(use.dotted, verdicts.value_of(use.dotted))
        yield tie(use, kind, verdicts.short(use.dotted), new)
    for use in uses:
        root = use.dotted.partition(".")[0]
        if root in _TENSORFLOWS and use.call and use not in old_uses:
            refusal = calls.refusal(verdicts.todays_value(use.dotted), use.call)
            # 0.x took (logits, labels) and today's takes (labels, logits). Only other old names tell which is meant.
            is_todays = not old_uses and use.dotted.endswith("_cross_entropy_with_logits")
            if refusal or (verdicts.on_call(use.dotted, use.call) and not is_todays):
                kind, _ = new_forms.of(use.dotted, None)
                yield tie(use, kind, verdicts.short(use.dotted), f"today's {refusal or 'takes other arguments'}")
        elif root not in _TENSORFLOWS and not use.is_guarded and _is_restored(use):
            yield tie(use, "python", use.dotted, "today's name for it, from its own library")
    for part, parsed in source.parts.items():
        for finding in idioms.find(part, parsed):
            if finding.kind is Kind.RESTORED:
                yield tie(finding, "python", finding.text.partition(":")[0], "its form in Python 3 and NumPy 2")
        for node in ast.walk(parsed.tree):
            if isinstance(node, ast.Call) and _SESSION_RUN.fullmatch(ast.unparse(node.func)) and _has_tensorflow(uses):
                yield Tie(source.path, Location(part, node.lineno), "loop", "sess.run", new_forms.SESSION_RUN)


def _has_tensorflow(uses: list[Use]) -> bool:
    """Whether a file uses TensorFlow at all. Other libraries have sessions too."""
    return any(use.dotted.startswith(_TENSORFLOWS) for use in uses)


def _is_tensorflow_1(use: Use) -> bool:
    """Whether a name is in `compat.v1` or an old library, or is missing from today's TensorFlow."""
    dotted, root = use.dotted, use.dotted.partition(".")[0]
    if root not in _TENSORFLOWS or dotted == "tf1compat" or dotted.startswith(_STAYING):
        return False
    if root in _OLD_LIBRARIES or ".compat.v1" in dotted:
        return True
    return not use.is_guarded and verdicts.todays_value(dotted) is verdicts.MISSING


def _is_restored(use: Use) -> bool:
    """Whether a name of another library works only because `run` restores it."""
    root = use.dotted.partition(".")[0]
    if not tables.children(root) and root not in tables.modules():
        return False
    verdict = verdicts.on_name(use.dotted) or (use.call and verdicts.on_call(use.dotted, use.call))
    return bool(verdict) and verdict[0] is Kind.RESTORED  # type: ignore[index]
