"""A few real examples from the queues and from tf.data, as pictures where they are pictures and otherwise as text."""

from __future__ import annotations

import contextlib
import itertools
import math
import queue
import threading
from typing import NamedTuple

import numpy as np
from PIL import Image

from tf1compat._messages import Error
from tf1compat.crosscheck import batches, sides
from tf1compat.crosscheck.verdict import Difference
from tf1compat.explain.listing import printable
from tf1compat.pipeline.description import Description
from tf1compat.records import content, pictures
from tf1compat.records.exports import shades

_EXAMPLES = 6
_PATIENCE_SECONDS = 60
_THUMBNAIL = 192
_SMALLEST_PICTURE = 4
_SMALLEST_FLAT_PICTURE = 16
_LONGEST_TEXT = 120


class Cell(NamedTuple):
    """One component of one example."""

    text: str
    png: bytes | None = None


class Examples(NamedTuple):
    """What one side gave: for each component a row of cells, or else the reason that there are none."""

    side: str
    rows: dict[str, list[Cell]]
    failure: str = ""


def of_both_sides(description: Description, layout: batches.Layout) -> list[Examples]:
    taken = {
        "queues": _first_examples(sides.Queues(description), layout),
        "tf.data": _first_examples(sides.Engine(description), layout),
    }
    # One scale for both sides, so that a difference in brightness would show.
    everything = [example for found in taken.values() if not isinstance(found, str) for example in found]
    scales = [shades.usual_range([_as_pixels(cell) for cell in column]) for column in zip(*everything, strict=True)]
    results = []
    for side, found in taken.items():
        if isinstance(found, str):
            results.append(Examples(side, {}, printable(found)))
            continue
        rows = {
            printable(name): [_shown(cell, scale) for cell in column]
            for name, column, scale in zip(layout.names, zip(*found, strict=True), scales, strict=True)
        }
        results.append(Examples(side, rows))
    return results


def _first_examples(side: batches.Side, layout: batches.Layout) -> list[batches.Example] | str:
    """The examples, or why there are none. A pipeline whose filter keeps nothing would never answer."""
    answer: queue.SimpleQueue[list[batches.Example] | str] = queue.SimpleQueue()

    def read() -> None:
        try:
            with contextlib.closing(side.open()) as steps:
                examples = itertools.chain.from_iterable(map(layout.examples, steps))
                found = list(itertools.islice(examples, _EXAMPLES))
            answer.put(found or "It gave no example.")
        except batches.Unsplittable:
            answer.put("Its components have no first dimension in common, so its batches hold no separate examples.")
        except (Error, Difference) as error:
            answer.put(" ".join(map(str, error.args)))

    threading.Thread(target=read, daemon=True).start()
    try:
        return answer.get(timeout=_PATIENCE_SECONDS)
    except queue.Empty:
        return f"It gave no {_EXAMPLES} examples in {_PATIENCE_SECONDS} s. `tf1compat doctor` looks for the cause."


def _as_pixels(cell: batches.Cell) -> np.ndarray | None:
    """Height, width and channels, if the cell has the shape of a picture."""
    if not isinstance(cell, np.ndarray) or cell.dtype.kind not in "biuf":
        return None
    if cell.ndim == 1 and (side := math.isqrt(cell.size)) ** 2 == cell.size and side >= _SMALLEST_FLAT_PICTURE:
        cell = cell.reshape(side, side)
    if cell.ndim == 2:
        cell = cell[..., None]
    if cell.ndim == 3 and cell.shape[2] not in (1, 3, 4):
        cell = np.moveaxis(cell, 0, 2)
    is_picture = cell.ndim == 3 and cell.shape[2] in (1, 3, 4) and min(cell.shape[:2]) >= _SMALLEST_PICTURE
    return cell if is_picture else None


def _shown(cell: batches.Cell, scale: tuple[int, int] | None) -> Cell:
    values = cell[0] if isinstance(cell, tuple) else cell
    if (pixels := _as_pixels(cell)) is not None:
        caption = f"{'x'.join(map(str, values.shape))}, {float(values.min()):.3g} to {float(values.max()):.3g}"
        return Cell(caption, _thumbnail(shades.as_picture(pixels, scale, note=lambda _: None)))
    if values.dtype.kind == "O" and values.size == 1 and (kind := content.picture_format(values.item())):
        with contextlib.suppress(pictures.Unreadable):
            return Cell(f"a {kind} file", _thumbnail(pictures.upright(pictures.opened(values.item(), "it"), 3)))
    text = " ".join(np.array2string(values, threshold=8, precision=4, separator=", ").split())
    return Cell(printable(text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}..."))


def _thumbnail(picture: Image.Image) -> bytes:
    picture.thumbnail((_THUMBNAIL, _THUMBNAIL))
    return pictures.encoded(picture, "PNG")
