"""The shape of raw pixels, as other features of their record state it."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

_SIZE_KEY = re.compile(r"(?P<owner>.*[/_.])?(?P<what>height|rows|h|width|cols|w|shape)", re.IGNORECASE)
_MEANINGS = {"rows": "height", "h": "height", "cols": "width", "w": "width"}


def stated(record: dict[str, Any], key: str, size: int) -> list[tuple[int, ...]]:
    """The shapes that the record may be giving for the `size` values of `key`.

    `image/height` belongs to `image/raw`. Failing such a name, a plain `height` counts, and then any size that fits.
    """
    sizes: dict[str, dict[str, list[int]]] = {}
    for name, value in record.items():
        match = _SIZE_KEY.fullmatch(name)
        if match and isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "iu":
            numbers = np.ravel(value).tolist()
            if any(number <= 0 for number in numbers):
                continue
            what = match["what"].lower()
            sizes.setdefault((match["owner"] or "")[:-1], {})[_MEANINGS.get(what, what)] = numbers
    by_owner = {}
    for owner, given in sizes.items():
        if len(given.get("height", ())) == len(given.get("width", ())) == 1:
            by_owner[owner] = (*given["height"], *given["width"])
        elif len(given.get("shape", ())) in (2, 3) and np.prod(given["shape"]) == size:
            by_owner[owner] = tuple(given["shape"])
    if owners := [owner for owner in by_owner if key.startswith(owner)]:
        return [by_owner[max(owners, key=len)]]
    return sorted({shape for shape in by_owner.values() if fits(shape, size)})


def fits(shape: tuple[int, ...], size: int) -> bool:
    """Whether `size` values make a picture of that shape, with 1, 3 or 4 channels."""
    channels = size / (shape[0] * shape[1])
    return channels in (1, 3, 4) and shape[2:] in ((), (channels,))
