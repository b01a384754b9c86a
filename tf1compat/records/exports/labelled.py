"""Finding the picture and the label in a record."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from PIL import Image

from tf1compat._messages import BadInput
from tf1compat.records import content
from tf1compat.records.exports.selection import Selection

_LABEL_KEYS = re.compile(r"(.*/)?(labels?|class|target|y)", re.IGNORECASE)
_SIZE_KEYS = ("height", "rows"), ("width", "cols")


def labelled_pictures(
    selection: Selection, limit: int | None = None
) -> Iterator[tuple[int, str, bytes | Image.Image, str | None]]:
    """Yield each record's index, its place, its picture (still encoded, if it is) and its label."""
    key = label_key = None
    described = next(filter(None, selection.schemas.values()), None)
    classes = dict(enumerate(described.classes)) if described else {}
    for index, (where, record) in enumerate(selection.records(limit)):
        if key is None:
            key = _picture_key(selection.chosen(record), where)
            named = (name for name in record if _LABEL_KEYS.fullmatch(name) and name != key)
            label_key = selection.label or (described and described.label_key) or next(named, None)
        if (value := record.get(key)) is None:
            raise BadInput(f"{where} has no {key!r}")
        picture = value if isinstance(value, bytes) else _from_pixels(value, record, selection, f"{where}: {key!r}")
        label = _label(record.get(label_key)) if label_key else None
        name = classes.get(label) if described and label_key == described.label_key and isinstance(label, int) else None
        yield index, where, picture, None if label is None else f"{label}_{name}" if name else str(label)


def _picture_key(record: dict[str, Any], where: str) -> str:
    encoded = [key for key, value in record.items() if isinstance(value, bytes) and content.picture_format(value)]
    arrays = {
        key: v.size for key, v in record.items() if isinstance(v, np.ndarray) and v.dtype.kind in "biuf" and v.size > 3
    }
    if not encoded and not arrays:
        raise BadInput(f"{where} holds no picture", "For arrays or a table, name an output that ends in .npz or .csv.")
    candidates = encoded or [key for key, size in arrays.items() if size == max(arrays.values())]
    if len(candidates) > 1:
        raise BadInput(f"both {candidates[0]!r} and {candidates[1]!r} could be the picture", "Choose with --only.")
    return candidates[0]


def _label(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        if value.size > 1:
            is_one_hot = value.dtype.kind in "biuf" and np.count_nonzero(value) == 1 and value.sum() == 1
            return int(value.argmax()) if is_one_hot else "-".join(map(str, value.flat[:8]))
        value = value.item() if value.size else None
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def _from_pixels(values: Any, record: dict[str, Any], selection: Selection, where: str) -> Image.Image:
    if not isinstance(values, np.ndarray) or values.dtype.kind not in "biuf" or not values.size:
        raise BadInput(f"{where} holds no pixels")
    shape = selection.shape or (values.shape if values.ndim > 1 else _stated_shape(record, values.size))
    if not shape:
        shape = _square(values.size, where)
        _note(selection, f"took the pixels for {'x'.join(map(str, shape))}; --shape overrides that")
    channels = values.size / (shape[0] * shape[1])
    if channels not in (1, 3, 4) or len(shape) > 3 or shape[2:] not in ((), (channels,)):
        size = "x".join(map(str, shape))
        raise BadInput(f"{where} has {values.size:,} values, which make no {size} picture of 1, 3 or 4 channels")
    pixels = _as_bytes(values, selection).reshape(shape[0], shape[1], -1)
    return Image.fromarray(pixels[..., 0] if channels == 1 else pixels)


def _stated_shape(record: dict[str, Any], size: int) -> tuple[int, ...] | None:
    numbers = {key.rpartition("/")[2].lower(): v for key, v in record.items() if isinstance(v, np.integer) and v > 0}
    sizes = tuple(next((int(numbers[name]) for name in names if name in numbers), 0) for names in _SIZE_KEYS)
    if all(sizes):
        return sizes
    for key, value in record.items():
        is_shape = key.endswith("shape") and isinstance(value, np.ndarray) and value.shape in ((2,), (3,))
        if is_shape and value.dtype.kind == "i" and value.min() > 0 and value.prod() == size:
            return tuple(value.tolist())
    return None


def _square(size: int, where: str) -> tuple[int, ...]:
    for channels in 1, 3:
        if (side := math.isqrt(size // channels)) ** 2 * channels == size:
            return side, side, channels
    raise BadInput(f"{where} has {size:,} values, and nothing says their shape", "Give it with --shape HxW or HxWxC.")


def _as_bytes(values: np.ndarray, selection: Selection) -> np.ndarray:
    if values.dtype == np.uint8:
        return values
    numbers = np.nan_to_num(values.astype(np.float64), posinf=0, neginf=0)
    low, high = numbers.min(), numbers.max()
    if low >= 0 and high <= 1 and values.dtype.kind in "bf":
        numbers *= 255
    elif low < 0 or high > 255:
        _note(selection, "some pictures have values outside 0 to 255; each of those is stretched to fit")
        numbers = (numbers - low) * (255 / ((high - low) or 1))
    return np.rint(numbers).astype(np.uint8)


def _note(selection: Selection, note: str) -> None:
    if note not in selection.notes:
        selection.notes.append(note)
