"""scikit-image and imageio as they were in TensorFlow 1's day."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from pathlib import PurePath
from typing import Any

import numpy as np

_FORMATS_OF_BYTES = (".png", ".jpg", ".jpeg", ".bmp", ".gif")


def _todays(module: str) -> Any:
    """Imported when it is used, since a script needs only one of the two libraries."""
    return importlib.import_module(module)


def _fit_to_save(path: Any, picture: Any) -> Any:
    """Numbers from 0 to 1 were scaled to bytes. Any others were stretched to fill them."""
    if not isinstance(path, str | PurePath) or not str(path).lower().endswith(_FORMATS_OF_BYTES):
        return picture
    picture = np.asarray(picture)
    if picture.ndim == 3 and picture.shape[2] == 1:
        picture = picture[..., 0]
    if picture.dtype.kind != "f":
        return picture
    low, high = np.nanmin(picture), np.nanmax(picture)
    if low < 0 or high > 1:
        if low == high:
            return picture.astype(np.uint8)
        picture = (picture - low) / (high - low)
    return (picture.astype(np.float64) * 255 + 0.499999999).astype(np.uint8)


def imwrite(uri: Any, im: Any, *args: Any, **options: Any) -> Any:
    return _todays("imageio").imwrite(uri, _fit_to_save(uri, im), *args, **options)


def imsave(fname: Any, arr: Any, *args: Any, **options: Any) -> Any:
    return _todays("skimage.io").imsave(fname, _fit_to_save(fname, arr), *args, **options)


def imread(fname: Any, as_gray: bool = False, *args: Any, as_grey: bool = False, **options: Any) -> Any:
    return _todays("skimage.io").imread(fname, as_gray or as_grey, *args, **options)


def rgb2gray(rgb: Any, **options: Any) -> Any:
    """A grey picture came back as it was, and transparency was ignored."""
    rgb = np.asarray(rgb)
    return rgb if rgb.ndim == 2 else _todays("skimage.color").rgb2gray(rgb if options else rgb[..., :3], **options)


def _sparing_channels(name: str) -> Callable[..., Any]:
    """A third axis held the channels. Today it is scaled with the other two, unless the call says otherwise."""

    def scale(image: Any, *args: Any, multichannel: bool | None = None, **options: Any) -> Any:
        if multichannel or (multichannel is None and np.ndim(image) == 3):
            options.setdefault("channel_axis", -1)
        return getattr(_todays("skimage.transform"), name)(image, *args, **options)

    return scale


rescale, pyramid_reduce, pyramid_expand, pyramid_gaussian, pyramid_laplacian = map(
    _sparing_channels, ("rescale", "pyramid_reduce", "pyramid_expand", "pyramid_gaussian", "pyramid_laplacian")
)


def compare_psnr(im_true: Any, im_test: Any, data_range: float | None = None) -> float:
    return _todays("skimage.metrics").peak_signal_noise_ratio(im_true, im_test, data_range=data_range)


def compare_ssim(X: Any, Y: Any, win_size: int | None = None, multichannel: bool = False, **options: Any) -> Any:
    """Floats were taken to range from -1 to 1."""
    if options.get("data_range") is None and X.dtype.kind == "f":
        options["data_range"] = 2
    similarity = _todays("skimage.metrics").structural_similarity
    return similarity(X, Y, win_size=win_size, channel_axis=-1 if multichannel else None, **options)
