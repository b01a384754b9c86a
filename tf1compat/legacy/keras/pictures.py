"""Augmentation as Keras did it in TensorFlow 1's day.

Keras has since exchanged the two axes, so that `width_shift_range` moves a picture up and down, and moved the centre.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from tf_keras.src.preprocessing import image

from tf1compat.hooks import wrap


def restore() -> None:
    """`ImageDataGenerator` and the `random_` functions all go through these two."""
    image.apply_affine_transform = apply_affine_transform
    wrap(image, "apply_brightness_shift")(_brighten)


def apply_affine_transform(
    x: np.ndarray,
    theta: float = 0,
    tx: float = 0,
    ty: float = 0,
    shear: float = 0,
    zx: float = 1,
    zy: float = 1,
    row_axis: int = 0,
    col_axis: int = 1,
    channel_axis: int = 2,
    fill_mode: str = "nearest",
    cval: float = 0.0,
    order: int = 1,
) -> np.ndarray:
    """Rotate, shift, shear and zoom. Angles are in degrees, and `tx` and `zx` go from row to row."""
    if (theta, tx, ty, shear, zx, zy) == (0, 0, 0, 0, 1, 1):
        return x
    from scipy import ndimage

    (cos, cos_shear), (sin, sin_shear) = (function(np.deg2rad([theta, shear])) for function in (np.cos, np.sin))
    rotation = np.array([[cos, -sin], [sin, cos]])
    matrix = rotation @ np.array([[zx, -sin_shear * zy], [0, cos_shear * zy]])
    centre = (np.array([x.shape[row_axis], x.shape[col_axis]]) + 1) / 2
    offset = centre + rotation @ [tx, ty] - matrix @ centre
    planes = np.moveaxis(x, channel_axis, 0)
    moved = [
        ndimage.affine_transform(plane, matrix, offset, order=order, mode=fill_mode, cval=cval) for plane in planes
    ]
    return np.stack(moved, channel_axis)


def _brighten(shift: Callable[..., np.ndarray], x: np.ndarray, brightness: float, *_: Any) -> np.ndarray:
    """The picture was first stretched to fill 0 to 255, and came back so."""
    return shift(x, brightness)
