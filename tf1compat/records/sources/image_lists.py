"""A list file: on each line a picture's path and its label."""

from __future__ import annotations

import itertools
import os
import unicodedata
from collections.abc import Iterator

from tf1compat._messages import BadInput
from tf1compat.records.sources import text

_READABLE = (".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".gif", ".bmp", ".webp", ".tif", ".tiff", ".ppm", ".pgm")
# The others must be reported as such, not passed over.
PICTURE_ENDINGS = (*_READABLE, ".heic", ".heif", ".avif", ".jp2")
_LABEL_HEADINGS = {"label", "class", "category", "target"}


def entries(path: str, encoding: str | None, notes: list[str]) -> list[tuple[str, str]]:
    """Return each picture's path, as found from the list's folder or else from the current one, and its label."""

    def locate(name: str) -> str | None:
        name = name.strip()
        spellings = [name, name.replace("\\", "/")]
        spellings += [unicodedata.normalize(form, spellings[1]) for form in ("NFC", "NFD")]
        candidates = (os.path.join(base, spelling) for base in (os.path.dirname(path), "") for spelling in spellings)
        return next(filter(os.path.isfile, candidates), None)

    def split(delimiter: str) -> Iterator[text.Row]:
        if delimiter != " ":
            yield from text.rows(path, encoding, delimiter, strict=False, spaced=True)
            return
        for number, line in enumerate(map(str.strip, text.lines(path, encoding)), 1):
            # Both the path and the label may contain spaces, so divide where a picture's name ends.
            cuts = [at for at, character in enumerate(line) if character.isspace()]
            ends = (at for at in cuts if line[:at].lower().rstrip('"').endswith(PICTURE_ENDINGS))
            at = next(ends, cuts[0 if line.lower().endswith(PICTURE_ENDINGS) else -1] if cuts else len(line))
            if line:
                yield number, [part.strip().strip('"') for part in (line[:at], line[at:]) if part]

    def hits(delimiter: str, place: int) -> int:
        rows = itertools.islice(split(delimiter), 100)
        return sum(len(row) > max(place, 1) and bool(locate(row[place])) for _, row in rows)

    layouts = {(delimiter, place): hits(delimiter, place) for delimiter in "\t,;| " for place in range(3)}
    delimiter, place = max(layouts, key=layouts.__getitem__)
    if not layouts[delimiter, place]:
        first = next((line.strip() for line in text.lines(path, encoding) if line.strip()), None)
        raise BadInput(
            f"{path} is empty" if first is None else f"no line of {path} has both a picture that exists and a label",
            "A line is a path, from the list's folder, then a space, comma or tab, then a label.",
        )

    found: list[tuple[str, str]] = []
    label_place = None
    for line, row in split(delimiter):
        row = [cell.strip() for cell in row]
        name = row[place] if place < len(row) else row[0]
        if not (picture := locate(name)):
            if row[0].startswith("#"):
                continue
            if not found and not any(cell.lower().endswith(PICTURE_ENDINGS) or "/" in cell for cell in row):
                label_place = next((at for at, cell in enumerate(row) if cell.lower() in _LABEL_HEADINGS), None)
                if label_place is None:
                    notes.append(f"{path}:{line} names no picture, and is taken for a heading")
                continue
            if len(row) < 2:
                raise BadInput(f"{path}:{line} is not a path and a label: {row[0]!r}")
            picture = os.path.join(os.path.dirname(path), name)  # Reported, or skipped, with the unreadable ones.
        labels = [cell for at, cell in enumerate(row) if cell and at != place and label_place in (None, at)]
        if len(labels) != 1:
            advice = ["Head the right column with the word label."] if labels else []
            raise BadInput(f"{path}:{line} has {len(labels)} labels, where it needs one", *advice)
        found.append((picture, labels[0]))
    return found
