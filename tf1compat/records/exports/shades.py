"""Pixels of any type and range, as a picture of 8 bits."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from PIL import Image

_USUAL_RANGES = (0, 1), (-1, 1), (0, 255)
_OVERSHOOT = 0.25  # of the range: bicubic resizing and added noise leave values beyond black and white


def is_pixels(values: object) -> bool:
    """Whether `values` is a numeric array that is not empty."""
    return isinstance(values, np.ndarray) and values.dtype.kind in "biuf" and values.size > 0


def usual_range(candidates: Iterable[Any]) -> tuple[int, int] | None:
    """The values of black and white, judged from several pictures so that a dark one is not scaled apart."""
    pictures = list(filter(is_pixels, candidates))
    if not pictures or pictures[0].dtype.kind in "iu":
        return 0, 255
    extremes = np.array([(numbers.min(), numbers.max()) for numbers in map(_finite, pictures)])
    # Standardised pictures, of about -3 to 3, would pass for very dark ones of 0 to 255.
    if -extremes.min() > _OVERSHOOT * extremes.max() and not _is_within(extremes, -1, 1):
        return None
    return next((shades for shades in _USUAL_RANGES if _is_within(extremes, *shades)), None)


def as_picture(values: np.ndarray, shades: tuple[int, int] | None, note: Callable[[str], None]) -> Image.Image:
    """Scale an array of height, width and channels to 8 bits. `note` is told how it was scaled."""
    if values.dtype != np.uint8:
        numbers = _finite(values)
        if shades and values.dtype.kind == "f" and _is_within(numbers, *shades):
            black, white = shades
            note(f"took {black} for black and {white} for white, and clipped the pixels to 0 to 255")
        elif shades and shades[0] <= numbers.min() and numbers.max() <= shades[1]:
            black, white = shades
        else:
            black, white = numbers.min(), numbers.max()
            note("some pictures fit no usual range, such as 0 to 1 or 0 to 255; each is stretched to fit")
        values = np.rint(np.clip((numbers - black) * (255 / ((white - black) or 1)), 0, 255)).astype(np.uint8)
    return Image.fromarray(values[..., 0] if values.shape[2] == 1 else values)


def _finite(values: np.ndarray) -> np.ndarray:
    return np.nan_to_num(values.astype(np.float64), posinf=0, neginf=0)


def _is_within(numbers: np.ndarray, black: int, white: int) -> bool:
    margin = _OVERSHOOT * (white - black)
    return bool(black - margin <= numbers.min() and numbers.max() <= white + margin)
