"""Names that lead to no file, and patterns that match none."""

from __future__ import annotations

import contextlib
import difflib
import fnmatch
import glob
import itertools
import os
import sys
from collections.abc import Collection, Iterator

from tf1compat._messages import counted
from tf1compat.diagnose.datafiles import Deadline, Input, is_remote
from tf1compat.diagnose.finding import Finding, fault, listed, shown
from tf1compat.diagnose.input_graph import InputGraph, where
from tf1compat.diagnose.tracing import Culprit
from tf1compat.graph import ops
from tf1compat.graph.ops import Op
from tf1compat.pipeline import producers

_ESCAPES = dict(zip("\a\b\f\n\r\t\v\0\1\2\3\4\5\6\7", "abfnrtv01234567", strict=True))
_INVISIBLE = {"\n": "a newline", "\r": "a carriage return", "\t": "a tab", " ": "a space", "\xa0": "a no-break space"}
_INVISIBLE |= {"\ufeff": "a byte order mark (BOM)", "\u200b": "a zero-width space", "\u202a": "a direction mark"}
_SEARCHED_FOLDERS = 300


def missing_files(source: Input) -> Iterator[Finding]:
    """A file in the reader's list is missing or unreadable."""
    if source.layout.kind == "identity":
        return
    deadline = Deadline(source.seconds)
    names = list(itertools.takewhile(lambda _: not deadline.passed, dict.fromkeys(source.files)))
    bad = [name for name in names if not is_remote(name) and not _is_readable(name)]
    if bad:
        others = f"{len(bad):,} of the {len(names):,} files listed cannot be read." if len(names) > 1 else ""
        yield unreadable(source.where, bad[0], names).adding(others)


def missing_at_read_file(culprit: Culprit) -> Iterator[Finding]:
    """`tf.read_file` was given the name of a missing or unreadable file."""
    if culprit.op.type == "ReadFile":
        name = os.fsdecode(culprit.value_of(culprit.op.inputs[0]).ravel()[0])
        if not is_remote(name) and not _is_readable(name):
            yield unreadable(where(culprit.op), name).adding(f"The name comes from {culprit.origin or 'a constant'}.")


def _is_readable(name: str) -> bool:
    return os.path.exists(name) and not os.path.isdir(name) and os.access(name, os.R_OK)


def unreadable(place: str, name: str, beside: Collection[str] = ()) -> Finding:
    """Why a file can't be read. `beside` has the other names in its list, which are not offered as a fix."""
    if os.path.isdir(name):
        return fault(
            f"{place}: {name} is a folder, and a reader takes files",
            f"List the files in it, as with glob.glob({os.path.join(name, '*')!r}), and leave out subfolders.",
        )
    if os.path.exists(name):
        return fault(f"{place}: there is no permission to read {name}", "Change its mode or its owner.")
    causes = list(itertools.islice(_misspellings(name), 1)) or _near_misses(name, beside)
    return fault(f"{place}: the data file {shown(name, 300)} does not exist", *causes)


def _misspellings(name: str) -> Iterator[str]:
    """The mistakes that show in the name itself, such as stray whitespace, a backslash or an unexpanded ~."""
    trimmed = name.strip("".join(_INVISIBLE))
    unescaped = "".join(f"/{_ESCAPES[c]}" if c in _ESCAPES else c for c in name).replace("\\", "/")
    if not trimmed:
        yield "The name is empty. A blank line in a list of files gives one: leave such lines out."
    if trimmed != name and not os.path.exists(unescaped):
        stray = next(c for c in (name[-1], name[0]) if c in _INVISIBLE)
        yield (
            f"The name has stray whitespace: it {'ends' if stray == name[-1] else 'starts'} with {_INVISIBLE[stray]}."
            f"{_exists(trimmed)}\nCall strip() on names that are read from a file"
            + (", and open that file with encoding='utf-8-sig'." if stray == "\ufeff" else ".")
        )
    head = name.split()[0].split(",")[0]
    if head != name and os.path.isfile(head):
        yield f"The name has more after it.{_exists(head)}\nSplit the line or list, so that each entry is one path."
    if escape := next((c for c in name if c in _ESCAPES), None):
        yield (
            f"Python read the backslash in \\{_ESCAPES[escape]} as an escape, which put "
            f"{_INVISIBLE.get(escape, 'a control character')} into the path.{_exists(unescaped)}\n"
            f"Write it with forward slashes: {unescaped!r}."
        )
    if "\\" in name and os.sep == "/":
        nearby = _exists(unescaped) or _exists(_found_below(os.path.basename(unescaped)) or "")
        yield f"A backslash separates folders only on Windows.{nearby}\nUse / or os.path.join."
    if name.startswith("~"):
        yield f"TensorFlow does not expand ~.{_exists(os.path.expanduser(name))}\nCall os.path.expanduser on the name."
    if name[-1] in "'\"":
        bare = name.removeprefix("b").strip("'\"")
        yield f"The quotes are part of the name, as after str() of bytes.{_exists(bare)}\nDecode or strip it."
    if glob.has_magic(name) and ("*" in name or glob.glob(name)):
        yield (
            f"It is a pattern, which matches {counted(len(glob.glob(name)), 'file')}, and a producer takes names "
            f"literally.\nPass tf.train.match_filenames_once({name!r}) or glob.glob({name!r})."
        )


