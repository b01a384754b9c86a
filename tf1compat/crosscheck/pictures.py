"""Old, new and their difference, side by side in a PNG."""

from __future__ import annotations

import numpy as np
from PIL import Image, ImageDraw

from tf1compat._atomic import replacing

_PANEL = 256
_CAPTION = 18


def save_side_by_side(old: np.ndarray, new: np.ndarray, path: str) -> str:
    """Return a sentence that says what was saved, or why nothing was."""
    a, b = _as_image(old), _as_image(new)
    if a is None or b is None:
        return "No picture was saved, since this component is not an image."
    low, high = min(a.min(), b.min()), max(a.max(), b.max())
    panels = {"old": _drawn(a, low, high), "new": _drawn(b, low, high)}
    if a.shape == b.shape:
        gap = np.abs(a - b)
        panels[f"difference, up to {gap.max():.4g}"] = _drawn(gap, 0, gap.max())
    sheet = Image.new("RGB", ((_PANEL + 8) * len(panels), _PANEL + _CAPTION + 4), "white")
    for number, (caption, panel) in enumerate(panels.items()):
        left = 4 + number * (_PANEL + 8)
        sheet.paste(panel, (left, _CAPTION))
        ImageDraw.Draw(sheet).text((left, 3), caption, fill="black")
    with replacing(path) as out:
        sheet.save(out, "PNG")
    return f"Old, new and their difference are in {path}."


def _as_image(array: np.ndarray) -> np.ndarray | None:
    if array.dtype.kind in "Oc" or not array.size:
        return None
    if array.ndim == 1 and array.size >= 64 and (side := round(array.size**0.5)) ** 2 == array.size:
        array = array.reshape(side, side)
    if array.ndim == 3 and array.shape[-1] > 4 >= array.shape[0]:
        array = array.transpose(1, 2, 0)
    if array.ndim == 2:
        array = array[..., None]
    if array.ndim != 3 or array.shape[-1] > 4:
        return None
    colour = array[..., :3] if array.shape[-1] >= 3 else np.repeat(array[..., :1], 3, -1)
    return np.nan_to_num(colour.astype(np.float64), posinf=0, neginf=0)


def _drawn(values: np.ndarray, low: float, high: float) -> Image.Image:
    picture = Image.fromarray(np.round((values - low) * (255 / ((high - low) or 1))).astype(np.uint8))
    zoom = _PANEL / max(picture.size)
    width, height = (max(round(side * zoom), 1) for side in picture.size)
    return picture.resize((width, height), Image.Resampling.NEAREST)
