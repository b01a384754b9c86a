"""Short ways to write a long list of files."""

from __future__ import annotations

import os
import re

import tensorflow as tf

_MOST_LISTED = 3


def is_short(names: list[str]) -> bool:
    return len(names) <= _MOST_LISTED


def as_comprehension(names: list[str]) -> str | None:
    """A list comprehension for names that differ only in a number that counts up; None for any others."""
    prefix, suffix = _common_ends(names)
    prefix, suffix = prefix.rstrip("0123456789"), suffix.lstrip("0123456789")
    middles = [name[len(prefix) : len(name) - len(suffix)] for name in names]
    if not all(re.fullmatch("[0-9]{1,18}", middle) for middle in middles):
        return None
    start, width = int(middles[0]), len(middles[0])
    for form in ("", f"0{width}d"):
        if middles == [format(number, form) for number in range(start, start + len(names))]:
            before, after = (part.replace("{", "{{").replace("}", "}}") for part in (prefix, suffix))
            template = f"{before}{{i{':' if form else ''}{form}}}{after}"
            return f"[f{template!r} for i in range({f'{start}, ' if start else ''}{start + len(names)})]"
    return None


def as_pattern(names: list[str], any_order: bool) -> str | None:
    """A pattern that matches these very files today."""
    prefix, suffix = _common_ends(names)
    # The pattern should also match the files that are added later, so it keeps to the folder and the extension.
    folder, extension = prefix[: prefix.rfind("/") + 1], suffix[suffix.rfind(".") :] if "." in suffix else ""
    depth = names[0].count("/") - folder.count("/")
    for start, end in ((folder, extension), (prefix.rstrip("0123456789"), extension), (prefix, suffix)):
        pattern = f"{start}{'*/' * depth}*{end}"
        if not re.search(r"[][*?\\]", start + end) and matches(pattern, sorted(names) if any_order else names):
            return pattern
    return None


def common_folder(names: list[str]) -> str:
    """The innermost folder that holds all of the files, spelled as they spell it."""
    folder = _common_ends(names)[0].rpartition("/")[0]
    return folder if all(os.path.join(folder, name[len(folder) + 1 :]) == name for name in names) else ""


def matches(pattern: str, names: list[str]) -> bool:
    """Whether a pattern's sorted matches are exactly `names`."""
    try:
        return sorted(tf.io.gfile.glob(pattern)) == names
    except (tf.errors.OpError, UnicodeError):
        return False


def _common_ends(names: list[str]) -> tuple[str, str]:
    """The prefix and the suffix that all the names share."""
    shared_start = os.path.commonprefix  # by characters, not by folders
    prefix = shared_start(names)
    return prefix, shared_start([name[len(prefix) :][::-1] for name in names])[::-1]