def _exists(name: str) -> str:
    """A sentence to append if the file exists, or nothing."""
    return f" {name} exists." if os.path.exists(name) else ""


def _near_misses(name: str, beside: Collection[str] = ()) -> list[str]:
    """What there is in place of a name or pattern, other than the files that are listed `beside` it."""
    lines = [] if os.path.isabs(name) else [f"It was looked for from {os.getcwd()}."]
    script_folder = os.path.dirname(getattr(sys.modules.get("__main__"), "__file__", None) or "")
    if script_folder and not os.path.isabs(name) and glob.glob(os.path.join(glob.escape(script_folder), name)):
        return [*lines, f"It is found from the script's folder, so run the script from {script_folder}."]
    if os.path.islink(name):
        return [f"It is a link to {os.readlink(name)}, which is not there."]
    folder, rest = os.path.split(name)
    missing, below = rest, ""
    while folder and not os.path.isdir(folder) and os.path.dirname(folder) != folder:
        (folder, missing), below = os.path.split(folder), os.path.join(missing, below).rstrip(os.sep)
    entries: list[str] = []
    with contextlib.suppress(OSError):
        entries = sorted(entry.name for entry in itertools.islice(os.scandir(folder or "."), 20_000))
    entries = [entry for entry in entries if not entry.endswith((".py", ".pyc"))]
    if below and not glob.has_magic(missing):
        lines.append(f"There is no folder {os.path.join(folder, missing)}.")

    def tried(entry: str) -> str:
        return os.path.join(folder, entry, below).rstrip(os.sep)

    for joined in (
        tried(os.path.join(e, missing[len(e) :])) for e in entries if missing.startswith(e) and e != missing
    ):
        if glob.glob(joined):
            return [*lines, f"A slash is missing: did you mean {joined}? Build paths with os.path.join."]
    same = [entry for entry in entries if fnmatch.fnmatchcase(entry.lower(), missing.lower())]
    if same and not below:
        return [*lines, f"Upper and lower case differ: did you mean {tried(same[0])}?"]
    taken = set(beside)
    close = same + difflib.get_close_matches(missing, [e for e in entries if tried(e) not in taken], 3, 0.7)
    if best := next((entry for entry in close if not below or glob.glob(tried(entry))), None):
        return [*lines, f"Did you mean {tried(best)}?"]
    if elsewhere := _found_below(rest):
        return [*lines, f"Did you mean {elsewhere}?"]
    return [*lines, f"The folder {folder or '.'} holds {listed(entries, 5) or 'no data'}. Correct the path."]


def _found_below(pattern: str) -> str | None:
    """The first file below the current folder whose name matches, within a limited search."""
    for folder, folders, names in itertools.islice(os.walk("."), _SEARCHED_FOLDERS):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        if pattern.strip("*?.") and (matches := fnmatch.filter(names, pattern)):
            return os.path.normpath(os.path.join(folder, min(matches)))
    return None


def unmatched(pattern: str) -> list[str]:
    """Why a pattern matches nothing."""
    if "//" in pattern and not is_remote(pattern) and glob.glob(pattern):
        return [f"TensorFlow does not match a doubled slash. Write {os.path.normpath(pattern)!r}."]
    if "**" in pattern and glob.glob(pattern, recursive=True):
        return ["** is taken for one folder's name. Use glob.glob(pattern, recursive=True)."]
    if "{" in pattern:
        return ["Braces are not expanded. Pass a list of patterns."]
    if is_remote(pattern):
        return []
    causes = [cause for cause in itertools.islice(_misspellings(pattern), 1) if not cause.startswith("It is a pattern")]
    return causes or _near_misses(pattern)


def empty_producer(input_graph: InputGraph, queue: Op) -> Finding | None:
    """The finding for a queue whose producer has an empty list, with the pattern that matched nothing."""
    if not input_graph.is_empty_producer(queue):
        return None
    members = ops.in_order(ops.ancestors(input_graph.enqueues(queue), stop_at=ops.ELEMENT_SOURCES))
    for pattern in (producers.file_pattern(op.outputs[0]) for op in members if op.outputs):
        if pattern is not None:
            patterns = [os.fsdecode(name) for name in input_graph.state.evaluate([pattern])[0].ravel()]
            headline = f"{where(pattern.op)}: no file matches {listed(patterns)}, so the producer's input is empty"
            return fault(headline, *unmatched(patterns[0]))
    return fault(
        f"{where(queue)}: the producer's input is empty, so nothing ever reaches its queue",
        "The list that it was given has no entries, or its limit is 0. Check the code that collects the data.",
    )
