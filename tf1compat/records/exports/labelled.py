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
from tf1compat.records.exports import shapes
from tf1compat.records.exports.selection import Selection

_LABEL_KEYS = re.compile(r"(.*/)?(labels?|class|target|y)", re.IGNORECASE)
_PICTURES_TO_JUDGE_BY = 32
_USUAL_RANGES = (0, 1), (-1, 1), (0, 255)
_OVERSHOOT = 0.25  # of the range: bicubic resizing and added noise leave values beyond black and white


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
    shades = _shades([record.get(key) for _, record in first])
    for index, (where, record) in enumerate(itertools.chain(first, records)):
        label_key = label_key or _label_key(record, key, selection)
        if (picture := record.get(key)) is None:
            raise BadInput(f"{where} has no {key!r}")
        if not isinstance(picture, bytes):
            pixels = _as_bytes(_shaped(record, key, selection, where), shades, selection)
            picture = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
        label = _label(record.get(label_key)) if label_key else None
        name = classes.get(label) if described and label_key == described.label_key and isinstance(label, int) else None
        yield index, where, picture, None if label is None else f"{label}_{name}" if name else str(label)


def _picture_key(record: dict[str, Any], where: str) -> str:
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
    keys = [key for key in record if _LABEL_KEYS.fullmatch(key) and key != picture_key]
    if len(keys) > 1:
        selection.note(f"took {keys[0]!r} for the label, and not {keys[1]!r}; --label overrides that")
    return keys[0] if keys else None


def _label(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        if value.size > 1:
            is_one_hot = value.dtype.kind in "biuf" and np.count_nonzero(value) == 1 and value.sum() == 1
            return int(value.argmax()) if is_one_hot else "-".join(map(str, value.flat[:8]))
        value = value.item() if value.size else None
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def _is_pixels(values: Any) -> bool:
    return isinstance(values, np.ndarray) and values.dtype.kind in "biuf" and values.size > 0


def _shaped(record: dict[str, Any], key: str, selection: Selection, place: str) -> np.ndarray:
    """The values of `key` as height, width and channels."""
    values, where = record[key], f"{place}: {key!r}"
    if not _is_pixels(values):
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
    for channels in 1, 3:
        if (side := math.isqrt(size // channels)) ** 2 * channels == size:
            return side, side, channels
    raise BadInput(f"{where} has {size:,} values, and nothing says their shape", "Give it with --shape HxW or HxWxC.")


def _finite(values: np.ndarray) -> np.ndarray:
    return np.nan_to_num(values.astype(np.float64), posinf=0, neginf=0)


def _is_within(numbers: np.ndarray, black: int, white: int) -> bool:
    margin = _OVERSHOOT * (white - black)
    return bool(black - margin <= numbers.min() and numbers.max() <= white + margin)


def _shades(pictures: list[Any]) -> tuple[int, int] | None:
    """The values of black and white, judged from several pictures so that a dark one is not scaled apart."""
    pictures = list(filter(_is_pixels, pictures))
    if not pictures or pictures[0].dtype.kind in "iu":
        return 0, 255
    extremes = np.array([(numbers.min(), numbers.max()) for numbers in map(_finite, pictures)])
    # Standardised pictures, of about -3 to 3, would pass for very dark ones of 0 to 255.
    if -extremes.min() > _OVERSHOOT * extremes.max() and not _is_within(extremes, -1, 1):
        return None
    return next((shades for shades in _USUAL_RANGES if _is_within(extremes, *shades)), None)


def _as_bytes(values: np.ndarray, shades: tuple[int, int] | None, selection: Selection) -> np.ndarray:
    if values.dtype == np.uint8:
        return values
    numbers = _finite(values)
    is_float = values.dtype.kind == "f"
    black, white = shades or (0, 0)
    if shades and (_is_within(numbers, *shades) if is_float else black <= numbers.min() <= numbers.max() <= white):
        if is_float:
            selection.note(f"took {black} for black and {white} for white, and clipped the pixels to 0 to 255")
    else:
        selection.note("some pictures fit no usual range, such as 0 to 1 or 0 to 255; each is stretched to fit")
        black, white = numbers.min(), numbers.max()
    return np.rint(np.clip((numbers - black) * (255 / ((white - black) or 1)), 0, 255)).astype(np.uint8)
