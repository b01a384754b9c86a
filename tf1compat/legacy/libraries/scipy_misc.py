"""The picture functions that SciPy 1.2 and 1.3 removed. Anything but uint8 is stretched to fill 0 to 255."""

from __future__ import annotations

from typing import Any

import numpy as np
from PIL import Image, ImageFilter

from tf1compat.legacy.libraries.numpy_scalars import promoted

_RESAMPLING = {
    "nearest": Image.Resampling.NEAREST,
    "lanczos": Image.Resampling.LANCZOS,
    "bilinear": Image.Resampling.BILINEAR,
    "bicubic": Image.Resampling.BICUBIC,
    "cubic": Image.Resampling.BICUBIC,
}


def bytescale(data: Any, cmin: Any = None, cmax: Any = None, high: int = 255, low: int = 0) -> np.ndarray:
    if data.dtype == np.uint8:
        return data
    if not 0 <= low <= high <= 255:
        raise ValueError(f"bytescale needs 0 <= low <= high <= 255, not low={low} and high={high}")
    darkest = data.min() if cmin is None else cmin
    span = np.subtract(*promoted(data.max() if cmax is None else cmax, darkest))
    if span < 0:
        raise ValueError("`cmax` should be larger than `cmin`.")
    stretched = np.multiply(*promoted(np.subtract(*promoted(data, darkest)), (high - low) / float(span or 1))) + low
    return (stretched.clip(low, high) + 0.5).astype(np.uint8)


def fromimage(im: Image.Image, flatten: bool = False, mode: str | None = None) -> np.ndarray:
    if mode is None and im.mode == "P":
        mode = "RGBA" if "transparency" in im.info else "RGB"
    if mode not in (None, im.mode):
        im = im.convert(mode)
    if flatten or im.mode == "1":
        im = im.convert("F" if flatten else "L")
    return np.array(im)


def toimage(
    arr: Any,
    high: int = 255,
    low: int = 0,
    cmin: Any = None,
    cmax: Any = None,
    pal: Any = None,
    mode: str | None = None,
    channel_axis: int | None = None,
) -> Image.Image:
    data = np.asarray(arr)
    if data.ndim == 2 and not np.iscomplexobj(data):
        return _one_band(data, high, low, cmin, cmax, pal, mode)
    if data.ndim != 3 or not {3, 4} & set(data.shape) or np.iscomplexobj(data):
        raise ValueError(f"'arr' does not have a suitable array shape for any mode: {data.shape}")
    if channel_axis is None:
        channel_axis = data.shape.index(3 if 3 in data.shape else 4)
    pixels = np.moveaxis(bytescale(data, cmin, cmax, high, low), channel_axis, 2)
    modes = {3: ("RGB", "YCbCr"), 4: ("RGBA", "CMYK")}.get(pixels.shape[2], ())
    if not modes or mode not in (None, *modes):
        raise ValueError(f"{pixels.shape[2]} channels do not make a picture of mode {mode or 'RGB'}")
    return Image.frombytes(mode or modes[0], pixels.shape[1::-1], pixels.tobytes())


def _one_band(data: np.ndarray, high: int, low: int, cmin: Any, cmax: Any, pal: Any, mode: str | None) -> Image.Image:
    if mode == "F":
        return Image.fromarray(data.astype(np.float32))
    if mode == "1":
        return Image.fromarray(data > high)
    if mode == "I":
        cmin, cmax = data.min() if cmin is None else cmin, data.max() if cmax is None else cmax
        return Image.fromarray(((data * 1.0 - cmin) * (high - low) / (cmax - cmin) + low).astype(np.int32))
    if mode not in (None, "L", "P"):
        raise ValueError(f"one channel does not make a picture of mode {mode}")
    image = Image.fromarray(bytescale(data, cmin, cmax, high, low))
    if pal is not None or mode == "P":
        image.putpalette(np.asarray(np.arange(256).repeat(3) if pal is None else pal, np.uint8).tobytes())
    return image


def imread(name: Any, flatten: bool = False, mode: str | None = None) -> np.ndarray:
    with Image.open(name) as image:
        return fromimage(image, flatten, mode)


def imsave(name: Any, arr: Any, format: str | None = None) -> None:
    toimage(arr, channel_axis=2).save(name, format)


def imresize(arr: Any, size: Any, interp: str = "bilinear", mode: str | None = None) -> np.ndarray:
    """`size` is a percentage if an integer, a fraction if a float, and otherwise (height, width)."""
    image = toimage(arr, mode=mode)
    if np.ndim(size):
        width, height = int(size[1]), int(size[0])
    else:
        factor = size / 100 if isinstance(size, int | np.signedinteger) else size
        width, height = int(image.width * factor), int(image.height * factor)
    return fromimage(image.resize((width, height), _RESAMPLING[interp]))


def imrotate(arr: Any, angle: float, interp: str = "bilinear") -> np.ndarray:
    return fromimage(toimage(arr).rotate(float(angle), _RESAMPLING[interp]))


def imfilter(arr: Any, ftype: str) -> np.ndarray:
    if not hasattr(ImageFilter, ftype.upper()):
        raise ValueError(f"Unknown filter type: {ftype}")
    return fromimage(toimage(arr).filter(getattr(ImageFilter, ftype.upper())))


def imshow(arr: Any) -> None:
    toimage(arr).show()
