"""Pictures in a folder for each class, or in a list file."""

from __future__ import annotations

import collections
import dataclasses
import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import numpy as np

from tf1compat._messages import BadInput, counted
from tf1compat.records import content, pictures
from tf1compat.records.schema import Field
from tf1compat.records.source import Columns, Source, common_shape, shape_key_for
from tf1compat.records.sources import image_lists
from tf1compat.records.sources.files import composed, files_under, listing, only_one
from tf1compat.records.staging import Staging
from tf1compat.records.streams import open_input

_PICTURES_PER_CORE = 8  # in memory at once
_NUMBER = re.compile(r"[-+\u2212]?\d+([.,]\d*)?(e[-+]?\d{1,3})?", re.ASCII | re.IGNORECASE)


def load(
    paths: list[str],
    staging: Staging,
    notes: list[str],
    *,
    raw: bool = False,
    resize: tuple[int, int] | None = None,
    channels: int = 3,
    classes: Sequence[str] = (),
    skip_unreadable: bool = False,
    encoding: str | None = None,
) -> Source:
    """The pictures of a folder or a list file, as the features `image` and `label`."""
    treatment = pictures.Treatment(channels, (resize[0], resize[1]) if resize else None, raw)
    path = only_one(paths, "folder or list file")
    if os.path.isdir(path):
        entries, names = _in_folders(path, notes)
    else:
        entries, names = image_lists.entries(path, encoding, notes), None
    labels, classes = _numbered([composed(label) for _, label in entries], names, classes, notes)

    height, width = treatment.resize or (None, None)
    shape_key = shape_key_for("image") if raw and not resize else None
    fields = [
        Field("image", "raw" if raw else "image", "uint8", "uint8", (height, width, channels), shape_key),
        Field("label", "int64", "int64", "int64"),
    ]
    skipped: dict[int, str] = {}
    reencoded: dict[int, str] = {}
    losses: dict[str, list[int]] = collections.defaultdict(list)
    seen_shape: tuple[int | None, ...] | None = None
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

    def prepare(index: int) -> pictures.Picture | None:
        try:
            with open_input(entries[index][0]) as file:
                return pictures.prepare(file.read(), entries[index][0], treatment)
        except BadInput as error:
            if not skip_unreadable:
                raise BadInput(*error.args, "Mend or remove it, or use --skip-unreadable.") from None
            skipped[index] = error.args[0]
            return None

    def columns(indices: np.ndarray) -> Columns:
        nonlocal seen_shape
        # Pillow lets go of the interpreter while it decodes, resizes and encodes.
        with ThreadPoolExecutor(cores) as pool:
            done = zip(indices.tolist(), pool.map(prepare, indices.tolist()), strict=True)
            kept = {index: picture for index, picture in done if picture}
        for index, picture in kept.items():
            seen_shape = common_shape(seen_shape or picture.shape, picture.shape)
            if picture.reencoded_because:
                reencoded[index] = picture.reencoded_because
            for loss in picture.losses:
                losses[loss].append(index)
        if seen_shape:
            fields[0] = dataclasses.replace(fields[0], shape=seen_shape)
        result: Columns = {"image": [p.data for p in kept.values()], "label": [labels[index] for index in kept]}
        return {**result, shape_key: [p.shape for p in kept.values()]} if shape_key else result

    def late_notes() -> list[str]:
        late = [f"skipped: {skipped[index]}" for index in sorted(skipped)]
        if reencoded:
            reasons = ", ".join(f"{n:,} {why}" for why, n in sorted(collections.Counter(reencoded.values()).items()))
            late.append(
                f"stored {counted(len(reencoded), 'picture')} as PNG, so that TensorFlow decodes what a viewer shows "
                f"({reasons}), such as {entries[min(reencoded)][0]}"
            )
        for loss, indices in losses.items():
            late.append(f"{loss} in {counted(len(set(indices)), 'picture')}, such as {entries[min(indices)][0]}")
        return late

    chunk = _PICTURES_PER_CORE * cores
    return Source(fields, len(entries), columns, 0, classes, "label", late_notes, chunk_records=chunk)


def _in_folders(root: str, notes: list[str]) -> tuple[list[tuple[str, str]], list[str]]:
    """Each picture's path and class, and the names of all the class folders."""
    entries: list[tuple[str, str]] = []
    names, others = [], []
    for name in listing(root):
        if not os.path.isdir(folder := os.path.join(root, name)):
            others.append(folder)
            continue
        names.append(composed(name))
        before = len(entries)
        for file in files_under(folder):
            if _is_meant_as_picture(file):
                entries.append((file, name))
            else:
                others.append(file)
        if len(entries) == before:
            notes.append(f"{folder} has no pictures, but is numbered as a class")
    if not entries:
        raise BadInput(
            f"{root} has no folders with pictures in them",
            "Put each class in a folder of its own, or give a list file of paths and labels.",
        )
    if others:
        notes.append(
            f"left out {counted(len(others), 'file')}, not pictures or in no class folder, such as {others[0]}"
        )
    return entries, names


def _is_meant_as_picture(path: str) -> bool:
    """Whether a file has a picture's ending, or a picture's content."""
    if path.lower().endswith(image_lists.PICTURE_ENDINGS):
        return True
    if not os.path.isfile(path):
        return False
    with open_input(path) as file:
        return content.picture_format(file.read(32)) is not None


def _numbered(
    labels: list[str], folders: list[str] | None, chosen: Sequence[str], notes: list[str]
) -> tuple[list[int], list[str]]:
    """Return each picture's number, and the names of the classes. A list file's own numbers stand."""
    if not chosen and folders is None:
        words = [label for label in labels if not _NUMBER.fullmatch(label)]
        if not words:
            return list(map(_integer, labels)), []
        if len(words) < len(labels) / 2:
            raise BadInput(
                f"most labels are numbers, but {words[0]!r} is not",
                "Mend its line, or to number all the labels as names, list them with --classes.",
            )
    classes = [composed(name) for name in chosen] or sorted(set(folders or labels))
    numbers = {name: number for number, name in enumerate(classes)}
    if len(numbers) < len(classes):
        raise BadInput("a class is named twice")
    if unknown := sorted(set(labels) - numbers.keys()):
        raise BadInput(f"the class {unknown[0]!r} is not among those given")
    are_integers = all(re.fullmatch(r"[-+]?\d{1,18}", name) for name in classes)
    if are_integers and not chosen and (moved := next((n for n in classes if int(n) != numbers[n]), None)):
        notes.append(f"classes are sorted as text, so {moved!r} has the label {numbers[moved]}; see --classes")
    return [numbers[label] for label in labels], classes


def _integer(label: str) -> int:
    """Read +1, 1.0 or np.savetxt's 1.000e+00."""
    number = Decimal(label.replace(",", ".").replace("\u2212", "-"))
    if abs(number) >= 2**63 or number != int(number):
        raise BadInput(f"the label {label} is neither an integer of 64 bits nor the name of a class")
    return int(number)
