"""Pillow functions that are gone or have changed."""

from __future__ import annotations

from typing import Any

import numpy as np
from PIL import Image


def fromarray(obj: Any, mode: str | None = None) -> Image.Image:
    """Given a `mode`, Pillow read the array's bytes in that mode, whatever the array's type."""
    if mode is None:
        return Image.fromarray(obj)
    array = np.ascontiguousarray(obj)
    most = 2 if mode in ("1", "L", "I", "P", "F") else 3 if mode == "RGB" else 4
    if array.ndim > most:
        raise ValueError(f"Too many dimensions: {array.ndim} > {most}.")
    size = array.shape[1] if array.ndim > 1 else 1, array.shape[0]
    return Image.frombytes(mode, size, array.tobytes())


def isImageType(value: Any) -> bool:
    return isinstance(value, Image.Image)
