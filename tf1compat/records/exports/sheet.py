"""A contact sheet: the first pictures in a grid, each above its index and label."""

from __future__ import annotations

import math

from PIL import Image, ImageDraw

from tf1compat._atomic import replacing
from tf1compat._messages import BadInput
from tf1compat.records import pictures
from tf1compat.records.exports.labelled import labelled_pictures
from tf1compat.records.exports.selection import Exported, Selection
from tf1compat.records.staging import refuse_special

DEFAULT_PICTURES, MAX_PICTURES = 100, 2500
_TILE, _CAPTION, _GAP = 112, 16, 4


def write(selection: Selection, out: str) -> Exported:
    refuse_special(out)
    if (selection.limit or 0) > MAX_PICTURES:
        raise BadInput(f"a contact sheet holds up to {MAX_PICTURES:,} pictures")
    tiles = [
        _tile(pictures.opened(picture, where) if isinstance(picture, bytes) else picture, index, label)
        for index, where, picture, label in labelled_pictures(selection, DEFAULT_PICTURES)
    ]
    across = math.ceil(math.sqrt(len(tiles)))
    width, height = _TILE + _GAP, _TILE + _CAPTION + _GAP
    sheet = Image.new("RGB", (across * width + _GAP, math.ceil(len(tiles) / across) * height + _GAP), "white")
    for place, tile in enumerate(tiles):
        sheet.paste(tile, (_GAP + place % across * width, _GAP + place // across * height))
    with replacing(out) as file:
        file.write(pictures.encoded(sheet, "JPEG" if out.lower().endswith((".jpg", ".jpeg")) else "PNG"))
    return Exported(len(tiles), "a contact sheet")


def _tile(picture: Image.Image, index: int, label: str | None) -> Image.Image:
    """One picture, scaled to fit its square, above its caption."""
    scale = _TILE / max(picture.size)
    picture = pictures.upright(picture, 3)
    size = max(1, round(picture.width * scale)), max(1, round(picture.height * scale))
    picture = picture.resize(size, Image.Resampling.NEAREST if scale > 1 else Image.Resampling.BICUBIC)
    tile = Image.new("RGB", (_TILE, _TILE + _CAPTION), "white")
    tile.paste(picture, ((_TILE - size[0]) // 2, (_TILE - size[1]) // 2))
    caption = f"{index}" if label is None else f"{index}: {' '.join(label[:40].split())}"
    ImageDraw.Draw(tile).text((0, _TILE + 2), caption.encode("latin-1", "replace").decode("latin-1"), "black")
    return tile
