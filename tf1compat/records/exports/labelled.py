"""Finding the picture and the label in a record."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from PIL import Image

from tf1compat._messages import BadInput
from tf1compat.records import content
from tf1compat.records.exports import shades, shapes
from tf1compat.records.exports.selection import Selection

_LABEL_KEYS = re.compile(r"(.*/)?(labels?|class|target|y)", re.IGNORECASE)
_PICTURES_TO_JUDGE_BY = 32


def labelled_pictures(
    selection: Selection, limit: int | None = None
) -> Iterator[tuple[int, str, bytes | Image.Image, str | None]]:
    """Yield each record's index, its place, its picture (still encoded, if it is) and its label."""
    described = next(filter(None, selection.schemas.values()), None)
    classes = dict(enumerate(described.classes)) if described else {}
    label_key = selection.label or (described.label_key if described else None)
    records = selection.records(limit)
    first = list(itertools.islice(records, _PICTURES_TO_JUDGE_BY))
    key = _picture_key(selection.chosen(first[0][1]), first[0][0])
    scale = shades.usual_range(record.get(key) for _, record in first)
    for index, (where, record) in enumerate(itertools.chain(first, records)):
        label_key = label_key or _label_key(record, key, selection)
        if (picture := record.get(key)) is None:
            raise BadInput(f"{where} has no {key!r}")
        if not isinstance(picture, bytes):
            picture = shades.as_picture(_shaped(record, key, selection, where), scale, selection.note)
        label = _label(record.get(label_key)) if label_key else None
        name = classes.get(label) if described and label_key == described.label_key and isinstance(label, int) else None
        yield index, where, picture, None if label is None else f"{label}_{name}" if name else str(label)


def _picture_key(record: dict[str, Any], where: str) -> str:
    """The feature that holds the picture: the encoded one, or else the largest array."""
    encoded = [key for key, value in record.items() if isinstance(value, bytes) and content.picture_format(value)]
    arrays = {
        key: v.size for key, v in record.items() if isinstance(v, np.ndarray) and v.dtype.kind in "biuf" and v.size > 3
    }
    if not encoded and not arrays:
        advice = ["For arrays or a table, name an output that ends in .npz or .csv."]
        if texts := [key for key, value in record.items() if type(value) is str and len(value) > 3]:
            longest = max(texts, key=lambda key: len(record[key]))
            advice.append(f"{longest!r} reads as text. If it is pixels, use --dtype {longest}=uint8.")
        raise BadInput(f"{where} holds no picture", *advice)
    candidates = encoded or [key for key, size in arrays.items() if size == max(arrays.values())]
    if len(candidates) > 1:
        raise BadInput(f"both {candidates[0]!r} and {candidates[1]!r} could be the picture", "Choose with --only.")
    return candidates[0]


def _label_key(record: dict[str, Any], picture_key: str, selection: Selection) -> str | None:
    """The first feature that is named like a label."""
    keys = [key for key in record if _LABEL_KEYS.fullmatch(key) and key != picture_key]
    if len(keys) > 1:
        selection.note(f"took {keys[0]!r} for the label, and not {keys[1]!r}; --label overrides that")
    return keys[0] if keys else None


def _label(value: Any) -> Any:
    """A label as a plain value. A one-hot vector gives its index."""
    if isinstance(value, np.ndarray | np.generic):
        if value.size > 1:
            is_one_hot = value.dtype.kind in "biuf" and np.count_nonzero(value) == 1 and value.sum() == 1
            return int(value.argmax()) if is_one_hot else "-".join(map(str, value.flat[:8]))
        value = value.item() if value.size else None
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def _shaped(record: dict[str, Any], key: str, selection: Selection, place: str) -> np.ndarray:
    """The values of `key` as height, width and channels."""
    values, where = record[key], f"{place}: {key!r}"
    if not shades.is_pixels(values):
        raise BadInput(f"{where} holds no pixels")
    if selection.shape or values.ndim > 1:
        shape = selection.shape or values.shape
    elif stated := shapes.stated(record, key, values.size):
        if len(stated) > 1:
            raise BadInput(f"{where} could be {_size(stated[0])} or {_size(stated[1])}", "Say which with --shape.")
        shape = stated[0]
    else:
        shape = _square(values.size, where)
        selection.note(f"took the pixels for {_size(shape)}; --shape overrides that")
    if not shapes.fits(shape, values.size):
        raise BadInput(
            f"{where} has {values.size:,} values, which make no {_size(shape)} picture of 1, 3 or 4 channels",
            "See --shape and --dtype.",
        )
    return np.reshape(values, (shape[0], shape[1], -1))


def _size(shape: tuple[int, ...]) -> str:
    return "x".join(map(str, shape))


def _square(size: int, where: str) -> tuple[int, ...]:
    """The shape of a square grey or RGB picture with `size` values."""
    for channels in 1, 3:
        if (side := math.isqrt(size // channels)) ** 2 * channels == size:
            return side, side, channels
    raise BadInput(f"{where} has {size:,} values, and nothing says their shape", "Give it with --shape HxW or HxWxC.")
